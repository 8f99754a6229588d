"""A guess at the files that a change reaches, for any server."""

import os
import re
from collections.abc import Iterable

import anyio.lowlevel

from pull2push.backend import file_events
from pull2push.backend.client import selects
from pull2push.config.server import Server
from pull2push.disk import files
from pull2push.disk.changes import Change, Changes
from pull2push.impact.server_reports import ServerReports

MAX_DEPENDENTS = 100


class Dependents:
    """With `takes_all` every source file is taken for one, and else those that name a changed file."""

    def __init__(self, reports: ServerReports, *, takes_all: bool) -> None:
        self._reports, self._backend, self._takes_all = reports, reports.backend, takes_all
        self.coverage: str | None = None

    async def find(self, changes: Changes, known: Iterable[str], *, reconfigured: bool) -> list[str]:
        backend, server = self._backend, self._backend.server
        if not (reconfigured or any(self._spreads(path, change) for path, change in changes.items())):
            return []
        if (workspace := await backend.diagnose_workspace()) is not None:
            self._reports.workspace = workspace
            return [*workspace, *known]
        if self._takes_all:
            return backend.sources()
        named = await self._naming(changes) if server.crosses_files else []
        pushed = (path for path, report in backend.puller.reports.pushed.items() if report.items)
        cut = f" (the first {MAX_DEPENDENTS} of {len(named)})" if len(named) > MAX_DEPENDENTS else ""
        self.coverage = (
            f"after a change of its configuration {server.name} covers only the files that are in use."
            if reconfigured
            else f"{server.name} covers the changed files and those that name them{cut}."
        )
        return [*named[:MAX_DEPENDENTS], *pushed, *known, *(backend.documents if reconfigured else ())]

    def _spreads(self, path: str, change: Change) -> bool:
        server = self._backend.server
        usable = change.folder or selects(server.importable, self._backend.launch.project, path)
        return server.crosses_files and (usable or not file_events.serves(self._backend, path))

    async def _naming(self, changes: Changes) -> list[str]:
        """The files that mention a changed file's module name, then those that mention one of these."""
        backend, server = self._backend, self._backend.server
        sources, found = backend.sources(), dict[str, None]()
        wave = [path for path in changes if file_events.serves(backend, path)][:MAX_DEPENDENTS]
        for _ in range(2):
            wave = [path for path in wave if selects(server.importable, backend.launch.project, path)]
            if not wave or len(found) > MAX_DEPENDENTS:
                break
            folders = {os.path.dirname(path) for path in wave} if server.shares_folder else set()
            names = {_module_name(server, path) for path in wave} | set(map(os.path.basename, folders))
            mention = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, names))})(?!\w)")
            wave = []
            for number, path in enumerate(sources):
                unseen = path not in found and path not in changes
                if unseen and (os.path.dirname(path) in folders or mention.search(files.read(path) or "")):
                    wave.append(path)
                if number % 50 == 0:
                    await anyio.lowlevel.checkpoint()
            found |= dict.fromkeys(wave)
        return list(found)


def _module_name(server: Server, path: str) -> str:
    folder, name = os.path.split(os.path.splitext(path)[0])
    return os.path.basename(folder) if name in server.folder_modules else name
