"""Which files of a TypeScript project are checked after a change: those that it reaches, or all.

A held snapshot says what was there before. Where no process saw that state, it is rebuilt from earlier texts.
"""

import os
from collections.abc import Awaitable, Callable, Iterable, Sequence, Set

import anyio
import anyio.lowlevel
import anyio.to_thread

from pull2push.backend.disk_backend import DiskBackend, Outcome
from pull2push.config.load import load
from pull2push.core.findings import Finding
from pull2push.disk import files
from pull2push.disk.baseline import Earlier
from pull2push.disk.ignore import installed
from pull2push.disk.tree import Changes
from pull2push.home import UserError
from pull2push.impact.analyzer import Analyzer
from pull2push.languages.typescript import imports, ranking
from pull2push.languages.typescript.program import Program
from pull2push.languages.typescript.propagation import Propagation
from pull2push.languages.typescript.snapshot import Snapshot
from pull2push.transport.log import log
from pull2push.wire.messages import RpcError

# Past this many changed files, and a third of all, comparing their declarations costs more than checking all.
_MANY = 200
_HINT = 4


class TypeScriptAnalyzer(Analyzer):
    def __init__(
        self, backend: DiskBackend, earlier: Callable[[], Awaitable[Earlier]], program: Program
    ) -> None:
        super().__init__(backend, earlier)
        self._program = program
        self._held: list[Snapshot] = []  # the last planned for, then the baseline if that is known
        self._spread = Propagation(program.graph, self._enqueue, self._sweep)
        # For the present snapshot only.
        self._queued: set[str] = set()
        self._swept: set[str] = set()
        self._unranked: dict[str, None] = {}

    @property
    def _now(self) -> Snapshot:
        return self._held[0]

    @property
    def _base(self) -> Snapshot | None:
        return self._held[1] if len(self._held) > 1 else None

    @property
    def remaining(self) -> int:
        return len(self.queue.keys() | self._spread.waiting.keys())

    async def everything(self) -> list[str]:
        return [*self._now.projects, *self._files_of(self._now.projects)]

    async def plan(self, take: Callable[[], Changes], suspects: Sequence[str]) -> None:
        now = (await self._program.current(whole=False)).hold()
        changes = take()
        self.changes |= changes
        if self._held:
            last, self._held[0] = self._now, now
        else:
            self._held = [now]
            self._held += await self._rebuilt() if changes else [now.hold()]
            last = (self._base or now).hold()
        self._queued, self._swept = set(self.queue), set()
        self._spread.renew()
        await self._compare(last, changes)
        last.release()
        own = [path for path in reversed(changes) if self.reportable(path) and now.has(path)]
        first = [*self.edited(changes), *own, *suspects]
        self.push_front(first)
        self._queued.update(first)

    async def _rebuilt(self) -> list[Snapshot]:
        earlier = await self._earlier()
        self.exact = earlier.exact
        scripts = (p for p, text in earlier.texts.items() if text and imports.is_ambient(text))
        self._program.graph.ambient.update(path for path in scripts if not path.endswith(".json"))
        try:
            return [] if earlier.unknown else [await self._program.rewound(self._now, earlier.texts)]
        except RpcError as error:
            log.warning("no baseline", cause=str(error))
            return []

    async def _compare(self, last: Snapshot, changes: Changes) -> None:
        """Decide, project by project, between following the changed files and checking all."""
        now, blind, spread = self._now, self._base is None, self._spread
        packages = {path for path, change in changes.items() if change.folder or installed(path)}
        settings = [path for path in changes if path.endswith(".json") and not now.has(path)]
        # A `package.json` sets the module format of the files below it, and where imports of them lead.
        manifests = {os.path.dirname(path) for path in changes if os.path.basename(path) == "package.json"}
        for config, names in now.members.items():
            before = last.members.get(config, frozenset())
            shifted = frozenset() if before is names else before ^ names
            touched = shifted | names.intersection(changes)
            if (
                config not in last.projects
                or now.projects[config].parsed_command_line != last.projects[config].parsed_command_line
                or (blind and settings)
                or len(touched) > max(_MANY, len(names) // 3)
                or not all(map(self._program.is_source, touched))
                or ((packages or manifests) and _any_below(packages | manifests, names | before))
                # Globals can enter or leave one project, and their file be as it was.
                or any(
                    now.has(p) and last.has(p) and imports.is_ambient(files.read(p) or "") for p in shifted
                )
            ):
                self._sweep([config])
                await anyio.lowlevel.checkpoint()
            else:
                spread.waiting |= dict.fromkeys(sorted(touched))
                self._enqueue(sorted(shifted & names))
            if shifted or (settings and now.projects[config] is not last.projects.get(config)):
                self._enqueue([config])
            spread.shifted |= touched if blind else shifted
        spread.shifted.update(packages, (path for path in changes if not os.path.exists(path)))
        # A file that no project has any more is no longer the compiler's to report on.
        self._enqueue(path for path in spread.shifted if not now.has(path) and last.has(path))

    def _files_of(self, configs: Iterable[str]) -> list[str]:
        return self.checkable({path for config in configs for path in self._now.members[config]})

    def _enqueue(self, paths: Iterable[str]) -> None:
        for path in paths:
            if path not in self._queued and self.reportable(path):
                self._queued.add(path)
                self.queue[path] = None

    def _sweep(self, configs: Iterable[str]) -> None:
        """Check every file of these projects."""
        if configs := set(configs) - self._swept:
            self._swept |= configs
            self._spread.signatures.clear()
            paths = self._files_of(configs)
            self._unranked |= {path: None for path in paths if path not in self._queued}
            self._enqueue([*configs, *paths])

    async def _rank(self) -> None:
        """Put the files that a sweep added into the order in which they are likely to have broken."""
        paths, self._unranked = list(self._unranked), {}
        for path in await ranking.ranked(paths, self.checkable(self.changes), self._earlier):
            if path in self.queue:
                self.queue[path] = self.queue.pop(path)

    def _lags(self, path: str) -> bool:
        return bool(self._now.lagging) and self._now.home(path) in self._now.lagging

    async def _catch_up(self) -> bool:
        """Bring lagging projects up to date. False if the disk has changed since the last plan."""
        now = self._now
        if now.lagging and (whole := await self._program.current()).state == now.state:
            for number, held in enumerate(self._held):
                if held is now:
                    self._held[number] = whole.hold()
                    now.release()
        return not self._now.lagging

    async def warm(self, paths: Sequence[str]) -> Sequence[str]:
        await self._program.complete()
        await self._catch_up()
        signatures = self._spread.signatures
        for path in paths[-3:]:
            if path not in signatures and self._base and (outline := await self._base.outline(path)):
                signatures[path] = outline.signature
        return ()

    async def next(self, known: Iterable[str]) -> list[str]:
        while not self.queue and self._spread.unfinished():
            await self._program.complete()
            if self._lags(next(iter(self._spread.waiting), "")) and not await self._catch_up():
                return []
            await self._spread.step(self._now, self._base, self._swept)
        if not self.queue:
            return []
        if next(iter(self.queue)) in self._unranked:
            await self._rank()
        path = next(iter(self.queue))
        del self.queue[path]
        return [path]

    async def diagnose(self, paths: Sequence[str]) -> dict[str, Outcome]:
        now, result = self._now, dict[str, Outcome]()
        for path in paths:
            if path in now.projects:
                result[path] = [found.item for found in await now.findings(path) or ()]
            elif path.endswith(".json") or (self._base and not now.has(path) and self._base.has(path)):
                result[path] = []
            else:
                result |= await self._pull(path)
        return result

    async def _pull(self, path: str) -> dict[str, Outcome]:
        async with anyio.create_task_group() as tasks:
            if path in self._spread.waiting and not self._lags(path):
                tasks.start_soon(self._spread.read_ahead, path, self._now, self._base, self._swept)
            try:
                return await self.backend.diagnose([path])
            except UserError as error:  # raised below, so that it is not wrapped in a group
                failure = error
        raise failure

    async def before(self, paths: Sequence[str]) -> dict[str, list[Finding]]:
        base, result, loose = self._base, dict[str, list[Finding]](), []
        if base is None:
            return result
        hints = load(self.backend.launch.project).severity == _HINT
        for path in paths:
            if (found := await base.findings(path, hints=hints)) is not None:
                result[path] = found
            elif self._now.has(path) or path in self._now.projects or not os.path.exists(path):
                result[path] = []
            else:
                loose.append(path)
        return result | (await super().before(loose) if loose else {})

    def settle(self) -> None:
        super().settle()
        if self._base:
            self._base.release()
        self._held[1:] = [self._now.hold()]
        self._spread.settle()

    def close(self) -> None:
        while self._held:
            self._held.pop().release()


def _any_below(places: Set[str], paths: Set[str]) -> bool:
    """Whether one of the paths is, or is inside, one of the places."""
    while paths and places.isdisjoint(paths):
        paths = {path.rpartition(os.sep)[0] for path in paths} - {""}
    return bool(paths)
