"""One tool call: the backends that it uses, once they are ready, and its typed requests to them."""

import contextlib
import os
from collections.abc import Callable, Iterable
from typing import Any

import anyio
import anyio.to_thread
from cattrs import BaseValidationError
from lsprotocol import converters, types

from pull2push.backend.disk_backend import DiskBackend
from pull2push.config.load import load
from pull2push.config.server import Server
from pull2push.disk import files
from pull2push.disk.changes import Changes
from pull2push.disk.ignore import installed
from pull2push.engine import registry
from pull2push.engine.project import Project
from pull2push.home import UserError
from pull2push.mcp.workspace import Workspace
from pull2push.wire import messages
from pull2push.wire import text as texts
from pull2push.wire.messages import BAD_SHAPE, Json, RpcError
from pull2push.wire.uris import inside

# The only one that shared backends are offered.
ENCODING = "utf-16"
converter = converters.get_converter()

_ATTEMPTS = 3
_MAX_BACKENDS = 8
_LINTERS_TOO = (
    types.TEXT_DOCUMENT_CODE_ACTION,
    types.TEXT_DOCUMENT_FORMATTING,
    types.TEXT_DOCUMENT_RANGE_FORMATTING,
)


class _Loaded:
    """Marks a process whose loading has been waited for."""


