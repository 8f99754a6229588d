"""A Windows named pipe as a byte stream. anyio has none, and a plain handle cannot read and write at once."""

import asyncio
from typing import Any

import anyio
import anyio.abc


class _Pipe(anyio.abc.ByteStream):
    def __init__(self, reader: asyncio.StreamReader, transport: asyncio.WriteTransport) -> None:
        self._reader, self._transport = reader, transport

    async def receive(self, max_bytes: int = 65536) -> bytes:
        if data := await self._reader.read(max_bytes):
            return data
        raise anyio.EndOfStream

    async def send(self, item: bytes) -> None:
        self._transport.write(item)

    async def aclose(self) -> None:
        self._transport.close()

    send_eof = aclose


async def connect(name: str) -> anyio.abc.ByteStream:
    loop: Any = asyncio.get_running_loop()  # only Windows' loop has the method
    reader = asyncio.StreamReader()
    transport, _ = await loop.create_pipe_connection(lambda: asyncio.StreamReaderProtocol(reader), name)
    return _Pipe(reader, transport)
