"""A guess at the files that a change reaches, for any server."""

import os
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping

import anyio.to_thread

from pull2push.backend import file_events
from pull2push.backend.client import selects
from pull2push.config.server import Server
from pull2push.disk import files
from pull2push.disk.baseline import Earlier
from pull2push.disk.changes import Change, Changes
from pull2push.impact.server_reports import ServerReports

MAX_DEPENDENTS = 100
# With more source files, a report on all of them takes far longer than one on those that use a name.
_MAX_FOR_ONE_REPORT = 300
_MAX_MENTIONS = 20


class Dependents:
    """With `takes_all` every source file is taken for one, and else those that name a changed file."""

    def __init__(
        self, reports: ServerReports, earlier: Callable[[], Awaitable[Earlier]], *, takes_all: bool
    ) -> None:
        self._earlier = earlier
        self._reports, self._backend, self._takes_all = reports, reports.backend, takes_all
        self.coverage: str | None = None

    async def find(self, changes: Changes, known: Iterable[str], *, reconfigured: bool) -> list[str]:
        backend, server = self._backend, self._backend.server
        if not (reconfigured or any(self._spreads(path, change) for path, change in changes.items())):
            return []
        is_slow = backend.dialect.knows_names and len(backend.sources()) > _MAX_FOR_ONE_REPORT
        if not is_slow and (workspace := await backend.diagnose_workspace()) is not None:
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
        backend = self._backend
        changed = [path for path in changes if file_events.serves(backend, path)][:MAX_DEPENDENTS]
        earlier = (await self._earlier()).texts if changed else {}
        return await anyio.to_thread.run_sync(self._mentioning, changed, earlier, backend.sources())

    def _mentioning(
        self, changed: list[str], earlier: Mapping[str, str | None], sources: list[str]
    ) -> list[str]:
        """The files that mention what changed, the nearest first; then those that mention one of these."""
        backend, server = self._backend, self._backend.server
        found, wave = dict.fromkeys(changed), changed
        for is_first in (True, False):
            names, folders = set[str](), set[str]()
            for path in (path for path in wave if selects(server.importable, backend.launch.project, path)):
                text = files.read(path)
                told = backend.dialect.changed_names(path, earlier.get(path) if is_first else text, text)
                names |= {module_name(server, path)} if told is None else told
                folders |= {os.path.dirname(path)} if server.shares_folder else set()
            names |= set(map(os.path.basename, folders))
            if not names or len(found) > MAX_DEPENDENTS:
                break
            unseen = (path for path in sources if path not in found)
            mentions = {path: _mentioned(files.read(path) or "", names) for path in unseen}
            wanted = _telling(mentions.values()) if backend.dialect.knows_names else names
            wave = [p for p, each in mentions.items() if each & wanted or os.path.dirname(p) in folders]
            wave.sort(key=lambda path: -len(os.path.commonpath([path, changed[-1]])))
            found |= dict.fromkeys(wave)
        return list(found)[len(changed) :]


def _mentioned(text: str, names: set[str]) -> set[str]:
    return {name for name in names if name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)}


def _telling(mentions: Iterable[set[str]]) -> set[str]:
    """A field such as `name` is mentioned everywhere. Its class then says better who uses it."""
    counts = Counter(name for names in mentions for name in names)
    return {name for name, count in counts.items() if count <= _MAX_MENTIONS} or set(counts)


def module_name(server: Server, path: str) -> str:
    folder, name = os.path.split(os.path.splitext(path)[0])
    return os.path.basename(folder) if name in server.folder_modules else name
