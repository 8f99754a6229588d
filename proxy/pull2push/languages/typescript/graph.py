"""Who imports whom, and for which names.

It is built here because the server's own list, from `workspace/willRenameFiles`, is empty for any module
that some file augments.
"""

import os
import time
from collections.abc import Callable, Iterable, Sequence, Set

import anyio.lowlevel
import anyio.to_thread

from pull2push.disk import files
from pull2push.disk.ignore import installed
from pull2push.languages.typescript import imports
from pull2push.languages.typescript.imports import EVERYTHING
from pull2push.languages.typescript.snapshot import Import, Snapshot

_SLICE_SECONDS, _SLICE_FILES = 0.02, 200
# Such a file is generated, and imports little. The verdict covers it.
_TOO_LONG = 2_000_000
# In place of a file's name, for a specifier that does not spell the name of the file that it leads to.
_ALIAS = ""


class Graph:
    def __init__(self, is_source: Callable[[str], bool]) -> None:
        self._is_source = is_source
        # For each file and specifier: the names taken, and the file that it leads to.
        self._taken: dict[str, dict[str, tuple[str, ...]]] = {}
        self._targets: dict[str, dict[str, str | None]] = {}
        # These two only grow, and are checked against those above: by target, and by the name spelled.
        self._importers: dict[str, set[str]] = {}
        self._spellers: dict[str, set[str]] = {}
        # The files whose imports are not known to lead where they did, and the projects looked through.
        self._doubted: set[str] = set()
        self._listed: dict[str, frozenset[str]] = {}

    def forget(self, paths: Iterable[str]) -> None:
        """These files have other texts."""
        for path in paths:
            if self._taken.pop(path, None) is not None:
                self._doubted.add(path)

    def doubt(self, paths: Iterable[str]) -> None:
        """The imports of these files may lead elsewhere."""
        self._doubted.update(path for path in paths if path in self._taken)

    async def advance(self, snapshot: Snapshot, configs: Iterable[str]) -> bool:
        """Do a little toward knowing the files of these projects. False once nothing is left to do."""
        for config in configs:
            members, listed = snapshot.projects[config].members, self._listed.get(config, frozenset())
            # One project at a time, so that a later call about few need not finish what was begun for many.
            if members is not listed and not self._doubted:
                self._listed[config] = members
                new = {path for path in members - listed if path not in self._taken}
                self._doubted.update(filter(self._is_source, new))
                await anyio.lowlevel.checkpoint()
        if not self._doubted:
            return False
        read = await anyio.to_thread.run_sync(self._read_some)
        self._taken |= read
        for path in read:
            self._targets[path] = {}
        self.link(await snapshot.resolve([(path, name) for path in read for name in read[path]]))
        return True

    def _read_some(self) -> dict[str, dict[str, tuple[str, ...]]]:
        read, end = dict[str, dict[str, tuple[str, ...]]](), time.monotonic() + _SLICE_SECONDS
        while self._doubted and time.monotonic() < end and len(read) < _SLICE_FILES:
            path = self._doubted.pop()
            if path in self._taken:
                read[path] = self._taken[path]
            else:
                text = "" if path.endswith(".json") else files.read(path) or ""
                read[path] = imports.taken(path, text) if len(text) < _TOO_LONG else {}
        return read

    def link(self, targets: dict[Import, str | None]) -> None:
        for (path, name), target in targets.items():
            self._targets[path][name] = target
            if target and installed(target):
                continue
            if target:
                self._importers.setdefault(target, set()).add(path)
            self._spellers.setdefault(_spelled(name, target), set()).add(path)

    def is_imported(self, path: str) -> bool:
        return path in self._importers

    def importers(self, target: str, names: Set[str]) -> list[Import]:
        """The imports of this file that take one of these names."""
        return [
            (path, name)
            for path in sorted(self._importers.get(target, ()))
            for name, taken in self._taken.get(path, {}).items()
            if self._targets[path].get(name) == target
            if EVERYTHING in names or EVERYTHING in taken or not names.isdisjoint(taken)
        ]

    def redirectable(self, came_or_went: Iterable[str], members: Sequence[Set[str]]) -> list[Import]:
        """The imports that may lead elsewhere now: those of like name, and aliases among `members`."""
        stems = set(map(_stem, came_or_went))
        paths = {path for path in self._spellers.get(_ALIAS, ()) if any(path in each for each in members)}
        return [
            (path, name)
            for path in sorted(paths.union(*(self._spellers.get(stem, ()) for stem in stems)))
            for name, target in self._targets[path].items()
            if name in self._taken.get(path, ()) and not (target and installed(target))
            if (spelled := _spelled(name, target)) in stems or spelled == _ALIAS
        ]


def _spelled(specifier: str, target: str | None) -> str:
    stem = _stem(specifier.replace("/", os.sep))
    return stem if (stem == _stem(target) if target else specifier.startswith(".")) else _ALIAS


def _stem(path: str) -> str:
    folder, _, name = path.rpartition(os.sep)
    stem = name.partition(".")[0].lower()
    return os.path.basename(folder).partition(".")[0].lower() if stem == "index" else stem
