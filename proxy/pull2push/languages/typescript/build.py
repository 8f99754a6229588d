"""The verdict on projects that need each other's output. They are built in a copy, as `tsc -b` would."""

import contextlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache, partial

import anyio
import anyio.to_thread
import msgspec

from pull2push.disk import marks, mirror
from pull2push.disk.ignore import installed
from pull2push.home import UserError
from pull2push.impact.checker import Checker, Run, Verdict
from pull2push.languages.typescript import tsconfig
from pull2push.languages.typescript.tsc import NO_OUTPUT, Tsc
from pull2push.transport.process import CORES
from pull2push.transport.signal import Signal
from pull2push.wire.messages import Json
from pull2push.wire.uris import inside

_AT_ONCE = min(CORES, 8)
_DECLARED = (".d.ts", ".d.mts", ".d.cts")
_DECLARATIONS = ("--noEmit", "false", "--declaration", "--emitDeclarationOnly", "--noEmitOnError", "false")


@dataclass
class _Built:
    """What is known of the copy between runs."""

    contents: mirror.Contents = field(default_factory=dict)
    # By tsconfig: its verdict, and the marks of all that it read.
    projects: dict[str, tuple[Verdict, dict[str, int | None]]] = field(default_factory=dict)
    unfinished: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Build(Checker):
    # Each after those that it refers to.
    projects: tuple[Tsc, ...]

    may_read = Tsc.may_read

    @property
    def name(self) -> str:
        return self.projects[-1].name

    def admits(self, path: str, item: Json) -> bool:
        return all(each.admits(path, item) for each in self._around(path))

    @cached_property
    def _around(self) -> Callable[[str], list[Tsc]]:
        """Gives the projects whose folders hold a file, which may have thousands of diagnostics."""
        folders = [(os.path.dirname(each.config), each) for each in self.projects]
        return lru_cache(1)(lambda path: [each for folder, each in folders if inside(folder, path)])

    async def run(self, run: Run) -> Verdict:
        if run.cache == os.devnull:
            raise UserError("projects that refer to each other are built in a copy, and none can be written")
        build = await anyio.to_thread.run_sync(_Building, self.projects, run)
        try:
            async with anyio.create_task_group() as tasks:
                for project in build.projects:
                    tasks.start_soon(build.check, project)
        except* UserError as errors:
            raise errors.exceptions[0] from None
        finally:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(_save, build.built, run)
        return await anyio.to_thread.run_sync(build.verdict)


