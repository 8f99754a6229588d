"""Whether a TypeScript process's API can be used, and the best analyzer that each server process allows."""

import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import anyio

from pull2push.backend.disk_backend import DiskBackend
from pull2push.backend.server_process import ServerProcess
from pull2push.disk.baseline import Earlier
from pull2push.impact.analyzer import Analyzer
from pull2push.languages.typescript import plain, self_test
from pull2push.languages.typescript.analyzer import TypeScriptAnalyzer
from pull2push.languages.typescript.api import FAILURES, Api, session
from pull2push.languages.typescript.program import Program
from pull2push.languages.typescript.snapshot import Snapshot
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
        program = Program(backend, api) if api and await _works(api) else None
        process.attach(_Access(program))
        backend.changed.fire()
        if program:
            backend.listeners.append(program.note)
            try:
                await anyio.sleep_forever()
            finally:
                backend.listeners.remove(program.note)
                process.attach(_Access(None))


async def _works(api: Api) -> bool:
    try:
        works, cause = await self_test.passes(api), "wrong answers"
    except FAILURES as error:
        works, cause = False, repr(error)
    if not works:
        log.info("TypeScript's API failed its self-test", cause=cause)
    return works


async def _loaded(backend: DiskBackend, *, whole: bool) -> tuple[Program, Snapshot] | None:
    process = await backend.ready()
    if backend.server.dialect == "typescript":
        await backend.changed.until(lambda: process.attached(_Access) or process.closed)
    access = process.attached(_Access)
    if not (program := access and access.program) or program.api.broken:
        return None
    try:
        await backend.disk.ready()
        return program, await (program.whole() if whole else program.near({}))
    except FAILURES as error:
        log.warning("checking without TypeScript's API", cause=repr(error))
        program.api.broken = True
        return None


async def program_of(backend: DiskBackend) -> Program | None:
    """With all the projects of its root open. None for other servers, and for a compiler without the API."""
    loaded = await _loaded(backend, whole=True)
    return loaded[0] if loaded else None


async def analyzer_for(backend: DiskBackend, earlier: Callable[[], Awaitable[Earlier]]) -> Analyzer:
    loaded = await _loaded(backend, whole=False)
    return TypeScriptAnalyzer(backend, earlier, *loaded) if loaded else plain.analyzer(backend, earlier)
