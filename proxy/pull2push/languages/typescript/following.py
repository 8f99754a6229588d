"""Watching the files that TypeScript 7's programs use, in ignored folders and outside the root."""

import contextlib
import time
from collections.abc import Iterable, Sequence

import anyio
import anyio.lowlevel

from pull2push.backend.backend import Backend
from pull2push.backend.server_process import ServerProcess
from pull2push.disk.disk import Disk
from pull2push.home import UserError
from pull2push.languages.typescript import listing
from pull2push.languages.typescript.api import FAILURES, Api, session
from pull2push.wire.messages import RpcError

_QUIET_SECONDS = 0.3
# Without the API each look loads the projects again, so it is followed by a rest this many times as long.
_REST_FACTOR = 20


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
        while api or listing.can_list(backend):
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
    return [
        each.files for disk in list(disks) for each in (await listing.projects(backend, disk.tree)).values()
    ]