class Call:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.given: Json = {}
        # Said after the answer.
        self.notes: dict[str, None] = {}
        # Whether a server was still loading when it answered.
        self.partial = False
        # The files that were written since the call began.
        self.changed: set[str] = set()
        self.projects: dict[str, Project] = {}
        self._deadline = 0.0
        self._held: set[DiskBackend] = set()
        self._holds = contextlib.ExitStack()
        self._lines: dict[str, list[str]] = {}

    def close(self) -> None:
        self._holds.close()
        for project in self.projects.values():
            project.disk.listeners.remove(self._on_disk)

    def note(self, *notes: str) -> None:
        self.notes |= dict.fromkeys(notes)

    def _on_disk(self, changes: Changes) -> None:
        self.changed.update(changes)

    async def project(self, path: str) -> Project:
        project = await self.workspace.project(path)
        if project.root not in self.projects:
            self.projects[project.root] = project
            project.disk.listeners.append(self._on_disk)
        return project

    async def own_files(self, project: Project) -> list[str]:
        """Those that are neither ignored nor installed."""
        return await anyio.to_thread.run_sync(sorted, project.disk.tree.files(bool))

    def generated(self, project: Project, own_files: Iterable[str]) -> Callable[[str], bool]:
        """A test for the project's ignored files."""
        own, is_whole = set(own_files), not project.disk.tree.incomplete
        return lambda path: (
            is_whole
            and path not in own
            and not installed(path)
            and project.owns(path)
            and os.path.exists(path)
        )

    def forget_lines(self) -> None:
        self._lines.clear()

    def lines(self, path: str) -> list[str]:
        if path not in self._lines:
            self._lines[path] = texts.lines(files.read(path) or "")
        return self._lines[path]

    def file(self) -> str:
        path = self.workspace.path(self.given["file"])
        if not os.path.isfile(path):
            raise UserError(f"{self.given['file']} is not a file.")
        return path

    async def backends(self, path: str, method: str | None, server: str | None = None) -> list[DiskBackend]:
        """Those that serve a file and can do this, with the file open. There is at least one."""
        project = await self.project(path)
        serving = project.backends_for(self.workspace.client, path)
        serving = [backend for backend in serving if server in (None, backend.server.name)]
        if not serving:
            parts = project.detected(self.workspace.client).holders(path)
            gap = next((part.gap for part in parts if part.gap and not part.checker), None)
            hint = "" if server else f" {gap or project.enable_hint(path)}"
            raise UserError(
                f"{self.workspace.shown(path)} is not a file for {server or 'any enabled server'}.{hint}"
            )
        if method not in _LINTERS_TOO:
            serving = [backend for backend in serving if backend.server.crosses_files] or serving
        return await self.able(project, [(backend, path) for backend in serving], method)

    async def everywhere(self, method: str | None, server: str | None = None) -> list[DiskBackend]:
        """The same for all the workspace folders."""
        found: list[DiskBackend] = []
        for folder in self.workspace.folders():
            project = await self.project(folder)
            servers = [s for s in project.detected(self.workspace.client).servers if server in (None, s.name)]
            servers = [each for each in servers if each.crosses_files] or servers
            sources = await anyio.to_thread.run_sync(_examples, project, servers, folder)
            routes = (await project.route(self.workspace.client, sources)).items()
            # Many servers load a project only once one of its files is open.
            firsts = [
                (b, paths[0]) for b, paths in routes if paths and b.server in servers and b not in found
            ]
            if len(firsts) > _MAX_BACKENDS:
                self.note(f"Partial: only {_MAX_BACKENDS} of {len(firsts)} roots were asked. Give `file`.")
            found += await self.able(project, firsts[:_MAX_BACKENDS], method) if firsts else []
        if not found:
            raise UserError("no workspace folder has files for the enabled servers. Give an absolute `file`.")
        return found

    async def able(
        self, project: Project, candidates: Iterable[tuple[DiskBackend, str]], method: str | None
    ) -> list[DiskBackend]:
        able, failures, unable = [], [], []
        for backend, path in candidates:
            try:
                await self._prepare(project, backend, path)
            except UserError as error:
                failures.append(str(error))
            else:
                if method is None or backend.capabilities.supports(method):
                    able.append(backend)
                else:
                    unable.append(f"{backend.server.name} does not offer {method}.")
        if not able:
            raise UserError(" ".join(failures + unable) or "no enabled server serves that. See `status`.")
        self.note(*(f"Partial: {failure}" for failure in failures))
        return able

    async def _prepare(self, project: Project, backend: DiskBackend, path: str) -> None:
        if backend not in self._held:
            self._held.add(backend)
            self._holds.enter_context(backend.in_use())
        if not backend.show(path):
            raise UserError(f"{path} is unreadable or larger than {files.MAX_FILE >> 20} MB.")
        if backend.live and backend.live.attached(_Loaded):
            return
        config = project.config
        with anyio.move_on_after(config.stop_budget_seconds) as start:
            process = await backend.ready()
            await registry.support_for(backend.server).open_projects(backend)
        if start.cancelled_caught:
            raise UserError(f"{backend.server.name} is still starting. Try again.")
        self.note(*config.notices, *backend.launch.skipped())
        if not backend.server.pulls_unopened:
            # Some servers answer at once from this file alone. Its diagnostics show that they know the rest.
            with self._patience(backend) as wait:
                await backend.diagnose([path])
            if wait.cancelled_caught:
                self._still_loading(backend)
        process.attach(_Loaded())

    def _patience(self, backend: DiskBackend) -> anyio.CancelScope:
        """All of a call's waits for loading share one budget."""
        seconds = load(backend.launch.project).cold_budget_seconds
        self._deadline = self._deadline or anyio.current_time() + seconds
        return anyio.CancelScope(deadline=self._deadline)

    def _still_loading(self, backend: DiskBackend) -> None:
        self.partial = True
        self.note(f"Partial: {backend.server.name} is still loading or indexing. Ask again later.")

    async def request(self, backend: DiskBackend, method: str, params: Any) -> Any:
        """The result as JSON. `params` are JSON or one of lsprotocol's types."""
        name, seconds = backend.server.name, load(backend.launch.project).stop_budget_seconds
        if (process := backend.live) and process.progress:
            with self._patience(backend) as wait:
                await process.quiet(backend.server.settle_seconds)
            if wait.cancelled_caught and process.progress:
                self._still_loading(backend)
        with anyio.move_on_after(seconds):
            for left in reversed(range(_ATTEMPTS)):
                try:
                    return await backend.call(method, converter.unstructure(params))
                except RpcError as error:
                    stale = error.code in (messages.CONTENT_MODIFIED, messages.SERVER_CANCELLED)
                    if not (left and stale):
                        raise UserError(f"{name} refused: {error}") from None
                    await (await backend.ready()).quiet(backend.server.settle_seconds)
        raise UserError(f"{name} did not answer in {seconds:g} s. Try again, or call `status`.")

    async def ask(self, backend: DiskBackend, method: str, params: Any, *, like: str = "") -> Any:
        """The result in lsprotocol's types: those of the method, or of the standard one that it is like."""
        result = await self.request(backend, method, params)
        return typed({"id": 0, "result": result}, types.METHOD_TO_TYPES[like or method][1]).result


def _examples(project: Project, servers: Iterable[Server], folder: str) -> list[str]:
    """A source file of each kind in each folder. Blocks."""
    paths = (path for server in servers for path in project.sources(server) if inside(folder, path))
    firsts: dict[tuple[str, str], str] = {}
    for path in paths:
        firsts.setdefault((os.path.dirname(path), os.path.splitext(path)[1]), path)
    return list(firsts.values())


def typed(value: Any, shape: Any) -> Any:
    try:
        return converter.structure(value, shape)
    except (BaseValidationError, *BAD_SHAPE):
        raise UserError(f"the language server's answer is not a valid {shape.__name__}.") from None
