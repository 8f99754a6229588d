"""Who imports whom.

It is built here because the server's own list, from `workspace/willRenameFiles`, is empty for any module
that some file augments.
"""

import os
import sys
from collections.abc import Iterable, Iterator
from itertools import islice

import anyio.lowlevel

from pull2push.disk import files
from pull2push.disk.ignore import installed
from pull2push.languages.typescript import imports
from pull2push.languages.typescript.snapshot import Import, Snapshot

_FILES_PER_TURN, _IMPORTS_PER_TURN = 50, 500


class Graph:
    def __init__(self) -> None:
        self._edges: dict[str, dict[str, str | None]] = {}
        self._importers: dict[str, set[str]] = {}
        self._indexers: dict[str, set[str]] = {}
        self._unscanned: set[str] = set()
        self._unresolved: set[Import] = set()
        # The imports that led nowhere when last asked, and the imported files by the name they go by.
        self._dangling: set[Import] = set()
        self._named: dict[str, set[str]] = {}
        # The files that declare, or once declared, something that others use without an import.
        self.ambient: set[str] = set()

    def knows(self, path: str) -> bool:
        return path in self._edges

    def expect(self, paths: Iterable[str]) -> None:
        """Have the next `complete` read those of these files that are not known."""
        self._unscanned.update(path for path in paths if path not in self._edges)

    def forget(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._edges.pop(path, None)

    def imports_of(self, paths: Iterable[str]) -> Iterator[Import]:
        return ((path, name) for path in paths for name in self._edges.get(path, ()))

    def doubt(self, wanted: Iterable[Import]) -> None:
        """Have the next `complete` ask again where these imports lead."""
        self._unresolved.update(wanted)

    async def scan(self, paths: Iterable[str]) -> bool:
        """Read these files' imports. Returns whether any differ from those known."""
        differ = False
        for number, path in enumerate(paths, 1):
            differ |= self._scan(path)
            if number % _FILES_PER_TURN == 0:
                await anyio.lowlevel.checkpoint()
        return differ

    def _scan(self, path: str) -> bool:
        self._unscanned.discard(path)
        text = "" if path.endswith(".json") else files.read(path)
        known = self._edges.pop(path, None)
        if text is None:
            return True
        if text and imports.is_ambient(text):
            self.ambient.add(path)
        for name in imports.indexed(text):
            self._indexers.setdefault(name, set()).add(path)
        edges = self._edges[path] = {sys.intern(n): (known or {}).get(n) for n in imports.specifiers(text)}
        self._unresolved.update((path, name) for name in edges.keys() - (known or ()))
        return known is None or known.keys() != edges.keys()

    async def complete(self, snapshot: Snapshot) -> set[str]:
        """Bring the graph up to date. Returns the files that were read."""
        read = set(self._unscanned)
        await self.scan(read)
        while self._unresolved:
            wanted = list(islice(self._unresolved, _IMPORTS_PER_TURN))
            for each, target in (await snapshot.resolve(list(filter(self._exists, wanted)))).items():
                self._link(each, target)
            self._unresolved.difference_update(wanted)
        return read

    def _exists(self, each: Import) -> bool:
        return each[1] in self._edges.get(each[0], ())

    def _link(self, each: Import, target: str | None) -> None:
        path, name = each
        self._edges[path][name] = target
        (self._dangling.discard if target or name.startswith("node:") else self._dangling.add)(each)
        if target and not installed(target):
            if target not in self._importers:
                self._named.setdefault(_stem(target), set()).add(target)
            self._importers.setdefault(target, set()).add(path)

    def importers(self, target: str) -> list[Import]:
        edges = ((path, self._edges.get(path, {})) for path in sorted(self._importers.get(target, ())))
        return [(path, name) for path, names in edges for name, found in names.items() if found == target]

    def indexers(self, names: Iterable[str]) -> list[str]:
        """The files that write, or once wrote, one of these names as `object["name"]`."""
        return sorted({path for name in names for path in self._indexers.get(name, ())})

    def suspects(self, came_or_went: Iterable[str]) -> list[Import]:
        """The imports that may lead elsewhere now: unresolved ones, and those to a file of like name."""
        similar = {target for stem in set(map(_stem, came_or_went)) for target in self._named.get(stem, ())}
        self._dangling = set(filter(self._exists, self._dangling))
        return sorted(self._dangling.union(*map(self.importers, similar)))


def _stem(path: str) -> str:
    folder, _, name = path.rpartition(os.sep)
    stem = name.partition(".")[0].lower()
    return os.path.basename(folder).partition(".")[0].lower() if stem == "index" else stem
