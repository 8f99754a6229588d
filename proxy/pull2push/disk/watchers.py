"""The kinds of watcher. Each only hints at paths, and the index finds out whether they changed."""

import contextlib
import errno
import math
import os
import sys
import time
from collections.abc import Iterator, Mapping
from enum import IntEnum
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

import anyio
import anyio.to_thread

from pull2push.disk import files, marks
from pull2push.transport.log import log
from pull2push.wire.uris import inside

# Lets a writer finish before its file is read. A barrier does not wait for it.
_GATHER_SECONDS = 0.01
_COLLECT_SECONDS, _RETRY_SECONDS = 0.1, 10
# Windows and macOS drop events in a burst, and watchfiles does not pass on that they did.
_BURST = 100
_STEP_MS = 4
_READ_BYTES = 8192


class Hint(IntEnum):
    DOUBTED = 0  # it may have changed
    WRITTEN = 1
    PLACED = 2  # it was made, moved or removed


Hints = dict[str, Hint]
_Key = TypeVar("_Key")


class Watcher:
    """Watches nothing, so that every folder is compared with the disk at each barrier."""

    def __init__(self) -> None:
        self.name = "polling"
        # Whether events were dropped. Whoever makes up for that resets it.
        self.lost = False

    def add(self, folder: str) -> bool:
        """Ask for hints at what happens in a folder, but not below it. False if none will come."""
        return False

    def remove(self, folder: str) -> None:
        pass

    async def wait(self) -> None:
        """Returns when there may be hints."""
        await anyio.sleep_forever()

    async def flush(self) -> None:
        """Let the hints at finished writes arrive."""

    def take(self) -> Iterator[Hints] | None:
        """The hints that have arrived, in small parts. The call itself costs next to nothing."""
        return None

    def close(self) -> None:
        pass

    def give_up(self, folder: str, cause: object) -> None:
        if self.name != (name := f"polling ({cause})"):
            self.name = name
            log.warning("watching by polling", folder=folder, cause=str(cause))


class _Spellings(Generic[_Key]):
    """The paths of each watched folder. Links can give one folder several."""

    def __init__(self) -> None:
        self._keys: dict[str, _Key] = {}
        self.of: dict[_Key, set[str]] = {}

    def add(self, key: _Key, folder: str) -> _Key | None:
        """Returns what `remove` does, for the folder that had this path before."""
        former = None if self._keys.get(folder) == key else self.remove(folder)
        self._keys[folder] = key
        self.of.setdefault(key, set()).add(folder)
        return former

    def remove(self, folder: str) -> _Key | None:
        """Returns the folder's key if this was its last path."""
        if (key := self._keys.pop(folder, None)) is None:
            return None
        self.of[key].remove(folder)
        if self.of[key]:
            return None
        del self.of[key]
        return key


class Inotify(Watcher):
    """Linux queues an event before the write returns, so whatever has finished has its hint."""

    def __init__(self, root: str) -> None:
        from inotify_simple import INotify, flags

        super().__init__()
        self.name = "inotify"
        self._root, self._folders = root, _Spellings[int]()
        self._queue = INotify(nonblocking=True)
        self._placed = int(flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO)
        self._written = int(flags.MODIFY)
        self._mask = self._placed | self._written | flags.ATTRIB | flags.ONLYDIR
        self._overflow, self._ended = int(flags.Q_OVERFLOW), int(flags.IGNORED)

    def add(self, folder: str) -> bool:
        try:
            self._end(self._folders.add(self._queue.add_watch(folder, self._mask), folder))
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.ENOMEM):
                self.give_up(folder, "no inotify watches left")
            return False
        return True

    def remove(self, folder: str) -> None:
        self._end(self._folders.remove(folder))

    def _end(self, watch: int | None) -> None:
        if watch is not None:
            with contextlib.suppress(OSError):  # it ended with its folder
                self._queue.rm_watch(watch)

    async def wait(self) -> None:
        await anyio.wait_readable(self._queue.fileno())
        await anyio.sleep(_GATHER_SECONDS)

    def take(self) -> Iterator[Hints] | None:
        parts = []
        try:
            while True:
                parts.append(os.read(self._queue.fileno(), _READ_BYTES))
        except BlockingIOError:
            return map(self._parse, parts) if parts else None

    def _parse(self, data: bytes) -> Hints:
        from inotify_simple import parse_events

        hints: Hints = {}
        for watch, mask, _, name in parse_events(data):
            if mask & self._overflow:  # a folder may have been replaced, and needs a new watch
                self.lost, hints[self._root] = True, Hint.PLACED
            placed = mask & (self._placed | self._ended)
            hint = Hint.PLACED if placed else Hint.WRITTEN if mask & self._written else Hint.DOUBTED
            for folder in self._folders.of.get(watch, ()):
                path = os.path.join(folder, name) if name else folder
                hints[path] = max(hint, hints.get(path, hint))
        return hints

    def close(self) -> None:
        self._queue.close()


