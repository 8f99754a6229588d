"""Keeps a snapshot of one TypeScript 7 process in step with the disk, and loads its projects as needed."""

import os
from collections.abc import Callable, Mapping, Set

import anyio
import anyio.to_thread

from pull2push.backend import file_events
from pull2push.backend.disk_backend import DiskBackend
from pull2push.config.roots import upward
from pull2push.disk.changes import CHANGED, Changes
from pull2push.disk.ignore import installed
from pull2push.languages.typescript import older, tsconfig
from pull2push.languages.typescript.api import Api, Taken
from pull2push.languages.typescript.snapshot import Snapshot
from pull2push.transport.log import log
from pull2push.transport.threads import aside
from pull2push.wire.uris import inside


class Program:
    def __init__(self, backend: DiskBackend, api: Api) -> None:
        self._backend, self.api = backend, api
        # The changes that the latest snapshot has not seen.
        self.unseen: Changes = {}
        self._latest: Snapshot | None = None
        # The projects that there are, and those that the server was asked for.
        self._configs: set[str] = set()
        self._opened: set[str] = set()
        # The texts that the server was given in place of those of older compilers' configurations.
        self._overlays: dict[str, str] = {}
        self._lock = anyio.Lock(fast_acquire=True)

    def note(self, changes: Changes) -> None:
        for path, change in changes.items():
            # A file that came or went stays one that did, whatever was written to it afterwards.
            self.unseen[path] = self.unseen.get(path, change) if change.kind == CHANGED else change

    def is_source(self, path: str) -> bool:
        name = os.path.basename(path)
        is_library = name.startswith("lib.") and name.endswith(".d.ts")
        return not (installed(path) or (is_library and not inside(self._backend.launch.root, path)))

    def reconfigures(self, changes: Changes, snapshot: Snapshot) -> bool:
        """Whether any of these is more than a change to a source file."""
        return any(
            change.folder
            or installed(path)
            or file_events.configures(self._backend, path)
            or (path.endswith(".json") and not snapshot.containing(path))
            for path, change in changes.items()
        )

    @property
    def behind(self) -> set[str]:
        """The projects that are not loaded, or not up to date."""
        return (self._configs - self._opened).union(self._latest.lagging if self._latest else ())

    async def whole(self) -> Snapshot:
        """A snapshot of the disk as it is on return. Hold it to use it after the next change."""
        return await self._current(lambda _: self.behind)

    async def near(self, changes: Changes) -> Snapshot:
        """The same, but only the projects of these files need be loaded and up to date."""
        return await self._current(lambda snapshot: self._needed(changes, snapshot), len(changes))

    async def grown(self) -> Snapshot:
        """The same, with one more project than the last."""
        some = set(sorted(self.behind)[:1])
        return await self._current(lambda _: some & self.behind)

    def _needed(self, changes: Changes, snapshot: Snapshot) -> Set[str]:
        if not (behind := self.behind) or self.reconfigures(changes, snapshot):
            return behind
        folders = set(map(os.path.dirname, self._configs))
        starts = set(map(os.path.dirname, changes))
        nearest = {next((each for each in upward(start) if each in folders), None) for start in starts}
        if needed := {config for config in behind - self._opened if os.path.dirname(config) in nearest}:
            return needed
        homes = [snapshot.homes(path) for path in changes if os.path.exists(path)]
        return behind.intersection(set().union(*homes)) if all(homes) else behind

    async def _current(self, needed: Callable[[Snapshot], Set[str]], size: int = 0) -> Snapshot:
        async with self._lock:
            # The server reads files when it needs them, so a snapshot is good only if none changed meanwhile.
            while True:
                wanted = await aside(needed, self._latest, size=size) if self._latest else frozenset()
                if self._latest and not (wanted or self.unseen):
                    return self._latest
                changes, self.unseen = self.unseen, {}
                try:
                    await self._advance(changes, wanted)
                except BaseException:
                    self.unseen = changes | self.unseen
                    raise
                self._backend.disk.sync()

    async def _advance(self, changes: Changes, wanted: Set[str]) -> None:
        old, closing = self._latest, set[str]()
        reconfigured = not old or await aside(self.reconfigures, changes, old, size=len(changes))
        if reconfigured:
            self._configs, overlays = await anyio.to_thread.run_sync(self._survey)
            older.show(self.api.lsp, self._overlays, overlays)
            self._overlays, closing = overlays, self._opened - self._configs
        if opening := sorted(wanted - self._opened - closing):
            log.debug("loading", projects=opening)
        params: dict[str, object] = {"openProjects": opening}
        lagging: Set[str] = frozenset()
        if old and not reconfigured and all(change.kind == CHANGED for change in changes.values()):
            # An edit in a package that a hundred others use is mostly private, and need not wait for them.
            current = set(wanted).union(*map(old.homes, changes))
            lagging = set(old.lagging).union(*map(old.containing, changes)) - current
            params["ensurePrograms"] = [old.projects[c].info.id for c in current if c in old.projects]
        else:
            params |= {"ensurePrograms": True, "closeProjects": list(closing)}
        taken = await self.api.take(params, old.id if old else None)
        self._opened = (self._opened | wanted) - closing
        new = await Snapshot.of(self.api, taken, old, lagging)
        new.state = (old.state if old else 0) + bool(changes)
        for config, project in new.projects.items():
            before = old.projects.get(config) if old else None
            if not before or project.members is not before.members:
                self._backend.disk.follow(list(project.members.difference(before.members if before else ())))
        self._latest = new
        if old:
            old.release()

    def _survey(self) -> tuple[set[str], dict[str, str]]:
        paths = self._backend.disk.tree.files(tsconfig.is_named_so)
        configs = tsconfig.projects(self._backend.launch.project, paths)
        return set(configs), older.overlays(configs.values())

    async def rewound(self, now: Snapshot, texts: Mapping[str, str | None]) -> Snapshot | None:
        """A snapshot in which these files have these texts, if there can be one. None is a missing file."""
        if self._overlays and any(path.endswith(".json") and not now.containing(path) for path in texts):
            return None  # they were made for the present settings
        layer = {
            "kind": "layer",
            "files": {path: text for path, text in texts.items() if text is not None},
            "removedPaths": [path for path, text in texts.items() if text is None],
        }
        params = {"snapshot": now.id, "changes": {"ensurePrograms": True, "fileSystem": layer}}
        taken = await self.api.send("updateSnapshot", params).result(Taken)
        return await Snapshot.of(self.api, taken, now)
