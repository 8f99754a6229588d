"""Finding where the index and the disk differ. It only reads, so it can run in a thread."""

import os
from collections.abc import Iterator

from pull2push.disk import marks
from pull2push.disk.listing import Listing
from pull2push.disk.tree import Tree


def doubts(tree: Tree, *, everywhere: bool) -> list[str]:
    """The paths that may have changed: all of them, or those that no watcher would hint at. Blocks."""
    found: list[str] = []
    compared = set()
    for folder, listing in tree.listings.copy().items():
        if everywhere or not listing.watched:
            compared.add(folder)
            found += _in_folder(tree, folder, listing)
        elif (folder in tree.tops or _is_install_place(folder, listing)) and _was_replaced(folder, listing):
            found.append(folder)
    found += (path for path in tree.racy.digests.copy() if os.path.dirname(path) in compared)
    for link in tree.file_links.copy():
        folder, name = os.path.split(link)
        if (holder := tree.listings.get(folder)) and marks.at(link) != holder.entries.get(name):
            found.append(link)
    return found


def _is_install_place(folder: str, listing: Listing) -> bool:
    """Nothing below it is indexed, so one lost event would leave a server without a new package."""
    return not listing.whole and folder.endswith(("node_modules", "site-packages"))


def _in_folder(tree: Tree, folder: str, listing: Listing) -> Iterator[str]:
    if _was_replaced(folder, listing):
        yield folder
    known = listing.entries.copy()
    if listing.whole:
        present = _marks_in(folder)
    else:
        names = known.keys() | tree.wanted.get(folder, set()).copy()
        present = {name: mark for name in names if (mark := marks.at(os.path.join(folder, name))) is not None}
    if present != known:
        differing = {name for name, _ in known.items() ^ present.items()}
        # Removals first: to a server that ignores case, a name's old spelling is the new one too.
        yield from (os.path.join(folder, name) for name in sorted(differing, key=present.__contains__))


def _was_replaced(folder: str, listing: Listing) -> bool:
    """For an unlisted folder, also whether something came to it or left it."""
    if (sight := marks.look(folder)) is None:
        return listing.inode is not None
    altered = listing.reports_strangers and listing.signature != marks.signature(sight.info)
    return altered or listing.inode != sight.info.st_ino


def _marks_in(folder: str) -> dict[str, int]:
    present: dict[str, int] = {}
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                try:
                    present[entry.name] = marks.FOLDER if entry.is_dir() else marks.signature(entry.stat())
                except OSError:  # a broken link, or it has just gone
                    present[entry.name] = marks.at(entry.path) or 0
    except OSError:
        return {}
    present.pop(".git", None)
    return present
