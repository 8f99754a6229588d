"""File descriptors as byte streams: this process's stdio, and pipes to a server."""

import contextlib
import os
import stat
import sys

import anyio
import anyio.abc
import anyio.to_thread

_CHUNK = 1 << 16


class Pipes(anyio.abc.ByteStream):
    """Reads from one descriptor and writes to another. `unread` is what was taken from the first before."""

    def __init__(self, source: int, sink: int, unread: bytes = b"") -> None:
        self._source, self._sink, self._unread = source, sink, unread
        self._polls_source, self._polls_sink = _pollable(source), _pollable(sink)
        # The default limiter is shared, and a read holds its thread for as long as the peer is silent.
        self._threads = anyio.CapacityLimiter(2)
        if sys.platform != "win32" and self._polls_sink:
            os.set_blocking(sink, False)

    async def receive(self, max_bytes: int = _CHUNK) -> bytes:
        if self._unread:
            data, self._unread = self._unread, b""
        elif self._polls_source:
            await anyio.wait_readable(self._source)
            data = os.read(self._source, max_bytes)
        else:
            data = await anyio.to_thread.run_sync(
                os.read, self._source, max_bytes, abandon_on_cancel=True, limiter=self._threads
            )
        if not data:
            raise anyio.EndOfStream
        return data

    def send_nowait(self, data: bytes | memoryview) -> int:
        """Write what fits without waiting, and return how much that was. Errors are left to `send`."""
        if self._polls_sink:
            with contextlib.suppress(OSError):
                return os.write(self._sink, data)
        return 0

    async def send(self, item: bytes) -> None:
        rest = memoryview(item)
        while rest:
            if self._polls_sink:
                await anyio.wait_writable(self._sink)
                with contextlib.suppress(BlockingIOError):
                    rest = rest[os.write(self._sink, rest) :]
            else:
                written = await anyio.to_thread.run_sync(
                    os.write, self._sink, rest, abandon_on_cancel=True, limiter=self._threads
                )
                rest = rest[written:]

    async def send_eof(self) -> None:
        """The descriptors belong to whoever opened them."""

    aclose = send_eof


def _pollable(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return sys.platform != "win32" and (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode))
