"""LSP over a WebSocket, one message a frame, with nothing let through that leads outside the folders."""

import contextlib

import anyio
import anyio.abc
import msgspec
from starlette.websockets import WebSocket, WebSocketDisconnect

from pull2push.core.settings import section
from pull2push.disk import files
from pull2push.mcp.allowed_roots import AllowedRoots
from pull2push.wire import messages
from pull2push.wire import text as texts
from pull2push.wire.framing import Frames, frame
from pull2push.wire.messages import BAD_SHAPE, Json, Message, RpcError
from pull2push.wire.uris import to_key, to_uri

# Settings, commands and a server's own methods can name any file or program, so they are not among these.
_FAMILIES = (
    *("textDocument/", "callHierarchy/", "typeHierarchy/", "completionItem/", "codeAction/", "codeLens/"),
    *("inlayHint/", "documentLink/", "workspaceSymbol/"),
)
_METHODS = (
    *("initialize", "initialized", "shutdown", "exit", "$/cancelRequest"),
    *("workspace/symbol", "workspace/willRenameFiles", "workspace/didChangeWatchedFiles"),
)
_OUTSIDE = "lies outside the folders that this server was started with"
_UNSAVED = (
    "pull2push checks files as they are on disk. For unsaved text, start `pull2push serve` with --editor."
)
_WARNING = 2


class ConfinedStream(anyio.abc.ByteStream):
    def __init__(self, socket: WebSocket, allowed: AllowedRoots, *, buffers: bool) -> None:
        self._socket, self._allowed = socket, allowed
        self._frames = Frames()
        self._warns_of_unsaved = not buffers

    async def receive(self, max_bytes: int = 0) -> bytes:
        while True:
            event = await self._socket.receive()
            if event["type"] == "websocket.disconnect":
                raise anyio.EndOfStream
            body = event.get("bytes") or (event.get("text") or "").encode()
            try:
                message = messages.parse(body)
            except messages.Malformed:
                return frame(body)  # for the link to refuse
            try:
                admitted = self._admitted(message)
                if self._warns_of_unsaved and _is_unsaved(message):
                    self._warns_of_unsaved = False
                    await self._warn(_UNSAVED)
                return frame(admitted.body(message.id))
            except (RpcError, *BAD_SHAPE) as error:
                cause = f"pull2push refused {message.method[:80]}: {error}"
                if message.id is not None:
                    await self._emit(messages.failure(messages.REQUEST_FAILED, cause).body(message.id))
                elif message.method == "textDocument/didOpen":
                    await self._warn(cause)

    def _admitted(self, message: Message) -> Message:
        if not message.method:  # what a server asks of its client is settings, folders or consent
            return messages.success()
        if not (message.method in _METHODS or message.method.startswith(_FAMILIES)):
            raise RpcError(messages.REQUEST_FAILED, "it is not offered over the network")
        params = message.params(object)
        if message.method == "initialize":
            params = self._initialization(message.params(dict))
        if self._allowed.trespasses(params):
            raise RpcError(messages.REQUEST_FAILED, f"a path {_OUTSIDE}")
        # Built anew, so that a server cannot read a repeated key or an unknown field in its own way.
        return messages.call(message.method, params)

    def _initialization(self, params: Json) -> Json:
        kept = {key: params.get(key) for key in ("clientInfo", "capabilities", "workspaceFolders")}
        folders = [folder["uri"] for folder in kept["workspaceFolders"] or ()]
        given = params.get("rootUri") or to_uri(params.get("rootPath") or "")
        if isinstance(workspace := section(kept, "capabilities.workspace"), dict):
            workspace.pop("configuration", None)
        return kept | {"rootUri": given or next(iter(folders), to_uri(self._allowed.folders[0]))}

    async def send(self, item: bytes) -> None:
        self._frames.feed(item)
        for body in self._frames:
            message = self._allowed.pruned(msgspec.json.decode(body))
            if not self._allowed.trespasses(message):
                await self._emit(messages.encode(message))
            elif "method" not in message:
                await self._emit(
                    messages.failure(messages.REQUEST_FAILED, f"the answer {_OUTSIDE}").body(message["id"])
                )

    async def _warn(self, text: str) -> None:
        await self._emit(messages.call("window/showMessage", {"type": _WARNING, "message": text}).body())

    async def _emit(self, body: bytes) -> None:
        try:
            await self._socket.send_text(body.decode())
        except (WebSocketDisconnect, RuntimeError):
            raise anyio.BrokenResourceError from None

    async def send_eof(self) -> None:
        with contextlib.suppress(WebSocketDisconnect, RuntimeError):
            await self._socket.close()

    aclose = send_eof


def _is_unsaved(message: Message) -> bool:
    """Whether a client tells of a text that is not the one on disk."""
    if message.method not in ("textDocument/didOpen", "textDocument/didChange"):
        return False
    params = message.params(dict)
    last = (params.get("contentChanges") or [params["textDocument"]])[-1]
    on_disk = files.read(to_key(params["textDocument"]["uri"])) or ""
    return texts.lines(last.get("text", on_disk).removeprefix("\ufeff")) != texts.lines(on_disk)
