"""One project as agents share it: its disk, its backends, and what has changed since it was first seen."""

import os
import time
from collections.abc import Collection, Iterable, Mapping, Sequence

import anyio
import anyio.to_thread

from pull2push import languages
from pull2push.backend import file_events
from pull2push.backend.client import Client, Launch, selects
from pull2push.backend.disk_backend import DiskBackend
from pull2push.config.load import Config, load
from pull2push.config.roots import project_root, server_root
from pull2push.config.server import Server
from pull2push.disk import files
from pull2push.disk.baseline import Baseline
from pull2push.disk.git import changed_in_git
from pull2push.disk.ignore import installed
from pull2push.disk.tree import CHANGED, DELETED, MAX_ENTRIES, Change, Changes, written
from pull2push.engine.engine import Engine
from pull2push.home import UserError
from pull2push.impact.quick_pass import QuickPass
from pull2push.languages.typescript.imports import json_names
from pull2push.transport.signal import Signal
from pull2push.wire.uris import inside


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
        # It is dropped once nobody is in here and no backend runs.
        self.users: set[object] = set()
        self.closed = False
        # When each of the project's own files last changed, the latest last.
        self.journal: dict[str, float] = {}
        self.history: Baseline | None = None
        self.backends: dict[str, DiskBackend] = {}
        self.checkers: dict[DiskBackend, QuickPass] = {}
        self._marking = False
        self._json_names: set[str] | None = None
        self._changed = Signal()

    @property
    def config(self) -> Config:
        return load(self.root)

    @property
    def unseen(self) -> list[str]:
        """A sentence, if part of the project is out of sight."""
        text = f"only {MAX_ENTRIES:,} files of {self.root} are checked; list generated folders in .gitignore"
        return [text] if self.disk.tree.incomplete else []

    async def sync(self) -> None:
        """After this, every backend has been told of every write that has finished."""
        await self.disk.catch_up()

    def servers_for(self, client: Client, path: str, config: Config | None = None) -> list[Server]:
        servers = client.servers(config or self.config)
        return [server for server in servers if selects(server.files, self.root, path)]

    def enable_hint(self, path: str) -> str:
        """For a file that no enabled server serves."""
        able = (
            name for name, server in self.config.servers.items() if selects(server.files, self.root, path)
        )
        name = next(able, None)
        return f"Add {name!r} to `enable` in pull2push.toml." if name else "See `enable` in pull2push.toml."

    def backends_for(self, client: Client, path: str) -> list[DiskBackend]:
        """The backends that serve a file. None of them starts before it is asked for something."""
        return [self.backend(client, server, path) for server in self.servers_for(client, path)]

    def backend(self, client: Client, server: Server, path: str) -> DiskBackend:
        root = server_root(server, self.root, path)
        launch = client.launch(server, self.root, root, self.config, languages.dialect_of)
        key = _identity(launch)
        if backend := self.backends.get(key):
            backend.relaunch(backend.launch.refreshed())
        elif old := next((old for old, each in self.backends.items() if _becomes(each, launch, key)), None):
            backend = self.backends[key] = self.backends.pop(old)
            backend.relaunch(backend.launch.refreshed(), anew=True)
        else:
            backend = self.backends[key] = DiskBackend(launch, self.disk)
            languages.support_for(server).attach(backend, [self.disk])
            self.engine.adopt(backend)
        return backend

    def route(
        self, client: Client, paths: Iterable[str], without: Collection[str] = ()
    ) -> dict[DiskBackend, list[str]]:
        """The backends that these source and configuration files concern, and the source files of each."""
        config, found = self.config, dict[DiskBackend, list[str]]()
        paths = list(paths)
        for server in (server for server in client.servers(config) if server.name not in without):
            by_folder: dict[str, DiskBackend] = {}
            for path in paths:
                served = selects(server.files, self.root, path)
                if served or self._bears_on(server, path):
                    folder = os.path.dirname(path) if server.root_markers else ""
                    by_folder[folder] = by_folder.get(folder) or self.backend(client, server, path)
                    found.setdefault(by_folder[folder], []).extend([path] if served else [])
        return found

    def owns(self, path: str) -> bool:
        return inside(self.root, path) and root_of(path) == self.root

    def _bears_on(self, server: Server, path: str) -> bool:
        """Whether a file that is not source can alter what the server reports for this project."""
        sources = self.disk.tree.files(lambda each: selects(server.files, self.root, each))
        if selects(server.project_files, self.root, path):
            return any(sources)
        if not (server.dialect == "typescript" and path.endswith(".json")):
            return False
        # Imported JSON is source in all but name. Once a backend is in use, it knows for itself.
        in_use = any(backend.server.name == server.name for backend in self.checkers)
        return in_use or os.path.basename(path) in self._imported_json(sources)

    def _imported_json(self, sources: Iterable[str]) -> set[str]:
        if self._json_names is None:  # a change to a source file starts the backend, so this is read once
            self._json_names = {name for path in sources for name in json_names(files.read(path) or "")}
        return self._json_names

    def sources(self, server: Server) -> list[str]:
        return list(self.disk.tree.files(lambda path: selects(server.files, self.root, path)))

    def checker(self, backend: DiskBackend) -> QuickPass:
        """The one that follows this backend's edits. Call `marked` first."""
        if backend not in self.checkers:
            assert self.history
            checker = self.checkers[backend] = QuickPass(
                backend, self.history, self.engine.start, languages.support_for(backend.server).analyzer
            )
            backend.listeners.append(checker.note)
            for path, moment in self.journal.items():
                if file_events.cares(backend, path, change := state_of(path)):
                    checker.note({path: change}, moment)
        return self.checkers[backend]

    def changed_since(self, moment: float) -> list[str]:
        recent = []
        for path, when in reversed(self.journal.items()):
            if when < moment:
                break
            recent.append(path)
        return recent

    def mark(self, clients: Sequence[Client], since: float | None, edited: Mapping[str, str | None]) -> None:
        """Begin to record what the files hold now, unless that has been done.

        If the agent may have written before this project was watched, `since` says from when, and `edited`
        has the files that it named, with their earlier texts where the edit tells them.
        """
        if not self._marking:
            self._marking = True
            self.engine.start(self._mark, clients, since, edited)

    async def marked(self) -> None:
        await self._changed.until(lambda: self.history)

    async def _mark(
        self, clients: Sequence[Client], since: float | None, edited: Mapping[str, str | None]
    ) -> None:
        await self.disk.ready()
        client = clients[-1]
        servers = [server for each in clients for server in each.servers(self.config)]
        globs = tuple(glob for server in servers for glob in (*server.files, *server.project_files))

        def wanted(path: str) -> bool:
            return (selects(globs, self.root, path) or path.endswith(".json")) and not installed(path)

        def look(everything: list[str]) -> tuple[Baseline, list[str]]:
            history = Baseline(self.root, client.env)
            dirty = changed_in_git(self.root, client.env) if history.commit else None
            history.commit = None if dirty is None else history.commit
            candidates = everything if dirty is None else list(filter(wanted, dirty))
            for path in candidates:
                history.kept.keep(path)
            history.covers = wanted
            return history, [path for path in candidates if since is not None and _written_since(path, since)]

        history, recent = await anyio.to_thread.run_sync(look, list(self.disk.tree.files(wanted)))
        self.disk.sync()
        # What was written before or while its text was read has no known past.
        for path in (*recent, *edited, *self.journal):
            if path in history.kept.packed or path in edited:
                history.kept.lose(path)
            if (earlier := edited.get(path)) is not None:
                history.kept.keep(path, earlier)
        self._note({path: state_of(path) for path in (*recent, *edited)})
        self.history = history
        self._changed.fire()

    def _note(self, changes: Changes) -> None:
        now = time.time()
        for path, change in changes.items():
            if not (change.ignored or change.folder):
                self.journal.pop(path, None)
                self.journal[path] = now
        while len(self.journal) > MAX_ENTRIES:  # temporary files come and go under ever new names
            del self.journal[next(iter(self.journal))]

    @property
    def in_use(self) -> bool:
        used = self.users or any(backend.running or backend.viewers for backend in self.backends.values())
        return bool(used) and os.path.isdir(self.root)

    def close(self) -> None:
        self.closed = True
        self.disk.scope.cancel()
        for backend in self.backends.values():
            backend.stop(forever=True)


def state_of(path: str) -> Change:
    return Change(CHANGED if os.path.lexists(path) else DELETED)


def _written_since(path: str, moment: float) -> bool:
    """For a missing file, whether its folder was."""
    while not os.path.lexists(path) and os.path.dirname(path) != path:
        path = os.path.dirname(path)
    try:
        return written(os.lstat(path)) >= moment
    except OSError:
        return True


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
