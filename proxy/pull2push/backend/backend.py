"""One language server, as if it never stopped: its documents, settings and requests outlive each process."""

import contextlib
import os
from collections import deque
from collections.abc import Callable, Coroutine, Iterator, Sequence
from typing import Any, Protocol

import anyio

from pull2push.backend.client import Launch
from pull2push.backend.dialect import Dialect
from pull2push.backend.puller import Puller
from pull2push.backend.requests import MAX_REQUESTS, Requests
from pull2push.backend.server_process import ServerProcess
from pull2push.config.server import Server
from pull2push.core import lifecycle, restarts
from pull2push.core.capabilities import PULL, ServerCapabilities
from pull2push.core.documents import FULL, Document
from pull2push.core.lifecycle import Event, State
from pull2push.core.settings import merged, without_nulls
from pull2push.home import UserError
from pull2push.transport.link import Cancel, Link, OnReply, reply_to
from pull2push.transport.signal import Signal
from pull2push.wire import messages
from pull2push.wire.messages import Json, Message

_NO_CAPABILITIES = ServerCapabilities()


class Editor(Protocol):
    """The one client of a private backend."""

    def can(self, capability: str) -> bool: ...
    def notify(self, message: Message) -> None: ...
    def request(self, message: Message, on_reply: OnReply) -> Cancel: ...
    def when_ready(self, action: Callable[[], object]) -> None: ...
    def mirror(self, backend: "Backend") -> None: ...


class Viewer(Protocol):
    """A client that is shown a backend's diagnostics."""

    def shown(self, backend: "Backend") -> Sequence[str]: ...
    def publish(self, key: str, uri: str | None) -> None: ...
    def warn(self, text: str) -> None: ...


