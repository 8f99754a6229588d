"""A server that speaks plain LSP, and what one that does not may override."""

from typing import TYPE_CHECKING

from pull2push.wire.messages import Id, Json, Message

if TYPE_CHECKING:
    from pull2push.backend.backend import Backend


class Dialect:
    """For one server process."""

    def __init__(self, backend: "Backend") -> None:
        self.backend = backend
        # While it loads, an empty report means nothing.
        self.loading = False
        # Why its reports would be incomplete.
        self.fault: str | None = None

    @property
    def answers(self) -> bool:
        """Whether `diagnose` can be used, in place of waiting for a push."""
        return False

    @property
    def reads_disk(self) -> bool:
        """Whether it takes the files that one file uses from the disk, even when they are open."""
        return False

    def is_build(self, token: Id) -> bool:
        """Whether this progress may be the build that a save starts."""
        return True

    def begin(self) -> None:
        """The server has just been sent `initialized`."""

    def hear(self, message: Message) -> None:
        """A notification from the server."""

    def disk_changed(self) -> None:
        """The server has been told of a change to a file that is not open."""

    async def diagnose(self, path: str) -> list[Json]:
        """The diagnostics of an open file."""
        raise NotImplementedError

    def _set_loading(self, loading: bool) -> None:
        loaded, self.loading = self.loading and not loading, loading
        if loaded:
            self.backend.puller.reports.pulled.clear()
            self.backend.puller.invalidate()
        self.backend.heard()
