"""The verdict on one project: a fresh `tsc --incremental` whose state is in our folder."""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import anyio.to_thread

from pull2push.disk import files, marks
from pull2push.disk.ignore import installed
from pull2push.home import UserError
from pull2push.impact.checker import Checker, Run, Verdict, diagnostic
from pull2push.languages.typescript import older
from pull2push.languages.typescript.compiler import Compiler
from pull2push.languages.typescript.tsconfig import Tsconfig
from pull2push.transport.process import CORES
from pull2push.wire.messages import Json
from pull2push.wire.uris import inside

# A project's own options must not make it write files, or print other things among the names.
_QUIET = (
    *("--pretty", "false", "--explainFiles", "false", "--traceResolution", "false"),
    *("--listEmittedFiles", "false", "--generateTrace", "null"),
)
NO_OUTPUT = ("--noEmit", "--emitDeclarationOnly", "false")
_ERROR = re.compile(r"^(?:(\S.*?)\((\d+),(\d+)\): )?(error|warning) TS(\d+): (.*(?:\n .*)*)", re.MULTILINE)
# Mistakes in a tsconfig after which the compiler still checks the sources.
_PASSABLE = (5023, 5024, 5025, 6046, 18003)
_CHECKERS = 4
_JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs")
_NOT_FOUND = (2306, 2307, 2792, 7016)
_STAR = re.compile(r"\bexport\s*(type\s*)?\*")
_NEVER = -2
_JSX_RUNTIME = re.compile(r"jsx(-dev)?-runtime")


@dataclass(frozen=True)
class Tsc(Checker):
    compiler: Compiler
    config: str
    # Its `compilerOptions` as written, in JSON. They are no part of its name in the cache.
    options: str = field(default="{}", repr=False)
    # Folders whose files it takes in by accident.
    leaves_out: tuple[str, ...] = ()

    may_read = ("*.json",)

    @classmethod
    def of(cls, compiler: Compiler, config: Tsconfig, leaves_out: tuple[str, ...] = ()) -> "Tsc":
        return cls(compiler, config.path, json.dumps(config.options), leaves_out)

    @property
    def name(self) -> str:
        return self.compiler.name

    async def reads(self, run: Run) -> set[str] | None:
        return (await self._call(run, "--listFilesOnly")).reads

    async def run(self, run: Run) -> Verdict:
        return await self.check(run, os.path.join(run.cache, "state"), NO_OUTPUT)

    async def check(self, run: Run, state: str, emit: Sequence[str]) -> Verdict:
        """`state` is a name for this project's files in the cache."""
        if run.cache == os.devnull:
            incremental: Sequence[str] = (
                "--incremental",
                "false",
                "--composite",
                "false",
                "--tsBuildInfoFile",
                "null",
            )
        else:
            incremental = ("--incremental", "--tsBuildInfoFile", f"{state}.tsbuildinfo")
            await anyio.to_thread.run_sync(_forget_if_unsound, state)
        exact = ("--assumeChangesOnlyAffectDirectDependencies", "false")
        # Each of its four checkers repeats some work, which pays only with a core for each.
        lanes = ("--checkers", str(CORES)) if self.compiler.major >= 7 and CORES < _CHECKERS else ()
        verdict = await self._call(run, *emit, *incremental, *exact, *lanes, "--listFiles")
        if run.cache != os.devnull:
            await anyio.to_thread.run_sync(_note_blind_spots, state, verdict)
        if await self._stopped_early(run, verdict):
            verdict.hidden = set(verdict.checked)
        return verdict

    async def _stopped_early(self, run: Run, verdict: Verdict) -> bool:
        """While it has errors of syntax or of options, it looks for no others."""
        errors = [(path, item["code"]) for path, items in verdict.diagnostics.items() for item in items]
        listed = (verdict.reads or set()) - {run.at(self.config)}
        in_sources = [code for path, code in errors if path in listed]
        if not in_sources:
            return any(code not in _PASSABLE for _, code in errors)
        if any(
            2300 <= code < 2650 or 7000 <= code < 8000 for code in in_sources
        ):  # only the checker has these
            return False
        # The parser and the checker share their other ranges of codes. A listing has only the parser's.
        return not listed.isdisjoint((await self._call(run, "--listFilesOnly")).diagnostics)

    async def _call(self, run: Run, *arguments: str) -> Verdict:
        config = run.at(self.config)
        command = [*await self.compiler.command(run), "--project", config, *_QUIET, *arguments]
        output = await run.execute(command, os.path.dirname(config))
        verdict = await anyio.to_thread.run_sync(self._parse, output.stdout, run)
        # 1 and 2 stand for errors. A crash can also give those, but then it says so on stderr.
        is_whole = output.code in (0, 1, 2) and (output.code == 0 or _ERROR.search(output.stdout))
        if not is_whole or (output.code and output.stderr.strip() and len(verdict.checked) < 2):
            said = " ".join((output.stderr.strip() or output.stdout).split())[:400]
            raise UserError(f"it exited with code {output.code}: {said}")
        return verdict

    def _parse(self, output: str, run: Run) -> Verdict:
        config, verdict = run.at(self.config), Verdict()
        left_out = tuple(run.at(folder) + os.sep for folder in self.leaves_out)
        for path, item in reported(output, config):
            if not path.startswith(left_out):
                verdict.add(path, item)
        listed = set(map(os.path.normpath, filter(os.path.isabs, _ERROR.sub("", output).split("\n"))))
        own = {path for path in listed if inside(run.root, path) and not installed(path[len(run.root) :])}
        verdict.checked = {config, *(path for path in own if not path.startswith(left_out))}
        verdict.reads = listed | {config}
        if not json.loads(self.options).get("checkJs"):
            verdict.unchecked = syntax_only(verdict.checked, os.path.relpath(config, run.root))
        return verdict

    def admits(self, path: str, item: Json) -> bool:
        if self.compiler.major >= 7:
            return True
        if path.endswith(_JAVASCRIPT):
            return item.get("code") in older.SYNTAX
        return older.admits(self.compiler.version, json.loads(self.options), item)


