"""`pull2push serve`: one engine behind streamable HTTP, SSE and WebSocket, and who may reach it."""

import hmac
import os
import signal
import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import anyio
import uvicorn
from mcp.server.sse import SseServerTransport
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocket

from pull2push.backend.client import Client
from pull2push.engine import engine as engines
from pull2push.engine.agent_session import AgentSession
from pull2push.engine.editor_session import EditorSession
from pull2push.engine.shared import SharedEngine
from pull2push.hub.websocket import ConfinedStream
from pull2push.mcp import journal, sdk
from pull2push.mcp.allowed_roots import AllowedRoots
from pull2push.mcp.workspace import Workspace
from pull2push.transport.link import Link

SSE, SSE_MESSAGES, LSP = "/sse", "/sse/messages", "/lsp"
# A browser cannot set a header on a WebSocket, so it offers the token as a subprotocol.
_BEARER = "bearer."
_MAX_MESSAGE = 16 * 1024 * 1024
_MAX_CONNECTIONS = 256
_STOPS = (signal.SIGINT, signal.SIGTERM)


@dataclass(frozen=True)
class Options:
    folders: Sequence[str]
    names: Sequence[str]
    token: str
    path: str
    # Host names without a port, and whole origins; both in lower case.
    hosts: Sequence[str]
    origins: Sequence[str]
    editor: bool


class _App:
    def __init__(self, engine: SharedEngine, options: Options) -> None:
        self._engine, self._options = engine, options
        self._allowed = AllowedRoots(options.folders)
        self._client = Client("mcp", os.getpid(), self._allowed.folders[0], dict(os.environ), options.names)
        self._server = sdk.server_for(Workspace(engine, self._client, self._allowed))
        self.http = StreamableHTTPSessionManager(self._server, json_response=True, stateless=True)
        self._sse = SseServerTransport(SSE_MESSAGES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, is_http = scope["path"].rstrip("/") or "/", scope["type"] == "http"
        if refusal := self._refusal(scope):
            await refusal(scope, receive, send)
        elif is_http and path == self._options.path:
            await self.http.handle_request(scope, receive, send)
        elif is_http and path == SSE and scope["method"] == "GET":
            async with self._sse.connect_sse(scope, receive, send) as (incoming, outgoing):
                await self._server.run(incoming, outgoing, self._server.create_initialization_options())
        elif is_http and path == SSE_MESSAGES:
            await self._sse.handle_post_message(scope, receive, send)
        elif not is_http and path == LSP:
            await self._lsp(WebSocket(scope, receive, send))
        else:
            text = f"MCP is at {self._options.path} and {SSE}, and LSP over WebSocket at {LSP}.\n"
            await PlainTextResponse(text, 404)(scope, receive, send)

    def _refusal(self, scope: Scope) -> PlainTextResponse | None:
        options, headers = self._options, Headers(scope=scope)
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        name, _, port = host.rpartition(":")
        if (name if port.isdigit() else host) not in options.hosts:
            return PlainTextResponse("This Host is not allowed; see --allow-host.\n", 421)
        if origin is not None and origin.lower() not in (f"http://{host}", *options.origins):
            return PlainTextResponse("This Origin is not allowed; see --allow-origin.\n", 403)
        scheme, _, given = headers.get("authorization", "").partition(" ")
        offered = [given.strip()] * (scheme.lower() == "bearer")
        offered += [
            each[len(_BEARER) :] for each in scope.get("subprotocols", ()) if each.startswith(_BEARER)
        ]
        if not any(hmac.compare_digest(each.encode(), options.token.encode()) for each in offered):
            text = "Send the token as `Authorization: Bearer TOKEN`.\n"
            return PlainTextResponse(text, 401, {"WWW-Authenticate": "Bearer"})
        return None

    async def _lsp(self, socket: WebSocket) -> None:
        await socket.accept("lsp" if "lsp" in socket.scope["subprotocols"] else None)
        client, editor = replace(self._client, kind="lsp"), self._options.editor
        stream = ConfinedStream(socket, self._allowed, buffers=editor)
        async with stream:
            session = EditorSession if editor else AgentSession
            await session(self._engine, client, Link("a network client", stream)).run()


def serve(listener: socket.socket, options: Options, announce: Callable[[], None]) -> None:
    async def run() -> None:
        journal.recover()
        async with engines.running(SharedEngine) as engine:
            app = _App(engine, options)
            config = uvicorn.Config(
                app, interface="asgi3", lifespan="off", ws="websockets-sansio", ws_max_size=_MAX_MESSAGE,
                limit_concurrency=_MAX_CONNECTIONS, timeout_graceful_shutdown=1, proxy_headers=False,
                server_header=False, access_log=False, log_level="critical",
            )  # fmt: skip
            server = uvicorn.Server(config)
            # uvicorn raises a signal again once it has stopped, and the backends are still to be ended.
            for number in _STOPS:
                signal.signal(number, lambda *_: setattr(server, "should_exit", True))
            async with app.http.run():
                announce()
                await server.serve([listener])

    anyio.run(run)
    # As Python ends it drops its handlers, and a second signal would make a failure of a clean stop.
    for number in _STOPS:
        signal.signal(number, signal.SIG_IGN)
