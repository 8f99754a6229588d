"""One LSP client: the life cycle, its requests, and what it is shown. Editors and agents build on this."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import anyio
import msgspec

from pull2push.backend.backend import Backend
from pull2push.backend.client import Client
from pull2push.core.reports import union
from pull2push.core.settings import section
from pull2push.engine.engine import Engine
from pull2push.engine.routing import STRAGGLER_SECONDS, Router
from pull2push.home import UserError
from pull2push.transport.link import Cancel, Link
from pull2push.transport.process import alive
from pull2push.transport.signal import Signal
from pull2push.wire import messages
from pull2push.wire.messages import BAD_SHAPE, Id, Json, Message, RpcError
from pull2push.wire.uris import to_key, to_uri

DRAIN_SECONDS = 2
_PARENT_SECONDS = 2
_WARNING = 2
# What a server may send before it has answered `initialize`.
_EARLY = ("window/showMessage", "window/showMessageRequest", "window/logMessage", "telemetry/event")


class _Named(msgspec.Struct):
    uri: str | None = None


class _About(msgspec.Struct, rename="camel"):
    """The part of any request's parameters that says which file it concerns."""

    text_document: _Named | None = None
    item: _Named | None = None


@dataclass
class Opened:
    uri: str  # in the client's own spelling
    backends: Sequence[Backend]
    version: int | None = None
    text: str = ""
    # A client may discard a file's diagnostics when it edits it, so the next list is sent even if the same.
    owed: bool = True