def reported(output: str, config: str) -> Iterator[tuple[str, Json]]:
    """The diagnostics that the compiler printed, each with its file."""
    for name, line, column, level, code, message in _ERROR.findall(output):
        path = os.path.normpath(os.path.join(os.path.dirname(config), name)) if name else config
        severity = 1 if level == "error" else 2
        yield path, diagnostic(int(line or 1), int(column or 1), message, int(code), "ts", severity)


def syntax_only(paths: Iterable[str], config: str) -> dict[str, str]:
    """`Verdict.unchecked` for a project without `checkJs`."""
    cause = f"only its syntax was checked. Set `checkJs` in {config.replace(os.sep, '/')}."
    return dict.fromkeys(filter(_is_unchecked_javascript, paths), cause)


def _is_unchecked_javascript(path: str) -> bool:
    is_source = path.endswith(_JAVASCRIPT) and ".config." not in os.path.basename(path)
    return is_source and "@ts-check" not in (files.read(path) or "")[:1000]


def _note_blind_spots(state: str, verdict: Verdict) -> None:
    """What the compiler's state does not know to depend on.

    A file with JSX depends on the JSX runtime. The users of `export * from "./a"` depend on whether `a` is
    found, although that file's declarations stay the same.
    """
    reads = verdict.reads or set()
    # A runtime of the project's own can change through whatever it imports, so it never matches.
    seen = {
        path: marks.at(path) if installed(path) else _NEVER for path in filter(_JSX_RUNTIME.search, reads)
    }
    for path, items in verdict.diagnostics.items():
        if any(item["code"] in _NOT_FOUND for item in items) and _STAR.search(files.read(path) or ""):
            seen[path] = _NEVER
    with open(f"{state}.seen", "w", encoding="utf-8") as file:
        json.dump([seen, list(reads)], file)


def _forget_if_unsound(state: str) -> None:
    try:
        with open(f"{state}.seen", encoding="utf-8") as file:
            seen, reads = json.load(file)
    except (OSError, ValueError):
        seen, reads = {"": _NEVER}, []
    if any(marks.at(path) != mark for path, mark in seen.items()) or not all(map(os.path.exists, reads)):
        for suffix in ("tsbuildinfo", "seen"):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(f"{state}.{suffix}")
