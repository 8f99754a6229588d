"""Whether a TypeScript process's API can be used, and the best walk that each server process allows."""

import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import anyio

from pull2push.backend.disk_backend import DiskBackend
from pull2push.backend.server_process import ServerProcess
from pull2push.disk.baseline import Earlier
from pull2push.impact.analyzer import Analyzer
from pull2push.languages.typescript.analyzer import TypeScriptAnalyzer
from pull2push.languages.typescript.api import FAILURES, session
from pull2push.languages.typescript.listing import can_list
from pull2push.languages.typescript.program import Program
from pull2push.languages.typescript.sweep import SweepingAnalyzer
from pull2push.transport.log import log
from pull2push.wire.messages import RpcError


@dataclass
class _Access:
    """Attached to a process once it is known whether its API can be used."""

    program: Program | None


async def serve_program(backend: DiskBackend, process: ServerProcess) -> None:
    """Runs beside a TypeScript process, and keeps its Program."""
    lsp = process.link
    # A first snapshot taken through the API would drop the preferences. A search puts them in force.
    with contextlib.suppress(RpcError):
        await lsp.call("workspace/symbol", {"query": "pull2push"})
    async with session(lsp) as api:
        program = Program(backend, api) if api else None
        process.attach(_Access(program))
        backend.changed.fire()
        if program:
            backend.listeners.append(program.note)
            try:
                await anyio.sleep_forever()
            finally:
                backend.listeners.remove(program.note)
                process.attach(_Access(None))


async def program_of(backend: DiskBackend) -> Program | None:
    """With all the projects of its root open. None for other servers, and for a compiler without the API."""
    process = await backend.ready()
    if backend.server.dialect == "typescript":
        await backend.changed.until(lambda: process.attached(_Access) or process.closed)
    access = process.attached(_Access)
    if program := access and access.program:
        try:
            await backend.disk.ready()
            await program.current()
        except FAILURES as error:
            log.warning("checking without TypeScript's API", cause=repr(error))
            process.attach(_Access(None))
            return None
    return program or None


async def analyzer_for(backend: DiskBackend, earlier: Callable[[], Awaitable[Earlier]]) -> Analyzer:
    if program := await program_of(backend):
        if (await program.current()).projects:
            return TypeScriptAnalyzer(backend, earlier, program)
    else:
        if can_list(backend):
            return SweepingAnalyzer(backend, earlier)
        walk = Analyzer(backend, earlier)
        walk.coverage = (
            "TypeScript's API is out of reach, and its command has no `--lsp` to leave out, so mistakes in "
            "tsconfig.json and changes inside installed packages may be missed."
        )
        return walk
    return Analyzer(backend, earlier)
