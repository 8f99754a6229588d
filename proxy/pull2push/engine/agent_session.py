"""An agent's LSP link. The disk is the truth, backends are shared, and each file goes to its own root."""

import os
from collections.abc import Sequence
from dataclasses import replace

import anyio

from pull2push import __version__
from pull2push.backend.backend import Backend
from pull2push.backend.client import Client
from pull2push.backend.disk_backend import MAX_OPEN, DiskBackend
from pull2push.config.load import load
from pull2push.core import capabilities
from pull2push.core.findings import Finding
from pull2push.core.reports import severity
from pull2push.disk import files
from pull2push.engine.project import Project, root_of
from pull2push.engine.session import Opened, Session, folders_of
from pull2push.engine.shared import SharedEngine
from pull2push.transport.link import Link, reply_to
from pull2push.wire import messages
from pull2push.wire.messages import Json, Message
from pull2push.wire.uris import to_key, to_uri

_CONFIRM_SECONDS = 0.5
_MAX_OPENED = MAX_OPEN // 2
# Announced unless one server was named, as none starts before one of its files is used.
_USUAL = (
    *("hover", "definition", "typeDefinition", "implementation", "references", "documentSymbol"),
    *("workspaceSymbol", "callHierarchy", "codeAction", "rename", "documentFormatting"),
)


class AgentSession(Session):
    engine: SharedEngine

    def __init__(self, engine: SharedEngine, client: Client, link: Link) -> None:
        super().__init__(engine, client, link)
        self._first: list[DiskBackend] = []
        self._delivered: set[object] = set()
        self.handlers["workspace/didChangeConfiguration"] = self._did_change_configuration

    @property
    def pid(self) -> object:
        return (self.params or {}).get("processId") or self.client.pid

    @property
    def held(self) -> bool:
        """Whether a hook decides what this client is shown, and when."""
        return self.pid in self.engine.hooked

    def prepare(self, params: Json) -> None:
        self.client = replace(self.client, options=params.get("initializationOptions") or None)
        folder = files.real(next(iter(folders_of(params)), self.client.cwd))
        project = self.engine.project(root_of(folder))
        servers = self.client.servers(project.config)
        if len(servers) == 1 and (self.client.command or self.client.names):
            self._first = [project.backend(self.client, servers[0], folder)]
            self.view(self._first[0])
        self.engine.sessions.append(self)

    async def initialize(self) -> Json:
        result: Json = {"serverInfo": {"name": "pull2push", "version": __version__}}
        offer: Json = {f"{name}Provider": True for name in _USUAL}
        if self._first:
            result = (await self.started(self._first))[0].capabilities.result
            offer = result.get("capabilities") or {}
        return result | {"capabilities": capabilities.for_client([offer], hide_pull=True)}

    def release(self) -> None:
        if self in self.engine.sessions:
            self.engine.sessions.remove(self)
        self.opened.clear()

    def key(self, uri: str) -> str:
        key = to_key(uri)
        return files.real(key) if os.path.isabs(key) else key

    def _route(self, key: str) -> tuple[Project, list[DiskBackend]]:
        project = self.engine.project(root_of(key))
        project.disk.sync([key])
        backends = project.backends_for(self.client, key)
        for backend in backends:
            self.view(backend)
        return project, backends

    def backends_for(self, key: str) -> Sequence[Backend]:
        backends = self._route(key)[1] if os.path.isabs(key) else []
        for backend in backends:
            backend.show(key)
        return backends

    def everywhere(self) -> Sequence[Backend]:
        for project in list(self.engine.projects.values()):
            if any(backend in self.backends for backend in project.backends.values()):
                project.disk.sync()
        live = [backend for backend in self.backends if backend in self.engine.backends]
        if not live:
            project = self.engine.project(root_of(files.real(self.client.cwd)))
            live = [
                project.backend(self.client, s, project.root) for s in self.client.servers(project.config)[:1]
            ]
        return live

    def uri_for(self, backend: Backend, key: str, uri: str) -> str:
        return to_uri(key)

    def did_open(self, params: Json) -> None:
        uri, version = params["textDocument"]["uri"], params["textDocument"].get("version")
        key = self.key(uri)
        if not os.path.isabs(key):
            return
        project, backends = self._route(key)
        self.opened.pop(key, None)
        self.opened[key] = Opened(uri, backends, version)
        if len(self.opened) > _MAX_OPENED:  # agents seldom close a file
            self.did_close({"textDocument": {"uri": next(iter(self.opened.values())).uri}})
        for backend in backends:
            backend.show(key)
            if not self.held:
                backend.puller.again(key)
                for notice in backend.launch.skipped():
                    self.warn(notice)
        for notice in project.config.notices:
            self.warn(notice)

    did_change = did_open

    def did_save(self, params: Json) -> None:
        self.backends_for(self.key(params["textDocument"]["uri"]))

    def did_close(self, params: Json) -> None:
        key = self.key(params["textDocument"]["uri"])
        if self.opened.pop(key, None) and not self.held:
            self.withdraw(key)

    def notification(self, message: Message) -> None:
        """Nothing else is passed on, as one agent must not alter a backend that others share."""

    def _did_change_configuration(self, params: Json) -> None:
        self.client = replace(self.client, settings=params.get("settings") or None)
        for backend in self.backends:
            backend.viewers.remove(self)
        self.backends.clear()
        for opened in list(self.opened.values()):
            self.did_open({"textDocument": {"uri": opened.uri, "version": opened.version}})

    # Diagnostics

    def shown(self, backend: Backend) -> Sequence[str]:
        return [] if self.held else [key for key in super().shown(backend) if os.path.exists(key)]

    def visible(self, items: list[Json], backend: Backend) -> list[Json]:
        least = load(backend.launch.project).severity if items else 0
        return [item for item in items if severity(item) <= least]

    def publish(self, key: str, uri: str | None) -> None:
        # What is pulled for other agents' files is not this one's business. What is pushed is for all.
        pushed_elsewhere = uri and not any(key in backend.documents for backend in self.backends)
        if not self.held and (key in self.opened or key in self.published or pushed_elsewhere):
            super().publish(key, uri)

    def warn(self, text: str) -> None:
        if not self.held:
            super().warn(text)

    async def deliver(self, news: Sequence[Finding]) -> bool:
        """Publish exactly these, and say whether the client has them."""
        marks = {(found.place, found.kind) for found in news}
        # Claude Code drops a diagnostic that it has shown before, even one that was fixed in between.
        if marks & self._delivered or len(self._delivered) > 10_000:
            return False
        self._delivered |= marks
        by_uri: dict[str, list[Json]] = {}
        for found in news:
            uri = self.opened[found.path].uri if found.path in self.opened else to_uri(found.path)
            by_uri.setdefault(uri, []).append(found.item)
        for uri, items in by_uri.items():
            self.notify(messages.call("textDocument/publishDiagnostics", {"uri": uri, "diagnostics": items}))
        with anyio.move_on_after(_CONFIRM_SECONDS):
            # Messages are handled in order, so any reply to this proves that those before it arrived.
            await reply_to(self.link.request, messages.call("workspace/configuration", {"items": []}))
            return not self.link.closed
        return False
