"""What a language's folder gives the engine for one of its servers."""

from collections.abc import Awaitable, Callable, Sequence

from pull2push.backend.backend import Backend
from pull2push.backend.dialect import Dialect
from pull2push.backend.disk_backend import DiskBackend
from pull2push.disk.baseline import Earlier
from pull2push.disk.disk import Disk
from pull2push.impact.analyzer import Analyzer


class Support:
    """The defaults suit a server that speaks plain LSP."""

    def __init__(self, dialect: Dialect | None = None) -> None:
        self.dialect = dialect or Dialect()

    def attach(self, backend: Backend, disks: Sequence[Disk]) -> None:
        """Give a new backend the companions that run beside each of its processes."""

    async def open_projects(self, backend: DiskBackend) -> None:
        """Make the server load all of its root, so that searches cross projects."""

    async def analyzer(self, backend: DiskBackend, earlier: Callable[[], Awaitable[Earlier]]) -> Analyzer:
        """For the backend's present process."""
        return Analyzer(backend, earlier)
