"""An index of a folder that turns "look at this path" into what was created, changed and deleted.

Source folders are indexed whole. Ignored ones share a fixed allowance, so that a small generated
folder is covered while the cost does not grow with a large one. Beyond the allowance a folder is
watched but not listed, and only the files that a server is known to use are followed.
"""

import os
import stat
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from pull2push.config.roots import is_shared
from pull2push.disk.ignore import Rules

CREATED, CHANGED, DELETED = 1, 2, 3
MAX_ENTRIES = 200_000
_IGNORED_AT_FIRST, _IGNORED_LATER, _IGNORED_IN_ONE = 1_000, 5_000, 300
# A file's clock moves in steps, so a second write within one step can leave its signature the same.
_RACY_SECONDS = 0.02
_FOLDER, _RACY = -1, -2


@dataclass(frozen=True)
class Change:
    kind: int
    folder: bool = False
    ignored: bool = False


Changes = dict[str, Change]


@dataclass
class _Listing:
    rules: Rules
    ignored: bool
    inode: int
    entries: dict[str, int] = field(default_factory=dict)


def written(info: os.stat_result) -> float:
    """When a file was last written or put in its place. A copy or a move can keep an old `st_mtime`."""
    return max(info.st_ctime, info.st_mtime)


def _signature(info: os.stat_result) -> int:
    if abs(time.time() - written(info)) < _RACY_SECONDS:
        return _RACY
    return abs(hash((info.st_mtime_ns, info.st_ctime_ns, info.st_size, info.st_ino)))


