"""An index of a folder, which turns "look at this path" into what was created, changed and deleted.

The project's own folders are listed whole. Ignored ones share a fixed allowance, so that a small generated
folder is covered while the cost does not grow with a large one. Beyond the allowance a folder is watched
but not listed, and only the files that a server is known to use are followed.

Every change to the index is a job: a generator that yields after each look at the disk, so that it can be
run in slices. One runs at a time. Other threads may read the index meanwhile.
"""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from dataclasses import replace

from pull2push.config.roots import upward
from pull2push.disk import files, marks
from pull2push.disk.areas import Areas
from pull2push.disk.changes import CHANGED, CREATED, DELETED, Change, FormerNames, Untold
from pull2push.disk.ignore import Repository, installed
from pull2push.disk.listing import Area, Listing, names_in, subfolders
from pull2push.disk.marks import FOLDER, written
from pull2push.disk.packages import WorkspaceLinks, holds_packages, install_places
from pull2push.disk.watchers import Hint, Hints, Watcher
from pull2push.wire.uris import inside

MAX_ENTRIES = 200_000
_LINKED_ENTRIES = 20_000
_IGNORED_AT_FIRST, _IGNORED_LATER, _IGNORED_IN_ONE = 1_000, 5_000, 300
_MAX_FRESH = 2_000
_RULE_FILES = (".git", ".gitignore", ".gitmodules")

# Of a folder whose content is not known. Told that it is new, a server looks at all of it.
_REFILLED = Change(CHANGED, folder=True, ignored=True, maybe_new=True)

Job = Iterator[None]


