"""Follows one backend's changes to the findings that they cause. All agents on that backend share it."""

import os
from collections.abc import Awaitable, Callable, Iterable

import anyio
import anyio.lowlevel
import anyio.to_thread

from pull2push.backend import file_events
from pull2push.backend.disk_backend import DiskBackend
from pull2push.backend.server_process import ServerProcess
from pull2push.config.load import load
from pull2push.core.findings import Finding, Source, findings
from pull2push.core.ledger import Ledger, Span
from pull2push.core.order import tick
from pull2push.core.reports import severity
from pull2push.disk import files
from pull2push.disk.baseline import Baseline, Earlier, Texts
from pull2push.disk.changes import DELETED, Changes
from pull2push.home import UserError, log_file
from pull2push.impact.analyzer import Analyzer
from pull2push.impact.file_states import FileStates
from pull2push.transport.log import log
from pull2push.transport.signal import Signal
from pull2push.transport.threads import aside
from pull2push.wire.messages import BAD_SHAPE, Json, RpcError
from pull2push.wire.uris import inside

_ATTEMPTS = 3
_MAX_MOVED = 50
_WARNING, _HINT = 2, 4
_QUICK_SECONDS = 1
_ANSWER_SECONDS = 0.01

AnalyzerFor = Callable[[DiskBackend, Callable[[], Awaitable[Earlier]]], Awaitable[Analyzer]]


