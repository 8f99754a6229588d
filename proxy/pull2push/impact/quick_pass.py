"""Follows one backend's changes to every finding that they cause. All agents on that backend share it."""

import contextlib
import os
import re
import time
from collections.abc import Awaitable, Callable, Iterable
from itertools import islice

import anyio
import anyio.lowlevel
import anyio.to_thread

from pull2push.backend import file_events
from pull2push.backend.disk_backend import DiskBackend
from pull2push.backend.server_process import ServerProcess
from pull2push.config.load import load
from pull2push.core.findings import Finding, Ledger, findings
from pull2push.disk import files
from pull2push.disk.baseline import Baseline, Earlier, Texts
from pull2push.disk.tree import CHANGED, DELETED, Change, Changes
from pull2push.home import UserError
from pull2push.impact.analyzer import Analyzer
from pull2push.transport.log import log
from pull2push.transport.signal import Signal
from pull2push.wire.messages import BAD_SHAPE, Json, RpcError

_ATTEMPTS = 3
_MAX_MOVED = 50
_WARNING = 2
_QUICK_SECONDS = 1
_QUOTED = re.compile(r"""(["'])[^"'\n]*\1""")


class QuickPass:
    def __init__(
        self,
        backend: DiskBackend,
        history: Baseline,
        start: Callable[..., None],
        analyzer_for: Callable[[DiskBackend, Callable[[], Awaitable[Earlier]]], Awaitable[Analyzer]],
    ) -> None:
        self.backend, self._history, self._start = backend, history, start
        self._analyzer_for = analyzer_for
        self.ledger = Ledger()
        # Why a file could not be checked; under "" why none could.
        self.failures: dict[str, str] = {}
        self.last_change = 0.0
        self.running = False
        self._texts = Texts()
        self._pending: Changes = {}
        # Since the last time that all was checked: the changes, and the files whose findings came or went.
        self._unsettled: Changes = {}
        self._moved: dict[str, None] = {}
        # The files checked since the last change. Only their findings are known to hold.
        self._verified: set[str] = set()
        # Of the failed files: those to try again at the next step, and those whose baseline has passed.
        self._again: set[str] = set()
        self._pastless: set[str] = set()
        self._to_warm: dict[str, None] = {}
        self._walk: Analyzer | None = None
        self._link: ServerProcess | None = None
        self._warmed = False
        self._least = _WARNING
        self._changed = Signal()

    @property
    def behind(self) -> bool:
        """Whether some change has not been followed to its end."""
        return bool(self._unsettled)

    @property
    def warm(self) -> bool:
        return self._link is not None and self._link is self.backend.live and self._warmed

    @property
    def coverage(self) -> str | None:
        return self._walk.coverage if self._walk else None

    def progress(self) -> tuple[int, int]:
        """How many files have been checked, and how many more are known to be left."""
        return len(self.ledger.files), len(self._pending) + (self._walk.remaining if self._walk else 0)

    def news(self) -> Iterable[Finding]:
        """The findings that some change caused, less any that a later change may have mended."""
        return [found for found in self.ledger.new if not self.behind or found.path in self._verified]

    def note(self, changes: Changes, moment: float | None = None) -> None:
        if not self.backend.running:  # nothing holds the earlier state of a package to compare with
            changes = {path: change for path, change in changes.items() if not change.ignored}
        for path, change in changes.items():
            self._pending.pop(path, None)
            self._pending[path] = self._unsettled[path] = change
        if changes:
            self.last_change = moment or time.time()
            self._verified.clear()

    def start(self, reading: Iterable[str] = ()) -> None:
        """Work in the background on what has changed, and get ready for edits to the files being read."""
        self._to_warm |= dict.fromkeys(reading)
        while self._again and not self.running:
            path = self._again.pop()
            self._pending[path] = self._unsettled.setdefault(path, Change(CHANGED))
        if (self.behind or self._to_warm) and not self.running:
            self.running = True
            self._start(self.run)

    async def caught_up(self) -> None:
        await self._changed.until(lambda: not (self.running and self.behind))

    def close(self) -> None:
        if self._walk:
            self._walk.close()
        self._walk = self._link = None

    async def run(self) -> None:
        holds = contextlib.ExitStack()
        holds.enter_context(self.backend.in_use())
        try:
            for attempt in range(_ATTEMPTS):
                link = None
                try:
                    link = await self.backend.ready()
                    self.failures.pop("", None)
                    return await self._work(link)
                except (UserError, RpcError, *BAD_SHAPE) as error:
                    log.warning(
                        "check failed", server=self.backend.server.name, cause=str(error), exc_info=True
                    )
                    self.close()
                    if link is None or attempt == _ATTEMPTS - 1:
                        self.failures[""] = str(error)
                        break
            return None
        finally:
            self._to_warm.clear()
            holds.close()
            self.running = False
            self._changed.fire()

    async def _work(self, link: ServerProcess) -> None:
        if link is not self._link or self._walk is None:
            self._walk, self._link, self._warmed = (
                await self._analyzer_for(self.backend, self._earlier),
                link,
                False,
            )
            self._pending = dict(self._unsettled)
            suspects = [found.path for found in self.ledger.new if self._pending]
            await self._walk.plan(self._take, suspects)
        walk, self._least = self._walk, max(_WARNING, load(self.backend.launch.project).severity)
        while self._unsettled or self._to_warm:
            if link.closed:
                raise UserError(f"{self.backend.server.name} ended during the check")
            if self._pending:
                # A file checked in a passing state may be out of reach of the change that ends it.
                await walk.plan(self._take, [*self._moved, *self.failures])
            elif paths := await walk.next(path for path, found in self.ledger.files.items() if found):
                await self._check(walk, paths)
            elif self._pending:
                continue
            elif self._unsettled:
                await self._settle(walk)
                if not self._unsettled:  # the agent has its answer, so there is time to get ready
                    await walk.warm(())
            else:
                await self._warm_up(walk)
            self._warmed = True

    def _take(self) -> Changes:
        changes, self._pending = self._pending, {}
        return changes

    async def _earlier(self) -> Earlier:
        return await anyio.to_thread.run_sync(self._history.earlier, self._own(), self._texts)

    async def _warm_up(self, walk: Analyzer) -> None:
        reading, self._to_warm = list(self._to_warm), {}
        for path in await walk.warm(reading):
            if path not in self.ledger.files and not self._unsettled:
                outcome = (await walk.diagnose([path]))[path]
                now = None if isinstance(outcome, str) else self._findings(path, outcome)
                self.backend.disk.sync()
                if now is not None and not self._unsettled:
                    self.ledger.record(path, now, [], 0, certain=True)
        if not self._unsettled:
            walk.settle()

    def _findings(self, path: str, items: list[Json]) -> list[Finding]:
        text = files.read(path) if items else ""
        return findings(path, items, text or "", self.backend.capabilities.encoding)

    async def _check(self, walk: Analyzer, paths: list[str]) -> None:
        began = anyio.current_time()
        outcomes = await walk.diagnose([path for path in paths if os.path.exists(path)])
        now = {
            path: self._findings(path, items)
            for path, items in outcomes.items()
            if not isinstance(items, str)
        }
        for path, cause in outcomes.items():
            if isinstance(cause, str):
                self.failures[path] = cause
                # One that is slow to fail would hold every step, so it waits for the next change.
                if anyio.current_time() - began < _QUICK_SECONDS:
                    self._again.add(path)
        # Asking for a file's past costs as much as checking it, and most files have hints and no more.
        faulty = [path for path, found in now.items() if any(each.severity <= self._least for each in found)]
        origins = {path: await self._origins(path) for path in faulty if path in self._unsettled}
        deleted = [gone for each in origins.values() for gone in each]
        unknown = [p for p in (*faulty, *deleted) if p not in self.ledger.files and p not in self._pastless]
        past = await walk.before(unknown) if unknown else {}
        self.backend.disk.sync()
        if self._pending:  # the texts that were read may not be those that were checked
            return walk.push_front(paths)
        self.ledger.files |= {path: past[path] for path in deleted if path in past}
        for path, found in now.items():
            before = self.ledger.files.get(path, past.get(path))
            certain = path in self.ledger.files or (path in past and walk.exact)
            if not before and path in origins:
                olds = (self.ledger.files.get(gone, ()) for gone in origins[path])
                before = [old for each in olds for old in each if old.path in deleted]
            born = self.last_change if path in faulty or path in self.ledger.files else 0
            if self.ledger.record(path, found, before or [], born, certain=certain):
                self._moved[path] = None
            for each in self.ledger.files[path]:
                each.in_edited_file = path in self._unsettled
            self.failures.pop(path, None)
            self._again.discard(path)
            self._verified.add(path)
        return None

    async def _origins(self, path: str) -> list[str]:
        """The deleted files that this one may have been moved from: it has at least half of their lines."""
        deleted = [gone for gone, change in self._unsettled.items() if change.kind == DELETED]
        deleted.sort(key=lambda gone: os.path.basename(gone) != os.path.basename(path))
        deleted = list(
            islice((gone for gone in deleted if file_events.serves(self.backend, gone)), _MAX_MOVED)
        )
        if not deleted:
            return []
        earlier = await anyio.to_thread.run_sync(self._history.earlier, deleted, self._texts)
        own = _lines(files.read(path))
        lines = {gone: _lines(earlier.texts.get(gone)) for gone in deleted}
        shares = {gone: len(theirs & own) / len(theirs) if theirs else 0.5 for gone, theirs in lines.items()}
        best = max(0.5, *shares.values())
        return [gone for gone in deleted if shares[gone] == best]

    def _own(self) -> list[str]:
        return [path for path, change in self._unsettled.items() if not (change.ignored or change.folder)]

    async def _settle(self, walk: Analyzer) -> None:
        texts = Texts()
        for path in self._own():
            texts.keep(path)
            await anyio.lowlevel.checkpoint()
        self.backend.disk.sync()
        if self._pending:  # a text that was read may be newer than the one checked
            return
        self._texts.update(texts)
        for path, change in self._unsettled.items():
            if change.kind == DELETED:
                self.ledger.record(path, [], [], 0, certain=True)
                del self.ledger.files[path]
                self.failures.pop(path, None)
        self._unsettled, self._moved, self._pastless = {}, {}, set(self.failures)
        self._again &= self._pastless
        self.backend.used = anyio.current_time()
        walk.settle()
        self._changed.fire()


def _lines(text: str | None) -> set[str]:
    """Without their strings, as a move changes the paths of imports."""
    return {line.strip() for line in _QUOTED.sub("", text or "").split("\n")} - {""}