class Session(ABC):
    def __init__(self, engine: Engine, client: Client, link: Link) -> None:
        self.engine, self.client, self.link = engine, client, link
        self.params: Json | None = None
        self.backends: list[Backend] = []
        self.opened: dict[str, Opened] = {}
        self.shut_down = False
        self.exit_code = 0
        self._ready = False
        # What must wait until `initialize` has been answered.
        self._deferred: list[Callable[[], object]] = []
        self._requests: dict[Id, Cancel] = {}
        self.published: dict[str, tuple[str, list[Json]]] = {}
        self._said: set[str] = set()
        self._router = Router()
        self._answered = Signal()
        self.handlers: dict[str, Callable[[Json], None]] = {
            "textDocument/didOpen": self.did_open,
            "textDocument/didChange": self.did_change,
            "textDocument/didSave": self.did_save,
            "textDocument/didClose": self.did_close,
            "$/cancelRequest": self._cancel,
        }

    @abstractmethod
    def prepare(self, params: Json) -> None:
        """Choose the backends, at once, so that messages which follow `initialize` closely find them."""

    @abstractmethod
    async def initialize(self) -> Json: ...
    @abstractmethod
    def backends_for(self, key: str) -> Sequence[Backend]: ...
    @abstractmethod
    def uri_for(self, backend: Backend, key: str, uri: str) -> str: ...
    @abstractmethod
    def did_open(self, params: Json) -> None: ...
    @abstractmethod
    def did_change(self, params: Json) -> None: ...
    @abstractmethod
    def did_save(self, params: Json) -> None: ...
    @abstractmethod
    def did_close(self, params: Json) -> None: ...
    @abstractmethod
    def notification(self, message: Message) -> None: ...
    @abstractmethod
    def release(self) -> None: ...

    def key(self, uri: str) -> str:
        return to_key(uri)

    def everywhere(self) -> Sequence[Backend]:
        """The backends for a message that names no file."""
        return self.backends

    def visible(self, items: list[Json], backend: Backend) -> list[Json]:
        return items

    async def run(self) -> None:
        try:
            await self.link.run(self._handle, self._drain)
        finally:
            while self._requests:
                self._requests.popitem()[1]()
            for backend in self.backends:
                backend.viewers.remove(self)
            self.release()

    async def _drain(self, but: int = 0) -> None:
        """A client may send its last messages without waiting, and still expect the replies."""
        with anyio.move_on_after(DRAIN_SECONDS):
            await self._answered.until(
                lambda: self.params is None or (self._ready and len(self._requests) <= but)
            )

    async def _shutdown(self, id: Id) -> None:
        await self._drain(but=1)
        self.release()
        self._reply(id, messages.success())

    def _reply(self, id: Id, reply: Message) -> None:
        # Replying removes the request, so a second reply cannot happen.
        if self._requests.pop(id, None):
            self.when_ready(lambda: self.link.reply(id, reply))
            self._answered.fire()

    def can(self, capability: str) -> bool:
        return section(self.params, f"capabilities.{capability}") not in (None, False)

    def view(self, backend: Backend) -> None:
        if backend not in self.backends:
            self.backends.append(backend)
            backend.viewers.append(self)

    def when_ready(self, action: Callable[[], object]) -> None:
        if self._ready:
            action()
        else:
            self._deferred.append(action)

    def when_allowed(self, message: Message, send: Callable[[], object]) -> None:
        if self._ready or message.method in _EARLY or self._reports_start(message):
            send()
        else:
            self._deferred.append(send)

    def _reports_start(self, message: Message) -> bool:
        token = section(self.params, "workDoneToken")
        return message.method == "$/progress" and message.params(dict)["token"] == token

    def notify(self, message: Message) -> None:
        self.when_allowed(message, lambda: self.link.notify(message))

    def warn(self, text: str) -> None:
        if text not in self._said and not self.shut_down:
            self._said = self._said | {text} if len(self._said) < 100 else {text}
            message = messages.call("window/showMessage", {"type": _WARNING, "message": f"pull2push: {text}"})
            self.when_ready(lambda: self.link.notify(message))

    # Diagnostics

    def shown(self, backend: Backend) -> Sequence[str]:
        """The open files that this backend serves, the latest first."""
        return [key for key, opened in reversed(self.opened.items()) if backend in opened.backends]

    def publish(self, key: str, uri: str | None) -> None:
        opened = self.opened.get(key)
        parts = [(backend, *backend.puller.current(key)) for backend in self.backends]
        items = union(self.visible(found, backend) for backend, found, _ in parts)
        # An empty list says "clean", which only all sources together can say.
        if self.shut_down or (not items and not all(done or b.failure for b, _, done in parts)):
            return
        last = self.published.get(key)
        if not (opened and opened.owed) and items == (last[1] if last else []) and (last or not uri):
            return
        uri = opened.uri if opened else last[0] if last else uri or to_uri(key)
        params: Json = {"uri": uri, "diagnostics": items}
        if opened:
            opened.owed = False
            if opened.version is not None:
                params["version"] = opened.version
        if items or opened:
            self.published[key] = uri, items
        else:
            self.published.pop(key, None)
        self.notify(messages.call("textDocument/publishDiagnostics", params))

    def withdraw(self, key: str) -> None:
        """Clear a file that is no longer followed."""
        uri, items = self.published.pop(key, ("", []))
        if items:
            self.notify(messages.call("textDocument/publishDiagnostics", {"uri": uri, "diagnostics": []}))

    # Messages from the client

    def _handle(self, message: Message) -> None:
        method, id = message.method, message.id
        if method == "exit":
            self.exit_code = 0 if self.shut_down else 1
            self.link.close()
        elif id is not None:
            try:
                self._request(id, message)
            except UserError as error:
                raise RpcError(messages.REQUEST_FAILED, f"pull2push: {error}") from None
        elif self.params is None or self.shut_down or method == "initialized":
            pass  # each backend sends its own `initialized`, once
        else:
            try:
                if handler := self.handlers.get(method):
                    handler(message.params(dict))
                else:
                    self.notification(message)
            except UserError as error:
                self.warn(str(error))
            except BAD_SHAPE as error:  # it gets no reply, and a lost edit must not go unnoticed
                self.warn(f"ignored a `{method}` with bad parameters: {error!r}")

    def _request(self, id: Id, message: Message) -> None:
        if self.shut_down or id in self._requests:
            raise RpcError(
                messages.INVALID_REQUEST, "after shutdown" if self.shut_down else "the id is in use"
            )
        if message.method == "initialize":
            if self.params is not None:
                raise RpcError(messages.INVALID_REQUEST, "already initialized")
            self.params = message.params(dict)
            try:
                self.prepare(self.params)
            except Exception:
                self.params = None
                raise
            self.engine.start(self._initialize, id, self.params)
        elif self.params is None:
            raise RpcError(messages.NOT_INITIALIZED, "send `initialize` first")
        elif message.method == "shutdown":
            self.shut_down = True
            self._requests[id] = lambda: None
            self.engine.start(self._shutdown, id)
        else:
            self._forward(id, *self.addressed(message))

    def addressed(self, message: Message) -> tuple[Message, Sequence[Backend]]:
        """The backends that a message is for, and the message with its file spelled as they know it."""
        try:
            about = message.params(_About)
        except msgspec.ValidationError:
            about = _About()
        named = about.text_document or about.item
        if not (named and named.uri):
            return message, self.everywhere()
        key = self.key(named.uri)
        backends = self.backends_for(key)
        if (
            backends
            and about.text_document
            and (uri := self.uri_for(backends[0], key, named.uri)) != named.uri
        ):
            params = message.params(dict)
            message = message.with_params(params | {"textDocument": params["textDocument"] | {"uri": uri}})
        return message, backends

    def _forward(self, id: Id, message: Message, backends: Sequence[Backend]) -> None:
        relay = partial(self._reply, id)

        async def route(scope: anyio.CancelScope) -> None:
            with scope:
                try:
                    relay(await self._router.ask(message, backends))
                except BAD_SHAPE as error:
                    relay(messages.failure(messages.INVALID_PARAMS, f"bad parameters: {error!r}"))

        if not backends:  # no server serves this file
            empty = {"kind": "full", "items": []} if message.method == "textDocument/diagnostic" else None
            return self.when_ready(lambda: self.link.reply(id, messages.success(empty)))
        scope = anyio.CancelScope()
        self._requests[id] = scope.cancel
        if len({backend.server.name for backend in self.backends}) == 1 and len(backends) == 1:
            cancel = backends[0].request(message, relay)
            if id in self._requests:
                self._requests[id] = cancel
        else:
            self.engine.start(route, scope)
        return None

    def _cancel(self, params: Json) -> None:
        if cancel := self._requests.get(params["id"]):
            cancel()
            self._reply(params["id"], messages.failure(messages.CANCELLED, "cancelled"))

    async def _initialize(self, id: Id, params: Json) -> None:
        try:
            reply = messages.success(await self.initialize())
        except (UserError, *BAD_SHAPE) as error:
            reply = messages.failure(messages.REQUEST_FAILED, f"pull2push: {error}")
        self.link.reply(id, reply)
        self._ready = True
        while self._deferred:
            self._deferred.pop(0)()
        self._answered.fire()
        # Another process may hold the client's end of the pipe open. In a container the id means nothing.
        parent = params.get("processId")
        if isinstance(parent, int) and parent > 1 and alive(parent):
            while alive(parent) and not self.link.closed:
                await anyio.sleep(_PARENT_SECONDS)
            self.link.close()

    async def started(self, backends: Sequence[Backend]) -> list[Backend]:
        """Start servers and return those that came up in time. Raises UserError if none did."""
        errors: list[UserError] = []

        async def start(backend: Backend) -> None:
            try:
                await backend.ready()
            except UserError as error:
                errors.append(error)
            else:
                scope = tasks.cancel_scope
                scope.deadline = min(scope.deadline, anyio.current_time() + 5 * STRAGGLER_SECONDS)

        async with anyio.create_task_group() as tasks:
            for backend in backends:
                tasks.start_soon(start, backend)
        if len(errors) == len(backends):
            raise UserError(" ".join(map(str, errors)) or "no server is enabled")
        for failure in errors:
            self.warn(str(failure))
        return [backend for backend in backends if backend.starts]


def folders_of(params: Json) -> list[str]:
    """The folders that `initialize` names."""
    uris = [folder["uri"] for folder in params.get("workspaceFolders") or ()] + [params.get("rootUri") or ""]
    paths = (*map(to_key, uris), params.get("rootPath") or "")
    return [os.path.normpath(path) for path in paths if os.path.isabs(path)]
