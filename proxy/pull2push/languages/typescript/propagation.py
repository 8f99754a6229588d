"""Passing changed names from a file to its importers, for as far as declarations change."""

from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass
from itertools import islice

import anyio.to_thread

from pull2push.disk import files
from pull2push.languages.typescript.api import Call
from pull2push.languages.typescript.diagnostics import DECLARATION_FILES
from pull2push.languages.typescript.imports import EVERYTHING
from pull2push.languages.typescript.outline import GLOBAL, Outline
from pull2push.languages.typescript.snapshot import Snapshot, declarations

_AT_ONCE, _MOST_KEPT = 16, 100

# By specifier, the changed exports of the modules that a file imports.
Incoming = dict[str, set[str]]


@dataclass
class _Reading:
    paths: list[str]
    now: Call
    before: Call | None


class Propagation:
    def __init__(self) -> None:
        # The files whose declarations are still to be compared.
        self.waiting: dict[str, Incoming] = {}
        # Each file's declarations as its importers were last checked against them.
        self._declared: dict[str, str] = {}
        # Since all was last checked: the files that were edited, and the changed names of all modules.
        self._edited: set[str] = set()
        self._anywhere: set[str] = set()
        # For the present state only: the names already given for each file, so that a cycle ends.
        self._given: dict[str, set[str]] = {}
        self._reading: _Reading | None = None
        # Changed names that a new change kept from reaching any importer.
        self._postponed: dict[str, set[str]] = {}

    def edited(self, paths: Iterable[str]) -> None:
        """A new state of the disk, in which these files changed, joined a project or left one."""
        fresh = {path: self.waiting.get(path, {}) for path in paths}
        self._edited.update(fresh)
        self.waiting, self._given, self._reading = fresh | self.waiting, {}, None

    def reached(self, path: str, specifier: str, names: Set[str]) -> None:
        self.waiting.setdefault(path, {}).setdefault(specifier, set()).update(names)

    def postpone(self, changed: dict[str, set[str]]) -> None:
        """Have `step` give these again."""
        self._postponed |= changed
        self.waiting |= {path: {} for path in changed if path not in self.waiting}

    def drop(self, is_covered: Callable[[str], bool]) -> None:
        """All that these files can reach is checked anyway."""
        self.waiting = {path: names for path, names in self.waiting.items() if not is_covered(path)}
        self._declared = {path: text for path, text in self._declared.items() if not is_covered(path)}

    async def remember(self, snapshot: Snapshot, paths: Iterable[str]) -> None:
        self._declared |= await declarations(snapshot.emit(p for p in paths if p not in self._declared))

    def read_ahead(self, now: Snapshot, base: Snapshot | None) -> None:
        """The server emits on other threads than it checks on, so this is best done during a check."""
        if self.waiting and not self._reading:
            paths = list(islice(self.waiting, _AT_ONCE))
            unknown = [path for path in paths if path not in self._declared]
            self._reading = _Reading(paths, now.emit(paths), base.emit(unknown) if base and unknown else None)

    async def step(self, now: Snapshot, base: Snapshot | None) -> dict[str, set[str]]:
        """Compare the next files. Returns the names that changed in each, if any did."""
        self.read_ahead(now, base)
        reading, self._reading, changed = self._reading, None, dict[str, set[str]]()
        if reading is None:
            return changed
        texts = await declarations(reading.now)
        earlier = await declarations(reading.before) if reading.before else {}
        for path in filter(self.waiting.__contains__, reading.paths):
            incoming, before = self.waiting.pop(path), self._declared.pop(path, earlier.get(path))
            text = texts.get(path) if now.containing(path) else ""
            if before is None and base and not base.containing(path):
                before = ""
            if path.endswith(DECLARATION_FILES):  # nothing is emitted for it, and its earlier text is gone
                before = text = None if path in self._edited else files.read(path)
            if text is None or before is None:
                names = {EVERYTHING, GLOBAL} if path.endswith(DECLARATION_FILES) else {EVERYTHING}
            elif text != before or incoming:
                names = await anyio.to_thread.run_sync(self._compare, before, text, incoming)
            else:
                names = set()
            if text is not None:
                self._declared[path] = text
            names |= self._postponed.pop(path, set())
            if names := names - self._given.setdefault(path, set()):
                self._given[path] |= names
                self._anywhere |= names
                changed[path] = names
        return changed

    def _compare(self, before: str, text: str, incoming: Mapping[str, Set[str]]) -> set[str]:
        outline = Outline(text)
        return outline.changed(outline if before == text else Outline(before), incoming, self._anywhere)

    def settle(self) -> None:
        self._edited, self._anywhere, self._given = set(), set(), {}
        self._declared = dict(list(self._declared.items())[-_MOST_KEPT:])
