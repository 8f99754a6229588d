"""What a server asks of its client. It gets a valid reply even if the client cannot or does not give one."""

from collections.abc import Callable
from typing import Any

import anyio
import anyio.abc

from pull2push.backend.backend import Backend
from pull2push.backend.server_process import ServerProcess
from pull2push.core.capabilities import PULL
from pull2push.core.settings import merged, section
from pull2push.transport.link import Cancel, reply_to
from pull2push.wire import messages
from pull2push.wire.messages import BAD_SHAPE, Id, Json, Message, RpcError

_CONFIGURATION_SECONDS = 3
_SHOWING, _ERROR = ("window/showMessage", "window/showMessageRequest"), 1


class ServerRequests:
    """For one server process."""

    def __init__(self, backend: Backend, process: ServerProcess, tasks: anyio.abc.TaskGroup) -> None:
        self._backend, self._process, self._link, self._tasks = backend, process, process.link, tasks
        self._forwarded: dict[Id, Cancel] = {}
        self._handlers: dict[str, Callable[[Message], Any]] = {
            "client/registerCapability": self._register,
            "client/unregisterCapability": self._unregister,
            "window/workDoneProgress/create": self._create_progress,
        }
        if backend.pulls:
            self._handlers["workspace/diagnostic/refresh"] = lambda _: backend.puller.invalidate()
        if backend.editor is None:
            self._handlers |= {
                "workspace/workspaceFolders": lambda _: backend.params["workspaceFolders"],
                "workspace/applyEdit": lambda message: backend.apply_edit(message.params(dict)),
                "window/showMessageRequest": lambda _: None,
                "window/showDocument": lambda _: {"success": False},
            }

    def handle(self, message: Message) -> None:
        backend, id = self._backend, message.id
        if message.method in _SHOWING and (shown := message.params(dict)).get("type") == _ERROR:
            self._process.complaint = " ".join(str(shown.get("message")).split())[:400]
        if id is None:
            self._notification(message)
        elif message.method == "workspace/configuration":
            self._tasks.start_soon(self._configuration, id, message, list(message.params(dict)["items"]))
        elif handler := self._handlers.get(message.method):
            self._link.reply(id, messages.success(handler(message)))
        elif backend.editor:
            self._forward(id, message, backend.editor.request)
        else:  # several servers hang or exit on an error reply
            self._link.reply(id, messages.success())

    def close(self) -> None:
        while self._forwarded:
            self._forwarded.popitem()[1]()
        while self._process.progress:
            token = self._process.progress.pop()
            if self._backend.editor:
                self._backend.editor.notify(
                    messages.call("$/progress", {"token": token, "value": {"kind": "end"}})
                )

    def _forward(
        self, id: Id, message: Message, send: Callable[[Message, Callable[[Message], None]], Cancel]
    ) -> None:
        def relay(reply: Message) -> None:
            self._forwarded.pop(id, None)
            self._link.reply(id, reply)

        self._forwarded[id] = send(message, relay)

    def _notification(self, message: Message) -> None:
        backend = self._backend
        if message.method == "textDocument/publishDiagnostics" and backend.pulls:
            backend.heard()
            return backend.puller.pushed(message.params(dict))
        if message.method == "$/cancelRequest":
            id = message.params(dict)["id"]
            if cancel := self._forwarded.pop(id, None):
                cancel()
                self._link.reply(id, messages.failure(messages.CANCELLED, "cancelled"))
            return None
        if message.method == "$/progress":
            params = message.params(dict)
            kind = section(params, "value.kind")
            backend.used = anyio.current_time()
            if kind in ("begin", "end"):
                self._working(params["token"], kind == "begin")
        self._hear_dialect(message)
        if backend.editor:
            backend.editor.notify(message)
        return None

    def _hear_dialect(self, message: Message) -> None:
        backend, process = self._backend, self._process
        before = process.loading, process.fault
        backend.dialect.hear(process, message)
        if before[0] and not process.loading:  # what it answered while it loaded is worth nothing
            backend.puller.reports.pulled.clear()
            backend.puller.invalidate()
        if before != (process.loading, process.fault):
            process.heard()

    def _working(self, token: Id, working: bool) -> None:
        process = self._process
        if not working:
            process.progress.discard(token)
        elif token not in process.progress:
            process.progress.add(token)
            process.on_work(token)
        process.heard()

    def _create_progress(self, message: Message) -> None:
        editor = self._backend.editor
        if editor and editor.can("window.workDoneProgress"):
            editor.request(message, lambda _: None)

    def _register(self, message: Message) -> None:
        registrations: list[Json] = message.params(dict)["registrations"]
        self._process.capabilities.registrations |= {
            item["id"]: item for item in registrations if item["method"]
        }
        self._registered(registrations)

    def _unregister(self, message: Message) -> None:
        params = message.params(dict)
        # The first spelling is the specification's.
        items = params.get("unregisterations") or params.get("unregistrations") or []
        known = self._process.capabilities.registrations
        gone = [known.pop(item["id"]) for item in items if item["id"] in known]
        self._process.capabilities.withdrawn |= {item["method"] for item in gone}
        self._registered(gone)

    def _registered(self, registrations: list[Json]) -> None:
        if any(item["method"] == PULL for item in registrations):
            self._backend.puller.providers_changed()
        if self._backend.editor:
            self._backend.editor.mirror(self._backend)
        self._backend.heard()

    async def _configuration(self, id: Id, message: Message, items: list[Json]) -> None:
        backend, values = self._backend, []
        if backend.editor and backend.editor.can("workspace.configuration"):
            # An editor that still waits for other servers to start cannot be asked yet.
            with anyio.move_on_after(None if backend.link else _CONFIGURATION_SECONDS) as scope:
                backend.editor.when_ready(
                    lambda: setattr(scope, "deadline", anyio.current_time() + _CONFIGURATION_SECONDS)
                )
                try:
                    values = (await reply_to(backend.editor.request, message)).result(list)
                except (RpcError, *BAD_SHAPE):
                    values = []
        names = [section(item, "section") for item in items]
        values += [None] * (len(items) - len(values))
        settings = backend.settings()
        result = [merged(section(settings, name), value) for name, value in zip(names, values, strict=False)]
        self._link.reply(id, messages.success(result))
        backend.heard()
