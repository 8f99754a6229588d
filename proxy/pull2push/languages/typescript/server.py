"""What TypeScript 7's language server needs beyond its preset."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Any

from pull2push.backend.backend import Backend
from pull2push.backend.dialect import Dialect
from pull2push.backend.disk_backend import DiskBackend
from pull2push.backend.server_process import ServerProcess
from pull2push.config.server import Server
from pull2push.core.settings import merged, section
from pull2push.disk.baseline import Earlier
from pull2push.disk.disk import Disk
from pull2push.impact.analyzer import Analyzer
from pull2push.languages.support import Support, Tools
from pull2push.languages.typescript import compiler
from pull2push.languages.typescript.following import follow_programs
from pull2push.wire.messages import Json


class NativeDialect(Dialect):
    # Registering for watch events makes its pushes overtake each other.
    registers_watchers = False
    # It gives false errors for a `.tsx` file that is opened as "typescript".
    goes_by_extension = True
    runs_anywhere = True

    def resolve(
        self, server: Server, root: str, env: Mapping[str, str], *, trusted: bool
    ) -> tuple[str, ...] | None:
        return compiler.resolve(server, root, env, trusted=trusted)

    def for_agents(self, server: Server, root: str, env: Mapping[str, str]) -> tuple[str, ...] | None:
        """7.0 has no API that is of use. It still gives the verdict."""
        is_free = compiler.is_default(server) and not compiler.chosen(env)
        private = is_free and (compiler.wanted(root) or "").startswith("7.0.") and compiler.installed()
        return (private, *server.command[1:]) if private else None

    async def install(self, server: Server, root: str, env: Mapping[str, str]) -> tuple[str, ...]:
        return await compiler.private_copy(root, env), *server.command[1:]

    def skipped(self, server: Server, root: str, env: Mapping[str, str]) -> str | None:
        return compiler.skipped(server, root, env)

    def default_settings(self, server: Server, client_options: Any) -> Json:
        """It forgets its `userPreferences` on each configuration reply, so they are repeated there."""
        preferences: Json = {}
        for options in (server.initialization_options, client_options):
            preferences = merged(preferences, section(options, "userPreferences"))
        # Every other section overrides this one, so the user's own settings win.
        return {"javascript": {"unstable": preferences}}

    def reads(self, process: ServerProcess | None, path: str, kind: int) -> bool:
        # It imports JSON. Its own globs would take in every file of a distant parent folder.
        return path.endswith(".json")


class _Support(Support):
    """Only agents need `access`, so an editor's proxy starts without importing it."""

    def attach(self, backend: Backend, disks: Sequence[Disk]) -> None:
        if isinstance(backend, DiskBackend):
            from pull2push.languages.typescript.access import serve_program

            backend.companions.append(partial(serve_program, backend))
        if backend.watches:
            backend.companions.append(partial(follow_programs, backend, disks))

    async def open_projects(self, backend: DiskBackend) -> None:
        from pull2push.languages.typescript.access import program_of

        await program_of(backend)

    def tools(self) -> Tools:
        from pull2push.languages.typescript.tools import NATIVE

        return NATIVE

    async def analyzer(self, backend: DiskBackend, earlier: Callable[[], Awaitable[Earlier]]) -> Analyzer:
        from pull2push.languages.typescript.access import analyzer_for

        return await analyzer_for(backend, earlier)


SUPPORT = _Support(NativeDialect())
