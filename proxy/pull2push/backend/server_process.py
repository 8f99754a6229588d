"""One run of a server: its link, what it can do, and what it is busy with."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import anyio

from pull2push.core.capabilities import ServerCapabilities
from pull2push.transport.link import Link
from pull2push.transport.signal import Signal
from pull2push.wire.messages import Id

_T = TypeVar("_T")


class ServerProcess:
    def __init__(self, command: Sequence[str], pid: int, link: Link, changed: Signal) -> None:
        self.command, self.pid, self.link, self._changed = command, pid, link, changed
        self.capabilities = ServerCapabilities()
        self.started = self.last_heard = anyio.current_time()
        # The tokens of the work in progress, and who hears of each piece of work that begins.
        self.progress: set[Id] = set()
        self.on_work: Callable[[Id], None] = lambda _: None
        # Only a dialect can know these two: that an empty report means nothing yet, as the server
        # still loads the project, and why all of its reports would be incomplete.
        self.loading = False
        self.fault: str | None = None
        # The last error that it asked to have shown.
        self.complaint: str | None = None
        self._attached: dict[type, Any] = {}

    @property
    def closed(self) -> bool:
        return self.link.closed

    async def call(self, method: str, params: Any = None, shape: Any = Any) -> Any:
        return await self.link.call(method, params, shape)

    def attach(self, value: object) -> None:
        """Keep a value that holds for this run only. There is one of each class."""
        self._attached[type(value)] = value

    def attached(self, kind: type[_T]) -> _T | None:
        return self._attached.get(kind)

    def heard(self) -> None:
        self.last_heard = anyio.current_time()
        self._changed.fire()

    async def quiet(self, seconds: float) -> None:
        """Wait until the server reports no work in progress and has been silent for this long."""
        while not self.closed:
            left = self.last_heard + seconds - anyio.current_time()
            if left <= 0 and not self.progress:
                return
            with anyio.move_on_after(math.inf if self.progress else left):
                await self._changed.wait()
