"""One language server, as if it never stopped: its documents, settings and requests outlive each process."""

import math
import os
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import anyio

from pull2push.backend.client import Launch
from pull2push.backend.puller import Puller
from pull2push.backend.requests import MAX_REQUESTS, Requests
from pull2push.backend.server_process import live
from pull2push.config.server import Server
from pull2push.core import restarts
from pull2push.core.capabilities import PULL, ServerCapabilities
from pull2push.core.documents import FULL, Document
from pull2push.core.settings import merged, without_nulls
from pull2push.home import UserError
from pull2push.languages import dialect_of
from pull2push.languages.typescript import preferences
from pull2push.transport.link import Cancel, Link, OnReply, reply_to
from pull2push.transport.log import log
from pull2push.transport.process import Child
from pull2push.transport.signal import Signal
from pull2push.wire import messages
from pull2push.wire.messages import Id, Json, Message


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
        self.documents: dict[str, Document] = {}
        self.capabilities = ServerCapabilities()
        self.dialect = dialect_of(self)
        self.puller = Puller(self)
        self.puller.shown = lambda: [key for viewer in self.viewers for key in viewer.shown(self)]
        self.viewers: list[Viewer] = []
        self.client_settings: Any = launch.client.settings
        self.progress: set[Id] = set()
        self.apply_edit: Callable[[Json], Json] = refuse_edit
        # Run beside each process, for as long as it lives.
        self.companions: list[Callable[[], Any]] = []
        self.changed = Signal()
        self.child: Child | None = None
        self.suffixes: set[str] = set()  # of the files that were ever opened
        self.link: Link | None = None  # set once the process is ready for requests
        self.command: Sequence[str] = ()
        self.starts = 0
        self.failure: str | None = None
        self.used = self.last_heard = self.started = anyio.current_time()
        self.paused = False  # while the server is shown older texts, which no client may be answered from
        self.holds = 0  # work in progress that an idle stop must not cut
        self._requests = Requests(lambda: None if self.paused or self.stopping else self.link, self._touch)
        self._notifications: deque[Message] = deque(maxlen=1000)
        self._wanted = self._stopping = self._closed = self._resting = False
        self._failures = self._first_epoch = 0

    @property
    def server(self) -> Server:
        return self.launch.server

    @property
    def running(self) -> bool:
        return self.child is not None or self._wanted

    @property
    def installing(self) -> bool:
        """Only the private compiler's download takes any time before there is a command."""
        return self._wanted and not (self.command or self.failure)

    @property
    def stopping(self) -> bool:
        return self._stopping or self._closed

    @property
    def idle(self) -> bool:
        return not (self._requests or self.holds or self.puller.busy)

    def settings(self) -> Any:
        given = self.params.get("initializationOptions")
        defaults = preferences.as_settings(self.server, given)
        return merged(merged(defaults, self.server.settings), self.client_settings)

    def wake(self) -> None:
        self._touch()
        self._wanted = not self._resting
        self.changed.fire()

    async def ready(self) -> Link:
        """Start the server if need be. Raises UserError if it cannot run."""
        failures = self._failures
        while not self.link or self.link.closed or self.stopping:
            if self._closed or self._resting or self._failures != failures:
                raise UserError(self.failure or f"{self.server.name} was stopped")
            if not self._wanted:
                self.wake()
            await self.changed.wait()
        return self.link

    def heard(self) -> None:
        self.last_heard = anyio.current_time()
        self.changed.fire()

    async def quiet(self, seconds: float) -> None:
        """Wait until the server reports no work in progress and has been silent for this long."""
        while True:
            left = max(self.last_heard, self.started) + seconds - anyio.current_time()
            if left <= 0 and not self.progress:
                return
            with anyio.move_on_after(math.inf if self.progress else left):
                await self.changed.wait()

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
        if self.link:
            self.link.notify(message)

    def notify(self, message: Message) -> None:
        """Send a notification that the proxy does not interpret, now or to the next process."""
        (self.notify_if_running if self.link else self._notifications.append)(self._shielded(message))

    def request(self, message: Message, on_reply: OnReply) -> Cancel:
        if self._closed or self._resting or len(self._requests) >= MAX_REQUESTS:
            on_reply(messages.failure(messages.REQUEST_FAILED, self._refusal()))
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
        self._stopping, self._wanted = self.child is not None, False
        self._closed |= forever
        self.changed.fire()

    def relaunch(self, launch: Launch, *, anew: bool = False) -> None:
        """Take up a changed configuration. Only a change to the server, or `anew`, takes a new process."""
        old, self.launch = self.launch, launch
        if anew or (old.server, old.trusted) != (launch.server, launch.trusted):
            self._resting = False
            self.stop()
            self.puller.invalidate()

    async def stopped(self) -> None:
        await self.changed.until(lambda: self.child is None)

    async def run(self) -> None:
        budget = restarts.Restarts()
        while not self._closed:
            await self.changed.until(lambda: self._wanted or self._closed)
            if self._closed:
                break
            starts = self.starts
            failure = await live(self)
            self._wanted = bool((self._stopping and self._wanted) or self._requests or self.puller.busy)
            self._stopping = False
            self.changed.fire()
            if not failure:
                budget = restarts.Restarts()
            elif not self._closed:
                launched = self.starts > starts
                served = anyio.current_time() - self.started, self.puller.epoch - self._first_epoch
                await self._recover(
                    failure, budget.crashed(*(served if launched else (0, 0))), launched=launched
                )
        self._refuse(f"{self.server.name} was stopped")

    async def _recover(self, failure: str, delay: float | None, *, launched: bool) -> None:
        log.warning("server failed", server=self.server.name, cause=failure)
        self.failure = failure
        if delay is None:
            self._resting = True
            self.show_warning(self._refusal())
        if delay is None or not launched:
            self._refuse(self._refusal())
        # What a crash cut short is taken up again; what was shown is checked against the new process.
        self._wanted = delay is not None and (self._wanted or bool(self.puller.shown()))
        with anyio.move_on_after(restarts.REST_SECONDS if delay is None else delay):
            await self.changed.until(lambda: self._closed or (delay is None and not self._resting))
        self._resting = False
        self._wanted |= self.puller.busy  # for the edits that were made meanwhile

    def _refusal(self) -> str:
        rest = f" (it failed {restarts.LIMIT} times; next try in {restarts.REST_SECONDS} s)"
        return (self.failure or f"{self.server.name} takes no more requests") + rest * self._resting

    def _refuse(self, cause: str) -> None:
        self._failures += 1
        self._wanted = False
        self.puller.abandon()
        self._requests.fail_all(cause)
        self.changed.fire()

    def replay(self, link: Link) -> None:
        """Bring a new process to where the last one was: after an idle stop and after a crash alike."""
        self.link, self.failure = link, None
        self.starts += 1
        self._first_epoch = self.puller.epoch
        link.notify(messages.call("initialized", {}))
        self.dialect.begin()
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