def _stat(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except OSError:
        return None


class Tree:
    def __init__(self, root: str, watch: Callable[[str], object]) -> None:
        self.root, self._watch = root, watch
        self._listings: dict[str, _Listing] = {}
        # Paths known one by one: folders that are not listed, and followed files.
        self._singles: dict[str, int | None] = {}
        self._missing: set[str] = set()
        self._links: set[str] = set()
        self._spare = {False: MAX_ENTRIES, True: _IGNORED_AT_FIRST}
        self._changes: Changes = {}
        self._descends = not is_shared(root)  # what lies below a home folder is not one project
        self.incomplete = False

    def build(self) -> None:
        self._enter(self.root, Rules(), ignored=False, report=False)
        self._spare[True] += _IGNORED_LATER

    def rebuild(self) -> None:
        self._leave(self.root)
        self._enter(self.root, Rules(), ignored=False, report=True)

    def take(self) -> Changes:
        changes, self._changes = self._changes, {}
        return changes

    def files(self, wanted: Callable[[str], bool]) -> Iterator[str]:
        """The project's own files."""
        for folder, listing in list(self._listings.items()):
            if not listing.ignored:
                paths = [
                    os.path.join(folder, name) for name, mark in listing.entries.items() if mark != _FOLDER
                ]
                yield from (p for p in paths if wanted(p) and not listing.rules.ignore(p, folder=False))

    def everything(self) -> list[str]:
        """Every indexed file, ignored ones too."""
        listings = list(self._listings.items())
        return [
            os.path.join(f, name)
            for f, each in listings
            for name, mark in list(each.entries.items())
            if mark != _FOLDER
        ]

    def report_since(self, moment: float) -> None:
        """Report what was written before it was indexed."""

        def recent(path: str, lag: float = 0) -> bool:
            return (info := _stat(path)) is not None and written(info) >= moment - lag

        for folder, listing in self._listings.items():
            for name, mark in listing.entries.items():
                if mark != _FOLDER and recent(path := os.path.join(folder, name), _RACY_SECONDS):
                    self._report(listing, path, CHANGED, mark)
        # What came to a folder or left it is not known. Told that it is new, a server looks at all of it.
        # That costs too much to be set off by the save that came just before, so no lag is allowed for.
        for folder in filter(recent, (*self._listings, *self._singles)):
            self._changes[folder] = Change(CREATED, folder=True, ignored=True)

    def lists(self, path: str) -> bool:
        return os.path.dirname(path) in self._listings

    def follow(self, paths: Iterable[str], since: float) -> None:
        """Report changes to these files too, wherever they are. They were last read after `since`."""
        for path in paths:
            if path not in self._singles and not self.lists(path):
                self._watch(os.path.dirname(path))
                info = self._remember(path)
                if not info or written(info) >= since:
                    self._changes[path] = Change(CHANGED if info else DELETED, ignored=True)

    def touch(self, path: str, *, replaced: bool = True) -> None:
        """The system names this path. If it is a folder, `replaced` says that it was made or moved."""
        folder, name = os.path.split(path)
        if name == ".git":
            return
        if listing := self._listings.get(folder):
            self._compare(listing, path, certain=replaced or listing.entries.get(name) != _FOLDER)
        elif path in self._singles:
            self._compare_single(path, certain=True)
        elif folder in self._singles:  # nothing is known of what it held, so what is there now may be new
            info = _stat(path)
            is_folder = stat.S_ISDIR(info.st_mode) if info else not os.path.splitext(name)[1]
            self._changes[path] = Change(CREATED if info else DELETED, is_folder, ignored=True)
            if is_folder:
                self._refollow(path)

    def compare(self, path: str) -> None:
        if listing := self._listings.get(os.path.dirname(path)):
            self._compare(listing, path, certain=False)

    def seek_unwatched(self) -> None:
        """No event names a followed file that comes back in a new folder, or a link whose target changes."""
        for path in list(self._missing):
            self._compare_single(path, certain=False)
        links, self._links = self._links, set()
        for path in links:
            if (listing := self._listings.get(os.path.dirname(path))) and not listing.ignored:
                self._compare(listing, path, certain=False)

    def rescan(self) -> None:
        """Compare everything with the disk."""
        for folder, listing in list(self._listings.items()):
            for name in listing.entries.keys() | self._names(folder, MAX_ENTRIES):
                if self._listings.get(folder) is listing:
                    self._compare(listing, os.path.join(folder, name), certain=False)
        for path in list(self._singles):
            self._compare_single(path, certain=False)

    def _compare_single(self, path: str, *, certain: bool) -> None:
        old = self._singles[path]
        if old is None and os.path.exists(path):
            self._watch(os.path.dirname(path))
        info = self._remember(path)
        if old != self._singles[path] or (info and (certain or old == _RACY)):
            kind = DELETED if not info else CREATED if old is None else CHANGED
            self._changes[path] = Change(kind, bool(info and stat.S_ISDIR(info.st_mode)), ignored=True)

    def _remember(self, path: str) -> os.stat_result | None:
        info = _stat(path)
        self._singles[path] = _signature(info) if info else None
        (self._missing.discard if info else self._missing.add)(path)
        return info

    def _names(self, folder: str, most: int) -> list[str]:
        try:
            with os.scandir(folder) as entries:
                return [entry.name for entry in islice(entries, most) if entry.name != ".git"]
        except OSError:
            return []

    def _look(self, path: str) -> tuple[int | None, int]:
        """A path's mark and inode. A link to a folder is not entered."""
        try:
            info = os.lstat(path)
        except OSError:
            return None, 0
        if stat.S_ISDIR(info.st_mode):
            return _FOLDER, info.st_ino
        if stat.S_ISLNK(info.st_mode):
            self._links.add(path)
            info = _stat(path) or info
        return _signature(info), 0

    def _enter(self, top: str, rules: Rules, *, ignored: bool, report: bool) -> None:
        # Breadth first, so that the allowance goes to the shallow folders of every ignored tree.
        queue = deque([(top, rules, ignored)])
        while queue:
            folder, rules, ignored = queue.popleft()
            if folder != self.root and os.path.lexists(os.path.join(folder, ".git")):
                continue  # a worktree or repository of its own
            self._watch(folder)  # before listing, so that nothing falls between the two
            most = max(0, min(self._spare[ignored], _IGNORED_IN_ONE if ignored else MAX_ENTRIES))
            names = self._names(folder, most + 2)
            if len(names) > most:
                self.incomplete |= not ignored
                self._remember(folder)
                continue
            self._spare[ignored] -= len(names)
            if ".gitignore" in names and not ignored:
                rules = rules.entering(folder)
            listing = self._listings[folder] = _Listing(rules, ignored, self._look(folder)[1])
            for name in names:
                path = os.path.join(folder, name)
                if (mark := self._look(path)[0]) is None:
                    continue
                listing.entries[name] = mark
                if report:
                    self._report(listing, path, CREATED, mark)
                if mark == _FOLDER and self._descends:
                    queue.append((path, rules, ignored or rules.ignore(path, folder=True)))

    def _leave(self, folder: str, *, report: bool = True) -> None:
        listing = self._listings.pop(folder, None)
        if listing is None:
            self._singles.pop(folder, None)
            self._missing.discard(folder)
            return
        self._spare[listing.ignored] += len(listing.entries)
        for name, mark in listing.entries.items():
            path = os.path.join(folder, name)
            if mark == _FOLDER:
                self._leave(path, report=report)
            if report:
                self._report(listing, path, DELETED, mark)

    def _compare(self, listing: _Listing, path: str, *, certain: bool) -> None:
        name = os.path.basename(path)
        old, (new, inode) = listing.entries.get(name), self._look(path)
        if old == new == _FOLDER:
            below = self._listings.get(path)
            if not certain and (below is None or below.inode == inode):
                return
        elif old == new and (old is None or not (certain or old == _RACY)):
            return
        if old == _FOLDER:
            self._leave(path)
        self._spare[listing.ignored] += (new is None) - (old is None)
        if new is None:
            del listing.entries[name]
        else:
            listing.entries[name] = new
        kind = DELETED if new is None else CREATED if old is None else CHANGED
        self._report(listing, path, kind, old if new is None else new)
        if new == _FOLDER and self._descends:
            ignored = listing.ignored or listing.rules.ignore(path, folder=True)
            self._enter(path, listing.rules, ignored=ignored, report=True)
        if _FOLDER in (old, new):
            self._refollow(path)
        elif name == ".gitignore" and not listing.ignored:
            self._reclassify(os.path.dirname(path))

    def _refollow(self, folder: str) -> None:
        """A replaced folder has lost the watches of the followed files below it."""
        for path in [path for path in self._singles if path.startswith(folder + os.sep)]:
            self._watch(os.path.dirname(path))
            self._compare_single(path, certain=False)

    def _reclassify(self, folder: str) -> None:
        """Apply a changed `.gitignore` to the folders below it."""
        listing, parent = self._listings[folder], self._listings.get(os.path.dirname(folder))
        listing.rules = (parent.rules if parent and folder != self.root else Rules()).entering(folder)
        for path in [os.path.join(folder, name) for name, mark in listing.entries.items() if mark == _FOLDER]:
            below, ignored = self._listings.get(path), listing.rules.ignore(path, folder=True)
            if not ignored and below and not below.ignored:
                self._reclassify(path)
            elif self._descends and not (ignored and (below is None or below.ignored)):
                self._leave(path, report=False)
                self._enter(path, listing.rules, ignored=ignored, report=False)

    def _report(self, listing: _Listing, path: str, kind: int, mark: int | None) -> None:
        folder = mark == _FOLDER or (kind != DELETED and os.path.isdir(path))
        if earlier := self._changes.get(path):
            # Deleted and made again is a change; made and then written is still a creation.
            kind = kind if kind == DELETED else CREATED if earlier.kind == CREATED else CHANGED
        self._changes[path] = Change(
            kind, folder, listing.ignored or listing.rules.ignore(path, folder=folder)
        )
