"""The present state of TypeScript's projects, and the last one in which all was checked.

A held snapshot says what was there before. Where no process saw that state, it is rebuilt from earlier texts.
"""

import os
from collections.abc import Awaitable, Callable, Sequence

from pull2push.backend.disk_backend import DiskBackend
from pull2push.core.findings import Finding, findings
from pull2push.disk import files
from pull2push.disk.baseline import Earlier
from pull2push.disk.changes import Changes
from pull2push.languages.typescript import lanes
from pull2push.languages.typescript.diagnostics import syntax_errors
from pull2push.languages.typescript.program import Program
from pull2push.languages.typescript.snapshot import Snapshot


class Timeline:
    def __init__(
        self, backend: DiskBackend, program: Program, now: Snapshot, earlier: Callable[[], Awaitable[Earlier]]
    ) -> None:
        self._backend, self.program, self.earlier = backend, program, earlier
        self.now = now.hold()
        # None where the past cannot be had. `exact` is False if it rests on a guess at some text.
        self.base: Snapshot | None = None
        self.exact = True
        self.changes: Changes = {}
        # Edited files that have gained a syntax error. Such a state makes no baseline, as it hides errors.
        self.unparsed: set[str] = set()
        self._begun = False

    async def advance(self, now: Snapshot, changes: Changes) -> None:
        self.changes |= changes
        self.unparsed.difference_update(changes)
        old, self.now = self.now, now.hold()
        old.release()
        lacking = self.base and now.projects.keys() - self.base.projects.keys() - self.changes.keys()
        if not self.changes and (lacking or not self.unparsed):
            self._rebase(now.hold())
        elif (lacking or not self._begun) and (rebuilt := await self._rebuilt()):
            self._rebase(rebuilt)
        self._begun = True

    async def widen(self, wider: Snapshot) -> bool:
        """Go on with a snapshot that has more projects. False if the disk has changed since the last."""
        if wider.state == self.now.state and wider is not self.now:
            await self.advance(wider, {})
        return wider is self.now

    async def _rebuilt(self) -> Snapshot | None:
        earlier = await self.earlier()
        # A workspace's own file is also reported by its paths through the links in `node_modules`.
        ignored = (path for path, change in self.changes.items() if change.ignored)
        if earlier.unknown or any(os.path.realpath(path) not in earlier.contents for path in ignored):
            return None
        self.exact = earlier.exact
        return await self.program.rewound(self.now, earlier.texts)

    def _rebase(self, snapshot: Snapshot | None) -> None:
        old, self.base = self.base, snapshot
        if old:
            old.release()

    def settle(self) -> None:
        self.exact, self.changes = True, {}
        if not self.unparsed:
            self._rebase(self.now.hold())

    def close(self) -> None:
        self._rebase(None)
        self.now.release()

    async def before(self, paths: Sequence[str], *, hints: bool) -> dict[str, list[Finding]]:
        if not (base := self.base):
            return {}
        loaded = base.projects.keys() | self.changes.keys()
        paths = [path for path in paths if loaded.issuperset(self.now.homes(path))]
        found = await lanes.check(self._backend, base, paths, hints=hints)
        loose = [path for path in paths if path not in found and not self.now.homes(path)]
        found = {path: found.get(path, []) for path in paths if path not in loose}
        # Earlier texts can cost a call of git, and most files had no error to place in one.
        needs_texts = loose or any(map(found.get, self.changes.keys() & paths))
        earlier = await self.earlier() if needs_texts else Earlier()

        def text(path: str) -> str | None:
            return earlier.texts.get(path) if path in self.changes else files.read(path)

        if loose and not earlier.unknown:
            self.exact &= earlier.exact
            found |= await syntax_errors(self.program.api, {path: text(path) or "" for path in loose})
        past: dict[str, list[Finding]] = {path: [] for path, each in found.items() if each == []}
        for path, each in found.items():
            if each and not isinstance(each, str) and (source := text(path)) is not None:
                past[path] = findings(path, [item for item, _ in each], source, "utf-16")
        return past
