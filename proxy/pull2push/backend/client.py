"""Who is asking, which servers that means, and how each is started for them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import anyio.to_thread

from pull2push.config import launch
from pull2push.config.load import Config, load
from pull2push.config.presets import for_command
from pull2push.config.server import Server
from pull2push.core.globs import matches
from pull2push.home import UserError
from pull2push.languages.typescript import compiler
from pull2push.wire.uris import inside


@dataclass(frozen=True, eq=False)
class Client:
    kind: str
    # The program that started the relay.
    pid: int
    cwd: str
    env: Mapping[str, str]
    # From the command line. With neither, the configuration says which servers are used.
    names: Sequence[str] = ()
    command: Sequence[str] = ()
    # From an LSP client.
    options: Any = None
    settings: Any = None

    def servers(self, config: Config) -> list[Server]:
        if unknown := [name for name in self.names if name not in config.servers]:
            raise UserError(f"there is no server named {unknown[0]!r}. Known: {', '.join(config.servers)}.")
        names = self.names if self.names or self.command else config.enabled
        own = [for_command(self.command)] if self.command else []
        return own + [config.servers[name] for name in dict.fromkeys(names)]

    def launch(self, server: Server, project: str, root: str, config: Config) -> "Launch":
        # Naming a server on the command line is the user's own word to run it.
        trusted = config.trusted or bool(self.names or self.command)
        return Launch(
            server, project, root, self, trusted, config.idle_seconds(self.env), config.memory_limit_mb
        )


@dataclass(frozen=True)
class Launch:
    server: Server
    project: str
    root: str
    client: Client
    trusted: bool
    idle_seconds: float
    memory_limit_mb: int

    @property
    def cwd(self) -> str:
        """A command that the user typed may hold relative paths."""
        return self.client.cwd if self.client.command or not os.path.isdir(self.root) else self.root

    def resolve(self) -> tuple[str, ...] | None:
        return launch.resolve(self.server, self.root, self.client.env, trusted=self.trusted)

    async def command(self) -> Sequence[str]:
        if found := self.resolve():
            return found
        private = compiler.installed() or await anyio.to_thread.run_sync(
            compiler.install, self.client.env, abandon_on_cancel=True
        )
        return private, *self.server.command[1:]

    def environment(self) -> dict[str, str]:
        return launch.environment(self.server, self.root, self.client.env, trusted=self.trusted)

    def skipped(self) -> list[str]:
        notice = None if self.trusted else launch.skipped(self.server, self.root, self.client.env)
        return [notice] if notice else []

    def refreshed(self) -> "Launch":
        """The same launch under today's configuration."""
        config = load(self.project)
        typed = self.client.command and tuple(self.client.command) == self.server.command
        # One that is gone from the configuration, as when trust ends, must not keep its command.
        gone = replace(self.server, command=())
        server = self.server if typed else config.servers.get(self.server.name, gone)
        return self.client.launch(server, self.project, self.root, config)


def selects(globs: tuple[str, ...], project: str, path: str) -> bool:
    """Whether a server's globs, which are relative to the project, match a path."""
    return matches(globs, path[len(project) + 1 :] if inside(project, path) else path)


def language_of(server: Server, key: str, claimed: str = "") -> str:
    """The extension wins for TypeScript 7, which gives false errors for `.tsx` opened as "typescript"."""
    suffix = os.path.splitext(key)[1].lower()
    known = server.language_ids.get(suffix)
    return (known if server.is_typescript else claimed) or claimed or known or suffix[1:]