class _Event(NamedTuple):
    real_folder: str
    name: str
    is_write: bool


class SystemEvents(Watcher):
    """FSEvents or ReadDirectoryChangesW, through watchfiles. They cover the root, and come a little late."""

    def __init__(self, root: str) -> None:
        super().__init__()
        self.name = "system events"
        self._root, self._folders = root, _Spellings[str]()
        self._real = files.real(root)  # macOS names paths this way, whichever way it was asked
        self._arrived: list[_Event] = []
        self._collecting = anyio.Lock()
        self._batches: Iterator[set[tuple[Any, str]]] | None = None
        self._inode: int | None = None
        self._failed = -math.inf
        self._collect()
        self.lost = False

    def add(self, folder: str) -> bool:
        real = files.real(folder)
        self._folders.add(real, folder)
        return inside(self._real, real)

    def remove(self, folder: str) -> None:
        self._folders.remove(folder)

    async def wait(self) -> None:
        while not self._arrived:
            await anyio.sleep(_COLLECT_SECONDS)
            await self.flush()

    async def flush(self) -> None:
        async with self._collecting:
            with anyio.CancelScope(shield=True):
                events = await anyio.to_thread.run_sync(self._collect)
                self._arrived += events

    def _collect(self) -> list[_Event]:
        """The events since the last call, and those of the next few milliseconds. Blocks."""
        batch: set[tuple[Any, str]] = set()
        try:
            if self._batches:
                batch = next(self._batches)
            if any(path == self._real and change.name == "deleted" for change, path in batch):
                self._batches = None  # a new root can have the old one's inode
            self._renew()
        except (OSError, RuntimeError) as error:
            self._batches, self._failed = None, time.monotonic()
            self.give_up(self._root, error)
        if self._batches is None or len(batch) >= _BURST:
            self.lost = True
        real = cache(files.real)  # a folder that links lead to can be reported under any of its paths
        return [
            _Event(real(os.path.dirname(path)), os.path.basename(path), change.name == "modified")
            for change, path in batch
        ]

    def _renew(self) -> None:
        """Watch the folder that is the root now."""
        from watchfiles import watch

        inode = sight.info.st_ino if (sight := marks.look(self._real)) else None
        may_retry = self._batches is None and time.monotonic() - self._failed >= _RETRY_SECONDS
        if inode is None:
            self._batches = self._inode = None
        elif inode != self._inode or may_retry:
            self._inode = inode
            self._batches = watch(
                self._real, watch_filter=None, step=_STEP_MS, debounce=4 * _STEP_MS, rust_timeout=1,
                yield_on_timeout=True, force_polling=False,
            )  # fmt: skip
            next(self._batches)  # only this begins the watch
            self.lost, self.name = True, "system events"

    def take(self) -> Iterator[Hints] | None:
        events, self._arrived = self._arrived, []
        parts = (events[start : start + _BURST] for start in range(0, len(events), _BURST))
        return map(self._parse, parts) if events else None

    def _parse(self, events: list[_Event]) -> Hints:
        hints: Hints = {}
        for event in events:
            hint = Hint.WRITTEN if event.is_write else Hint.PLACED
            for folder in self._folders.of.get(event.real_folder, ()):
                path = os.path.join(folder, event.name)
                hints[path] = max(hint, hints.get(path, hint))
        return hints

    def close(self) -> None:
        self._batches = None


def watcher_for(root: str, env: Mapping[str, str]) -> Watcher:
    """The best that works here, or the one that PULL2PUSH_WATCHER names. Blocks."""
    kind = env.get("PULL2PUSH_WATCHER") or ("inotify" if sys.platform == "linux" else "events")
    polling = Watcher()
    try:
        if kind == "inotify" and sys.platform == "linux":
            return Inotify(root)
        if kind == "events":
            return SystemEvents(root)
        if kind != "polling":
            polling.give_up(root, f"PULL2PUSH_WATCHER is {kind!r}, not events or polling")
    except (OSError, ImportError) as error:
        polling.give_up(root, error)
    return polling
