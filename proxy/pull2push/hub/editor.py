"""An editor's proxy: the engine in this process, with one client on stdio."""

import os
import sys

import anyio

from pull2push.backend.client import Client
from pull2push.engine import engine as engines
from pull2push.engine.editor_session import EditorSession
from pull2push.hub.relay import greeting
from pull2push.transport.link import Link
from pull2push.transport.pipes import Pipes
from pull2push.wire.framing import FramingError


def serve(request: dict[str, list[str]], unread: bytes) -> None:
    """`unread` is what has been taken from stdin already. Never returns."""
    # Frames get a descriptor of their own, so that nothing which prints can corrupt them.
    sink = os.dup(1)
    os.dup2(2, 1)

    async def run() -> None:
        async with engines.running(engines.Engine) as engine:
            link = Link("the editor", Pipes(0, sink, unread))
            session = EditorSession(engine, Client(**greeting("lsp", request)), link)
            try:
                await session.run()
            except FramingError as error:
                print(f"pull2push: broken framing on stdin: {error}", file=sys.stderr, flush=True)
                session.exit_code = 2
            await engine.close()
            os._exit(session.exit_code)  # a worker thread may be blocked on stdin for ever

    anyio.run(run)