class Tree:
    def __init__(self, root: str, watcher: Watcher, env: Mapping[str, str]) -> None:
        self.root, self.watcher, self.areas = root, watcher, Areas(root, env)
        self.listings: dict[str, Listing] = {}
        self.untold, self.racy = Untold(), marks.Racy()
        # By folder, the names that are followed or lead to something followed, whether they exist or not.
        self.wanted: dict[str, set[str]] = {}
        # The folders whose parents are not watched, and the own files that are links.
        self.tops, self.file_links = {root}, set[str]()
        # Unlisted folders that were made while we watched, the oldest first. A build may still fill them.
        self._fresh: dict[str, None] = {}
        self._too_large: set[str] = set()
        self._packages = WorkspaceLinks(root)
        self._spare = {Area.OWN: MAX_ENTRIES, Area.LINKED: _LINKED_ENTRIES, Area.IGNORED: _IGNORED_AT_FIRST}
        self._former = FormerNames()
        self._folds = self._built = False

    # Reading

    @property
    def incomplete(self) -> bool:
        return bool(self._too_large)

    def files(self, wanted: Callable[[str], bool]) -> Iterator[str]:
        """The project's own files."""
        for folder, listing in self.listings.copy().items():
            if listing.area is Area.OWN:
                own = (name for name in _file_names(listing) if name not in listing.excluded)
                yield from filter(wanted, (os.path.join(folder, name) for name in own))

    def ignored_files(self, wanted: Callable[[str], bool]) -> Iterator[str]:
        """The indexed files that git ignores or that lie behind a link, but not those of packages."""
        for folder, listing in self.listings.copy().items():
            if listing.area is not Area.FOREIGN and not installed(folder.removeprefix(self.root)):
                names = _file_names(listing) if listing.excluded or listing.area is not Area.OWN else ()
                yield from filter(
                    wanted, (os.path.join(folder, name) for name in names if listing.ignores(name))
                )

    def everything(self) -> list[str]:
        """Every file of the folders that are listed, ignored ones too."""
        listings = self.listings.copy().items()
        return [os.path.join(f, name) for f, each in listings if each.whole for name in _file_names(each)]

    def lists(self, path: str) -> bool:
        """Whether this path is covered without being followed."""
        listing = self.listings.get(os.path.dirname(path))
        return listing is not None and listing.whole and listing.area is Area.OWN

    def spelled(self, path: str) -> str:
        """The path as the index has it, where the disk takes other letter case or accents for the same."""
        folder, name = os.path.split(path)
        if not self._folds or not name or path in self.listings:
            return path
        if files.folded(path) == files.folded(self.root):
            return self.root
        folder = self.spelled(folder)
        names = listing.entries if (listing := self.listings.get(folder)) else {}
        return os.path.join(folder, name if name in names else next(files.alike(name, list(names)), name))

    def exists(self, path: str) -> bool:
        """A name that was changed only in its letter case has gone, though it still opens."""
        return os.path.exists(path) and self.spelled(path) == path

    # Jobs

    def build(self, began: float) -> Job:
        """What was written after `began` is reported, as a server that is starting may have missed it."""
        self._folds = files.folds(self.root)
        yield from self._visit(self.root, began)
        self._spare[Area.IGNORED] += _IGNORED_LATER
        self._built, self.areas.may_ask_git = True, False

    def follow(self, paths: Iterable[str], since: float) -> Job:
        """Report changes to these files too, wherever they are. They were last read after `since`."""
        for path in map(self.spelled, paths):
            yield
            if self.lists(path) or not self._want(path):
                continue
            steps = upward(path) if inside(self.root, path) else ()
            step = next((step for step in steps if os.path.dirname(step) in self.listings), path)
            folder, name = os.path.split(step)
            if (listing := self.listings.get(folder)) is None:
                self.tops.add(folder)
                yield from self._visit(folder, since)
            else:
                is_new = listing.whole and name not in listing.entries
                if (yield from self._compare(listing, folder, name, None if is_new else since)):
                    yield from self._visit(step, None if is_new else since)
            if not os.path.lexists(path):
                self.untold.add(path, Change(DELETED, ignored=True))

    def examine(self, parts: Iterable[Hints]) -> Job:
        for hints in parts:
            relisted: dict[str, dict[str, str]] = {}
            for path, hint in hints.items():
                yield
                if path in self.tops:
                    yield from self._revisit(path, hint)
                folder, name = os.path.split(path)
                folder = self.spelled(folder) if hint is Hint.DOUBTED else folder
                if (listing := self.listings.get(folder)) is None:
                    continue
                if self._folds and listing.whole:
                    if folder not in relisted:
                        relisted[folder] = yield from self._spellings(listing, folder)
                    name = relisted[folder].get(name) or relisted[folder].get(files.folded(name), name)
                yield from self._examine(listing, folder, name, hint)

    def adopt(self, top: str, repository: Repository) -> Job:
        """Apply what git now says of a checkout."""
        if (old := self.areas.repositories.get(top)) is None:
            return
        self.areas.repositories[top] = repository
        if old.excludes != repository.excludes:
            yield from self._visit(top)
            return
        for folder in old.tracked.keys() | repository.tracked.keys():
            moved = old.tracked.get(folder, set()) ^ repository.tracked.get(folder, set())
            for name in moved:
                yield
                listing = self.listings.get(folder)
                if listing and listing.area is Area.OWN and name in listing.entries:
                    is_folder = listing.entries[name] == FOLDER
                    if self.areas.classify(listing, folder, name, is_folder) and is_folder:
                        yield from self._visit(os.path.join(folder, name))
            yield

    # Comparing with the disk

    def _spellings(self, listing: Listing, folder: str) -> Generator[None, None, dict[str, str]]:
        """From a name, exact or folded, to the disk's own spelling. Entries that it lacks are removed.

        A name that was changed only in its case still opens, so only the folder's list tells that it went.
        """
        names = names_in(folder)
        for name in listing.entries.keys() - names:
            yield from self._record(listing, folder, name, None)
            yield
        return {files.folded(name): name for name in names} | {name: name for name in names}

    def _examine(self, listing: Listing, folder: str, name: str, hint: Hint) -> Job:
        path = os.path.join(folder, name)
        if holds_packages(folder):
            self._packages.note(path)
        if not listing.whole and hint is not Hint.DOUBTED and (own := marks.look(folder)):
            listing.signature = marks.signature(own.info)
        if name == ".git":
            if hint is Hint.PLACED and folder != self.root:
                yield from self._visit(folder)
        elif listing.whole or name in listing.entries or name in self.wanted.get(folder, ()):
            before = listing.entries.get(name)
            if (yield from self._compare(listing, folder, name)):
                yield from self._revisit(path, hint)
            if name in _RULE_FILES and listing.area is Area.OWN and listing.entries.get(name) != before:
                yield from self._visit(folder)
        elif listing.reports_strangers and hint is not Hint.DOUBTED:
            sight = marks.look(path)
            if sight and sight.mark == FOLDER:
                if hint is Hint.PLACED:
                    yield from self._record(listing, folder, name, FOLDER, silent=True)
                    self._report(path, _REFILLED)
                    if not sight.link:
                        yield from self._visit(path)
            elif sight:
                self._report(path, Change(CHANGED, ignored=True, maybe_new=hint is Hint.PLACED))
            else:
                self._report(path, Change(DELETED, folder=not os.path.splitext(name)[1], ignored=True))

    def _revisit(self, folder: str, hint: Hint) -> Job:
        """Look into a folder that is new or was replaced. Of an unlisted one, say that it has changed."""
        listing, sight = self.listings.get(folder), marks.look(folder)
        signature = sight and marks.signature(sight.info)
        if listing and listing.reports_strangers and sight and listing.signature != signature:
            listing.signature = signature
            self._report(folder, _REFILLED)
        if not listing or hint is Hint.PLACED or listing.inode != (sight and sight.info.st_ino):
            yield from self._visit(folder)

    def _visit(self, top: str, since: float | None = None) -> Job:
        """Compare a folder and all below it. With `since`, what is found is news only if written later."""
        # Breadth first, so that the allowance goes to the shallow folders of every ignored tree.
        queue = deque([(top, False)])
        while queue:
            folder, first_listed = queue.popleft()
            parent = self.listings.get(os.path.dirname(folder))
            if parent is None and folder not in self.tops:
                continue
            if known := self.listings.get(folder):
                first_listed = not known.whole and known.inode is not None
            listing, present = self._open(folder, None if folder in self.tops else parent, since)
            listing.first_listed = first_listed
            if holds_packages(folder):
                yield from self._packages.search(folder)
            for name in listing.entries.keys() - present:
                yield from self._record(listing, folder, name, None, silent=listing.area is Area.FOREIGN)
                yield
            for name in present:
                if listing.area is Area.OWN and name in listing.entries:
                    self.areas.classify(listing, folder, name, listing.entries[name] == FOLDER)
                if (yield from self._compare(listing, folder, name, since)):
                    queue.append((os.path.join(folder, name), first_listed))
                yield
            listing.first_listed = False
            while len(self._fresh) > _MAX_FRESH:
                yield from self._forget_fresh(next(iter(self._fresh)))

    def _open(self, folder: str, parent: Listing | None, since: float | None) -> tuple[Listing, list[str]]:
        """Make or renew a folder's listing. Also returns the names to compare in it."""
        watched = self.watcher.add(folder)  # before listing, so that nothing falls between the two
        sight = marks.look(folder)
        area, rules = self.areas.of(folder, parent, linked=bool(sight and sight.link))
        # No lag is allowed for, or the save that came just before would have a server look at everything.
        during_build = not self._built and sight is not None and written(sight.info) >= (since or 0)
        just_made = during_build or (self._built and since is None and folder not in self.listings)
        listing = self.listings.setdefault(folder, Listing(area, rules))
        self._spend(listing, -len(listing.entries))
        most = self._spare.get(area, -1) if parent is None or parent.whole else -1
        most = min(most, _IGNORED_IN_ONE) if area is Area.IGNORED else most
        keeps = listing.whole and area is not Area.FOREIGN  # or changes to its files would go unreported
        names = names_in(folder, None if keeps else most + 2) if keeps or most >= 0 else []
        listing.area, listing.rules, listing.watched = area, rules, watched
        listing.whole = keeps or len(names) <= most
        listing.inode, listing.signature = sight and sight.info.st_ino, sight and marks.signature(sight.info)
        self._spend(listing, len(listing.entries))
        (self._too_large.add if area is Area.OWN and not listing.whole else self._too_large.discard)(folder)
        if area is not Area.FOREIGN and (
            not listing.whole or "pyvenv.cfg" in names or holds_packages(folder)
        ):
            for place in install_places(folder):
                self._want(place)
        if during_build:
            self._report(folder, _REFILLED)
        if listing.whole:
            return listing, names
        if just_made and listing.reports_strangers:
            self._fresh[folder] = None
        fresh = subfolders(folder) if folder in self._fresh else []
        kept = () if area is Area.FOREIGN else listing.entries
        return listing, list({*fresh, *kept, *self.wanted.get(folder, ())})

    def _compare(
        self, listing: Listing, folder: str, name: str, since: float | None = None
    ) -> Generator[None, None, bool]:
        """Bring one entry up to date. Returns whether it is a folder to look into."""
        path = os.path.join(folder, name)
        sight, rewritten = self.racy.see(path)
        mark = sight and sight.mark
        if rewritten or mark != listing.entries.get(name):
            found = since is not None and name not in listing.entries
            recent = found and sight and written(sight.info) >= (since or 0) - marks.CLOCK_STEP_SECONDS
            yield from self._record(listing, folder, name, mark, silent=found)
            if recent and mark != FOLDER:
                self._report(path, Change(CHANGED, ignored=listing.ignores(name), maybe_new=True))
        if sight and mark != FOLDER and sight.link and listing.area is Area.OWN:
            self.file_links.add(path)
        if sight is None or mark != FOLDER:
            return False
        if name in self.wanted.get(folder, ()) or path in self.listings:
            return True
        return self.areas.enters(listing, folder, name, linked=sight.link)

    def _record(
        self, listing: Listing, folder: str, name: str, mark: int | None, silent: bool = False
    ) -> Job:
        """Give an entry this mark. None removes it."""
        path, old = os.path.join(folder, name), listing.entries.get(name)
        if old is None and mark is None:
            return
        if old == FOLDER and mark != FOLDER:
            yield from self._leave(path, silent=silent)
        if mark is not None and listing.area is Area.OWN and (old is None or FOLDER in (old, mark)):
            self.areas.classify(listing, folder, name, mark == FOLDER)
        if not silent:
            maybe_new = old is None and listing.first_listed
            kind = DELETED if mark is None else CREATED if old is None and not maybe_new else CHANGED
            is_folder = (old if mark is None else mark) == FOLDER
            self._report(path, Change(kind, is_folder, listing.ignores(name), maybe_new))
        self._spend(listing, (old is None) - (mark is None))
        if mark is None:
            del listing.entries[name]
            listing.excluded.discard(name)
            self.file_links.discard(path)
            self.racy.digests.pop(path, None)
        else:
            listing.entries[name] = mark

    def _leave(self, folder: str, *, silent: bool) -> Job:
        if listing := self.listings.get(folder):
            for name in list(listing.entries):
                yield from self._record(listing, folder, name, None, silent)
                yield
            self.watcher.remove(folder)
            del self.listings[folder]
            self.areas.repositories.pop(folder, None)
            self._too_large.discard(folder)
        self._fresh.pop(folder, None)

    def _forget_fresh(self, folder: str) -> Job:
        del self._fresh[folder]
        above, name = os.path.split(folder)
        parent = self.listings.get(above)
        if parent and not parent.whole and name not in self.wanted.get(above, ()):
            yield from self._record(parent, above, name, None, silent=True)

    def _report(self, path: str, change: Change) -> None:
        self.untold.add(path, self._former.note(path, change) if self._folds else change)
        if change.kind == CREATED or change.maybe_new or path.endswith("package.json"):
            for other in self._packages.other_names(path):
                self.untold.add(other, replace(change, ignored=True))

    def _spend(self, listing: Listing, entries: int) -> None:
        if listing.whole:
            self._spare[listing.area] -= entries

    def _want(self, path: str) -> bool:
        """Keep this path in the index from now on. False if that was so already."""
        folder, name = os.path.split(path)
        if name in self.wanted.setdefault(folder, set()):
            return False
        self.wanted[folder].add(name)
        if folder != self.root and inside(self.root, folder):
            self._want(folder)
        return True


def _file_names(listing: Listing) -> list[str]:
    return [name for name, mark in listing.entries.copy().items() if mark != FOLDER]
