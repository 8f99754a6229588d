"""The hub: it accepts this user's relays, and leaves soon after its last client and backend."""

import contextlib
import hmac
import marshal
import os
import socket
import sys

import anyio
import anyio.abc

from pull2push.engine import engine as engines
from pull2push.engine.shared import SharedEngine
from pull2push.hub import heap
from pull2push.hub.address import SECRET_LENGTH
from pull2push.hub.service import Service
from pull2push.transport.link import GONE
from pull2push.transport.log import log
from pull2push.transport.pipes import Pipes
from pull2push.wire.framing import Frames, FramingError, frame

LINGER_SECONDS = 3
_GREETING_SECONDS = 10


class _Hub:
    def __init__(self, service: Service, secrets: tuple[bytes, bytes] | None) -> None:
        self._service, self._secrets = service, secrets
        self.scope = anyio.CancelScope()
        self.connections: set[socket.socket] = set()

    async def accept(self, listener: socket.socket) -> None:
        listener.setblocking(False)
        while True:
            await anyio.wait_readable(listener)
            try:
                self._service.engine.start(self._connection, listener.accept()[0])
            except OSError:  # it hung up, or descriptors have run out
                await anyio.sleep(0.05)

    async def leave_when_unused(self, own_file: str) -> None:
        engine, used = self._service.engine, anyio.current_time()
        # Without its file nobody can reach it any more, and another hub may have taken its place.
        while anyio.current_time() - used < LINGER_SECONDS and (self.connections or os.path.exists(own_file)):
            await anyio.sleep(0.5)
            agents = self._service.hooks.clients()  # always asked, as that releases those that have exited
            kept = any(project.kept_until > anyio.current_time() for project in engine.projects.values())
            if agents or kept or self.connections or any(backend.running for backend in engine.backends):
                used = anyio.current_time()
        self.scope.cancel()

    async def _connection(self, peer: socket.socket) -> None:
        self.connections.add(peer)
        stream: anyio.abc.ByteStream
        if sys.platform == "win32" or self._secrets:
            stream = await anyio.abc.SocketStream.from_socket(peer)
        else:
            stream = Pipes(peer.fileno(), peer.fileno())
        try:
            with anyio.fail_after(_GREETING_SECONDS):
                hello = await self._greeting(stream)
            await stream.send(frame(b"ok"))
            if hello["kind"] == "stop":
                await stream.send(frame(marshal.dumps({"pid": os.getpid()})))
                self.scope.cancel()
                await anyio.sleep_forever()  # the asker waits for this connection's end, which is the exit
            await self._service.serve(hello, stream)
        except* (*GONE, FramingError):
            pass
        finally:
            self.connections.discard(peer)
            await stream.aclose()
            peer.close()

    async def _greeting(self, stream: anyio.abc.ByteStream) -> dict[str, str]:
        if self._secrets:
            given = b""
            while len(given) < SECRET_LENGTH:
                given += await stream.receive(SECRET_LENGTH - len(given))
            if not hmac.compare_digest(given, self._secrets[0]):
                raise PermissionError("a wrong secret")
            await stream.send(frame(self._secrets[1]))
        frames = Frames()
        while (body := next(frames, None)) is None:
            frames.feed(await stream.receive())
        hello: dict[str, str] = marshal.loads(body)
        return hello


def main(listener: socket.socket, secrets: tuple[bytes, bytes] | None, own_file: str) -> None:
    async def run() -> None:
        async with engines.running(SharedEngine) as engine:
            hub = _Hub(Service(engine), secrets)
            log.info("hub started")
            with hub.scope:
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(hub.accept, listener)
                    tasks.start_soon(hub.leave_when_unused, own_file)
                    tasks.start_soon(heap.tidy_in_lulls)
            with contextlib.suppress(OSError):
                os.unlink(own_file)
                os.unlink(f"{os.path.splitext(own_file)[0]}.pid")
            listener.close()
            await engine.close()
            log.info("hub stopped")
            for peer in hub.connections:
                # An empty frame tells a relay that this end is meant, so that it starts no hub in its place.
                with contextlib.suppress(OSError):
                    peer.send(frame(b""))
            os._exit(0)  # worker threads may still be blocked

    # By default a busy thread holds the interpreter for 5 ms after each of the loop's system calls.
    sys.setswitchinterval(0.001)
    anyio.run(run)
