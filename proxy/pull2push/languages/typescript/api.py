"""The API session of a TypeScript 7 process. Its protocol is tied to the version, so any of it may fail."""

import contextlib
import os
import sys
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from typing import Any

import anyio
import anyio.abc
import msgspec
from msgspec import Raw

from pull2push.transport.link import Link
from pull2push.transport.log import log
from pull2push.wire import messages
from pull2push.wire.framing import FramingError
from pull2push.wire.messages import BAD_SHAPE, REQUEST_FAILED, Json, Message, RpcError

FAILURES = (RpcError, OSError, *BAD_SHAPE)
_SECONDS = 60


class Parsed(msgspec.Struct, rename="camel"):
    options: Json = {}
    project_references: list[Json] | None = None
    # Left undecoded, as it comes with every snapshot and is seldom needed.
    file_names: Raw = Raw(b"[]")


class ProjectInfo(msgspec.Struct, rename="camel"):
    id: str
    handle: int
    parsed_command_line: Parsed
    config_file_name: str | None = None


class Removed(msgspec.Struct, rename="camel"):
    removed_projects: list[str] | None = None


class Taken(msgspec.Struct):
    snapshot: int
    projects: list[ProjectInfo]
    changes: Removed | None = None


class Call:
    """A request that is on its way, so that the server works on it while others are sent or awaited."""

    def __init__(self, api: "Api", method: str, params: Any, then: Callable[[], None]) -> None:
        self._api, self._method, self._then = api, method, then
        self._reply: Message | None = None
        self._arrived = anyio.Event()
        api.link.request(messages.call(method, params), self._receive)

    def _receive(self, reply: Message) -> None:
        self._reply = reply
        self._arrived.set()
        self._then()

    @property
    def done(self) -> bool:
        return self._reply is not None

    async def result(self, shape: Any = Any) -> Any:
        if not self.done:
            with self._api.in_time(self._method):
                await self._arrived.wait()
        assert self._reply
        return self._reply.result(shape)

    async def results(self) -> list[Any]:
        """Of a batch. Raises RpcError if any of its calls failed."""
        reply = await self.result()
        causes = [each["error"] for each in reply["responses"] if each.get("error")]
        if causes or reply.get("continuationToken"):
            raise RpcError(REQUEST_FAILED, str(causes[0] if causes else "the reply is too long")[:300])
        return [each.get("result") for each in reply["responses"]]


class Api:
    def __init__(self, link: Link, lsp: Link) -> None:
        self.link, self.lsp = link, lsp
        # Set once it has hung or failed to load a project. The process then goes on without it.
        self.broken = False

    @contextlib.contextmanager
    def in_time(self, what: str) -> Iterator[None]:
        with anyio.move_on_after(_SECONDS) as wait:
            yield
        if wait.cancelled_caught:
            self.broken = True
            raise RpcError(REQUEST_FAILED, f"TypeScript's API did not answer {what} in {_SECONDS} s")

    def send(self, method: str, params: Any, then: Callable[[], None] = lambda: None) -> Call:
        return Call(self, method, params, then)

    def batch(self, calls: Iterable[tuple[str, Json]], then: Callable[[], None] = lambda: None) -> Call:
        return self.send("batchRequests", {"requests": [{"method": m, "params": p} for m, p in calls]}, then)

    async def take(self, changes: Json, base: int | None = None) -> Taken:
        """A snapshot of all that the server has been told. With `base`, only changed projects are listed."""
        # The API has its own socket, so it could overtake notifications. A request on their channel cannot.
        with self.in_time("willRenameFiles"):
            await self.lsp.call("workspace/willRenameFiles", {"files": []})
        params = {"changes": changes} | ({} if base is None else {"baseSnapshot": base})
        taken: Taken = await self.send("getCurrentLanguageServerSnapshot", params).result(Taken)
        return taken

    def release(self, snapshot: int) -> None:
        self.send("release", {"snapshot": snapshot})

    async def listing(self, snapshot: int, project: int) -> bytes:
        """Every file of a project's program, for `file_names`."""
        call = self.send("getSourceFileNames", {"snapshot": snapshot, "project": project})
        return bytes(await call.result(Raw))

    async def names(self, snapshot: int, project: int) -> list[str]:
        return file_names(await self.listing(snapshot, project))


def file_names(listing: bytes) -> list[str]:
    names: list[str] = msgspec.json.decode(listing) or []
    return [sys.intern(os.path.normpath(name)) for name in names if os.path.isabs(name)]


@contextlib.asynccontextmanager
async def session(lsp: Link) -> AsyncIterator[Api | None]:
    """None if this version has no such session, or a sandbox forbids its socket."""
    try:
        with anyio.fail_after(_SECONDS):
            stream = await _connect((await lsp.call("custom/initializeAPISession", {}))["pipe"])
    except FAILURES as error:
        log.info("no TypeScript API session", cause=str(error))
        yield None
        return
    link = Link("TypeScript's API", stream)

    async def read() -> None:
        with contextlib.suppress(FramingError):  # it was killed inside a reply; every call has failed by now
            await link.run(lambda _: None)

    async with stream, anyio.create_task_group() as tasks:
        tasks.start_soon(read)
        link.request(messages.call("initialize"), lambda _: None)
        yield Api(link, lsp)
        tasks.cancel_scope.cancel()


if sys.platform == "win32":

    async def _connect(pipe: str) -> anyio.abc.ByteStream:
        from pull2push.transport.named_pipe import connect

        return await connect(pipe)

else:

    async def _connect(pipe: str) -> anyio.abc.ByteStream:
        try:
            return await anyio.connect_unix(pipe)
        finally:
            # A server that is killed would leave these behind.
            with contextlib.suppress(OSError):
                os.unlink(pipe)
                if os.path.basename(folder := os.path.dirname(pipe)).startswith("typescript-api-"):
                    os.rmdir(folder)
