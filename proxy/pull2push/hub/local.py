"""The engine in a relay's own process, for where no hub can be reached or started, as in a sandbox."""

import atexit
import contextlib
import os
import threading
from collections.abc import Callable
from typing import NamedTuple

import anyio

from pull2push.engine import engine as engines
from pull2push.engine.shared import SharedEngine
from pull2push.hub.service import Service
from pull2push.transport.link import GONE
from pull2push.transport.pipes import Pipes
from pull2push.wire.messages import Json

_TICK_SECONDS = 0.01


class ClientEnd(NamedTuple):
    receive: Callable[[int], bytes]
    send: Callable[[bytes], None]
    close: Callable[[], None]


def serve_in_process(hello: Json) -> ClientEnd:
    (their_source, our_sink), (our_source, their_sink) = os.pipe(), os.pipe()

    async def tick() -> None:
        # A sandbox that forbids sending on sockets also keeps threads from waking the event loop.
        while True:
            await anyio.sleep(_TICK_SECONDS)

    async def serve() -> None:
        async with engines.running(SharedEngine) as engine:
            engine.start(tick)
            with contextlib.suppress(*GONE):
                await Service(engine).serve(hello, Pipes(their_source, their_sink))

    def run() -> None:
        try:
            anyio.run(serve)
        finally:
            os.close(their_sink)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    sink = open(our_sink, "wb")  # noqa: SIM115 - it lives as long as the connection

    def send(data: bytes) -> None:
        sink.write(data)
        sink.flush()

    def close() -> None:
        sink.close()
        thread.join(5)

    atexit.register(close)
    return ClientEnd(lambda size: os.read(our_source, size), send, close)
