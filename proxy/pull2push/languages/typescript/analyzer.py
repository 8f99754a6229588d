"""The quick pass through TypeScript's API: Reach chooses files, Lanes check them, Timeline has the past."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from itertools import islice

import anyio.to_thread

from pull2push.backend import file_events
from pull2push.backend.disk_backend import DiskBackend, Outcome
from pull2push.core.findings import Finding
from pull2push.disk import files
from pull2push.disk.baseline import Earlier
from pull2push.disk.changes import CHANGED, Change, Changes
from pull2push.impact.analyzer import edited
from pull2push.languages.typescript.diagnostics import Diagnostic, syntax_errors
from pull2push.languages.typescript.lanes import Lanes, check
from pull2push.languages.typescript.program import Program
from pull2push.languages.typescript.reach import Reach
from pull2push.languages.typescript.snapshot import Snapshot
from pull2push.languages.typescript.timeline import Timeline
from pull2push.transport.threads import aside

_AT_ONCE, _MOST_WARMED = 500, 3


class TypeScriptAnalyzer:
    coverage = None

    def __init__(
        self, backend: DiskBackend, earlier: Callable[[], Awaitable[Earlier]], program: Program, now: Snapshot
    ) -> None:
        self._backend, self._program = backend, program
        self._timeline = Timeline(backend, program, now, earlier)
        self._reach = Reach(backend.launch.project, self._timeline)
        self._lanes: Lanes | None = None
        self.hints = False
        # Of the files that `next` last gave.
        self._results: dict[str, Outcome] = {}

    @property
    def remaining(self) -> int:
        return len(self._reach) + len(self._lanes or ())

    @property
    def exact(self) -> bool:
        return self._timeline.exact

    async def plan(self, take: Callable[[], Changes], suspects: Sequence[str]) -> None:
        self._stop_lanes()
        timeline, changes = self._timeline, take()
        now = await self._program.near(changes)
        while later := take():
            changes = changes | later
            now = await self._program.near(changes)
        self._results = {}
        last, base = timeline.now, timeline.base
        await timeline.advance(now, changes)
        was_rebuilt = timeline.base is not base  # with projects that the last snapshot lacked
        since, changed = (
            (timeline.base, timeline.changes) if timeline.base and was_rebuilt else (last, changes)
        )

        def compare() -> None:
            self._reach.compare(since, changed)
            members = (path for path in reversed(changes) if now.containing(path))
            served = (p for p in suspects if file_events.serves(self._backend, p) or now.containing(p))
            self.push_front(
                [*edited(self._backend, changes), *filter(self._reach.reportable, members), *served]
            )

        await aside(compare, size=len(changed))

    async def everything(self) -> list[str]:
        await self._timeline.widen(await self._program.whole())
        return await anyio.to_thread.run_sync(self._reach.files_of, self._timeline.now.projects)

    def push_front(self, paths: Iterable[str]) -> None:
        self._reach.push_front(paths)

    async def next(self, known: Callable[[], Iterable[str]]) -> list[str]:
        timeline, reach = self._timeline, self._reach
        while True:
            paths = {path: timeline.now.homes(path) for path in islice(reach.queue, _AT_ONCE)}
            # Only the projects of changed files are sure to be loaded. Another file may seem to be at home
            # in one that gets it by reference, and says nothing of it.
            behind = self._program.behind | timeline.now.lagging
            is_ready = (
                p in timeline.changes and homes and behind.isdisjoint(homes) for p, homes in paths.items()
            )
            if behind and not all(is_ready):
                self._stop_lanes()
                if not await timeline.widen(await self._program.whole()):
                    return []
                continue
            for path, homes in paths.items():
                del reach.queue[path]
                if homes:
                    self._running_lanes().add(homes, path)
            if loose := [path for path, homes in paths.items() if not homes]:
                return loose
            lanes = self._running_lanes()
            lanes.dispatch()
            reach.propagation.read_ahead(timeline.now, timeline.base)
            if results := await lanes.results():
                self._results = {path: await self._outcome(path, found) for path, found in results.items()}
                return list(results)
            if not await reach.extend():
                self._stop_lanes()
                return []

    def _running_lanes(self) -> Lanes:
        if self._lanes is None or self._lanes.snapshot is not self._timeline.now:
            self._stop_lanes()
            self._lanes = Lanes(self._backend, self._timeline.now, hints=self.hints)
        return self._lanes

    def _stop_lanes(self) -> None:
        if self._lanes is not None and (unfinished := self._lanes.stop()):
            self.push_front(unfinished)
        self._lanes = None

    async def diagnose(self, paths: Sequence[str]) -> dict[str, Outcome]:
        ready = {path: self._results.pop(path) for path in paths if path in self._results}
        rest = [path for path in paths if path not in ready]
        found = await check(self._backend, self._timeline.now, rest, hints=self.hints)
        loose = {path: files.read(path) or "" for path in rest if path not in found}
        found |= await syntax_errors(self._program.api, loose)
        return ready | {path: await self._outcome(path, each) for path, each in found.items()}

    async def _outcome(self, path: str, found: list[Diagnostic] | str) -> Outcome:
        """After a new syntax error `tsc` tells no other, so of the rest only the old ones are kept."""
        timeline = self._timeline
        if isinstance(found, str):
            return found
        if path in timeline.changes and timeline.base and any(each.is_syntactic for each in found):
            old = (await check(self._backend, timeline.base, [path], hints=self.hints)).get(path, [])
            if not (isinstance(old, str) or any(each.is_syntactic for each in old)):
                messages = {each.item["message"] for each in old}
                found = [each for each in found if each.is_syntactic or each.item["message"] in messages]
                timeline.unparsed.update([path] if timeline.now.containing(path) else ())
                self._reach.propagation.waiting.pop(path, None)
        return [each.item for each in found]

    async def before(self, paths: Sequence[str]) -> dict[str, list[Finding]]:
        return await self._timeline.before(paths, hints=self.hints)

    async def warm(self, paths: Sequence[str]) -> Sequence[str]:
        program, timeline, latest = self._program, self._timeline, paths[-_MOST_WARMED:]
        if latest and await timeline.widen(await program.near(dict.fromkeys(latest, Change(CHANGED)))):
            await self._reach.propagation.remember(timeline.now, latest)
            # The server keeps the answer, for when the file's past is asked for.
            await check(self._backend, timeline.now, latest, hints=self.hints)
        # A little at a time, as the next edit must not wait for this.
        while not program.unseen and await timeline.widen(await program.grown()):
            if not (program.behind or await self._reach.graph.advance(timeline.now, timeline.now.projects)):
                break
        return ()

    def settle(self) -> None:
        self._timeline.settle()
        if not self._timeline.unparsed:
            self._reach.propagation.settle()

    def close(self) -> None:
        self._stop_lanes()
        self._timeline.close()
