"""Which files of a TypeScript project are checked after a change: those that it reaches, or all.

A held snapshot says what was there before. Where no process saw that state, it is rebuilt from earlier texts.
"""

import os
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence, Set
from itertools import islice

import anyio.lowlevel

from pull2push.backend import file_events
from pull2push.backend.disk_backend import DiskBackend, Outcome
from pull2push.config.load import load
from pull2push.core.findings import Finding, findings
from pull2push.disk import files
from pull2push.disk.baseline import Earlier
from pull2push.disk.changes import CHANGED, Change, Changes
from pull2push.disk.ignore import installed
from pull2push.impact.analyzer import edited
from pull2push.languages.typescript import lanes, ranking
from pull2push.languages.typescript.diagnostics import Diagnostic, syntax_errors
from pull2push.languages.typescript.graph import Graph
from pull2push.languages.typescript.imports import EVERYTHING
from pull2push.languages.typescript.outline import GLOBAL
from pull2push.languages.typescript.program import Program
from pull2push.languages.typescript.propagation import Propagation
from pull2push.languages.typescript.snapshot import Snapshot
from pull2push.wire.uris import inside

# Past this many files, and a third of a project's, comparing declarations costs more than checking all.
_MANY = 60
_AT_ONCE = 500
_HINT = 4


