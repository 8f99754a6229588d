"""A server that speaks plain LSP, and what one that does not may override."""

from collections.abc import Mapping
from typing import Any

from pull2push.backend.server_process import ServerProcess
from pull2push.config import launch
from pull2push.config.server import Server
from pull2push.core.documents import Document
from pull2push.wire.messages import Id, Json, Message


class Dialect:
    """It keeps nothing. What holds for one run belongs to the ServerProcess."""

    # Whether it must be offered watch events, or takes them unasked.
    registers_watchers = True
    # Whether a file's extension decides its language, whatever the editor calls it.
    goes_by_extension = False
    # Whether neither it nor a version manager on the way to it looks at the working folder.
    runs_anywhere = False
    # Whether `changed_names` goes by a file's definitions.
    knows_names = False
    # Its codes for a missing module, if it does not find a deleted file even while that is open.
    missing_module_codes: tuple[str, ...] = ()

    def resolve(
        self, server: Server, root: str, env: Mapping[str, str], *, trusted: bool
    ) -> tuple[str, ...] | None:
        """The command, or None for the private copy that `install` gives. Raises UserError."""
        return launch.resolve(server, root, env, trusted=trusted)

    def for_agents(self, server: Server, root: str, env: Mapping[str, str]) -> tuple[str, ...] | None:
        """A command that serves the quick pass better than the one that an editor gets."""
        return None

    async def install(self, server: Server, root: str, env: Mapping[str, str]) -> tuple[str, ...]:
        """The command of the private copy, once that is installed."""
        raise NotImplementedError

    def skipped(self, server: Server, root: str, env: Mapping[str, str]) -> str | None:
        """For an untrusted project: a notice if it has an executable that trust would bring into use."""
        return launch.skipped(server, root, env)

    def variables(self, root: str, env: Mapping[str, str], *, trusted: bool) -> Mapping[str, str]:
        """Laid over the client's environment."""
        return {}

    def options(self, server: Server, process: ServerProcess) -> Any:
        """The initialization options, which the client's own are laid over."""
        return server.initialization_options

    def default_settings(self, server: Server, client_options: Any) -> Json:
        return {}

    def reads(self, process: ServerProcess | None, path: str, kind: int) -> bool:
        """Whether this change to a file that is neither source nor configuration matters to the server."""
        return process is not None and process.capabilities.watches(path, kind)

    def answers(self, process: ServerProcess) -> bool:
        """Whether `diagnose` can be used, in place of waiting for a push."""
        return False

    def ignores_open_imports(self, process: ServerProcess) -> bool:
        """Whether it takes the files that one file uses from the disk, even when they are open."""
        return False

    def is_build(self, token: Id) -> bool:
        """Whether this progress may be the build that a save starts."""
        return True

    def begin(self, process: ServerProcess, root: str, *, for_editor: bool) -> None:
        """The server has just been sent `initialized`."""

    def hear(self, process: ServerProcess, message: Message) -> None:
        """A notification from the server."""

    def sift(self, path: str, items: list[Json], env: Mapping[str, str], *, trusted: bool) -> list[Json]:
        """What it reported for a file, less what is known to be false."""
        return items

    def left_out(self, process: ServerProcess, path: str, items: list[Json]) -> str | None:
        """Why this answer does not mean that it checked the file."""
        return None

    def hides_others(self, item: Json) -> bool:
        """Whether it may leave a file's other errors unsaid while the file has this one."""
        return False

    def changed_names(self, path: str, earlier: str | None, text: str | None) -> set[str] | None:
        """The words by which other files use what changed in this one. None for its module's name. Blocks."""
        return None

    def disk_changed(self, process: ServerProcess, documents: Mapping[str, Document]) -> None:
        """The server has been told of a change to a file that is not open."""

    async def diagnose(self, process: ServerProcess, document: Document, settings: Any) -> list[Json]:
        """The diagnostics of an open file."""
        raise NotImplementedError
