"""Go: each module is compiled with its tests and then vetted, and gopls is the quick pass."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import anyio.to_thread

from pull2push.backend.client import selects
from pull2push.backend.dialect import Dialect
from pull2push.backend.server_process import ServerProcess
from pull2push.config.roots import upward
from pull2push.disk import files
from pull2push.impact.checker import Run, Verdict, diagnostic
from pull2push.impact.manifests import FolderChecker, failure, globs_below, is_altered, nested, relocate
from pull2push.impact.parts import Part, Survey
from pull2push.languages.support import Support
from pull2push.wire.messages import BAD_SHAPE, Json
from pull2push.wire.uris import inside

# Where a project says that it runs vet.
_SCRIPTS = ("Makefile", "justfile", "Taskfile.y{a,}ml", ".github/workflows/*.y{a,}ml", ".gitlab-ci.yml")
_LINTER_SETTINGS = ".golangci.{yml,yaml,toml,json}"
MARKERS = ("go.mod", "go.work", _LINTER_SETTINGS, *_SCRIPTS)
# The go command passes over these.
_NOT_SOURCE = ("**/testdata/**", "**/vendor/**", "**/[_.]*/**", "[_.]*.go")
_FILES = ("GoFiles", "CgoFiles", "TestGoFiles", "XTestGoFiles")
_FIELDS = "Dir,ImportPath,Export,IgnoredGoFiles,EmbedFiles,Error,DepsErrors," + ",".join(_FILES)
_NO_GIT = "-buildvcs=false"  # git would run what the repository configures, and a copy has no history
_FOUND = re.compile(r"^(\S.*?\.go):(\d+)(?::(\d+))?: (.*(?:\n\t.*)*)", re.MULTILINE)
_UNBUILT = (
    "no package of this build has it. If it is behind a build tag, run the agent with GOFLAGS=-tags=TAG."
)


def detect(survey: Survey) -> Iterator[Part]:
    manifests = (path for path in survey.files("go.mod") if not selects(_NOT_SOURCE, survey.root, path))
    modules = {os.path.dirname(path): _words(path) for path in manifests}
    texts = (files.read(path) or "" for path in (survey.files(*_SCRIPTS) if modules else ()))
    vets = any(" vet " in text for text in texts) or bool(modules and survey.files(_LINTER_SETTINGS))
    return (_part(survey, folder, modules, vets=vets) for folder in modules)


def _part(survey: Survey, folder: str, modules: dict[str, list[str]], *, vets: bool) -> Part:
    """`modules` has the words of each go.mod."""
    manifest = os.path.join(folder, "go.mod")
    places = (os.path.join(each, "go.work") for each in upward(folder) if inside(survey.root, each))
    work = next(filter(os.path.isfile, places), "")
    members = {os.path.normpath(os.path.join(work, "..", word)) for word in _words(work)}
    # A go.mod names each module that it replaces, also one that it uses only through another.
    used = [each for each in modules if {folder, each} <= members or _name(modules[each]) in modules[folder]]
    inputs = ("go.work", *globs_below(survey, used, "{go.mod,go.sum,*.c,*.h,*.s}"))
    inputs += globs_below(survey, (each for each in used if each != folder), "*.go")
    excludes = _NOT_SOURCE + globs_below(survey, nested(folder, modules))
    part = Part("Go", folder, survey.shown(manifest), ("*.go",), inputs, excludes=excludes, manifest=manifest)
    is_asked, program = "gopls" in survey.config.enabled, survey.find("go", folder)
    if is_asked and (is_altered(survey, "gopls") or not program):
        return replace(part, servers=("gopls",))
    if not program:
        return replace(part, gap="`go` is not on PATH. Install it from https://go.dev/dl.")
    uses_workspace = folder in members or not work
    checker = _Go(program, folder, (manifest, work), uses_workspace, vets)
    servers = ("gopls",) if is_asked or survey.find("gopls", folder) else ()
    return replace(part, checker=checker, servers=servers, gap=_UNBUILT)


def _words(path: str) -> list[str]:
    """Of a go.mod or a go.work."""
    matches = re.findall(r'//.*|"([^"]*)"|([^\s()]+)', files.read(path) or "")
    return [quoted or bare for quoted, bare in matches if quoted or bare]


def _name(words: list[str]) -> str | None:
    return words[words.index("module") + 1] if "module" in words[:-1] else None


@dataclass(frozen=True)
class _Go(FolderChecker):
    manifests: tuple[str, ...]
    # False if there is a go.work that does not list the module. The go command would then refuse it.
    uses_workspace: bool
    # Whether the project runs vet, which makes its findings errors.
    vets: bool

    @property
    def name(self) -> str:
        return "go"

    def admits(self, path: str, item: Json) -> bool:
        # gopls has many more analyzers than vet.
        return item.get("source") in ("compiler", "syntax") and item.get("severity") == 1

    async def run(self, run: Run) -> Verdict:
        relocate(run, self.manifests)
        cwd, env = run.at(self.folder), {} if self.uses_workspace else {"GOWORK": "off"}
        # Unlike `go build` this compiles tests and names every file. Unlike vet it gives all errors.
        options = ["-e", f"-json={_FIELDS}", "-test", "-export", "-gcflags=-e", _NO_GIT]
        output = await run.execute([self.program, "list", *options, "./..."], cwd, env)
        own = await anyio.to_thread.run_sync(self.own_files, run)
        verdict = Verdict(reads={run.at(path) for path in own if path.endswith(".go")}, encoding="utf-8")
        if output.code:
            raise failure("go list", output, output.stderr)
        try:
            if sound := await anyio.to_thread.run_sync(_compiled, output.stdout, cwd, verdict):
                packages = sound if verdict.hidden else ["./..."]
                output = await run.execute([self.program, "vet", "-json", _NO_GIT, *packages], cwd, env)
                if output.code:
                    raise failure("go vet", output, output.stderr)
                # Before Go 1.26 its findings go to stderr, between lines that name the packages.
                self._vetted(re.sub(r"(?m)^(#|go: ).*", "", output.stdout + output.stderr), verdict)
        except BAD_SHAPE:
            raise failure("go", output) from None
        return verdict

    def _vetted(self, text: str, verdict: Verdict) -> None:
        for analyzers in (analyzers for report in _values(text) for analyzers in report.values()):
            for analyzer, found in analyzers.items():
                for each in found if isinstance(found, list) else ():
                    for path, *place in _FOUND.findall(f"{each['posn']}: {each['message']}"):
                        verdict.add(path, _diagnostic(place, analyzer, 1 if self.vets else 2))


def _compiled(text: str, cwd: str, verdict: Verdict) -> list[str]:
    """Enters what `go list` says. Returns the folders whose packages and tests all compile."""
    sources: dict[str, set[str]] = {}
    broken, embedded = set[str](), set[str]()
    for package in _values(text):
        if package["ImportPath"].endswith(".test") or not inside(cwd, folder := package.get("Dir", "")):
            continue
        sources.setdefault(folder, set()).update(_files(package, *_FILES))
        embedded |= _files(package, "EmbedFiles")
        verdict.unchecked |= dict.fromkeys(_files(package, "IgnoredGoFiles"), _UNBUILT)
        if "Error" in package or "DepsErrors" in package:
            broken.add(folder)
            for path, item in _errors(package, cwd):
                verdict.add(path, item)
    verdict.reads = embedded.union(verdict.reads or ())
    verdict.checked = {path for paths in sources.values() for path in paths}
    verdict.hidden = {path for folder in broken for path in sources[folder]}
    return [f".{folder[len(cwd) :]}" for folder, paths in sources.items() if paths and folder not in broken]


def _files(package: Json, *keys: str) -> set[str]:
    return {os.path.join(package["Dir"], name) for key in keys for name in package.get(key, ())}


def _errors(package: Json, cwd: str) -> Iterator[tuple[str, Json]]:
    """Those in its own files. An import that is not found counts as an error of a dependency."""
    own = [package["Error"]] if "Error" in package else []
    for error in [*own, *package.get("DepsErrors", ())]:
        found = _FOUND.findall(f"{error['Pos']}: {error['Err']}" if error.get("Pos") else error["Err"])
        for name, *place in found:
            if os.path.dirname(path := os.path.normpath(os.path.join(cwd, name))) == package["Dir"]:
                yield path, _diagnostic(place, "compiler", 1)
        # A cycle of imports has no place, nor have two packages in one folder.
        if error in own and not found and (paths := _files(package, *_FILES)):
            yield min(paths), diagnostic(1, 1, error["Err"], source="compiler")


def _diagnostic(place: list[str], source: str, severity: int) -> Json:
    line, column, message = place
    return diagnostic(int(line), int(column or 1), message, None, source, severity)


def _values(text: str) -> Iterator[Json]:
    """JSON objects that follow each other."""
    decoder, offset = json.JSONDecoder(), 0
    while (offset := text.find("{", offset)) >= 0:
        value, offset = decoder.raw_decode(text, offset)
        yield value


class _Dialect(Dialect):
    def left_out(self, process: ServerProcess, path: str, items: list[Json]) -> str | None:
        # It says so only in a warning.
        is_orphan = any(str(item["message"]).startswith("No packages found") for item in items)
        return _UNBUILT if is_orphan else None


SUPPORT = Support(_Dialect())
