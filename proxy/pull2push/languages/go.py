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
from pull2push.impact.parts import Part, Survey
from pull2push.languages.manifests import FolderChecker, failure, globs_below, is_altered, nested, relocate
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
_FIELDS = ",".join(
    ("Dir", "ImportPath", "Export", "IgnoredGoFiles", "EmbedFiles", "Error", "DepsErrors", *_FILES)
)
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
    checker = _Go(program, folder, True, (manifest, work), folder in members or not work, vets)
    servers = ("gopls",) if is_asked or survey.find("gopls", folder) else ()
    return replace(part, checker=checker, servers=servers, gap=_UNBUILT)


def _words(path: str) -> list[str]:
    return [
        quoted or bare
        for quoted, bare in re.findall(r'//.*|"([^"]*)"|([^\s()]+)', files.read(path) or "")
        if quoted or bare
    ]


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
        return "go build and go vet"

    def admits(self, path: str, item: Json) -> bool:
        # gopls has many more analyzers than vet.
        return item.get("source") in ("compiler", "syntax") and item.get("severity") == 1

    async def run(self, run: Run) -> Verdict:
        relocate(run, self.manifests)
        cwd, env = run.at(self.folder), {} if self.uses_workspace else {"GOWORK": "off"}
        # Unlike `go build` this compiles tests and names every file. Unlike vet it gives all errors.
        options = ["-e", f"-json={_FIELDS}", "-test", "-export", "-gcflags=-e", "-buildvcs=false"]
        output = await run.execute([self.program, "list", *options, "./..."], cwd, env)
        own = await anyio.to_thread.run_sync(self.own_files, run)
        verdict = Verdict(reads={run.at(path) for path in own if path.endswith(".go")}, encoding="utf-8")
        if output.code:
            raise failure("go list", output, output.stderr)
        try:
            if sound := await anyio.to_thread.run_sync(_compiled, output.stdout, cwd, verdict):
                everything = not verdict.diagnostics and not verdict.hidden
                command = [
                    self.program,
                    "vet",
                    "-json",
                    "-buildvcs=false",
                    *(["./..."] if everything else sound),
                ]
                output = await run.execute(command, cwd, env)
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
    folders: dict[str, bool] = {}
    sources: dict[str, set[str]] = {}
    for package in _values(text):
        if package["ImportPath"].endswith(".test") or not inside(cwd, folder := package.get("Dir", "")):
            continue
        own = {os.path.join(folder, name) for key in _FILES for name in package.get(key, ())}
        sources.setdefault(folder, set()).update(own)
        verdict.unchecked |= {
            os.path.join(folder, name): _UNBUILT for name in package.get("IgnoredGoFiles", ())
        }
        assert verdict.reads is not None
        verdict.reads.update(os.path.join(folder, name) for name in package.get("EmbedFiles", ()))
        errors = [package["Error"]] if "Error" in package else []
        for error in [*errors, *package.get("DepsErrors", ())]:
            found = _FOUND.findall(f"{error['Pos']}: {error['Err']}" if error.get("Pos") else error["Err"])
            places = [(os.path.normpath(os.path.join(cwd, path)), place) for path, *place in found]
            for path, place in places:
                if os.path.dirname(path) == folder:
                    verdict.add(path, _diagnostic(place, "compiler", 1))
            if (
                error in errors and not places and own
            ):  # such as a cycle of imports, or two packages in a folder
                verdict.add(min(own), diagnostic(1, 1, error["Err"], source="compiler"))
        folders[folder] = folders.get(folder, True) and not (errors or "DepsErrors" in package)
    verdict.checked = set().union(*sources.values())
    verdict.hidden = {
        path for folder, is_sound in folders.items() if not is_sound for path in sources[folder]
    }
    return [f".{folder[len(cwd) :]}" for folder, is_sound in folders.items() if is_sound and sources[folder]]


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
