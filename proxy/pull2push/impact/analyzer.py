"""What the quick pass asks of a language: the files that a change reaches, now and before it."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from itertools import islice
from typing import Protocol

from pull2push.backend import file_events
from pull2push.backend.disk_backend import MAX_OPEN, DiskBackend, Outcome
from pull2push.core.findings import Finding
from pull2push.disk.baseline import Earlier
from pull2push.disk.changes import DELETED, Changes
from pull2push.impact.dependents import Dependents
from pull2push.impact.rewinder import Rewinder
from pull2push.impact.server_reports import ServerReports
from pull2push.wire.uris import inside

# For a server that reports only on open files: how many are opened at a time.
WAVE = MAX_OPEN // 4


class Analyzer(Protocol):
    """For one server process."""

    # Whether hints are wanted, where they take work of their own.
    hints: bool

    @property
    def remaining(self) -> int:
        """How many files are known to be left."""

    @property
    def exact(self) -> bool:
        """Whether `before` is sure of its answers."""

    @property
    def coverage(self) -> str | None:
        """A sentence, if files that the change may affect were left out."""

    async def plan(self, take: Callable[[], Changes], suspects: Sequence[str]) -> None:
        """Take up new changes. `suspects` are files whose last answer may no longer hold."""

    async def everything(self) -> list[str]:
        """All the files that the server takes for the project's. Call `plan` first."""

    def push_front(self, paths: Iterable[str]) -> None: ...

    async def next(self, known: Callable[[], Iterable[str]]) -> list[str]:
        """The next files to check; none when all is done. `known` lists those that have findings."""

    async def diagnose(self, paths: Sequence[str]) -> dict[str, Outcome]: ...

    async def before(self, paths: Sequence[str]) -> dict[str, list[Finding]]:
        """What these files reported before the changes. One whose past cannot be known is left out."""

    async def warm(self, paths: Sequence[str]) -> Sequence[str]:
        """Prepare for edits to these files. Returns those whose present findings are worth recording."""

    def settle(self) -> None:
        """All is checked, so the present is the baseline for what comes."""

    def close(self) -> None:
        """Give back what is held in the server."""


def edited(backend: DiskBackend, changes: Changes) -> list[str]:
    """The changed source files that exist, the latest first."""
    own = (path for path, change in reversed(changes.items()) if not (change.folder or change.ignored))
    there = (path for path in own if changes[path].kind != DELETED and inside(backend.launch.root, path))
    return [path for path in there if file_events.serves(backend, path)]


class ServerAnalyzer:
    """An Analyzer that needs nothing but LSP."""

    def __init__(self, reports: ServerReports, dependents: Dependents, rewinder: Rewinder) -> None:
        self._reports, self._dependents, self._rewinder = reports, dependents, rewinder
        self.hints = True
        self._queue: dict[str, None] = {}
        # Since the last settled state: all, and those whose reach is not yet known.
        self._changes: Changes = {}
        self._unspread: Changes = {}

    @classmethod
    def of(cls, backend: DiskBackend, earlier: Callable[[], Awaitable[Earlier]]) -> "ServerAnalyzer":
        reports = ServerReports(backend, backend.diagnose)
        dependents = Dependents(reports, earlier, takes_all=backend.server.pulls_unopened)
        return cls(reports, dependents, Rewinder(reports, earlier))

    @property
    def remaining(self) -> int:
        return len(self._queue) + len(self._unspread)

    @property
    def exact(self) -> bool:
        return self._rewinder.exact

    @property
    def coverage(self) -> str | None:
        return self._dependents.coverage

    async def plan(self, take: Callable[[], Changes], suspects: Sequence[str]) -> None:
        changes = take()
        self._reports.workspace = None
        self.push_front([*edited(self._reports.backend, changes), *suspects])
        self._unspread |= changes
        self._changes |= changes

    async def everything(self) -> list[str]:
        backend = self._reports.backend
        workspace, sources = await backend.diagnose_workspace(), backend.sources()
        self._reports.workspace = None if workspace is None else {path: [] for path in sources} | workspace
        return sources

    def push_front(self, paths: Iterable[str]) -> None:
        self._queue = dict.fromkeys(paths) | self._queue

    async def next(self, known: Callable[[], Iterable[str]]) -> list[str]:
        if not self._queue and self._unspread:
            backend, changes = self._reports.backend, dict(self._unspread)
            reconfigured = any(file_events.configures(backend, path) for path in self._changes)
            reached = await self._dependents.find(changes, known(), reconfigured=reconfigured)
            done = set(edited(backend, changes))
            self._queue |= {p: None for p in reached if p not in done and inside(backend.launch.project, p)}
            self._unspread = {}
        wave = list(self._reports.answered(self._queue) or islice(self._queue, WAVE))
        for path in wave:
            del self._queue[path]
        return wave

    async def diagnose(self, paths: Sequence[str]) -> dict[str, Outcome]:
        return await self._reports.now(paths)

    async def before(self, paths: Sequence[str]) -> dict[str, list[Finding]]:
        return await self._rewinder.before(paths, self._changes)

    async def warm(self, paths: Sequence[str]) -> Sequence[str]:
        return paths

    def settle(self) -> None:
        self._rewinder.settle()
        self._changes, self._reports.workspace = {}, None

    def close(self) -> None:
        """It holds nothing."""
