"""The API session of a TypeScript 7 process. Its protocol is tied to the version, so any of it may fail."""

import contextlib
import os
import sys
from collections.abc import AsyncIterator, Sequence
from typing import Any

import anyio
import anyio.abc
import msgspec

from pull2push.transport.link import Link
from pull2push.transport.log import log
from pull2push.wire import messages
from pull2push.wire.framing import FramingError
from pull2push.wire.messages import BAD_SHAPE, Json, RpcError

FAILURES = (RpcError, OSError, *BAD_SHAPE)


class Parsed(msgspec.Struct, rename="camel"):
    options: Json = {}
    project_references: list[Json] | None = None


class ProjectInfo(msgspec.Struct, rename="camel"):
    id: str
    handle: int
    parsed_command_line: Parsed
    config_file_name: str | None = None

    def references(self) -> set[str]:
        """The configuration files of the projects that it refers to."""
        paths = (os.path.normpath(each["path"]) for each in self.parsed_command_line.project_references or ())
        return {path if path.endswith(".json") else os.path.join(path, "tsconfig.json") for path in paths}


class Removed(msgspec.Struct, rename="camel"):
    removed_projects: list[str] | None = None


class Taken(msgspec.Struct):
    snapshot: int
    projects: list[ProjectInfo]
    changes: Removed | None = None


class Api:
    def __init__(self, link: Link, lsp: Link) -> None:
        self.link, self._lsp = link, lsp

    async def take(self, changes: Json, base: int | None = None) -> Taken:
        """A snapshot of all that the server has been told. With `base`, only changed projects are listed."""
        # The API has its own socket, so it could overtake notifications. A request on their channel cannot.
        await self._lsp.call("workspace/willRenameFiles", {"files": []})
        params = {"changes": changes} | ({} if base is None else {"baseSnapshot": base})
        taken: Taken = await self.link.call("getCurrentLanguageServerSnapshot", params, Taken)
        return taken

    def release(self, snapshot: int) -> None:
        self.link.request(messages.call("release", {"snapshot": snapshot}), lambda _: None)

    async def names(self, snapshot: int, project: int) -> list[str]:
        """Every file of a project's program."""
        names = await self.link.call("getSourceFileNames", {"snapshot": snapshot, "project": project})
        return [sys.intern(os.path.normpath(name)) for name in names or () if os.path.isabs(name)]

    async def batch(self, method: str, params: Sequence[Json]) -> list[Any]:
        """The results of many calls. One that fails gives None."""
        requests = [{"method": method, "params": each} for each in params]
        reply = await self.link.call("batchRequests", {"requests": requests}) if requests else {}
        return [response.get("result") for response in reply.get("responses", ())]


@contextlib.asynccontextmanager
async def session(lsp: Link) -> AsyncIterator[Api | None]:
    """None if this version has no such session, or a sandbox forbids its socket."""
    try:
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
