"""Watching a folder. `sync` is a barrier: every write that has finished is reported before it returns.

On Linux the kernel queues an event before the write returns, so draining inotify is that barrier.
Elsewhere, and where inotify runs out, events only hint and the barrier compares the index with the disk.
"""

import errno
import math
import os
import sys
import time
from collections.abc import Callable, Iterable

import anyio
import anyio.to_thread

from pull2push.disk.tree import Changes, Tree
from pull2push.transport.log import log
from pull2push.transport.signal import Signal

# Lets a writer finish before its file is read. A barrier does not wait for it.
_GATHER_SECONDS = 0.01
_UNWATCHED_SECONDS = 1  # how often to look for what no watch can report
_POLL_SECONDS = 0.5


class _Inotify:
    def __init__(self) -> None:
        from inotify_simple import INotify, flags

        self.queue = INotify(nonblocking=True)
        self._flags = flags
        self._mask = flags.CREATE | flags.DELETE | flags.MODIFY | flags.MOVED_FROM | flags.MOVED_TO
        # A watch belongs to an inode, which links can give several paths.
        self._folders: dict[int, set[str]] = {}

    def add(self, folder: str) -> bool:
        """Returns whether the folder was not watched before."""
        folders = self._folders.setdefault(self.queue.add_watch(folder, self._mask), set())
        known = folder in folders
        folders.add(folder)
        return not known

    def drain(self) -> dict[str, None] | None:
        """The paths that events named, or None if events were lost."""
        paths: dict[str, None] = {}
        lost = False
        while events := self.queue.read(timeout=0):
            for event in events:
                lost |= bool(event.mask & self._flags.Q_OVERFLOW)
                if event.mask & self._flags.IGNORED:
                    self._folders.pop(event.wd, None)
                elif event.name:
                    paths.update((os.path.join(f, event.name), None) for f in self._folders.get(event.wd, ()))
        return None if lost else paths


class Disk:
    def __init__(self, root: str) -> None:
        self.root = root
        self.tree = Tree(root, self._watch)
        self.listeners: list[Callable[[Changes], None]] = []
        self.mode = "inotify" if sys.platform == "linux" else "system events"
        self.scope = anyio.CancelScope()
        self._inotify: _Inotify | None = None
        self._began = time.time()
        self._built = False
        self._changed = Signal()

    async def ready(self) -> None:
        await self._changed.until(lambda: self._built)

    def sync(self) -> None:
        if not self._built:
            return
        paths = self._inotify.drain() if self._inotify else None
        if self._watch(self.root):  # the root was deleted and made again, which no watch is left to report
            self.tree.rebuild()
        if paths is None or self.mode != "inotify":
            self.tree.rescan()
        for path in paths or ():
            self.tree.touch(path)
        self.tree.seek_unwatched()
        self._announce(self.tree.take())

    async def catch_up(self, named: Iterable[str] = ()) -> None:
        """The barrier for one step. The files that the step names are compared even without an event."""
        await self.ready()
        for path in named:
            self.tree.compare(path)
        self.sync()

    async def compare_all(self) -> None:
        """Compare every file with what was seen, as no event comes from a share or through another link."""
        await self.ready()
        self.tree.rescan()
        self.sync()

    def follow(self, paths: list[str], since: float = math.inf) -> None:
        if self._built:
            self.tree.follow(paths, since)
            self._announce(self.tree.take())

    async def run(self) -> None:
        try:
            with self.scope:
                await anyio.to_thread.run_sync(self._build)
                self._built = True
                self._changed.fire()
                self._announce(self.tree.take())
                await self._listen()
                while True:
                    started = anyio.current_time()
                    self.sync()
                    await anyio.sleep(max(_POLL_SECONDS, 20 * (anyio.current_time() - started)))
        finally:
            if self._inotify:
                self._inotify.queue.close()
            self._built, self._inotify = True, None
            self._changed.fire()

    def _build(self) -> None:
        if self.mode == "inotify":
            try:
                self._inotify = _Inotify()
            except OSError as error:
                self._fall_back(error)
        self.tree.build()
        self.tree.report_since(self._began)  # a server that is starting may have read it too early

    async def _listen(self) -> None:
        """Returns when only polling is left."""
        while self._inotify and self.mode == "inotify":
            with anyio.move_on_after(_UNWATCHED_SECONDS):
                await anyio.wait_readable(self._inotify.queue.fileno())
            await anyio.sleep(_GATHER_SECONDS)
            self.sync()
        if self.mode == "system events":
            from watchfiles import awatch

            real = os.path.realpath(self.root)  # macOS names paths this way, whichever way it was asked
            try:
                async for events in awatch(real, watch_filter=None, debounce=50, step=10):
                    for _, path in events:
                        self.tree.touch(self.root + path.removeprefix(real), replaced=False)
                    self._announce(self.tree.take())
            except (OSError, RuntimeError) as error:
                self._fall_back(error)

    def _watch(self, folder: str) -> bool:
        if self._inotify and self.mode == "inotify":
            try:
                return self._inotify.add(folder)
            except OSError as error:
                if error.errno in (errno.ENOSPC, errno.ENOMEM):
                    self._fall_back(error)
        return False

    def _fall_back(self, error: Exception) -> None:
        cause = "no inotify watches left" if getattr(error, "errno", 0) == errno.ENOSPC else error
        self.mode = f"polling ({cause})"
        log.warning("watching by polling", root=self.root, cause=str(cause))

    def _announce(self, changes: Changes) -> None:
        if changes:
            for listener in list(self.listeners):
                listener(changes)
