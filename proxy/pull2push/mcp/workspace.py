"""One MCP client's folders: where they come from, and which paths they let it name."""

import contextlib
import os
from collections.abc import Callable, Iterable, Sequence

from pull2push.agent import report
from pull2push.backend.client import Client
from pull2push.config.load import load
from pull2push.config.roots import is_shared
from pull2push.config.server import Server
from pull2push.core.findings import Finding
from pull2push.core.globs import matches
from pull2push.disk import files
from pull2push.engine.project import Project, root_of
from pull2push.engine.session import folders_of
from pull2push.engine.shared import SharedEngine
from pull2push.home import UserError
from pull2push.mcp.allowed_roots import AllowedRoots
from pull2push.wire.uris import inside, to_key

MAX_FOLDERS = 32
_PATH, _REGISTERED, _ROOT = "a path in a call", "registration", "the client's roots"


class Workspace:
    def __init__(self, engine: SharedEngine, client: Client, allowed: AllowedRoots | None = None) -> None:
        self.engine, self.client, self.allowed = engine, client, allowed
        self._cwd = files.real(client.cwd)
        # Answers name files relative to this.
        self.base = self._cwd if allowed else root_of(self._cwd)
        # Hears of the new errors that a writing tool has reported.
        self.on_told: Callable[[Sequence[Finding]], None] | None = None
        self._held: dict[str, set[str]] = {}
        self._projects: set[Project] = set()
        if allowed:
            self._held = {folder: {"the command line"} for folder in allowed.folders}
        elif not is_shared(self.base):
            self._held[self.base] = {"the working directory"}

    def folders(self) -> dict[str, set[str]]:
        """Each with the sources that hold it."""
        found = {folder: set(sources) for folder, sources in self._held.items() if os.path.isdir(folder)}
        for session in self.engine.sessions:
            if self.client.pid in (session.pid, session.client.pid):
                for folder in map(files.real, folders_of(session.params or {})):
                    found.setdefault(folder, set()).add("an LSP client")
        return found

    def servers(self) -> list[Server]:
        """Those asked for, and those that a project's top folder calls for: a listing reads no more."""
        found = []
        for root in dict.fromkeys(map(root_of, [*self.folders()] or [self.base])):
            config, names = load(root), list[str]()
            if config.detects and not self.client.names:
                with contextlib.suppress(OSError):
                    names = os.listdir(root)
            marked = (s for s in config.servers.values() if any(matches(s.root_markers, n) for n in names))
            found += [*self.client.servers(config), *marked]
        return found

    def holds(self, path: str) -> bool:
        return any(inside(folder, path) for folder in self.folders())

    def may_show(self, path: str) -> bool:
        return self.allowed is None or self.allowed.admits(path)

    def shown(self, path: str) -> str:
        return report.relative(path, self.base)

    def path(self, given: str) -> str:
        """The real path of an existing file or folder. Outside every folder, it brings its own project."""
        path = self._find(given)[1]
        if not self.holds(path):
            self._hold(root_of(path), _PATH)
        return path

    def move(self, source: str, target: str) -> tuple[str, str]:
        """Both ends of a move. A relative target starts where the source was found."""
        old, start = self.path(source), self._find(source)[0]
        if os.path.islink(os.path.normpath(os.path.join(start, _plain(source)))):
            raise UserError(f"{source} is a symbolic link. Name what it leads to, or move it yourself.")
        start = start if inside(start, old) or not os.path.isabs(_plain(source)) else root_of(old)
        name = os.path.basename(old) if target.endswith(("/", os.sep)) and os.path.isfile(old) else ""
        return old, os.path.normpath(os.path.join(start, _plain(target), name))

    def _find(self, given: str) -> tuple[str, str]:
        """The folder that a path starts from, and the real path."""
        if "\0" in (name := _plain(given)):
            raise UserError("a path cannot hold a NUL.")
        for starts in ((self._cwd, self.base), self.folders()):
            paths = {files.real(os.path.join(start, name)): start for start in starts}
            found = [path for path in paths if self.may_show(path) and os.path.exists(path)]
            if len(found) > 1:
                raise UserError(f"{given} could be {' or '.join(found)}. Give the absolute path.")
            if found:
                return paths[found[0]], found[0]
        if not self.may_show(os.path.join(self.base, name)):
            raise UserError(f"{given} is outside the folders that this server was started with.")
        raise UserError(f"there is no file {given}. Give a path that is absolute or relative to {self.base}.")

    async def project(self, path: str) -> Project:
        """The project of a real path, with every finished write seen."""
        project = self.engine.project(root_of(path))
        project.users.add(self)
        self._projects.add(project)
        await project.sync(self.client, [path])
        return project

    def register(self, given: str) -> None:
        folder = self._find(given)[1]
        if not os.path.isdir(folder) or is_shared(folder):
            raise UserError(f"{given} is not the folder of a project.")
        self._hold(folder, _REGISTERED)

    def unregister(self, given: str) -> None:
        folder = files.real(os.path.join(self.base, _plain(given)))
        if not self._held.get(folder, set()) & {_REGISTERED, _PATH}:
            sources = " and ".join(sorted(self.folders().get(folder, ())))
            cause = f"it is held by {sources}" if sources else "it is not a workspace folder"
            raise UserError(f"{given} cannot be unregistered: {cause}.")
        self._release([folder], {_REGISTERED, _PATH})

    def set_roots(self, uris: Iterable[str]) -> None:
        self._release(list(self._held), {_ROOT})
        for folder in [files.real(to_key(uri)) for uri in uris][: MAX_FOLDERS // 2]:
            if os.path.isdir(folder) and not is_shared(folder):
                self._hold(folder, _ROOT)

    def close(self) -> None:
        for project in self._projects:
            project.users.discard(self)

    def _hold(self, folder: str, source: str) -> None:
        if folder not in self._held and len(self._held) >= MAX_FOLDERS:
            passing = [each for each, sources in self._held.items() if sources == {_PATH}]
            if not passing:
                raise UserError(f"there are {MAX_FOLDERS} workspace folders already. Unregister one.")
            self._release(passing[:1], {_PATH})
        self._held.setdefault(folder, set()).add(source)

    def _release(self, folders: list[str], sources: set[str]) -> None:
        for folder in folders:
            self._held[folder] -= sources
        self._held = {folder: left for folder, left in self._held.items() if left}
        for project in list(self._projects):
            if not any(inside(project.root, f) or inside(f, project.root) for f in self._held):
                project.users.discard(self)
                self._projects.discard(project)


def _plain(given: str) -> str:
    return os.path.expanduser(to_key(given))
