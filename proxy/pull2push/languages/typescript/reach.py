"""Which files of a TypeScript project are checked after a change: those that it reaches, or all."""

import os
from collections.abc import Iterable, Set

import anyio.lowlevel
import anyio.to_thread

from pull2push.disk.changes import Changes
from pull2push.disk.ignore import installed
from pull2push.languages.typescript import ranking
from pull2push.languages.typescript.graph import Graph
from pull2push.languages.typescript.imports import EVERYTHING
from pull2push.languages.typescript.outline import GLOBAL
from pull2push.languages.typescript.propagation import Propagation
from pull2push.languages.typescript.snapshot import Snapshot
from pull2push.languages.typescript.timeline import Timeline
from pull2push.wire.uris import inside

# Past this many files, and a third of a project's, comparing declarations costs more than checking all.
_MANY = 60


class Reach:
    def __init__(self, root: str, timeline: Timeline) -> None:
        self._root, self._timeline = root, timeline
        self.graph, self.propagation = Graph(timeline.program.is_source), Propagation()
        self.queue: dict[str, None] = {}
        # The rest of the work left: projects to check whole, and the files that joined one or left it.
        self._to_sweep: set[str] = set()
        self._shifted: set[str] = set()
        # For the present state only: the files that are or were queued, and the projects checked whole.
        self._queued: set[str] = set()
        self._swept: set[str] = set()

    def __len__(self) -> int:
        return len(self.queue) + len(self._to_sweep)

    def reportable(self, path: str) -> bool:
        return inside(self._root, path) and not installed(path)

    def files_of(self, configs: Iterable[str]) -> list[str]:
        members = frozenset[str]().union(*(self._timeline.now.projects[config].members for config in configs))
        return sorted(path for path in members if self.reportable(path) and not path.endswith(".json"))

    def push_front(self, paths: Iterable[str]) -> None:
        first = dict.fromkeys(paths)
        self.queue = first | self.queue
        self._queued.update(first)

    def compare(self, last: Snapshot, changes: Changes) -> None:
        """A new state. Decide, project by project, between following the changed files and checking all."""
        self._queued, self._swept = set(self.queue), set(self._to_sweep)
        self.graph.forget(changes)
        packages = {path for path, change in changes.items() if change.folder or installed(path)}
        # A `package.json` sets the module format of the files below it, and where imports of them lead.
        packages.update(os.path.dirname(path) for path in changes if os.path.basename(path) == "package.json")
        followed, swept = set[str](), list[str]()
        for config, project in self._timeline.now.projects.items():
            old = last.projects.get(config, project)
            shifted = frozenset() if old.members is project.members else old.members ^ project.members
            touched = shifted | project.members.intersection(changes)
            if (
                (config in changes and config not in last.projects)
                or project.options != old.options
                or self._is_much(touched, config)
                or not all(map(self._timeline.program.is_source, touched))
                or (packages and project is not old and _any_below(packages, project.members | old.members))
            ):
                swept.append(config)
                self.graph.doubt(project.members)
            else:
                followed |= touched
                self._shifted |= shifted
                self.graph.doubt(shifted)
            self._enqueue(filter(os.path.isfile, sorted(shifted)))
        self.propagation.edited(sorted(followed))
        self._sweep(swept)

    async def extend(self) -> bool:
        """Take the changes one step further. False if they have ended, or a new plan must come first."""
        timeline = self._timeline
        if self._to_sweep:
            paths = await anyio.to_thread.run_sync(
                self.files_of, self._to_sweep & timeline.now.projects.keys()
            )
            paths = [path for path in paths if path not in self._queued]
            self.queue |= dict.fromkeys(await ranking.ranked(paths, list(timeline.changes), timeline.earlier))
            self._queued.update(paths)
            self._to_sweep = set()
            return True
        changed = await self.propagation.step(timeline.now, timeline.base)
        if not (changed or self._shifted):
            return bool(self.propagation.waiting)
        is_current = await timeline.widen(await timeline.program.whole())
        configs = self._holders([*changed, *self._shifted])
        while is_current and await self.graph.advance(timeline.now, configs):
            is_current = not timeline.program.unseen
        if not is_current:
            self.propagation.postpone(changed)
            return False
        for path, names in changed.items():
            for importer, specifier in self.graph.importers(path, names):
                self._reach(importer, specifier, names)
            await anyio.lowlevel.checkpoint()
        if self._shifted:
            await self._redirect()
        self._sweep(self._holders([path for path, names in changed.items() if GLOBAL in names]))
        self._sweep([config for config in configs if self._is_much(self._queued, config)])
        return True

    async def _redirect(self) -> None:
        """Files came or went, so some imports may lead elsewhere than before."""
        now, base = self._timeline.now, self._timeline.base
        shifted, self._shifted = list(self._shifted), set()
        members = [now.projects[config].members for config in self._holders(shifted)]
        imports = await anyio.to_thread.run_sync(self.graph.redirectable, shifted, members)
        targets, before = await now.resolve(imports), await base.resolve(imports) if base else {}
        self.graph.link(targets)
        for each in imports:
            if targets[each] != before.get(each, ""):
                self._reach(*each, {EVERYTHING})

    def _reach(self, path: str, specifier: str, names: Set[str]) -> None:
        self._enqueue([path])
        if self.graph.is_imported(path) and not self._is_swept(path):
            self.propagation.reached(path, specifier, names)

    def _enqueue(self, paths: Iterable[str]) -> None:
        for path in paths:
            if path not in self._queued and self.reportable(path):
                self._queued.add(path)
                self.queue[path] = None

    def _sweep(self, configs: Iterable[str]) -> None:
        if fresh := set(configs) - self._swept:
            self._swept |= fresh
            self._to_sweep |= fresh
            self.propagation.drop(self._is_swept)

    def _is_swept(self, path: str) -> bool:
        configs = self._timeline.now.containing(path)
        return bool(configs) and self._swept.issuperset(configs)

    def _is_much(self, paths: Set[str], config: str) -> bool:
        members = self._timeline.now.projects[config].members
        count = len(members & paths)
        return count > _MANY and count > sum(map(self.reportable, members)) // 3

    def _holders(self, paths: Iterable[str]) -> set[str]:
        """The projects that have these files, or had them."""
        now, base = self._timeline.now, self._timeline.base or self._timeline.now
        found = {config for path in paths for config in (*now.containing(path), *base.containing(path))}
        return found & now.projects.keys()


def _any_below(places: Set[str], paths: Set[str]) -> bool:
    """Whether one of the paths is, or is inside, one of the places."""
    while paths and places.isdisjoint(paths):
        paths = {path.rpartition(os.sep)[0] for path in paths} - {""}
    return bool(paths)
