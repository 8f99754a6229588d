"""An editor: its buffers are the truth, its backends are private, and it is shown everything."""

import contextlib
import itertools
import os
from collections.abc import Sequence

from pull2push import __version__
from pull2push.backend import file_events
from pull2push.backend.backend import Backend
from pull2push.backend.client import Client, language_of, selects
from pull2push.config.load import load
from pull2push.config.roots import is_shared, project_root
from pull2push.core import capabilities
from pull2push.core.capabilities import PULL, WATCH
from pull2push.core.documents import Document, edited
from pull2push.disk.changes import Changes
from pull2push.disk.disk import Disk
from pull2push.disk.ignore import installed
from pull2push.engine import registry
from pull2push.engine.engine import Engine
from pull2push.engine.session import Opened, Session, folders_of
from pull2push.transport.link import Cancel, Link, OnReply
from pull2push.wire import messages
from pull2push.wire.messages import Json, Message
from pull2push.wire.uris import inside, repaired, to_key

_MAX_WATCHED_ROOTS = 16
_FOLDERS = "workspace/didChangeWorkspaceFolders"
# Announced at the start where the proxy pulls. Registered as well, each would come twice.
_SYNC = [f"textDocument/did{name}" for name in ("Open", "Change", "Save", "Close")]


class EditorSession(Session):
    def __init__(self, engine: Engine, client: Client, link: Link) -> None:
        super().__init__(engine, client, link)
        self._encoding = "utf-16"
        self._folders: list[str] = []
        self._disks: list[Disk] = []
        # What the client was asked to register for each backend: its content, and the id that it got.
        self._mirrored: dict[Backend, dict[bytes, Json]] = {}
        self._notebooks: list[contextlib.ExitStack] = []
        self._ids = itertools.count(1)
        self._passthrough = client.env.get("TSGO_PULL_TO_PUSH") == "0"
        self.handlers["workspace/didChangeConfiguration"] = self._did_change_configuration

    def prepare(self, params: Json) -> None:
        self._folders = folders_of(params)
        root = next(iter(self._folders), self.client.cwd)
        project = project_root(root)
        config = load(project)
        servers = self.client.servers(config)
        if len(servers) > 1:  # all that every server must speak
            general = (params.get("capabilities") or {}).get("general") or {}
            general.pop("positionEncodings", None)
            (params.get("capabilities") or {}).pop("offsetEncoding", None)
        # Several servers' reports are merged here, even for a client that could pull from one.
        pulls = not self._passthrough and (len(servers) > 1 or not self.can("textDocument.diagnostic"))
        watches = not self.can("workspace.didChangeWatchedFiles.dynamicRegistration")
        for server in servers:
            launch = self.client.launch(server, project, root, config, registry.dialect_of)
            backend = Backend(launch, params, self, pulls=pulls, watches=watches)
            registry.support_for(server).attach(backend, self._disks)
            self.view(backend)
            self.engine.adopt(backend)
            for notice in launch.skipped():
                self.warn(notice)
        for notice in config.notices:
            self.warn(notice)

    async def initialize(self) -> Json:
        results = [backend.capabilities.result for backend in await self.started(self.backends)]
        offers = [result.get("capabilities") or {} for result in results]
        if len(self.backends) > 1:
            offers.append({})
            results = [{"serverInfo": {"name": "pull2push", "version": __version__}}]
        offer = capabilities.for_client(offers, hide_pull=self.backends[0].pulls)
        self._encoding = offer.get("positionEncoding") or self._encoding
        return results[0] | {"capabilities": offer}

    def release(self) -> None:
        for backend in self.backends:
            backend.stop(forever=True)
        for disk in self._disks:
            disk.scope.cancel()

    def backends_for(self, key: str, language: str = "") -> Sequence[Backend]:
        if key in self.opened:
            return self.opened[key].backends
        # A script or an unsaved buffer has no extension to go by.
        bare = not os.path.splitext(key)[1]
        return [
            backend
            for backend in self.backends
            if selects(backend.server.files, backend.launch.project, key)
            or (bare and language in backend.server.language_ids.values())
        ]

    def uri_for(self, backend: Backend, key: str, uri: str) -> str:
        return backend.documents[key].uri if key in backend.documents else repaired(uri)

    # Documents

    def did_open(self, params: Json) -> None:
        item = params["textDocument"]
        key, text, version = to_key(item["uri"]), edited("", [{"text": item["text"]}], ""), _version(item)
        language = item.get("languageId") or ""
        backends = self.backends_for(key, language)
        self.opened[key] = Opened(item["uri"], backends, version, text)
        for backend in backends:
            document = Document(
                repaired(item["uri"]), language_of(backend.launch, key, language), text, version or 0
            )
            backend.open(key, document)
        if any(backend.watches for backend in backends):
            self._watch(key)

    def did_change(self, params: Json) -> None:
        key, changes = to_key(params["textDocument"]["uri"]), params["contentChanges"]
        if key not in self.opened:  # a server may crash on a change to a closed file
            return
        opened, version = self.opened[key], _version(params["textDocument"])
        opened.text = edited(opened.text, changes, self._encoding)
        opened.uri, opened.version, opened.owed = params["textDocument"]["uri"], version, True
        self.opened[key] = self.opened.pop(key)
        ranged = all(change.get("range") for change in changes)
        for backend in opened.backends:
            same = ranged and backend.capabilities.encoding == self._encoding
            backend.edit(key, opened.text, version or 0, changes if same else None)

    def did_save(self, params: Json) -> None:
        key = to_key(params["textDocument"]["uri"])
        if opened := self.opened.get(key):
            for backend in opened.backends:
                backend.save(key)

    def did_close(self, params: Json) -> None:
        key = to_key(params["textDocument"]["uri"])
        if opened := self.opened.pop(key, None):
            for backend in opened.backends:
                backend.close(key)
                backend.puller.invalidate()  # the file on disk may differ from the buffer
            if any(backend.pulls for backend in opened.backends):
                self.publish(key, None)

    def notification(self, message: Message) -> None:
        message, backends = self.addressed(message)
        if message.method == _FOLDERS:
            self._did_change_folders(message.params(dict)["event"])
        self._hold_for_notebooks(message.method, backends)
        for backend in backends:
            # A process that is starting has been given the old folders. A later one gets the new ones.
            if message.method == WATCH or (message.method == _FOLDERS and not backend.pid):
                backend.notify_if_running(message)
            else:
                backend.notify(message)
            if message.method.startswith("workspace/did"):
                backend.puller.invalidate()

    def _hold_for_notebooks(self, method: str, backends: Sequence[Backend]) -> None:
        """A notebook's cells are not replayed, so its server must not be stopped under it."""
        if method == "notebookDocument/didOpen":
            self._notebooks.append(contextlib.ExitStack())
            for backend in backends:
                self._notebooks[-1].enter_context(backend.in_use())
        elif method == "notebookDocument/didClose" and self._notebooks:
            self._notebooks.pop().close()

    def _did_change_configuration(self, params: Json) -> None:
        for backend in self.backends:
            backend.client_settings = params.get("settings")
            settings = backend.settings() or backend.client_settings
            backend.notify_if_running(
                messages.call("workspace/didChangeConfiguration", params | {"settings": settings})
            )
            backend.puller.invalidate()

    def _did_change_folders(self, event: Json) -> None:
        assert self.params is not None
        removed = {folder["uri"] for folder in event["removed"]}
        kept = [
            folder for folder in self.params.get("workspaceFolders") or () if folder["uri"] not in removed
        ]
        self.params["workspaceFolders"] = kept + event["added"]  # the backends replay these parameters
        self._folders = folders_of(self.params)

    # The disk

    def _watch(self, key: str) -> None:
        if not os.path.isabs(key) or installed(key) or len(self._disks) >= _MAX_WATCHED_ROOTS:
            return
        own = project_root(key)
        wider = (f for f in self._folders if inside(f, own) and not (is_shared(f) or _is_repository(own)))
        root = next(wider, own)
        if all(disk.root != root for disk in self._disks):
            self._disks.append(self.engine.watch(root))
            self._disks[-1].listeners.append(self._on_disk)

    def _on_disk(self, changes: Changes) -> None:
        for backend in self.backends:
            if relevant := {
                p: change for p, change in changes.items() if file_events.cares(backend, p, change)
            }:
                file_events.send(backend, relevant)
                if not (backend.pulls or self._passthrough) and self.can(
                    "workspace.diagnostics.refreshSupport"
                ):
                    self.request(messages.call("workspace/diagnostic/refresh"), lambda _: None)

    # What a backend asks of its editor

    def request(self, message: Message, on_reply: OnReply) -> Cancel:
        cancels: list[Cancel] = []
        self.when_allowed(message, lambda: cancels.append(self.link.request(message, on_reply)))
        return lambda: cancels[0]() if cancels else None

    def mirror(self, backend: Backend) -> None:
        """Make the client's registrations those of the backend. A new process mostly repeats the old ones."""
        known = self._mirrored.setdefault(backend, {})
        kept = dict.fromkeys((PULL, *_SYNC), backend.pulls) | {WATCH: backend.watches}
        wanted = {
            messages.encode([item["method"], item.get("registerOptions")]): item
            for item in backend.capabilities.registrations.values()
            if not kept.get(item["method"]) and self._registers(item["method"])
        }
        added = {content: item for content, item in wanted.items() if content not in known}
        taken = {item["id"] for items in self._mirrored.values() for item in items.values()}
        for content, item in added.items():
            known[content] = item | {"id": f"{item['id']}-{next(self._ids)}"} if item["id"] in taken else item
        if added:
            params = {"registrations": [known[content] for content in added]}
            self.request(messages.call("client/registerCapability", params), lambda _: None)
        # Those of an earlier process stay until this one withdraws the same, or registers that method anew.
        methods = {item["method"] for item in wanted.values()} | backend.capabilities.withdrawn
        gone = [
            known.pop(c) for c, item in list(known.items()) if c not in wanted and item["method"] in methods
        ]
        if gone:
            params = {"unregisterations": [{"id": item["id"], "method": item["method"]} for item in gone]}
            self.request(messages.call("client/unregisterCapability", params), lambda _: None)

    def _registers(self, method: str) -> bool:
        """Whether the client takes dynamic registrations of this method or, lacking a name, in its area."""
        kind, _, name = method.partition("/")
        area = (self.params or {}).get("capabilities", {}).get(kind)
        if isinstance(area, dict) and (name in area or name == "didChangeConfiguration"):
            area = area.get(name)
        return isinstance(area, dict) and b'"dynamicRegistration":true' in messages.encode(area)


def _version(item: Json) -> int | None:
    version = item.get("version")
    return version if isinstance(version, int) else None


def _is_repository(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, ".git"))
