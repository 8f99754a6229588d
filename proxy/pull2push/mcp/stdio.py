"""A relay's MCP connection. Many never call a tool, so the SDK is loaded only for the first that does."""

import contextlib
from collections.abc import Awaitable, Callable
from importlib import import_module

import anyio
import anyio.abc
import anyio.to_thread
from anyio.streams.memory import MemoryObjectReceiveStream

from pull2push import __version__
from pull2push.core.settings import section
from pull2push.home import UserError
from pull2push.mcp import catalog
from pull2push.mcp.workspace import Workspace
from pull2push.transport.link import GONE
from pull2push.wire import messages
from pull2push.wire.framing import Frames, frame
from pull2push.wire.messages import BAD_SHAPE, Json, Message

# Any other version is left to the SDK.
HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
STATELESS_VERSION = "2026-07-28"
_META = "io.modelcontextprotocol/"
_SERVER = {"name": catalog.NAME, "version": __version__}
_OFFER = {
    "capabilities": {
        "prompts": {"listChanged": False},
        "resources": {"subscribe": False, "listChanged": False},
        "tools": {"listChanged": False},
    },
    "instructions": catalog.INSTRUCTIONS,
}
_ANSWERED = "pull2push-answered"
_MAX_WAITING = 256


async def serve(workspace: Workspace, stream: anyio.abc.ByteStream) -> None:
    sending = anyio.Lock(fast_acquire=True)

    async def send(body: bytes) -> None:
        async with sending:
            await stream.send(frame(body))

    to_sdk, for_sdk = anyio.create_memory_object_stream[bytes](_MAX_WAITING)
    frames, loaded, opening = Frames(), False, dict[str, bytes]()
    with to_sdk, for_sdk, contextlib.closing(workspace):
        async with anyio.create_task_group() as tasks:
            with contextlib.suppress(*GONE):
                async for data in stream:
                    frames.feed(data)
                    for body in frames:
                        try:
                            message = messages.parse(body)
                        except messages.Malformed as error:
                            await send(messages.failure(error.code, str(error)).body(error.id))
                            continue
                        if not loaded and message.id is None:
                            if message.method == "notifications/initialized":
                                opening[message.method] = body
                        elif not loaded and (reply := _early(workspace, message)):
                            await send(reply.body(message.id))
                            if message.method == "initialize":
                                opening[message.method] = message.body(_ANSWERED)
                        else:
                            if not loaded:
                                tasks.start_soon(_hand_over, workspace, for_sdk, send)
                            for each in (*opening.values(), body):
                                await to_sdk.send(each)
                            loaded, opening = True, {}
            tasks.cancel_scope.cancel()


async def _hand_over(
    workspace: Workspace, bodies: MemoryObjectReceiveStream[bytes], send: Callable[[bytes], Awaitable[None]]
) -> None:
    # In a thread, so that other clients are served meanwhile.
    await anyio.to_thread.run_sync(import_module, "pull2push.mcp.sdk", abandon_on_cancel=True)
    from pull2push.mcp import sdk

    await sdk.converse(workspace, bodies, send, answered=_ANSWERED)


def _early(workspace: Workspace, message: Message) -> Message | None:
    """The reply to a request that needs no SDK."""
    try:
        result = _result(workspace, message.method, message.params(object) or {})
    except UserError as error:
        return messages.failure(messages.INVALID_REQUEST, str(error))
    except BAD_SHAPE:
        return None
    return None if result is None else messages.success(result)


def _result(workspace: Workspace, method: str, params: object) -> Json | None:
    if method == "initialize":
        asked = section(params, "protocolVersion")
        parts = ("capabilities", "clientInfo.name", "clientInfo.version")
        if asked in HANDSHAKE_VERSIONS and all(section(params, part) is not None for part in parts):
            return _OFFER | {"protocolVersion": asked, "serverInfo": _SERVER}
        return None
    listed = catalog.LISTS[method](workspace) if method in catalog.LISTS else None
    version = section(section(params, "_meta"), f"{_META}protocolVersion")
    if version is None:
        return {} if method == "ping" else listed
    if method == "server/discover":
        listed = _OFFER | {"supportedVersions": [STATELESS_VERSION]}
    if version != STATELESS_VERSION or listed is None:
        return None
    return listed | catalog.UNCACHED | {"_meta": {f"{_META}serverInfo": _SERVER}}