class _Building:
    """One run. Making it brings the copy up to date, and blocks."""

    def __init__(self, projects: Sequence[Tsc], run: Run) -> None:
        self._run = self._inner = run
        if run.root == run.project:  # a copy of the past can be built where it is
            self._inner = replace(run, root=mirror.place_in(os.path.join(run.cache, "copy"), run.root))
        self._states = {each: os.path.join(run.cache, f"state-{n}") for n, each in enumerate(projects)}
        self._configs = {each: tsconfig.read(run.at(each.config)) for each in projects}
        self.projects = [each for each in projects if os.path.exists(run.at(each.config))]
        self._references = {each: _references(config, set()) for each, config in self._configs.items()}
        referred = {path for paths in self._references.values() for path in paths}
        self._emitting = {each for each in self.projects if run.at(each.config) in referred}
        self._done: set[Tsc] = set()
        self._progress, self._running = Signal(), 0
        self.built = _load(run)
        self._prepare()

    async def check(self, project: Tsc) -> None:
        built, before = self.built, self.projects[: self.projects.index(project)]
        needs = {each for each in before if self._configs[each].path in self._references[project]}
        await self._progress.until(lambda: needs <= self._done and self._running < _AT_ONCE)
        self._running += 1
        if not await anyio.to_thread.run_sync(_stands, built.projects.get(project.config)):
            built.projects.pop(project.config, None)
            built.unfinished.add(project.config)
            emit = _DECLARATIONS if project in self._emitting else NO_OUTPUT
            verdict = await project.check(self._inner, self._states[project], emit)
            built.projects[project.config] = verdict, await anyio.to_thread.run_sync(_marks, verdict)
            built.unfinished.remove(project.config)
        self._running -= 1
        self._done.add(project)
        self._progress.fire()

    def verdict(self) -> Verdict:
        inner, run, whole, reads = self._inner, self._run, Verdict(), set[str]()
        home = cache(partial(mirror.origin, inner.root, run.root))
        for verdict, _ in (self.built.projects[project.config] for project in self.projects):
            for path, items in verdict.diagnostics.items():
                for item in items:
                    whole.add(
                        home(path), item | {"message": mirror.reworded(inner.root, run.root, item["message"])}
                    )
            whole.checked.update(map(home, verdict.checked))
            whole.hidden.update(map(home, verdict.hidden))
            whole.unchecked |= {home(path): cause for path, cause in verdict.unchecked.items()}
            reads.update(map(home, verdict.reads or ()))
        # What was built in the copy is no file of the project.
        declared = (path for path in whole.checked if path.endswith(_DECLARED)) if inner is not run else ()
        outputs = {path for path in declared if path not in self.built.contents}
        whole.checked, whole.reads = whole.checked - outputs, reads - outputs
        return whole

    def _prepare(self) -> None:
        run, copy, built, had = self._run, self._inner.root, self.built, self.built.contents
        outputs = {project: self._outputs(project) for project in self._emitting}
        if self._inner is not run:
            if not had:
                mirror.remove(copy)
            unwanted = [path for each in outputs.values() for path in each]
            built.contents = mirror.update(run.root, copy, run.files(), had, unwanted)
            self._forget_what_changed(had, built.contents)
        gone = had.keys() - built.contents.keys()
        for path in (os.path.splitext(path)[0] + suffix for path in gone for suffix in _DECLARED):
            if path not in built.contents and mirror.holds(copy, os.path.dirname(self._in_copy(path))):
                mirror.remove(self._in_copy(path))
        for project, paths in outputs.items():
            folder = self._configs[project].folder
            # Declarations of deleted files must go, and those of a run that was stopped may be of any state.
            is_void = not had or project.config in built.unfinished or any(inside(folder, p) for p in gone)
            for path in map(self._in_copy, paths) if is_void else ():
                if mirror.holds(copy, os.path.dirname(path)):
                    mirror.remove(path)
            if is_void:
                built.projects.pop(project.config, None)
                mirror.remove(f"{self._states[project]}.tsbuildinfo")
            if escape := next(
                (p for p in (folder, *paths) if not mirror.holds(copy, self._in_copy(p))), None
            ):
                raise UserError(f"building would write to {escape}, outside the project. Run `tsc -b`")

    def _forget_what_changed(self, had: mirror.Contents, now: mirror.Contents) -> None:
        """Marks tell of the files that a project read, but not of its settings or of a file that came."""
        differing = {path for path, _ in had.items() ^ now.items()}
        settings = {
            "package.json",
            *(os.path.basename(p) for each in self._configs.values() for p in each.layers),
        }
        if any(os.path.basename(path) in settings or installed(path) for path in differing):
            self.built.projects.clear()
        folders = {config.folder for config in self._configs.values()}
        places = set(map(os.path.dirname, now.keys() - had.keys())) if self.built.projects else set()
        owners = {max((f for f in folders if inside(f, place)), key=len, default=place) for place in places}
        below = tuple(self._in_copy(owner) + os.sep for owner in owners)
        for config, (_, read) in list(self.built.projects.items()) if owners else ():
            is_around = any(inside(os.path.dirname(config), owner) for owner in owners)
            if is_around or any(path.startswith(below) for path in read):
                del self.built.projects[config]

    def _outputs(self, project: Tsc) -> list[str]:
        """Where it writes, but for a folder that holds a project too."""
        paths = filter(None, map(self._configs[project].option_path, ("outDir", "declarationDir", "outFile")))
        own = [config.path for config in self._configs.values()]
        return [p for p in paths if not (inside(self._run.root, p) and any(inside(p, each) for each in own))]

    def _in_copy(self, path: str) -> str:
        root = self._run.root
        return self._inner.root + path[len(root) :] if inside(root, path) else path


def _references(config: tsconfig.Tsconfig, found: set[str]) -> set[str]:
    """Those that it refers to, also through one that has no files of its own."""
    for path in set(config.references) - found:
        found.add(path)
        if (other := tsconfig.read(path)).has_no_files:
            _references(other, found)
    return found


def _marks(verdict: Verdict) -> dict[str, int | None]:
    return {path: marks.at(path) for path in verdict.reads or ()}


def _stands(known: tuple[Verdict, dict[str, int | None]] | None) -> bool:
    """One with errors is run again, as what it failed to find may have been built since."""
    return known is not None and not known[0].diagnostics and _marks(known[0]) == known[1]


def _load(run: Run) -> _Built:
    """The record is removed until `_save`, so that after a kill the copy is made anew."""
    path = os.path.join(run.cache, "built")
    with contextlib.suppress(OSError, msgspec.DecodeError):
        with open(path, "rb") as file:
            built = msgspec.msgpack.decode(file.read(), type=_Built)
        os.unlink(path)
        return built
    return _Built()


def _save(built: _Built, run: Run) -> None:
    with open(os.path.join(run.cache, "built"), "wb") as file:
        file.write(msgspec.msgpack.encode(built))
