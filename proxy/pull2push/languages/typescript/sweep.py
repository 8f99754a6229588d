"""Following a change where TypeScript's API is out of reach: every file of every project is checked."""

import os
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence

from pull2push.backend.disk_backend import DiskBackend, Outcome
from pull2push.core.findings import Finding, findings
from pull2push.disk import files
from pull2push.disk.baseline import Earlier
from pull2push.disk.ignore import installed
from pull2push.disk.tree import Changes
from pull2push.impact.analyzer import WAVE, Analyzer
from pull2push.languages.typescript import listing, ranking

# The mistakes that a file's coming or going can cause. All others last for as long as the settings do.
_ABOUT_FILES = (2688, 5011, 5055, 5056, 6053, 6059, 6307, 18003)
_FIRST_WAVE = 400


class SweepingAnalyzer(Analyzer):
    most_rewound = 1000

    def __init__(self, backend: DiskBackend, earlier: Callable[[], Awaitable[Earlier]]) -> None:
        super().__init__(backend, earlier)
        # Until all is on record. Asking for a wave's past makes the server forget all that it has checked.
        self.wave = _FIRST_WAVE
        self._projects: dict[str, listing.Listed] = {}
        self._outdated, self._has_references = True, False
        # The files that a project has now, and those that one had earlier.
        self._members: frozenset[str] = frozenset()
        self._former: frozenset[str] = frozenset()

    async def plan(self, take: Callable[[], Changes], suspects: Sequence[str]) -> None:
        self._outdated, self._has_references = True, any(self.backend.disk.tree.files(listing.refers))
        await super().plan(take, suspects)

    async def _list(self) -> dict[str, listing.Listed]:
        if self._outdated:
            began, disk = time.time(), self.backend.disk
            projects = await listing.projects(self.backend, disk.tree)
            for config, now in projects.items():
                if not now.whole and config in self._projects:
                    now.mistakes += [m for m in self._projects[config].mistakes if m not in now.mistakes]
            members = frozenset().union(*(each.files for each in projects.values()))
            self._former = (self._former | self._members) - members
            self._projects, self._members, self._outdated = projects, members, False
            disk.follow(list(members), began)
        return self._projects

    async def everything(self) -> list[str]:
        if not (projects := await self._list()):
            return self.backend.sources()
        return [*projects, *self.checkable(self._members)]

    async def warm(self, paths: Sequence[str]) -> Sequence[str]:
        """Earlier options and packages cannot be put back, so what all files report is recorded now."""
        return [*paths, *await self.everything()]

    async def _affected(self, changes: Changes, known: Iterable[str]) -> list[str]:
        edited = set(self.edited(changes))
        paths = await ranking.ranked(await self.everything(), self.checkable(self.changes), self._earlier)
        return [path for path in (*paths, *known) if path not in edited]

    def settle(self) -> None:
        super().settle()
        self.wave = WAVE

    async def diagnose(self, paths: Sequence[str]) -> dict[str, Outcome]:
        result: dict[str, Outcome] = {}
        for path in paths:
            if path.endswith(".json"):
                project = (await self._list()).get(path)
                result[path] = project.mistakes if project else []
            elif not self._outdated and path in self._former and path not in self.changes:
                result[path] = []
        rest = [path for path in paths if path not in result]
        for start in range(0, len(rest), WAVE):
            # For a file that is not open, 7.0 may ask a project that only refers to it, which says nothing.
            for path in rest[start : start + WAVE] if self._has_references else ():
                self.backend.show(path)
            result |= await super().diagnose(rest[start : start + WAVE])
        return result

    async def _rewound(self, paths: Sequence[str], texts: Mapping[str, str | None]) -> dict[str, Outcome]:
        opened = {path: files.read(path) for path in paths} if self._has_references else {}
        return await super()._rewound(paths, {**opened, **texts})

    def _rewinds(self, path: str) -> bool:
        return super()._rewinds(path) or (path.endswith(".json") and path in self._members)

    def _hides_past(self, path: str) -> bool:
        if self.changes[path].ignored:
            return installed(path) or path in self._members
        extended = path.endswith(".json") and "compilerOptions" in (files.read(path) or "compilerOptions")
        return extended or super()._hides_past(path)

    async def before(self, paths: Sequence[str]) -> dict[str, list[Finding]]:
        await self._list()
        result = await super().before([path for path in paths if path not in self._projects])
        configs = self._projects.keys() & paths
        if not configs or self._past_is_hidden():
            return result
        for path in configs:
            mistakes = self._projects[path].mistakes
            if not any(each["code"] in _ABOUT_FILES for each in mistakes) or await self._same_files():
                result[path] = findings(path, mistakes, files.read(path) or "", "utf-16")
        return result

    async def _same_files(self) -> bool:
        earlier = await self._earlier()
        return not earlier.unknown and all(
            t is not None and os.path.exists(p) for p, t in earlier.texts.items()
        )
