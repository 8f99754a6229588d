"""Keeping a folder's index in step with the disk, and telling listeners what has changed.

Whatever waits for the disk or for git at length is done in a thread. The index itself changes on the event
loop, in slices, so that listeners hear of a large change in parts and other clients are served between them.
"""

import math
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from itertools import filterfalse

import anyio
import anyio.to_thread

from pull2push.disk import scan
from pull2push.disk.changes import DELETED, Change, Changes
from pull2push.disk.ignore import Repository
from pull2push.disk.tree import Job, Tree
from pull2push.disk.watchers import Hint, Watcher, watcher_for
from pull2push.transport.log import log
from pull2push.transport.signal import Signal

_SLICE_SECONDS, _SLICE_CHANGES = 0.004, 100
# So that an ordinary edit is one slice on a busy machine too.
_SLICE_LEAST_STEPS = 32
# Answering a client takes several turns of the loop, and all of them fit in here.
_BETWEEN_SLICES_SECONDS = 0.001
# What no watcher covers is looked at this often, or so seldom that it takes a twentieth of the time.
_POLL_SECONDS, _POLL_REST_FACTOR = 0.5, 20


class Disk:
    def __init__(self, root: str, env: Mapping[str, str] = os.environ) -> None:
        self.root, self._env = root, env
        self.tree = Tree(root, Watcher(), env)
        self.listeners: list[Callable[[Changes], None]] = []
        self.scope = anyio.CancelScope()
        self._began = time.time()
        self._built = self._closed = False
        # One of these that is deleted before the index has it would never be reported.
        self._named_early: set[str] = set()
        self._jobs: deque[Job] = deque()
        self._jobs_done = 0
        self._changed = Signal()

    @property
    def mode(self) -> str:
        """How the folder is watched, for a person to read."""
        return self.tree.watcher.name if self._built else "a first look"

    async def ready(self) -> None:
        await self._changed.until(lambda: self._built or self._closed)

    def sync(self, named: Iterable[str] = ()) -> None:
        """Report now what has been hinted at, and changes to the named files. It is cheap, and never waits.

        So it is no barrier: hints can be late, and of a large change only the first part comes at once.
        """
        if not self._built:
            self._named_early.update(named)
        elif not self._closed:
            self._take_hints()
            self._doubt(named)
            self._work()

    async def catch_up(self, named: Iterable[str] = ()) -> None:
        """The barrier for one step: finished writes are reported, to the named files without fail."""
        await self._barrier(list(named), everywhere=False)

    async def compare_all(self) -> None:
        """Compare every file with what was seen, as no event comes from a share or through another link."""
        await self._barrier([], everywhere=True)

    def follow(self, paths: list[str], since: float = math.inf) -> None:
        """Report changes to these files too, wherever they are. They were read after `since`, or just now."""
        if self._built and not self._closed:
            self._jobs.append(self.tree.follow(paths, min(since, time.time())))
            self._changed.fire()

    async def run(self) -> None:
        try:
            with self.scope:
                await anyio.to_thread.run_sync(self._build)
                for path in filterfalse(os.path.lexists, self._named_early):
                    self.tree.untold.add(path, Change(DELETED))
                self._built = True
                self._changed.fire()
                async with anyio.create_task_group() as tasks:
                    for job in (self._listen, self._poll, self._work_off):
                        tasks.start_soon(job)
        finally:
            self._closed = True
            self.tree.watcher.close()
            self._changed.fire()

    def _build(self) -> None:
        self.tree.watcher = watcher_for(self.root, self._env)
        for _ in self.tree.build(self._began):
            pass

    async def _listen(self) -> None:
        while True:
            await self.tree.watcher.wait()
            self._take_hints()
            self._changed.fire()

    async def _poll(self) -> None:
        rest = _POLL_SECONDS
        while True:
            await anyio.sleep(rest)
            started = anyio.current_time()
            await self._look(everywhere=False, index_too=True)
            rest = max(_POLL_SECONDS, _POLL_REST_FACTOR * (anyio.current_time() - started))
            self._changed.fire()

    async def _work_off(self) -> None:
        while True:
            await self._changed.until(lambda: self._jobs or self.tree.untold)
            try:
                self._work()
            except Exception as error:  # a listener's fault must not end the watch for the others
                log.error("internal error", cause=repr(error), exc_info=True)
            await anyio.sleep(_BETWEEN_SLICES_SECONDS)

    async def _barrier(self, named: list[str], *, everywhere: bool) -> None:
        await self.ready()
        if self._closed:
            return
        await self.tree.watcher.flush()
        self.sync(named)
        await self._finish_jobs()
        await self._look(everywhere=everywhere, index_too=everywhere)
        await self._finish_jobs()

    async def _look(self, *, everywhere: bool, index_too: bool) -> None:
        """Queue a comparison of what differs from the index, and the rules of git's that have changed.

        Git rewrites its index all the time, and reading that again is too slow for a step.
        """
        tree = self.tree
        lost, tree.watcher.lost = tree.watcher.lost, False

        def look() -> tuple[list[str], dict[str, Repository]]:
            known = tree.areas.repositories.copy()
            outdated = (top for top in known if known[top].outdated(index_too=index_too))
            repositories = {top: Repository.read(top, self._env) for top in outdated}
            return scan.doubts(tree, everywhere=everywhere or lost), repositories

        try:
            doubts, repositories = await anyio.to_thread.run_sync(look, abandon_on_cancel=True)
        except anyio.get_cancelled_exc_class():
            tree.watcher.lost |= lost
            raise
        if not self._closed:
            self._jobs += (tree.adopt(top, repository) for top, repository in repositories.items())
            self._take_hints()  # first, as they tell more exactly what happened in an unlisted folder
            self._doubt(doubts)

    async def _finish_jobs(self) -> None:
        """Those that are queued now, so that a writer that never rests cannot hold a barrier."""
        last = self._jobs_done + len(self._jobs)
        while not self._closed and (self._jobs_done < last or self.tree.untold):
            self._work(last)
            if self._jobs_done < last or self.tree.untold:
                await anyio.sleep(_BETWEEN_SLICES_SECONDS)

    def _take_hints(self) -> None:
        if hints := self.tree.watcher.take():
            self._jobs.append(self.tree.examine(hints))

    def _doubt(self, paths: Iterable[str]) -> None:
        if hints := dict.fromkeys(paths, Hint.DOUBTED):
            self._jobs.append(self.tree.examine([hints]))

    def _work(self, last: float = math.inf) -> None:
        """One slice of the jobs up to number `last`."""
        untold, deadline = self.tree.untold, time.perf_counter() + _SLICE_SECONDS
        steps = 0
        while self._jobs and self._jobs_done < last and len(untold) < _SLICE_CHANGES:
            steps += 1
            if next(self._jobs[0], True):
                self._jobs.popleft()
                self._jobs_done += 1
            elif steps >= _SLICE_LEAST_STEPS and time.perf_counter() > deadline:
                break
        changes = untold.take(_SLICE_CHANGES)
        if self._jobs or untold:
            self._changed.fire()
        for listener in list(self.listeners) if changes else ():
            listener(changes)
