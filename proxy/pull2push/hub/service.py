"""What the engine does for one connection, in the hub or in a relay's own process."""

import marshal
import os
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import anyio
import anyio.abc
import anyio.to_thread

from pull2push import __version__
from pull2push.agent import check_command
from pull2push.agent.caller import caller
from pull2push.agent.hook import Hooks
from pull2push.backend.client import Client
from pull2push.engine.agent_session import AgentSession
from pull2push.engine.shared import SharedEngine
from pull2push.home import UserError, log_file
from pull2push.hub import vouching
from pull2push.hub.hooks import answer_hook
from pull2push.mcp import journal
from pull2push.transport.link import Link
from pull2push.transport.log import last_errors, log
from pull2push.transport.process import memory_mb
from pull2push.wire.framing import frame
from pull2push.wire.messages import Json

Reply = Callable[[Json], Awaitable[None]]


class Service:
    def __init__(self, engine: SharedEngine) -> None:
        self.engine = engine
        self.hooks = Hooks(engine)
        journal.recover()

    async def serve(self, hello: Json, stream: anyio.abc.ByteStream) -> None:
        kind = hello["kind"]
        pid = caller(hello["pid"])[0] if kind == "mcp" else hello["pid"]  # as its hook knows the agent
        client = Client(
            kind, pid, hello["cwd"], hello["env"], hello.get("names", ()), hello.get("command", ())
        )

        async def reply(value: Json) -> None:
            await stream.send(frame(marshal.dumps(value)))

        if kind == "status":
            return await reply(self.status())
        if kind in ("check", "mcp"):
            await anyio.to_thread.run_sync(vouching.for_command, client)
        with self.engine.serving(client):
            if kind == "lsp":
                await AgentSession(self.engine, client, Link("the agent", stream)).run()
            elif kind == "mcp":
                await self._mcp(client, stream)
            else:
                await self._command(client, hello, stream, reply)
        return None

    async def _mcp(self, client: Client, stream: anyio.abc.ByteStream) -> None:
        from pull2push.mcp import stdio
        from pull2push.mcp.workspace import Workspace

        workspace = Workspace(self.engine, client)
        workspace.on_told = partial(self.hooks.told, client.pid)
        await stdio.serve(workspace, stream)

    async def _command(self, client: Client, hello: Json, stream: anyio.abc.ByteStream, reply: Reply) -> None:
        async def cancel_on_hangup() -> None:
            try:
                await stream.receive()
            except (anyio.EndOfStream, anyio.BrokenResourceError, OSError):
                tasks.cancel_scope.cancel()

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(cancel_on_hangup)
            try:
                if client.kind == "hook":
                    await answer_hook(self.hooks, client, hello, reply)
                else:
                    await check_command.serve(self.engine, client, hello, reply)
            except UserError as error:
                await reply({"error": str(error)})
            except Exception as error:
                log.error("internal error", cause=repr(error), exc_info=True)
                await reply({"error": f"internal error {error!r}; see {log_file()}"})
            tasks.cancel_scope.cancel()

    def status(self) -> dict[str, Any]:
        engine = self.engine
        clients = [{"kind": client.kind, "pid": client.pid, "cwd": client.cwd} for client in engine.clients]
        backends = [
            {
                "server": backend.server.name,
                "root": backend.launch.root,
                "command": list(backend.command),
                "version": (backend.capabilities.result.get("serverInfo") or {}).get("version"),
                "state": backend.state.value,
                "pid": backend.pid,
                "memory_mb": memory_mb(backend.pid) if backend.pid else 0,
                "starts": backend.starts,
                "open_files": len(backend.documents),
                "error": backend.failure and str(backend.failure),
            }
            for backend in engine.backends
            if backend.running or backend.starts or backend.failure
        ]
        projects = [
            {
                "root": root,
                "watching": project.disk.mode,
                "complete": not project.disk.tree.incomplete,
                "verdicts": project.passes.verdicts.runs,
                "checking": project.passes.verdicts.working,
                "disagreements": {"missed": project.passes.missed, "refuted": project.passes.refuted},
            }
            for root, project in engine.projects.items()
        ]
        return {
            "pid": os.getpid(),
            "version": __version__,
            "memory_mb": memory_mb(os.getpid(), tree=False),
            "clients": clients + self.hooks.clients(),
            "backends": backends,
            "projects": projects,
            "last_errors": list(last_errors),
            "log": log_file(),
        }
