"""Passing changed names from a file to its importers, for as far as declarations change."""

from collections.abc import Callable, Iterable, Set

import anyio
import anyio.lowlevel

from pull2push.disk import files
from pull2push.languages.typescript import imports
from pull2push.languages.typescript.graph import Graph
from pull2push.languages.typescript.imports import EVERYTHING
from pull2push.languages.typescript.outline import GLOBAL, Outline, Signature
from pull2push.languages.typescript.snapshot import Import, Snapshot

_JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs")


class Propagation:
    """`check` is given each file that a change reaches; `sweep` the projects that a global one does."""

    def __init__(
        self,
        graph: Graph,
        check: Callable[[Iterable[str]], None],
        sweep: Callable[[Iterable[str]], None],
    ) -> None:
        self._graph, self._check, self._sweep = graph, check, sweep
        # Files whose declarations are still to be compared, and paths that came or went.
        self.waiting: dict[str, None] = {}
        self.shifted: set[str] = set()
        # Each file's declarations as its importers were last checked against them.
        self.signatures: dict[str, Signature] = {}
        self.settle()

    def settle(self) -> None:
        """Forget the way that the changes took."""
        # For each file, the changed names of each module that it imports; and those of all modules.
        self._incoming: dict[str, dict[str, set[str]]] = {}
        self._anywhere: set[str] = set()
        self._reached: set[str] = set()
        # Files whose declarations have `import("...")` types, with the size of `_anywhere` when last read.
        self._inline: dict[str, int] = {}
        self._redirections: set[Import] = set()
        self.renew()

    def renew(self) -> None:
        """Forget what holds for one snapshot only."""
        self._outlines: dict[str, Outline | None] = {}
        self._passed_on: dict[str, set[str]] = {}

    def unfinished(self) -> bool:
        if not (self.waiting or self.shifted):
            self.waiting = {path: None for path, size in self._inline.items() if size != len(self._anywhere)}
        return bool(self.waiting or self.shifted)

    async def step(self, now: Snapshot, base: Snapshot | None, swept: Set[str]) -> None:
        if self.shifted:
            return await self._redirect(now, base)
        path = next(iter(self.waiting))
        del self.waiting[path]
        self._inline.pop(path, None)
        if not self._matters(path, now, base, swept):
            self.signatures.pop(path, None)
            return await anyio.lowlevel.checkpoint()
        names = await self._changed_names(path, now, base) - self._passed_on.setdefault(path, set())
        self._passed_on[path] |= names
        exported = names - {GLOBAL}
        self._anywhere |= exported
        for importer, specifier in self._graph.importers(path) if exported else ():
            await self._reach(importer, specifier, exported)
        if GLOBAL in names:  # after the importers, which are the likelier to have broken
            self._sweep(now.projects.keys() & _configs(path, now, base))
        return None

    def _matters(self, path: str, now: Snapshot, base: Snapshot | None, swept: Set[str]) -> bool:
        """Whether a file that is not going to be checked anyway can see this one's declarations."""
        if swept >= _configs(path, now, base):
            return False
        return path in self._graph.ambient or not now.has(path) or bool(self._graph.importers(path))

    async def read_ahead(self, path: str, now: Snapshot, base: Snapshot | None, swept: Set[str]) -> None:
        """The server emits on other threads than it checks on, so this is best done during a file's check."""
        if self._matters(path, now, base, swept):
            await self._read(path, now, base)

    async def _read(self, path: str, now: Snapshot, base: Snapshot | None) -> None:
        async def remember(snapshot: Snapshot) -> None:
            if old := await snapshot.outline(path):
                self.signatures[path] = old.signature

        async with anyio.create_task_group() as tasks:
            if base and path not in self.signatures and self._outlines.get(path, True):
                tasks.start_soon(remember, base)
            if path not in self._outlines:
                self._outlines[path] = outline = await now.outline(path) if now.has(path) else Outline("")
                if outline and outline.private:
                    self._reach_indexers(path, outline.private, now)

    async def _redirect(self, now: Snapshot, base: Snapshot | None) -> None:
        """Files came or went, so some imports may lead elsewhere than before."""
        shifted, self.shifted = self.shifted, set()
        suspects = self._graph.suspects(shifted)
        targets, before = await now.resolve(suspects), await base.resolve(suspects) if base else {}
        for each in suspects:
            # An import can also return to its baseline, after a state in which it was checked.
            if targets[each] != before.get(each, "") or each in self._redirections:
                self._redirections.add(each)
                await self._reach(*each, {EVERYTHING})
            elif each[0] in self._graph.ambient and each[0] not in shifted:
                self._check(each[:1])  # only a module that something imports can be augmented

    async def _changed_names(self, path: str, now: Snapshot, base: Snapshot | None) -> set[str]:
        await self._read(path, now, base)
        outline, before = self._outlines[path], self.signatures.get(path)
        existed, exists = bool(base and base.has(path)), now.has(path)
        if outline is None or (before is None and (existed or not base)):
            # Nothing to compare: a declaration file, JSON, or a file whose declarations cannot be emitted.
            self.signatures.pop(path, None)
            unread = not exists and path.endswith(".d.ts")
            return {EVERYTHING, GLOBAL} if path in self._graph.ambient or unread else {EVERYTHING}
        self.signatures[path] = outline.signature
        if not exists:  # its importers are found by where their imports lead now
            return {GLOBAL} if any(GLOBAL in names for key, names in (before or {}).items() if key) else set()
        if path not in self._reached:
            return outline.changed(before, {}, set())
        if outline.imports_inline:
            self._inline[path] = len(self._anywhere)
        return outline.changed(before, self._incoming.get(path, {}), self._anywhere)

    async def _reach(self, path: str, specifier: str, names: Set[str]) -> None:
        # Even names that its source never uses can be in its declarations, as parts of inferred types.
        self._incoming.setdefault(path, {}).setdefault(specifier, set()).update(names)
        if imports.uses(files.read(path) or "", specifier, names, javascript=path.endswith(_JAVASCRIPT)):
            self._reached.add(path)
            self._check([path])
        if path in self._reached:
            self.waiting[path] = None
        await anyio.lowlevel.checkpoint()

    def _reach_indexers(self, path: str, members: Set[str], now: Snapshot) -> None:
        """Declarations leave out the types of private members, and yet `object["member"]` sees them."""
        programs = [now.members[config] for config in now.containing(path)]
        users = [
            p for p in self._graph.indexers(members) if p != path and any(p in each for each in programs)
        ]
        self._check(users)
        self.waiting |= dict.fromkeys(users)


def _configs(path: str, now: Snapshot, base: Snapshot | None) -> set[str]:
    return set(now.containing(path) or (base.containing(path) if base else ()))