class Backend:
    def __init__(
        self, launch: Launch, params: Json, editor: Editor | None, *, pulls: bool, watches: bool
    ) -> None:
        self.launch, self.params, self.editor = launch, params, editor
        self.pulls, self.watches = pulls, watches
        self.state = State.STOPPED
        self.changed = Signal()
        # The latest run, which may have ended, and the command of the latest attempt at one.
        self.process: ServerProcess | None = None
        self.command: Sequence[str] = ()
        self.starts = 0
        self.failure: str | None = None
        self.documents: dict[str, Document] = {}
        self.suffixes: set[str] = set()  # of the files that were ever opened
        self.client_settings: Any = launch.client.settings
        self.viewers: list[Viewer] = []
        self.puller = Puller(self, lambda: [key for viewer in self.viewers for key in viewer.shown(self)])
        self.apply_edit: Callable[[Json], Json] = refuse_edit
        # Run beside each process, for as long as it lives.
        self.companions: list[Callable[[ServerProcess], Coroutine[Any, Any, None]]] = []
        self.used = anyio.current_time()
        self.paused = False  # while the server is shown older texts, which no client may be answered from
        self._users = 0
        self._refusals = 0
        self._requests = Requests(lambda: None if self.paused else self.link, self._touch)
        self._notifications: deque[Message] = deque(maxlen=1000)

    @property
    def server(self) -> Server:
        return self.launch.server

    @property
    def dialect(self) -> Dialect:
        return self.launch.dialect

    @property
    def capabilities(self) -> ServerCapabilities:
        return self.process.capabilities if self.process else _NO_CAPABILITIES

    @property
    def live(self) -> ServerProcess | None:
        """The process, while it takes requests."""
        process = self.process
        return process if process and self.state is State.RUNNING and not process.closed else None

    @property
    def link(self) -> Link | None:
        return process.link if (process := self.live) else None

    @property
    def pid(self) -> int | None:
        return self.process.pid if self.process and not self.process.closed else None

    @property
    def running(self) -> bool:
        return self.state in lifecycle.ACTIVE

    @property
    def installing(self) -> bool:
        """Only the download of a private copy takes any time before there is a command."""
        return self.state is State.STARTING and not (self.command or self.failure)

    @property
    def stopping(self) -> bool:
        return self.state in lifecycle.ENDING

    @property
    def has_work(self) -> bool:
        return bool(self._requests or self.puller.busy)

    @property
    def idle(self) -> bool:
        return not (self._users or self.has_work)

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        """Work that an idle stop must not cut."""
        self._users += 1
        try:
            yield
        finally:
            self._users -= 1
            self._touch()

    def settings(self) -> Any:
        defaults = self.dialect.default_settings(self.server, self.params.get("initializationOptions"))
        return merged(merged(defaults, self.server.settings), self.client_settings)

    def advance(self, event: Event) -> None:
        self.state = lifecycle.after(self.state, event)
        self.changed.fire()

    def wake(self) -> None:
        self._touch()
        self.advance(Event.NEEDED)

    async def ready(self) -> ServerProcess:
        """Start the server if need be. Raises UserError if it cannot run."""
        refusals = self._refusals
        while not (process := self.live):
            if self.state in lifecycle.REFUSING or self._refusals != refusals:
                raise UserError(self.failure or f"{self.server.name} was stopped")
            if lifecycle.after(self.state, Event.NEEDED) is not self.state:
                self.wake()
            await self.changed.wait()
        return process

    def heard(self) -> None:
        if self.process:
            self.process.heard()

    def announce(self, key: str, uri: str | None = None) -> None:
        for viewer in () if self.paused else self.viewers:
            viewer.publish(key, uri)

    def show_warning(self, text: str) -> None:
        for viewer in self.viewers:
            viewer.warn(text)

    # Documents

    def open(self, key: str, document: Document) -> None:
        if key in self.documents:
            return self.edit(key, document.text)
        self.documents[key] = document
        self.suffixes.add(os.path.splitext(key)[1])
        self.notify_if_running(document.did_open())
        return self._edited(key)

    def edit(self, key: str, text: str, version: int = 0, ranged: list[Json] | None = None) -> None:
        kind = self.capabilities.sync.get("change") or FULL
        self.notify_if_running(
            self.documents[key].change(text, version, ranged, kind, self.capabilities.encoding)
        )
        self._edited(key)

    def save(self, key: str) -> None:
        if (options := self.capabilities.save_options()) is not None:
            self.notify_if_running(self.documents[key].did_save(options))
        self._edited(key)

    def close(self, key: str) -> None:
        if document := self.documents.pop(key, None):
            self.notify_if_running(document.did_close())
            self.puller.forget(key)

    def _edited(self, key: str) -> None:
        self.wake()
        self.heard()
        self.puller.edited(key)

    # Messages

    def notify_if_running(self, message: Message) -> None:
        """Send news that a later process learns by replay or from the disk."""
        if link := self.link:
            link.notify(message)

    def notify(self, message: Message) -> None:
        """Send a notification that the proxy does not interpret, now or to the next process."""
        (self.notify_if_running if self.link else self._notifications.append)(self._shielded(message))

    def request(self, message: Message, on_reply: OnReply) -> Cancel:
        if self.state in lifecycle.REFUSING or len(self._requests) >= MAX_REQUESTS:
            on_reply(messages.failure(messages.REQUEST_FAILED, self.refusal()))
            return lambda: None
        if not self.link:
            self.wake()
        if message.method == PULL and self.starts > bool(self.link):
            # A client that pulls may hold an earlier process's result id, which this one may have reused.
            params = message.params(dict)
            params.pop("previousResultId", None)
            message = message.with_params(params)
        return self._requests.add(self._shielded(message), on_reply)

    async def call(self, method: str, params: Any = None, shape: Any = Any) -> Any:
        return (await reply_to(self.request, messages.call(method, params))).result(shape)

    def send_waiting(self) -> None:
        self._requests.send_waiting()

    def _touch(self) -> None:
        self.used = anyio.current_time()

    def _shielded(self, message: Message) -> Message:
        params = message.fields.get("params")
        if params is None or not self.server.rejects_nulls or b"null" not in bytes(params):
            return message
        value = without_nulls(message.params(object))
        return message.with_params(value) if value is not None else messages.call(message.method)

    # Life cycle

    def stop(self, *, forever: bool = False) -> None:
        """End the process in good order. Unless `forever`, the next need starts another."""
        self.advance(Event.CLOSE if forever else Event.STOP)

    async def find_command(self) -> Sequence[str]:
        return await self.launch.command()

    def relaunch(self, launch: Launch, *, anew: bool = False) -> None:
        """Take up a changed configuration. Only a change to the server, or `anew`, takes a new process."""
        old, self.launch = self.launch, launch
        if anew or (old.server, old.trusted) != (launch.server, launch.trusted):
            self.advance(Event.RECONFIGURED)
            self.puller.invalidate()

    def refusal(self) -> str:
        cause = self.failure or f"{self.server.name} takes no more requests"
        if self.state is State.RESTING:
            return f"{cause} (it failed {restarts.LIMIT} times; next try in {restarts.REST_SECONDS} s)"
        return cause

    def refuse(self, cause: str) -> None:
        """No process will come for what is waiting."""
        self._refusals += 1
        self.puller.abandon()
        self._requests.fail_all(cause)
        self.changed.fire()

    def replay(self, process: ServerProcess) -> None:
        """Bring a new process to where the last one was: after an idle stop and after a crash alike."""
        self.failure = None
        self.starts += 1
        self.advance(Event.INITIALIZED)
        process.link.notify(messages.call("initialized", {}))
        self.dialect.begin(process, self.launch.root, for_editor=self.editor is not None)
        if self.server.settings or self.client_settings is not None:
            self.notify_if_running(
                messages.call("workspace/didChangeConfiguration", {"settings": self.settings()})
            )
        for document in self.documents.values():
            self.notify_if_running(document.did_open())
        while self._notifications:
            self.notify_if_running(self._notifications.popleft())
        self.send_waiting()
        self.puller.restart()
        self.heard()


def refuse_edit(_: Json) -> Json:
    return {"applied": False, "failureReason": "no tool call asked for an edit"}
