"""The requests that a backend owes a reply to. They wait for a process; those that only read outlive one."""

from collections.abc import Callable
from dataclasses import dataclass

from pull2push.core.restarts import can_retry
from pull2push.transport.link import Cancel, Link, OnReply
from pull2push.wire import messages
from pull2push.wire.messages import Message

MAX_REQUESTS = 10_000


@dataclass(eq=False)
class _Request:
    message: Message
    on_reply: OnReply
    cancel: Cancel | None = None  # set while a process has it
    retried: bool = False


class Requests:
    def __init__(self, link: Callable[[], Link | None], answered: Callable[[], None]) -> None:
        self._link, self._answered = link, answered
        self._open: dict[_Request, None] = {}

    def __len__(self) -> int:
        return len(self._open)

    def add(self, message: Message, on_reply: OnReply) -> Cancel:
        request = _Request(message, on_reply)
        self._open[request] = None
        self._send(request)

        def cancel() -> None:
            self._open.pop(request, None)
            if request.cancel:
                request.cancel()

        return cancel

    def send_waiting(self) -> None:
        for request in list(self._open):
            self._send(request)

    def fail_all(self, cause: str) -> None:
        for request in list(self._open):
            self._answer(request, messages.failure(messages.REQUEST_FAILED, cause))

    def _send(self, request: _Request) -> None:
        link = self._link()
        if not link or link.closed or request.cancel:
            return

        def on_reply(reply: Message) -> None:
            request.cancel = None
            if not link.closed:
                self._answer(request, reply)
            elif request.retried or not can_retry(request.message.method):
                self._answer(
                    request,
                    messages.failure(messages.REQUEST_FAILED, f"{link.name} ended before it answered"),
                )
            request.retried = True

        request.cancel = link.request(request.message, on_reply)

    def _answer(self, request: _Request, reply: Message) -> None:
        # Answering removes it, so a second reply cannot happen.
        if request in self._open:
            del self._open[request]
            self._answered()
            request.on_reply(reply)
