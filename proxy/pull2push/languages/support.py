"""What a language's folder gives the engine for one of its servers."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import NamedTuple

from pull2push.backend.backend import Backend
from pull2push.backend.dialect import Dialect
from pull2push.backend.disk_backend import DiskBackend
from pull2push.disk.baseline import Earlier
from pull2push.disk.disk import Disk
from pull2push.impact.analyzer import Analyzer, ServerAnalyzer
from pull2push.wire.messages import Json


class Relink(NamedTuple):
    """The name by which one file uses another, and what a move must change it to."""

    path: str
    # Offsets in the file's text, in characters.
    start: int
    end: int
    old: str
    # None if no name of that kind can reach the file in its new place.
    new: str | None

    def applied(self, text: str) -> str:
        return f"{text[: self.start]}{self.new}{text[self.end :]}"


class Tools:
    """What a language adds to the MCP tools, where its server falls short."""

    def expanding_hover(self) -> Json | None:
        """Further parameters of a hover, with which it spells out the members of a type."""
        return None

    def supertypes(self, path: str, text: str, offset: int) -> list[int] | None:
        """Where the type that is declared here names those that it extends. None if it cannot tell."""
        return None

    def relinks(self, path: str) -> bool:
        """Whether `relink` updates the uses of such a file, so that moving it needs no server."""
        return False

    def misplaces(self, path: str) -> bool:
        """Whether the server's edits of such a file for a move are wrong, and left to `relink`."""
        return False

    async def before_move(self, backend: DiskBackend) -> None:
        """Make the server fit to be asked for the edits of a move."""

    def relink(self, old: str, new: str, files: Sequence[str], edited: Mapping[str, str]) -> list[Relink]:
        """What is left to do in `files` for moving a file or folder, once they have these texts. Blocks."""
        return []


_NO_TOOLS = Tools()


class Support:
    """The defaults suit a server that speaks plain LSP."""

    def __init__(self, dialect: Dialect | None = None) -> None:
        self.dialect = dialect or Dialect()

    def attach(self, backend: Backend, disks: Sequence[Disk]) -> None:
        """Give a new backend the companions that run beside each of its processes."""

    async def open_projects(self, backend: DiskBackend) -> None:
        """Make the server load all of its root, so that searches cross projects."""

    def tools(self) -> Tools:
        return _NO_TOOLS

    async def analyzer(self, backend: DiskBackend, earlier: Callable[[], Awaitable[Earlier]]) -> Analyzer:
        """For the backend's present process."""
        return ServerAnalyzer.of(backend, earlier)
