"""Which files a change can affect, and what they reported before it, for any server."""

import os
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from itertools import islice

import anyio.lowlevel

from pull2push.backend import file_events
from pull2push.backend.client import selects
from pull2push.backend.disk_backend import MAX_OPEN, DiskBackend, Outcome
from pull2push.config.server import Server
from pull2push.core.findings import Finding, findings
from pull2push.core.reports import severity
from pull2push.disk import files
from pull2push.disk.baseline import Earlier
from pull2push.disk.ignore import installed
from pull2push.disk.tree import DELETED, Change, Changes
from pull2push.wire.messages import Json
from pull2push.wire.uris import inside

# For a server that reports only on open files: how many are opened at a time, and for one change.
WAVE = MAX_OPEN // 4
MAX_DEPENDENTS = 100


class Analyzer:
    """For one server process. A subclass that knows the language replaces the guesses made here."""

    # How many files may be open with earlier texts, to learn what was there before.
    most_rewound = MAX_OPEN - WAVE

    def __init__(self, backend: DiskBackend, earlier: Callable[[], Awaitable[Earlier]]) -> None:
        self.backend, self._earlier = backend, earlier
        self.queue: dict[str, None] = {}
        self.wave = WAVE
        # Whether `before` is sure of its answers.
        self.exact = True
        # Set if files that the change may affect were left out.
        self.coverage: str | None = None
        # Since the last settled state: all, and those whose reach is not yet known.
        self.changes: Changes = {}
        self._unspread: Changes = {}
        # What the server said of all files at once, for the present state.
        self._workspace: dict[str, Outcome] | None = None
        # Whether that was had for the last settled state too, so that every finding of then is on record.
        self._all_known = False
        self._pushed_before: dict[str, list[Json]] | None = None

    @property
    def remaining(self) -> int:
        return len(self.queue) + len(self._unspread)

    async def everything(self) -> list[str]:
        """All the files that the server takes for the project's. Call `plan` first."""
        workspace, sources = await self.backend.diagnose_workspace(), self.backend.sources()
        self._workspace = None if workspace is None else {path: [] for path in sources} | workspace
        return sources

    def push_front(self, paths: Iterable[str]) -> None:
        self.queue = dict.fromkeys(paths) | self.queue

    def reportable(self, path: str) -> bool:
        return inside(self.backend.launch.project, path) and not installed(path)

    def checkable(self, paths: Iterable[str]) -> list[str]:
        """The project's own source files among those of a compiler's program."""
        return sorted(path for path in paths if self.reportable(path) and not path.endswith(".json"))

    def edited(self, changes: Changes) -> list[str]:
        """The changed source files that exist, the latest first."""
        backend = self.backend
        own = (path for path, change in reversed(changes.items()) if not (change.folder or change.ignored))
        return [
            p
            for p in own
            if changes[p].kind != DELETED
            and inside(backend.launch.root, p)
            and file_events.serves(backend, p)
        ]

    async def plan(self, take: Callable[[], Changes], suspects: Sequence[str]) -> None:
        """Take up new changes. `suspects` are files whose last answer may no longer hold."""
        changes = take()
        self._workspace = None
        self.push_front([*self.edited(changes), *suspects])
        self._unspread |= changes
        self.changes |= changes

    async def warm(self, paths: Sequence[str]) -> Sequence[str]:
        """Prepare for edits to these files. Returns those whose present findings are worth recording."""
        return paths

    async def next(self, known: Iterable[str]) -> list[str]:
        """The next files to check; none when all is done. `known` are those that have findings."""
        if not self.queue and self._unspread:
            changes = dict(self._unspread)
            self.queue |= dict.fromkeys(await self._affected(changes, known))
            self._unspread = {}
        return self._wave()

    def _wave(self) -> list[str]:
        wave = list(self._answered(self.queue) or islice(self.queue, self.wave))
        for path in wave:
            del self.queue[path]
        return wave

    async def _affected(self, changes: Changes, known: Iterable[str]) -> list[str]:
        backend, server = self.backend, self.backend.server
        reconfigured = any(file_events.configures(backend, path) for path in self.changes)
        if not (reconfigured or any(self._spreads(path, change) for path, change in changes.items())):
            return []
        if (workspace := await backend.diagnose_workspace()) is not None:
            self._workspace = workspace
            candidates = [*workspace, *known]
        elif server.pulls_unopened:
            candidates = backend.sources()
        else:
            named = await self._naming(changes) if server.crosses_files else []
            pushed = (path for path, report in backend.puller.reports.pushed.items() if report.items)
            seen = backend.documents if reconfigured else ()
            candidates = [*named[:MAX_DEPENDENTS], *pushed, *known, *seen]
            cut = f" (the first {MAX_DEPENDENTS} of {len(named)})" if len(named) > MAX_DEPENDENTS else ""
            self.coverage = (
                f"after a change of its configuration {server.name} covers only the files that are in use."
                if reconfigured
                else f"{server.name} covers the changed files and those that name them{cut}."
            )
        edited = set(self.edited(changes))
        return [path for path in candidates if path not in edited and inside(backend.launch.project, path)]

    def _spreads(self, path: str, change: Change) -> bool:
        server = self.backend.server
        usable = change.folder or selects(server.importable, self.backend.launch.project, path)
        return server.crosses_files and (usable or not file_events.serves(self.backend, path))

    async def _naming(self, changes: Changes) -> list[str]:
        """The files that mention a changed file's module name, then those that mention one of these."""
        backend, server = self.backend, self.backend.server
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
                if number % 200 == 0:
                    await anyio.lowlevel.checkpoint()
            found |= dict.fromkeys(wave)
        return list(found)

    def _answered(self, paths: Iterable[str]) -> dict[str, Outcome]:
        """The outcomes that the report on all files gives, so that these need not be opened."""
        workspace, backend = self._workspace or {}, self.backend
        # A server that pushes for the project and is pulled too has more to say about an open file.
        partial = backend.server.pushes_unopened and backend.capabilities.providers()
        return {p: workspace[p] for p in paths if p in workspace and not (partial and workspace[p])}

    async def diagnose(self, paths: Sequence[str]) -> dict[str, Outcome]:
        answered = self._answered(paths)
        rest = [path for path in paths if path not in answered]
        return answered | (await self.backend.diagnose(rest) if rest else {})

    async def before(self, paths: Sequence[str]) -> dict[str, list[Finding]]:
        """What these files reported before the changes. One whose past cannot be known is left out."""
        backend, earlier = self.backend, await self._earlier()
        texts = {path: text for path, text in earlier.texts.items() if self._rewinds(path)}
        clean = self._answered(paths) if self._all_known else {}
        result: dict[str, list[Finding]] = {p: [] for p in paths if p in clean or texts.get(p, "") is None}
        ignores_open = backend.dialect.ignores_open_imports(await backend.ready())
        rest = [p for p in paths if p not in result and not (ignores_open and texts.keys() - {p})]
        if not rest or earlier.unknown or len(texts) > self.most_rewound or self._past_is_hidden():
            return result
        self.exact = earlier.exact
        from_disk = backend.pushes_from_disk
        if from_disk and self._pushed_before is None:
            # A hint only adds to another finding.
            self.exact &= all(severity(item) == 4 for path in rest for item in backend.pushed_only(path))
        for path, outcome in (await self._rewound(rest, texts)).items():
            if not isinstance(outcome, str):
                items = outcome + ((self._pushed_before or {}).get(path, []) if from_disk else [])
                text = texts.get(path) or files.read(path) or ""
                result[path] = findings(path, items, text, backend.capabilities.encoding)
        return result

    def _rewinds(self, path: str) -> bool:
        """Whether opening this file with its earlier text brings back its earlier effect."""
        return file_events.serves(self.backend, path)

    def _past_is_hidden(self) -> bool:
        return any(map(self._hides_past, self.changes))

    def _hides_past(self, path: str) -> bool:
        """Whether this change can alter what other files report, and cannot be taken back."""
        packaged = installed(path) and self.backend.server.crosses_files
        # An import does not find an open file in a folder that is gone.
        return (
            packaged or file_events.configures(self.backend, path) or not os.path.isdir(os.path.dirname(path))
        )

    async def _rewound(self, paths: Sequence[str], texts: Mapping[str, str | None]) -> dict[str, Outcome]:
        if not self._answered(paths):
            return await self.backend.diagnose(paths, texts)
        workspace = await self.backend.diagnose_workspace(texts)
        return {} if workspace is None else {path: workspace.get(path, []) for path in paths}

    def settle(self) -> None:
        """All is checked, so the present is the baseline for what comes."""
        self._all_known = self._workspace is not None
        self.exact, self.changes, self._workspace = True, {}, None
        self._pushed_before = {p: self.backend.pushed_only(p) for p in self.backend.puller.reports.pushed}

    def close(self) -> None:
        """Give back what is held in the server."""


def _module_name(server: Server, path: str) -> str:
    folder, name = os.path.split(os.path.splitext(path)[0])
    return os.path.basename(folder) if name in server.folder_modules else name
