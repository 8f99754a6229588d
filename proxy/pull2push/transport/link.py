"""One JSON-RPC connection. Sending never waits, and every request gets exactly one reply."""

import itertools
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any

import anyio
import anyio.abc

from pull2push.transport.log import log
from pull2push.transport.pipes import Pipes
from pull2push.transport.signal import Signal
from pull2push.wire import messages
from pull2push.wire.framing import Frames, frame
from pull2push.wire.messages import Id, Message, RpcError

OnReply = Callable[[Message], None]
Cancel = Callable[[], None]

MAX_BACKLOG = 32 * 1024 * 1024
GONE = (anyio.EndOfStream, anyio.BrokenResourceError, anyio.ClosedResourceError, OSError)
_FLUSH_SECONDS = 2


async def reply_to(send: Callable[[Message, OnReply], Cancel], message: Message) -> Message:
    """Send a request and wait for its reply. Cancelling the wait cancels the request."""
    replies: list[Message] = []
    arrived = anyio.Event()

    def on_reply(reply: Message) -> None:
        replies.append(reply)
        arrived.set()

    cancel = send(message, on_reply)
    try:
        await arrived.wait()
    finally:
        if not replies:
            cancel()
    return replies[0]


class Link:
    def __init__(self, name: str, stream: anyio.abc.ByteStream) -> None:
        self.name, self._stream = name, stream
        self.closed = False
        self._outbox: list[bytes] = []
        self._backlog = 0
        self._largest = 0  # the largest message in the backlog, which says nothing about the peer
        self._changed = Signal()
        self._reading = anyio.CancelScope()
        self._ids = itertools.count(1)
        self._waiting: dict[Id, OnReply] = {}
        self._abandoned: deque[Id] = deque(maxlen=100)

    def notify(self, message: Message) -> None:
        self._send(message, None)

    def reply(self, id: Id | None, reply: Message) -> None:
        self._send(reply, id)

    def request(self, message: Message, on_reply: OnReply) -> Cancel:
        """Send under an id of this link's own. After a cancel, `on_reply` is not called."""
        if self.closed:
            on_reply(self._lost())
            return lambda: None
        id = next(self._ids)
        self._waiting[id] = on_reply
        self._send(message, id)

        def cancel() -> None:
            if self._waiting.pop(id, None):
                self._abandoned.append(id)
                self.notify(messages.call("$/cancelRequest", {"id": id}))

        return cancel

    async def call(self, method: str, params: Any = None, shape: Any = Any) -> Any:
        return (await reply_to(self.request, messages.call(method, params))).result(shape)

    async def caught_up(self, most: int, seconds: float) -> None:
        """Wait until the peer is still working on at most this many cancelled requests."""
        if len(self._abandoned) > most:
            with anyio.move_on_after(seconds) as wait:
                await self._changed.until(lambda: len(self._abandoned) <= most)
            if wait.cancelled_caught:  # some peers never answer a cancelled request
                self._abandoned.clear()

    def close(self) -> None:
        """Stop reading. What is already queued is still sent."""
        self._reading.cancel()

    async def run(
        self, handle: Callable[[Message], None], drain: Callable[[], Awaitable[None]] | None = None
    ) -> None:
        """Serve until either side closes, then let `drain` send the last replies. Raises FramingError."""
        error: Exception | None = None
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._write)
            try:
                with self._reading:
                    await self._read(handle)
                if drain and not self.closed:
                    await drain()
            except Exception as caught:  # raised below, so that it is not wrapped in a group
                error = caught
            finally:
                self.closed = True
                while self._waiting:
                    self._waiting.pop(next(iter(self._waiting)))(self._lost())
            with anyio.move_on_after(_FLUSH_SECONDS):
                await self._changed.until(lambda: not self._backlog)
            tasks.cancel_scope.cancel()
        if error:
            raise error

    def _lost(self) -> Message:
        return messages.failure(messages.REQUEST_FAILED, f"the connection to {self.name} ended")

    async def _read(self, handle: Callable[[Message], None]) -> None:
        frames = Frames()
        while True:
            try:
                frames.feed(await self._stream.receive())
            except GONE:
                return frames.end()
            for body in frames:
                self._dispatch(body, handle)
                if self._reading.cancel_called:
                    return None

    def _dispatch(self, body: bytes, handle: Callable[[Message], None]) -> None:
        try:
            message = messages.parse(body)
        except messages.Malformed as error:
            log.warning("malformed message", peer=self.name, cause=str(error))
            if error.has_method or not (error.has_outcome or error.id in self._waiting):
                return self.reply(error.id, messages.failure(error.code, str(error)))
            message = messages.failure(error.code, f"{self.name} sent a malformed reply: {error}")
            message.id = error.id
        log.debug("received", peer=self.name, method=message.method, id=message.id, size=len(body))
        try:
            if message.method:
                handle(message)
            elif message.id is not None and (on_reply := self._waiting.pop(message.id, None)):
                on_reply(message)
            elif message.id is not None and message.id in self._abandoned:
                self._abandoned.remove(message.id)
                self._changed.fire()
        except (RpcError, *messages.BAD_SHAPE) as error:
            log.warning("refused a message", peer=self.name, method=message.method, cause=repr(error)[:200])
            if message.method and message.id is not None:
                known = isinstance(error, RpcError)
                code = error.code if isinstance(error, RpcError) else messages.INVALID_PARAMS
                self.reply(
                    message.id, messages.failure(code, str(error) if known else f"bad parameters: {error!r}")
                )
        return None

    def _send(self, message: Message, id: Id | None) -> None:
        if self.closed:
            return None
        if self._backlog - self._largest > MAX_BACKLOG:
            log.warning("dropped a peer", peer=self.name, cause=f"{self.name} stopped reading")
            self.closed = True
            return self.close()
        data = frame(message.body(id))
        # Writing here, not in the task, saves two turns of the event loop on every message.
        if not self._backlog and isinstance(self._stream, Pipes):
            data = data[self._stream.send_nowait(data) :]
        if data:
            self._outbox.append(data)
            self._largest = max(self._largest if self._backlog else 0, len(data))
            self._backlog += len(data)
            self._changed.fire()
        return None

    async def _write(self) -> None:
        while True:
            await self._changed.until(lambda: self._outbox)
            data, self._outbox = b"".join(self._outbox), []
            try:
                await self._stream.send(data)
            except GONE:
                self.close()
            self._backlog -= len(data)
            self._changed.fire()
