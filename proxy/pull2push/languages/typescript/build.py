"""The verdict on projects that need each other's output. They are built in a copy, as `tsc -b` would."""

import contextlib
import os
from dataclasses import dataclass, field, replace
from functools import partial

import anyio
import anyio.to_thread
import msgspec

from pull2push.disk import marks, mirror
from pull2push.home import UserError
from pull2push.impact.checker import Checker, Run, Verdict
from pull2push.languages.typescript import tsconfig
from pull2push.languages.typescript.tsc import NO_OUTPUT, Tsc
from pull2push.wire.messages import Json
from pull2push.wire.uris import inside

_DECLARED = (".d.ts", ".d.mts", ".d.cts")
_DECLARATIONS = ("--noEmit", "false", "--declaration", "--emitDeclarationOnly", "--noEmitOnError", "false")


@dataclass
class _Built:
    """What is known of the copy between runs."""

    contents: mirror.Contents = field(default_factory=dict)
    # By tsconfig: its verdict, and the marks of all that it read.
    projects: dict[str, tuple[Verdict, dict[str, int | None]]] = field(default_factory=dict)


@dataclass(frozen=True)
class Build(Checker):
    # Each after those that it refers to.
    projects: tuple[Tsc, ...]

    may_read = Tsc.may_read

    @property
    def name(self) -> str:
        return self.projects[-1].name

    def admits(self, path: str, item: Json) -> bool:
        nearest = (each for each in self.projects if inside(os.path.dirname(each.config), path))
        return all(each.admits(path, item) for each in nearest)

    async def run(self, run: Run) -> Verdict:
        if run.cache == os.devnull:
            raise UserError(
                "projects that refer to each other are built in a copy, and no folder can be written"
            )
        inner = run
        if run.root == run.project:
            copy = await anyio.to_thread.run_sync(mirror.place_in, os.path.join(run.cache, "copy"), run.root)
            inner = replace(run, root=copy)
        built = await anyio.to_thread.run_sync(self._prepare, run, inner)
        present = [each for each in self.projects if os.path.exists(inner.at(each.config))]
        needed = {path for each in present for path in tsconfig.read(inner.at(each.config)).references}
        try:
            for project in present:
                if not await anyio.to_thread.run_sync(_stands, built.projects.get(project.config)):
                    built.projects.pop(project.config, None)
                    emit = _DECLARATIONS if inner.at(project.config) in needed else NO_OUTPUT
                    verdict = await project.check(inner, self._state(run, project), emit)
                    seen = await anyio.to_thread.run_sync(_marks, verdict)
                    built.projects[project.config] = verdict, seen
        finally:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(_save, built, run)
        verdicts = [built.projects[project.config][0] for project in present]
        return await anyio.to_thread.run_sync(self._joined, verdicts, built, inner, run)

    def _state(self, run: Run, project: Tsc) -> str:
        return os.path.join(run.cache, f"state-{self.projects.index(project)}")

    def _prepare(self, run: Run, inner: Run) -> _Built:
        """Bring the copy up to date, and drop what its changes have outdated."""
        outputs = {project: self._outputs(run, project) for project in self.projects}
        built, gone = _load(run), list[str]()
        had = built.contents
        if inner is not run:
            unwanted = [path for each in outputs.values() for path in each]
            if not had:
                mirror.remove(inner.root)
            built.contents = now = mirror.update(run.root, inner.root, run.files(), had, unwanted)
            gone = list(had.keys() - now.keys())
            if had.keys() != now.keys() or any(had[p] != now[p] for p in now if p.endswith(".json")):
                built.projects.clear()
        for project, paths in outputs.items():
            folder = os.path.dirname(project.config)
            # The declarations of a deleted file must go, and nothing must be built into a link.
            is_outdated = not had or any(inside(folder, path) for path in gone)
            for path in (
                inner.root + path[len(run.root) :] if inside(run.root, path) else path for path in paths
            ):
                if is_outdated and mirror.holds(inner.root, os.path.dirname(path)):
                    mirror.remove(path)
                if not mirror.holds(inner.root, path):
                    raise UserError(f"building would write to {path}, outside the project. Run `tsc -b`")
            if not mirror.holds(inner.root, inner.at(folder)):
                raise UserError(f"building would write to {folder}, which is a link. Run `tsc -b`")
            if is_outdated:
                mirror.remove(f"{self._state(run, project)}.tsbuildinfo")
        return built

    def _outputs(self, run: Run, project: Tsc) -> list[str]:
        """Where it writes, but for a folder that holds a project too."""
        config = tsconfig.read(run.at(project.config))
        paths = filter(None, map(config.option_path, ("outDir", "declarationDir", "outFile")))
        is_own = partial(inside, run.root)
        return [
            p for p in paths if not (is_own(p) and any(inside(p, run.at(e.config)) for e in self.projects))
        ]

    def _joined(self, verdicts: list[Verdict], built: _Built, inner: Run, run: Run) -> Verdict:
        home = partial(mirror.origin, inner.root, run.root)
        whole = Verdict(reads=set())
        for verdict in verdicts:
            for path, items in verdict.diagnostics.items():
                for item in items:
                    whole.add(home(path), item | {"message": item["message"].replace(inner.root, run.root)})
            whole.checked.update(map(home, verdict.checked))
            whole.hidden.update(map(home, verdict.hidden))
            whole.unchecked |= {home(path): cause for path, cause in verdict.unchecked.items()}
            whole.reads = {*(whole.reads or ()), *map(home, verdict.reads or ())}
        if inner is not run:  # what was built here is no file of the project
            outputs = {p for p in whole.checked if p.endswith(_DECLARED) and p not in built.contents}
            whole.checked, whole.reads = whole.checked - outputs, (whole.reads or set()) - outputs
        return whole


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
