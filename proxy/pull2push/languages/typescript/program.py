"""Keeps a snapshot of one TypeScript 7 process, and its import graph, in step with the disk."""

import os
from collections.abc import Mapping

import anyio
import anyio.lowlevel

from pull2push.backend import file_events
from pull2push.backend.disk_backend import DiskBackend
from pull2push.disk.ignore import installed
from pull2push.disk.tree import CHANGED, Changes
from pull2push.languages.typescript import settings
from pull2push.languages.typescript.api import Api, Taken
from pull2push.languages.typescript.graph import Graph
from pull2push.languages.typescript.snapshot import Snapshot
from pull2push.wire.uris import inside


class Program:
    def __init__(self, backend: DiskBackend, api: Api) -> None:
        self._backend, self._api = backend, api
        self.graph = Graph()
        self._dirty: Changes = {}
        self._latest: Snapshot | None = None
        self._opened: set[str] = set()
        self._lock = anyio.Lock(fast_acquire=True)

    def note(self, changes: Changes) -> None:
        for path, change in changes.items():
            # A file that came or went stays one that did, whatever was written to it afterwards.
            self._dirty[path] = self._dirty.get(path, change) if change.kind == CHANGED else change

    def is_source(self, path: str) -> bool:
        name = os.path.basename(path)
        is_library = (
            name.startswith("lib.") and name.endswith(".d.ts") and not inside(self._backend.launch.root, path)
        )
        return not (installed(path) or is_library)

    async def current(self, *, whole: bool = True) -> Snapshot:
        """A snapshot of the disk as it is on return. Hold it to use it after the next change.

        Unless `whole`, projects that only refer to the edited ones may lag.
        """
        async with self._lock:
            # The server reads files when it needs them, so a snapshot is good only if none changed meanwhile.
            while self._dirty or not self._latest or (whole and self._latest.lagging):
                changes, self._dirty = self._dirty, {}
                try:
                    await self._advance(changes, whole=whole)
                except BaseException:
                    self._dirty = changes | self._dirty
                    self.graph.forget(changes)  # or the next try would find their imports unchanged
                    raise
                self._backend.disk.sync()
            return self._latest

    async def complete(self) -> None:
        """Bring the graph up to date. Only the first call reads every file."""
        async with self._lock:
            if self._latest and (read := await self.graph.complete(self._latest)):
                # A file that was written meanwhile may have imports that the snapshot does not know.
                self._backend.disk.sync()
                self.graph.forget(read & self._dirty.keys())

    async def _advance(self, changes: Changes, *, whole: bool) -> None:
        old, graph = self._latest, self.graph
        reconfigured = not old or any(
            change.folder or installed(path) or (path.endswith(".json") and not old.has(path))
            or file_events.configures(self._backend, path)
            for path, change in changes.items()
        )  # fmt: skip
        came_or_went = [p for p, change in changes.items() if change.kind != CHANGED or not graph.knows(p)]
        # Reading the changed files tells whether the set of files in a program can have changed.
        reshaped = await graph.scan(list(filter(graph.knows, changes))) or bool(came_or_went)
        if old and not (whole or reconfigured or reshaped):
            homes = {config for path in changes if (config := old.home(path))}
            taken = await self._api.take({"ensurePrograms": [old.projects[c].id for c in homes]}, old.id)
            lagging = old.lagging.union(*map(old.containing, changes)) - homes
        else:
            taken, lagging = await self._take(old, reopen=reconfigured), frozenset()
        new = await Snapshot.of(self._api, taken, old, relist=reconfigured or reshaped)
        new.lagging, new.state = lagging, (old.state if old else 0) + bool(changes)
        before = old.members if old else {}
        moved = [config for config, names in new.members.items() if names is not before.get(config)]
        for config in moved:
            added = new.members[config].difference(before.get(config, ()))
            self._backend.disk.follow(list(added))
            graph.expect(filter(self.is_source, added))
            graph.doubt(graph.imports_of(added))  # outside a project, none of its imports led anywhere
            await anyio.lowlevel.checkpoint()
        graph.expect(path for path in came_or_went if new.has(path) and self.is_source(path))
        if old and reconfigured:  # imports can lead elsewhere only in a project that the server built again
            rebuilt = (c for c, project in new.projects.items() if project is not old.projects.get(c))
            graph.doubt(graph.imports_of(frozenset().union(*(new.members[config] for config in rebuilt))))
        elif came_or_went and (moved or before.keys() != new.members.keys()):
            graph.doubt(graph.suspects(came_or_went))
        self._latest = new
        if old:
            old.release()

    async def _take(self, old: Snapshot | None, *, reopen: bool) -> Taken:
        """With `reopen`, every project of the root is opened, and then those that they refer to."""
        if not reopen and old:
            return await self._api.take({"ensurePrograms": True}, old.id)
        wanted = set(self._backend.disk.tree.files(settings.is_project))
        while True:
            closing = {config for config in self._opened if not os.path.isfile(config)}
            changes = {"openProjects": list(wanted - self._opened), "closeProjects": list(closing)}
            taken = await self._api.take(changes | {"ensurePrograms": True}, old.id if old else None)
            self._opened = (self._opened | wanted) - closing
            references = {config for project in taken.projects for config in project.references()}
            wanted = set(filter(os.path.isfile, references - self._opened))
            if not wanted:
                return taken
            self._api.release(taken.snapshot)

    async def rewound(self, now: Snapshot, texts: Mapping[str, str | None]) -> Snapshot:
        """A snapshot in which these files have these texts. None is a missing file."""
        layer = {
            "kind": "layer",
            "files": {path: text for path, text in texts.items() if text is not None},
            "removedPaths": [path for path, text in texts.items() if text is None],
        }
        params = {"snapshot": now.id, "changes": {"ensurePrograms": True, "fileSystem": layer}}
        taken = await self._api.link.call("updateSnapshot", params, Taken)
        return await Snapshot.of(self._api, taken, now, relist=True)