class QuickPass:
    def __init__(
        self,
        backend: DiskBackend,
        baseline: Baseline | None,
        ledger: Ledger,
        start: Callable[..., None],
        analyzer_for: AnalyzerFor,
        least: int = _WARNING,
    ) -> None:
        self.backend, self._baseline, self._ledger = backend, baseline, ledger
        self._start, self._analyzer_for = start, analyzer_for
        self.source = Source(backend.server.name)
        self.files = FileStates()
        # Why no file could be checked.
        self.failure: str | None = None
        self.running = False
        # The last change that it heard of, and a moment up to which it has followed all to their end.
        self.last_change = self._settled = 0
        # The files as they were at that end, where they differ from the baseline.
        self._texts = Texts()
        self._to_warm: dict[str, None] = {}
        self._analyzer: Analyzer | None = None
        self._process: ServerProcess | None = None
        self._warmed = False
        # Named files and whole folders to check though nothing changed.
        self._asked: tuple[list[str], list[str]] | None = None
        self._least = least
        self._changed = Signal()

    @property
    def behind(self) -> bool:
        return self.files.behind

    @property
    def warm(self) -> bool:
        return self._process is not None and self._process is self.backend.live and self._warmed

    @property
    def coverage(self) -> str | None:
        return self._analyzer.coverage if self._analyzer else None

    @property
    def remaining(self) -> int:
        """How many files are known to be left."""
        return len(self.files.untaken) + (self._analyzer.remaining if self._analyzer else 0)

    def holds(self, found: Finding) -> bool:
        """Whether its server gave this finding, and no later change may have mended it."""
        return self.source in found.sources and self.files.is_current(found.path)

    def note(self, changes: Changes, moment: int | None = None) -> None:
        if not self.backend.running:  # nothing holds the earlier state of a package to compare with
            changes = {path: change for path, change in changes.items() if not change.ignored}
        if changes:
            self.files.note(changes)
            self.last_change = moment or tick()
            self._changed.fire()

    def start(self, reading: Iterable[str] = ()) -> None:
        """Work in the background on what has changed, and get ready for edits to the files being read."""
        self._to_warm |= dict.fromkeys(reading)
        if not self.behind:
            self._note_settled()
        if not self.running:
            self.files.retry()
            if self.behind or self._to_warm:
                self.running = True
                self._start(self.run)

    def ask(self, named: list[str], folders: list[str]) -> None:
        """Have `run` check these files, and those in these folders that the project includes."""
        self._asked = named, folders

    async def caught_up(self) -> None:
        await self._changed.until(lambda: not (self.running and self.behind))

    def close(self) -> None:
        if self._analyzer:
            self._analyzer.close()
        self._analyzer = self._process = None

    async def run(self) -> None:
        try:
            with self.backend.in_use():
                await self._attempt()
        except Exception as error:
            log.error("internal error", cause=repr(error), exc_info=True)
            self.failure = f"internal error {error!r}; see {log_file()}"
            self.close()
        finally:
            self._to_warm.clear()
            self.running = False
            self._changed.fire()

    async def _attempt(self) -> None:
        for attempt in range(_ATTEMPTS):
            process = None
            try:
                process = await self.backend.ready()
                self.failure = None
                return await self._work(process)
            except (UserError, RpcError, *BAD_SHAPE) as error:
                log.warning("check failed", server=self.backend.server.name, cause=str(error), exc_info=True)
                self.close()
                if process is None or attempt == _ATTEMPTS - 1:
                    self.failure = str(error)
                    break
        return None

    async def _work(self, process: ServerProcess) -> None:
        states = self.files
        if process is not self._process or self._analyzer is None:
            self._analyzer = await self._analyzer_for(self.backend, self._earlier)
            self._process, self._warmed = process, False
            self._start(self._close_after, process)
            states.untaken = states.changes
            own = (found.path for found in self._ledger.new if self.source in found.sources)
            await self._analyzer.plan(states.take, list(own) if states.untaken else [])
        analyzer, self._least = self._analyzer, max(self._least, load(self.backend.launch.project).severity)
        analyzer.hints = self._least == _HINT
        if self._asked:
            named, folders = self._asked
            sources = await analyzer.everything() if folders else []
            analyzer.push_front(
                [*named, *(path for path in sources if any(inside(f, path) for f in folders))]
            )
        while self.behind or self._to_warm or analyzer.remaining:
            if process.closed:
                raise UserError(f"{self.backend.server.name} ended during the check")
            if states.untaken:
                await analyzer.plan(states.take, states.suspects)
            elif paths := await analyzer.next(lambda: self._ledger.files(self.source)):
                await self._check(analyzer, paths)
            elif states.untaken:
                continue
            elif self.behind:
                await self._settle(analyzer)
                await self._get_ready(analyzer)
            else:
                await self._warm_up(analyzer)
            self._warmed = True

    async def _close_after(self, process: ServerProcess) -> None:
        """What the analyzer knows is of no use to the next process, and would fill an idle hub."""
        await self.backend.changed.until(lambda: process.closed or process is not self._process)
        await self._changed.until(lambda: not self.running)
        if process is self._process:
            self.close()

    async def _get_ready(self, analyzer: Analyzer) -> None:
        """For the next edit, once the agent has its answer."""
        with anyio.move_on_after(_ANSWER_SECONDS):
            await self._changed.until(lambda: self.behind)
        if not self.behind:
            await analyzer.warm(())

    async def _earlier(self) -> Earlier:
        if self._baseline is None:
            return Earlier(unknown=True)
        return await anyio.to_thread.run_sync(self._baseline.earlier, self._own(), self._texts)

    async def _warm_up(self, analyzer: Analyzer) -> None:
        reading, self._to_warm = list(self._to_warm), {}
        for path in await analyzer.warm(reading):
            if not (self._ledger.knows(self.source, path) or self.behind):
                outcome = (await analyzer.diagnose([path]))[path]
                now = None if isinstance(outcome, str) else self._findings(path, outcome)
                self.backend.disk.sync([path])
                if now is not None and not self.behind:
                    self._ledger.record(self.source, path, now, Span(0, 0))
        if not self.behind:
            analyzer.settle()

    def _findings(self, path: str, items: list[Json]) -> list[Finding]:
        # Asking for a file's past costs as much as checking it, and most files have hints and no more.
        items = [item for item in items if severity(item) <= self._least]
        text = files.read(path) if items else ""
        return findings(path, items, text or "", self.backend.capabilities.encoding)

    async def _check(self, analyzer: Analyzer, paths: list[str]) -> None:
        ledger, states, began = self._ledger, self.files, anyio.current_time()
        now: dict[str, list[Finding]] = {}
        present = list(filter(self.backend.disk.tree.exists, paths))
        for path, outcome in (await analyzer.diagnose(present)).items():
            if isinstance(outcome, str):  # one that is slow to fail would hold every step
                states.failed(path, outcome, retry=anyio.current_time() - began < _QUICK_SECONDS)
            else:
                now[path] = await aside(self._findings, path, outcome, size=len(outcome))
        faulty = [path for path, found in now.items() if found]
        origins = self._origins(list(filter(states.is_changed, faulty)))
        unknown = [p for p in (*faulty, *origins) if not ledger.knows(self.source, p) and states.has_past(p)]
        past = await analyzer.before(unknown) if unknown and self.behind else {}
        self.backend.disk.sync(faulty)
        if states.untaken:  # the texts that were read may not be those that were checked
            return analyzer.push_front(paths)
        sure = {path for path in now if ledger.knows(self.source, path) or (path in past and analyzer.exact)}
        for path, found in past.items():
            ledger.remember(self.source, path, (each for each in found if each.severity <= self._least))
        for path, found in now.items():
            span = Span(self._settled, self.last_change, certain=path in sure)
            deleted = origins if states.is_changed(path) else ()
            whole = not any(self.backend.dialect.hides_others(each.item) for each in found)
            moved = ledger.record(self.source, path, found, span, deleted, whole=whole)
            states.checked(path, moved=bool(moved))
        return None

    def _origins(self, paths: list[str]) -> list[str]:
        """The deleted files that these may have been moved from, first those of the same name."""
        names = set(map(os.path.basename, paths))
        deleted = (
            [gone for gone in self._deleted() if file_events.serves(self.backend, gone)] if paths else []
        )
        deleted.sort(key=lambda gone: os.path.basename(gone) not in names)
        return deleted[: _MAX_MOVED + len(paths)]

    def _deleted(self) -> list[str]:
        return [path for path, change in self.files.changes.items() if change.kind == DELETED]

    def _own(self) -> list[str]:
        return [path for path, change in self.files.changes.items() if not (change.ignored or change.folder)]

    async def _settle(self, analyzer: Analyzer) -> None:
        texts = Texts()
        for path in self._own():
            texts.keep(path)
            await anyio.lowlevel.checkpoint()
        self.backend.disk.sync()
        if self.files.untaken:  # a text that was read may be newer than the one checked
            return
        self._texts.update(texts)
        deleted = self._deleted()
        self._ledger.forget(self.source, deleted)
        self.files.settle(deleted)
        self._note_settled()
        self.backend.used = anyio.current_time()
        analyzer.settle()
        self._changed.fire()

    def _note_settled(self) -> None:
        """What a failed file has when it is tried again is put down to the last change."""
        self._settled = self.last_change if self.files.failures else tick()
