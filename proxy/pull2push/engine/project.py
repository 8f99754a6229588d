"""One project as agents share it: its disk, its backends, and what has changed since it was first seen."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import product

import anyio
import anyio.to_thread

from pull2push.backend.client import Client, Launch, selects
from pull2push.backend.disk_backend import DiskBackend
from pull2push.config.load import Config, load
from pull2push.config.roots import project_root, server_root
from pull2push.config.server import Server
from pull2push.disk import baseline
from pull2push.disk.baseline import Baseline
from pull2push.disk.changes import CHANGED, DELETED, Change, Changes
from pull2push.disk.ignore import installed
from pull2push.disk.journal import Journal
from pull2push.disk.tree import MAX_ENTRIES
from pull2push.engine import detection, registry
from pull2push.engine.detection import Detected
from pull2push.engine.engine import Engine
from pull2push.engine.passes import Passes
from pull2push.home import UserError
from pull2push.impact.account import Account
from pull2push.transport.signal import Signal
from pull2push.transport.threads import aside
from pull2push.wire.uris import inside

_MAX_DETECTIONS = 8
# Beside the files of every known server: what else a checker reads. Other files have no baseline kept.
_ALSO_KEPT = ("*.{json,toml,yaml,yml,ini,cfg,html,vue,svelte,astro,mdx,ipynb}",)


def root_of(path: str) -> str:
    """The project of a real path. An installed package belongs to the project that installed it."""
    while installed(path):
        path = os.path.dirname(path)
    return project_root(path)


class Project:
    def __init__(self, engine: Engine, root: str) -> None:
        self.engine, self.root = engine, root
        self.disk = engine.watch(root)
        self.disk.listeners.append(self._note)
        # It is dropped once nobody is in here and nothing runs.
        self.users: set[object] = set()
        self.closed = False
        # Its verdicts are worth keeping for the next `check` as long as an idle server would be.
        self.kept_until = 0.0
        self.journal = Journal()
        self.passes = Passes(self.disk, self.journal, engine.start)
        self.backends: dict[str, DiskBackend] = {}
        # By `detection.key`; and the keys whose detection a change has outdated.
        self._detected: dict[object, Detected] = {}
        self._outdated: set[object] = set()
        self._detecting = anyio.Lock(fast_acquire=True)
        self._during_detection: Changes = {}
        self._marking = False
        self._changed = Signal()

    @property
    def baseline(self) -> Baseline | None:
        """None until `mark` has done its work."""
        return self.passes.verdicts.baseline

    @property
    def config(self) -> Config:
        return load(self.root)

    @property
    def unseen(self) -> list[str]:
        """A sentence, if part of the project is out of sight."""
        text = f"only {MAX_ENTRIES:,} files of {self.root} are checked; list generated folders in .gitignore"
        return [text] if self.disk.tree.incomplete else []

    async def sync(self, client: Client, named: Iterable[str] = (), *, whole: bool = False) -> Detected:
        """After this, every backend has been told of every finished write, and the parts are known.

        The `named` files are compared with the disk, as no event may come; with `whole`, all are.
        """
        await (self.disk.compare_all() if whole else self.disk.catch_up(named))
        key, config = detection.key(client), self.config
        async with self._detecting:
            known = self._detected.get(key)
            # What was missing may have been installed where nothing is watched.
            may_be_mended = whole and known and any(part.gap and not part.checker for part in known.parts)
            if known is None or known.config is not config or key in self._outdated or may_be_mended:
                files, self._during_detection = self.disk.tree.files(bool), {}
                known = await anyio.to_thread.run_sync(detection.detect, self.root, files, client, config)
                (self._outdated.add if known.outdated_by(self._during_detection) else self._outdated.discard)(
                    key
                )
                others = [item for item in self._detected.items() if item[1].config is config]
                self._detected = dict(others[-_MAX_DETECTIONS:]) | {key: known}
                self.passes.verdicts.keep_only(p for each in self._detected.values() for p in each.parts)
        return known

    def detected(self, client: Client) -> Detected:
        """As of the last `sync`. For a client that had none, only the servers that it asked for."""
        config = self.config
        known = self._detected.get(detection.key(client))
        return (
            known
            if known and known.config is config
            else Detected(self.root, config, [], client.servers(config))
        )

    def accounts(self, detected: Detected) -> list[Account]:
        return self.passes.verdicts.of(detected.parts, trusted=detected.config.trusted)

    def enable_hint(self, path: str) -> str:
        """For a file that no enabled server serves."""
        able = (
            name for name, server in self.config.servers.items() if selects(server.files, self.root, path)
        )
        name = next(able, None)
        if name and self.config.detects:  # an `enable` would end that
            return f"Add a [servers.{name}] table to pull2push.toml."
        return f"Add {name!r} to `enable` in pull2push.toml." if name else "See `enable` in pull2push.toml."

    def servers_for(self, client: Client, path: str) -> list[Server]:
        detected = self.detected(client)
        return [server for server in detected.servers if detected.uses(server, path, navigation=True)]

    def backends_for(self, client: Client, path: str) -> list[DiskBackend]:
        """The backends that serve a file. None of them starts before it is asked for something."""
        return [self.backend(client, server, path) for server in self.servers_for(client, path)]

    def backend(self, client: Client, server: Server, path: str) -> DiskBackend:
        root = server_root(server, self.root, path)
        launch = client.launch(server, self.root, root, self.config, registry.dialect_of)
        key = _identity(launch)
        if backend := self.backends.get(key):
            backend.relaunch(backend.launch.refreshed())
        elif old := next((old for old, each in self.backends.items() if _becomes(each, launch, key)), None):
            backend = self.backends[key] = self.backends.pop(old)
            backend.relaunch(backend.launch.refreshed(), anew=True)
        else:
            backend = self.backends[key] = DiskBackend(launch, self.disk)
            registry.support_for(server).attach(backend, [self.disk])
            self.engine.adopt(backend)
        return backend

    async def route(
        self, client: Client, paths: Iterable[str], without: Collection[str] = (), *, navigation: bool = True
    ) -> dict[DiskBackend, list[str]]:
        """The backends that these source and configuration files concern, and the source files of each."""
        detected, paths = self.detected(client), list(paths)
        servers = [server for server in detected.servers if server.name not in without]

        def sort() -> list[tuple[Server, str, list[str]]]:
            """For each server and root: the server, a file that leads to that root, and the sources."""
            groups: dict[tuple[str, str], tuple[Server, str, list[str]]] = {}
            roots: dict[tuple[str, str], str] = {}
            for server, path in product(servers, paths):
                served = detected.uses(server, path, navigation=navigation)
                if served or detected.configures(server, path) or detected.reaches(server, path):
                    if (place := (server.name, os.path.dirname(path))) not in roots:
                        roots[place] = server_root(server, self.root, path)
                        for part in detected.siblings(server, path) if served and not navigation else ():
                            key = server.name, server_root(server, self.root, part.folder)
                            groups.setdefault(key, (server, part.folder, []))
                    group = groups.setdefault((server.name, roots[place]), (server, path, []))
                    group[2].extend([path] if served else [])
            return list(groups.values())

        groups = await aside(sort, size=len(paths))
        return {self.backend(client, server, path): sources for server, path, sources in groups}

    def owns(self, path: str) -> bool:
        return inside(self.root, path) and root_of(path) == self.root

    def sources(self, server: Server) -> list[str]:
        """It grows with the project, and may be called in a thread."""
        return list(self.disk.tree.files(lambda path: selects(server.files, self.root, path)))

    def mark(self, clients: Sequence[Client], since: float | None, edited: Mapping[str, str | None]) -> None:
        """Begin to record what the files hold now, unless that has been done.

        If the agent may have written before this project was watched, `since` is the system's time from
        when, and `edited` has the files that it named, with their earlier texts where the edit tells them.
        """
        if not self._marking:
            self._marking = True
            self.engine.start(self._mark, clients, since, edited)

    async def marked(self) -> None:
        await self._changed.until(lambda: self.baseline)

    async def _mark(
        self, clients: Sequence[Client], since: float | None, edited: Mapping[str, str | None]
    ) -> None:
        await self.disk.catch_up()
        if since is None:
            self.journal.restart()
        servers = self.config.servers.values()
        own = (glob for each in self.config.checkers.values() for glob in (*each.files, *each.project_files))
        globs = (
            *(glob for each in servers for glob in (*each.files, *each.project_files)),
            *own,
            *_ALSO_KEPT,
        )

        def wanted(path: str) -> bool:
            return selects(globs, self.root, path) and not installed(path)

        taken, recent = await anyio.to_thread.run_sync(
            baseline.take, self.disk.tree, clients[-1].env, wanted, since
        )
        await self.disk.catch_up()
        # What was written before or while its text was read has no known past.
        for path in (*recent, *edited, *self.journal.own, *self.journal.ignored):
            if path in taken.kept.packed or path in edited:
                taken.kept.lose(path)
            if (earlier := edited.get(path)) is not None:
                taken.kept.keep(path, earlier.encode(errors="replace"))
        self._note({path: state_of(path) for path in (*recent, *edited)})
        self.passes.verdicts.baseline = taken
        self._changed.fire()

    def _note(self, changes: Changes) -> None:
        self.journal.note(changes)
        self.passes.verdicts.note(changes)
        self._outdated |= {key for key, each in self._detected.items() if each.outdated_by(changes)}
        if self._detecting.locked():
            self._during_detection |= changes

    @property
    def in_use(self) -> bool:
        used = self.users or any(backend.running or backend.viewers for backend in self.backends.values())
        used = used or self.passes.verdicts.working or anyio.current_time() < self.kept_until
        return bool(used) and os.path.isdir(self.root)

    def close(self) -> None:
        self.closed = True
        self.disk.scope.cancel()
        for backend in self.backends.values():
            backend.stop(forever=True)


def state_of(path: str) -> Change:
    return Change(CHANGED if os.path.lexists(path) else DELETED)


def _becomes(backend: DiskBackend, launch: Launch, identity: str) -> bool:
    """Whether trust, configuration or an install has turned this backend into the one that is asked for."""
    same = (backend.server.name, backend.launch.root) == (launch.server.name, launch.root)
    return same and _identity(backend.launch.refreshed()) == identity


def _identity(launch: Launch) -> str:
    """Clients share a backend when all of this is the same."""
    client, server = launch.client, launch.server
    try:
        command: object = launch.resolve()
    except UserError as error:
        command = str(error)
    variables = [client.env.get(name) for name in server.environment]
    parts = [
        server.name,
        launch.root,
        launch.cwd,
        command,
        variables,
        client.options or None,
        client.settings or None,
    ]
    return repr(parts)
