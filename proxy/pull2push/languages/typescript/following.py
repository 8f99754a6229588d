"""Watching the files that TypeScript 7's programs use, in ignored folders and outside the root."""

import contextlib
import os
import time
from collections.abc import Iterable, Sequence

import anyio
import anyio.lowlevel
import anyio.to_thread

from pull2push.backend.backend import Backend
from pull2push.backend.server_process import ServerProcess
from pull2push.disk.disk import Disk
from pull2push.home import UserError
from pull2push.languages.typescript import compiler, tsconfig
from pull2push.languages.typescript.api import FAILURES, Api, session
from pull2push.transport.process import run
from pull2push.wire.messages import RpcError

_QUIET_SECONDS = 0.3
# Without the API each look loads the projects again, so it is followed by a rest this many times as long.
_REST_FACTOR = 20
_LISTING_SECONDS = 120
# A project's own options must not make it write files, or print other things among the names.
_ONLY_NAMES = ("--listFilesOnly", "--generateTrace", "null", "--pprofDir", "null", "--explainFiles", "false")


async def follow_programs(backend: Backend, disks: Sequence[Disk], process: ServerProcess) -> None:
    """Runs beside a process, and works only in the lulls of a client that is shown open files."""
    lsp, puller = process.link, backend.puller
    epoch, since = -1, time.time()

    async def lull() -> None:
        await backend.changed.until(
            lambda: epoch != puller.epoch and not puller.busy and disks and puller.shown()
        )
        await process.quiet(_QUIET_SECONDS)

    await lull()
    async with session(lsp) as api:
        while api or compiler.can_judge(backend.server):
            epoch, began = puller.epoch, time.time()
            await disks[0].ready()
            try:
                programs = await (_asked(api) if api else _listed(backend, disks))
            except (UserError, *FAILURES):
                if not api:
                    return
                api = None
                continue
            for names in programs:
                disks[0].follow([n for n in names if not any(disk.tree.lists(n) for disk in disks)], since)
                await anyio.lowlevel.checkpoint()
            if not api:
                await anyio.sleep(_REST_FACTOR * (time.time() - began))
            since = began
            await lull()


async def _asked(api: Api) -> list[Iterable[str]]:
    taken, programs = await api.take({}), list[Iterable[str]]()
    for project in taken.projects:
        with contextlib.suppress(RpcError):
            programs.append(await api.names(taken.snapshot, project.handle))
    api.release(taken.snapshot)
    return programs


async def _listed(backend: Backend, disks: Sequence[Disk]) -> list[Iterable[str]]:
    launch, programs = backend.launch, list[Iterable[str]]()
    tsc = backend.command[: backend.command.index("--lsp")]
    for disk in list(disks):
        configs = disk.tree.files(tsconfig.is_named_so)
        for config in await anyio.to_thread.run_sync(tsconfig.projects, disk.root, configs):
            command = [*tsc, "--project", config, *_ONLY_NAMES]
            output = await run(command, launch.cwd, launch.environment(), _LISTING_SECONDS, background=True)
            programs.append([os.path.normpath(n) for n in output.stdout.splitlines() if os.path.isabs(n)])
    return programs