class TypeScriptAnalyzer:
    coverage = None

    def __init__(
        self, backend: DiskBackend, earlier: Callable[[], Awaitable[Earlier]], program: Program, now: Snapshot
    ) -> None:
        self._backend, self._earlier, self._program = backend, earlier, program
        self._graph, self._spread = Graph(program.is_source), Propagation()
        self._now = now.hold()
        # The last state in which all was checked, if it can be had. Until the first plan it is not sought.
        self._base: Snapshot | None = None
        self._planned, self._hints, self.exact = False, False, True
        self._lanes = lanes.Lanes(backend, now, hints=False)
        self._changes: Changes = {}
        # Edited files that have gained a syntax error. What follows from that elsewhere is noise.
        self._unparsed: set[str] = set()
        # The work left: files for the lanes, those of a sweep, and paths that came or went.
        self.queue: dict[str, None] = {}
        self._unranked: list[str] = []
        self._shifted: set[str] = set()
        # For the present state only: the files and projects that are or were queued, and the results.
        self._queued: set[str] = set()
        self._swept: set[str] = set()
        self._results: dict[str, Outcome] = {}

    @property
    def remaining(self) -> int:
        return len({*self.queue, *self._unranked, *self._lanes.unfinished(), *self._spread.waiting})

    # Snapshots

    async def plan(self, take: Callable[[], Changes], suspects: Sequence[str]) -> None:
        changes = take()
        now = await self._program.near(changes)
        while later := take():
            changes = changes | later
            now = await self._program.near(changes)
        self._changes |= changes
        self._hints = load(self._backend.launch.project).severity == _HINT
        self._unparsed.difference_update(changes)
        self._graph.forget(changes)
        last, base = self._now.hold(), self._base
        try:
            await self._use(now)
            self._queued, self._swept, self._results = {*self.queue, *self._unranked}, set(), {}
            if self._base and self._base is not base:
                self._compare(self._base, self._changes)
            else:
                self._compare(last, changes)
        finally:
            last.release()
        members = [path for path in reversed(changes) if self._reportable(path) and now.containing(path)]
        served = [p for p in suspects if file_events.serves(self._backend, p) or now.containing(p)]
        self.push_front([*edited(self._backend, changes), *members, *served])

    async def _use(self, now: Snapshot) -> None:
        self.queue = dict.fromkeys(self._lanes.unfinished()) | self.queue
        self._lanes.stop()
        self._lanes = lanes.Lanes(self._backend, now, hints=self._hints)
        old, self._now = self._now, now.hold()
        old.release()
        lacking = self._base and now.projects.keys() - self._base.projects.keys() - self._changes.keys()
        if not self._changes and (lacking or not self._unparsed):
            self._keep_as_base(now.hold())
        elif (lacking or not self._planned) and (rebuilt := await self._rebuilt()):
            self._keep_as_base(rebuilt)
        self._planned = True

    def _keep_as_base(self, snapshot: Snapshot | None) -> None:
        old, self._base = self._base, snapshot
        if old:
            old.release()

    async def _rebuilt(self) -> Snapshot | None:
        earlier = await self._earlier()
        if earlier.unknown or any(change.ignored for change in self._changes.values()):
            return None
        self.exact = earlier.exact
        return await self._program.rewound(self._now, earlier.texts)

    async def _adopt(self, wider: Snapshot) -> bool:
        """Go on with a snapshot that has more projects. False if the disk has changed since the last plan."""
        if wider.state == self._now.state and wider is not self._now:
            await self._use(wider)
        return wider is self._now

    async def warm(self, paths: Sequence[str]) -> Sequence[str]:
        program, latest = self._program, paths[-3:]
        if latest and await self._adopt(await program.near(dict.fromkeys(latest, Change(CHANGED)))):
            await self._spread.remember(self._now, latest)
        # A little at a time, as the next edit must not wait for this.
        while not program.unseen and await self._adopt(await program.grown()):
            if not (program.behind or await self._graph.advance(self._now, self._now.projects)):
                break
        return ()

    def settle(self) -> None:
        self.exact, self._changes = True, {}
        if not self._unparsed:
            self._keep_as_base(self._now.hold())
            self._spread.settle()

    def close(self) -> None:
        self._lanes.stop()
        self._keep_as_base(None)
        self._now.release()

    # What to check

    def _compare(self, last: Snapshot, changes: Changes) -> None:
        """Decide, project by project, between following the changed files and checking all."""
        packages = {path for path, change in changes.items() if change.folder or installed(path)}
        # A `package.json` sets the module format of the files below it, and where imports of them lead.
        packages.update(os.path.dirname(path) for path in changes if os.path.basename(path) == "package.json")
        followed, swept = set[str](), list[str]()
        for config, project in self._now.projects.items():
            old = last.projects.get(config, project)
            shifted = frozenset() if old.members is project.members else old.members ^ project.members
            touched = shifted | project.members.intersection(changes)
            if (
                (config in changes and config not in last.projects)
                or project.options != old.options
                or self._is_much(touched, config)
                or not all(map(self._program.is_source, touched))
                or (packages and project is not old and _any_below(packages, project.members | old.members))
            ):
                swept.append(config)
                self._graph.doubt(project.members)
            else:
                followed |= touched
                self._shifted |= shifted
            self._graph.doubt(shifted)
            # One that left keeps no error but those of its syntax.
            self._enqueue(filter(os.path.isfile, sorted(shifted)))
        self._spread.edited(sorted(followed))
        self._sweep(swept)

    def _is_much(self, paths: Set[str], config: str) -> bool:
        if len(paths) <= _MANY:
            return False
        members = self._now.projects[config].members
        return len(paths & members) > max(_MANY, sum(map(self._reportable, members)) // 3)

    def _reportable(self, path: str) -> bool:
        return inside(self._backend.launch.project, path) and not installed(path)

    def _files_of(self, configs: Iterable[str]) -> list[str]:
        members = frozenset[str]().union(*(self._now.projects[config].members for config in configs))
        return sorted(path for path in members if self._reportable(path) and not path.endswith(".json"))

    async def everything(self) -> list[str]:
        await self._adopt(await self._program.whole())
        return self._files_of(self._now.projects)

    def push_front(self, paths: Iterable[str]) -> None:
        first = dict.fromkeys(paths)
        self.queue = first | self.queue
        self._queued.update(first)

    def _enqueue(self, paths: Iterable[str]) -> None:
        for path in paths:
            if path not in self._queued and self._reportable(path):
                self._queued.add(path)
                self.queue[path] = None

    def _sweep(self, configs: Iterable[str]) -> None:
        """Check every file of these projects."""
        if fresh := set(configs) - self._swept:
            self._swept |= fresh
            paths = self._files_of(fresh)
            self._unranked += [path for path in paths if path not in self._queued]
            self._queued.update(paths)
            waiting = self._spread.waiting
            self._spread.drop(p for p in paths if p not in waiting or self._is_swept(p))

    def _is_swept(self, path: str) -> bool:
        return self._swept.issuperset(self._now.containing(path))

    def _holders(self, paths: Iterable[str]) -> set[str]:
        """The projects that have these files, or had them."""
        snapshots = filter(None, (self._now, self._base))
        found = {config for snapshot in snapshots for path in paths for config in snapshot.containing(path)}
        return found & self._now.projects.keys()

    async def _follow(self) -> bool:
        """Take the changes one step further. False if a new plan must come first."""
        changed = await self._spread.step(self._now, self._base) if self._spread.waiting else {}
        if not (changed or self._shifted):
            return True
        is_current = await self._adopt(await self._program.whole())
        configs = self._holders([*changed, *self._shifted])
        while is_current and await self._graph.advance(self._now, configs):
            is_current = not self._program.unseen
        if not is_current:
            self._spread.postpone(changed)
            return False
        for path, names in changed.items():
            for importer, specifier in self._graph.importers(path, names):
                self._reach(importer, specifier, names)
            await anyio.lowlevel.checkpoint()
        await self._redirect()
        self._sweep(self._holders([path for path, names in changed.items() if GLOBAL in names]))
        self._sweep(config for config in configs if self._is_much(self._queued, config))
        return True

    async def _redirect(self) -> None:
        """Files came or went, so some imports may lead elsewhere than before."""
        shifted, self._shifted = list(self._shifted), set()
        if shifted:
            members = (self._now.projects[config].members for config in self._holders(shifted))
            imports = self._graph.redirectable(shifted, members)
            targets = await self._now.resolve(imports)
            before = await self._base.resolve(imports) if self._base else {}
            self._graph.link(targets)
            for each in imports:
                if targets[each] != before.get(each, ""):
                    self._reach(*each, {EVERYTHING})

    def _reach(self, path: str, specifier: str, names: Set[str]) -> None:
        self._enqueue([path])
        if self._graph.is_imported(path) and not self._is_swept(path):
            self._spread.reached(path, specifier, names)

    # Diagnostics

    async def next(self, known: Iterable[str]) -> list[str]:
        while True:
            paths = {path: self._now.homes(path) for path in islice(self.queue, _AT_ONCE)}
            behind = self._program.behind
            if behind and not all(homes and behind.isdisjoint(homes) for homes in paths.values()):
                if not await self._adopt(await self._program.whole()):
                    return []
                continue
            for path, homes in paths.items():
                del self.queue[path]
                if homes:
                    self._lanes.add(homes, [path])
            if loose := [path for path, homes in paths.items() if not homes]:
                return loose
            self._spread.read_ahead(self._now, self._base)
            if results := await self._lanes.results():
                self._results = {path: await self._outcome(path, found) for path, found in results.items()}
                return list(results)
            if self._unranked:
                sources = list(filter(self._reportable, self._changes))
                self.queue |= dict.fromkeys(await ranking.ranked(self._unranked, sources, self._earlier))
                self._unranked = []
            elif not ((self._spread.waiting or self._shifted) and await self._follow()):
                self._lanes.stop()
                return []

    async def diagnose(self, paths: Sequence[str]) -> dict[str, Outcome]:
        ready = {path: self._results.pop(path) for path in paths if path in self._results}
        rest = [path for path in paths if path not in ready]
        found = await lanes.check(self._backend, self._now, rest, hints=self._hints)
        found |= await self._syntax_only([path for path in rest if path not in found], {})
        return ready | {path: await self._outcome(path, each) for path, each in found.items()}

    async def _syntax_only(
        self, paths: Iterable[str], texts: Mapping[str, str | None]
    ) -> dict[str, list[Diagnostic]]:
        sources = {path: texts.get(path, files.read(path)) or "" for path in paths}
        return await syntax_errors(self._program.api, sources)

    async def _outcome(self, path: str, found: list[Diagnostic] | str) -> Outcome:
        """After a new syntax error `tsc` tells no other, so of the rest only the old ones are kept."""
        if isinstance(found, str):
            return found
        if path in self._changes and self._base and any(each.is_syntactic for each in found):
            old = (await lanes.check(self._backend, self._base, [path], hints=self._hints)).get(path, [])
            if not (isinstance(old, str) or any(each.is_syntactic for each in old)):
                messages = {each.item["message"] for each in old}
                found = [each for each in found if each.is_syntactic or each.item["message"] in messages]
                self._unparsed.update([path] if self._now.containing(path) else ())
                self._spread.waiting.pop(path, None)
        return [each.item for each in found]

    async def before(self, paths: Sequence[str]) -> dict[str, list[Finding]]:
        if not (base := self._base):
            return {}
        found, loose = await lanes.check(self._backend, base, paths, hints=self._hints), []
        for path in (path for path in paths if path not in found):
            if not (homes := self._now.homes(path)):
                loose.append(path)
            elif all(config in base.projects or config in self._changes for config in homes):
                found[path] = []
        # Earlier texts can cost a call of git, and most files had no error to place in one.
        needs_texts = loose or any(found.get(path) for path in self._changes.keys() & paths)
        earlier = await self._earlier() if needs_texts else Earlier()
        if loose and not earlier.unknown:
            self.exact &= earlier.exact
            found |= await self._syntax_only(loose, earlier.texts)
        past = {}
        for path, each in found.items():
            text = earlier.texts.get(path) if path in self._changes else files.read(path)
            if not (isinstance(each, str) or (each and text is None)):
                past[path] = findings(path, [item for item, _ in each], text or "", "utf-16")
        return past


def _any_below(places: Set[str], paths: Set[str]) -> bool:
    """Whether one of the paths is, or is inside, one of the places."""
    while paths and places.isdisjoint(paths):
        paths = {path.rpartition(os.sep)[0] for path in paths} - {""}
    return bool(paths)
