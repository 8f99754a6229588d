"""What the frameworks' parts share: who checks one, and what is left when its checker cannot run."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import anyio.to_thread

from pull2push.disk import files
from pull2push.frameworks import packages
from pull2push.frameworks.analyzer import SCRIPTS
from pull2push.impact.checker import Checker, Run, Verdict
from pull2push.impact.parts import Part, Survey
from pull2push.languages.typescript.tsc import syntax_only
from pull2push.languages.typescript.tsconfig import Tsconfig, read
from pull2push.wire.messages import Json

QUIET = {"NO_COLOR": "1", "ASTRO_TELEMETRY_DISABLED": "1", "NUXT_TELEMETRY_DISABLED": "1"}
# Vite 5 loads its settings through a passing file beside them.
VITE_SCRATCH = "*.timestamp-*.mjs"
# TypeScript's errors that follow from a type being `any`, as that of a component is to it.
_FROM_ANY = {2347, 2571, 2578, 7005, 7006, 7019, 7031, 7034, 7053, 18046}


@dataclass(frozen=True)
class Framework:
    language: str
    # The package whose presence marks it, and the suffix of its components.
    package: str
    suffix: str
    # Its checker as a person would call it, its program, and the packages that it needs, its own first.
    tool: str
    program: str
    needs: tuple[str, ...]
    server: str
    # Plain TypeScript is wrong about a script that has one of these in its text or its path.
    marks: tuple[str, ...] = ()

    def is_used(self, survey: Survey, tsconfig: Tsconfig) -> bool:
        """Whether the project has components, among its files or beside the scripts that it includes."""
        is_main = os.path.basename(tsconfig.path) in ("tsconfig.json", "jsconfig.json")
        if is_main and self.needs[0] in packages.declared(tsconfig.folder):
            return True  # its components may all be another package's
        components = survey.files(f"*{self.suffix}", below=tsconfig.folder)
        has_any = any(tsconfig.includes(path) or tsconfig.includes(f"{path}.ts") for path in components)
        # A tool for documentation can install the framework for a project that has only samples of it.
        is_declared = packages.is_declared(self.package, tsconfig.folder, survey.root)
        return has_any and (is_declared or bool(packages.installed(self.needs[0], tsconfig.folder)))

    def gap(self, survey: Survey, folder: str) -> str:
        """Why its checker cannot run, if it cannot."""
        tool = f"{self.tool}, the checker of {self.suffix} files,"
        missing = [name for name in self.needs if not packages.installed(name, folder)]
        if missing:
            command = packages.install_command(missing, folder, survey.root)
            return f"{tool} is not installed. Run `{command}`."
        if not survey.trusted:
            return survey.needs_trust(tool)
        if not survey.find(self.program, folder):
            return f"{tool} needs {self.program}, which is not on PATH. Install it."
        return ""

    def part(
        self, survey: Survey, part: Part, checker: Callable[[str], Checker], generated: str = ""
    ) -> Part:
        """In place of TypeScript's own. Without the `generated` file, that is wrong about every script."""
        sources = (*part.sources, f"*{self.suffix}")
        part = replace(part, language=self.language, sources=sources)
        if gap := self.gap(survey, part.folder):
            if not part.checker or (generated and not os.path.exists(os.path.join(part.folder, generated))):
                return replace(part, checker=None, gap=gap, servers=(), navigators=part.servers)
            return replace(part, checker=ScriptsOnly(part.checker, self.marks, gap), gap=gap)
        program = survey.find(self.program, part.folder) or self.program
        return replace(part, checker=checker(program), servers=(self.server,), stands_for=part.server_names)


@dataclass(frozen=True)
class Wrapped(Checker):
    """Another checker, less its knowledge of what a server may show."""

    inner: Checker

    def __post_init__(self) -> None:
        vars(self).update(generates=self.inner.generates, may_read=self.inner.may_read)

    @property
    def name(self) -> str:
        return self.inner.name

    async def run(self, run: Run) -> Verdict:
        return await self.inner.run(run)

    async def reads(self, run: Run) -> set[str] | None:
        return await self.inner.reads(run)


@dataclass(frozen=True)
class Scoped(Wrapped):
    """A server gives a file that no project includes the errors that come from lacking settings."""

    projects: tuple[Tsconfig, ...] = field(compare=False, repr=False)

    def admits(self, path: str, item: Json) -> bool:
        is_included = path.endswith(".html") or any(project.includes(path) for project in self.projects)
        return is_included and self.inner.admits(path, item)


@dataclass(frozen=True)
class ScriptsOnly(Wrapped):
    """TypeScript's checker, less what it may have wrong. No file is clean, as a component may use it."""

    marks: tuple[str, ...]
    gap: str

    async def run(self, run: Run) -> Verdict:
        verdict = await self.inner.run(run)

        def filtered() -> Verdict:
            kept = {
                path: [item for item in items if is_plain(path, item, self.marks)]
                for path, items in verdict.diagnostics.items()
            }
            diagnostics = {path: items for path, items in kept.items() if items}
            return replace(
                verdict, diagnostics=diagnostics, unchecked=dict.fromkeys(verdict.checked, self.gap)
            )

        return await anyio.to_thread.run_sync(filtered)

    def admits(self, path: str, item: Json) -> bool:
        return self.inner.admits(path, item) and is_plain(path, item, self.marks)


def is_plain(path: str, item: Json, marks: Sequence[str]) -> bool:
    """Whether TypeScript's error holds, although it cannot read the components."""
    if not marks:
        return True
    text = f"/{os.path.basename(path)}\n{files.read(path)}"
    return item.get("code") not in _FROM_ANY and not any(mark in text for mark in marks)


def clean_verdict(run: Run, tsconfig: str, suffixes: tuple[str, ...]) -> Verdict:
    """With the files that a checker which lists none has judged. Blocks."""
    project = read(tsconfig)
    paths = (path for path in run.files() if path.endswith((*SCRIPTS, *suffixes)) and project.includes(path))
    verdict = Verdict(checked=set(filter(os.path.exists, map(run.at, paths))))
    if not project.options.get("checkJs"):
        verdict.unchecked = syntax_only(verdict.checked, os.path.relpath(tsconfig, run.project))
    return verdict
