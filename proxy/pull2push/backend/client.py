"""Who is asking, which servers that means, and how each is started for them."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from pull2push.backend.dialect import Dialect
from pull2push.config import launch
from pull2push.config.load import Config, load
from pull2push.config.presets import for_command
from pull2push.config.server import Server
from pull2push.core.globs import matches
from pull2push.home import UserError
from pull2push.wire.messages import Json
from pull2push.wire.uris import inside

Dialects = Callable[[Server], Dialect]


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

    def launch(self, server: Server, project: str, root: str, config: Config, dialects: Dialects) -> "Launch":
        # Naming a server on the command line is the user's own word to run it.
        trusted = config.trusted or bool(self.names or self.command)
        idle_seconds = config.idle_seconds(self.env)
        return Launch(server, project, root, self, trusted, idle_seconds, config.memory_limit_mb, dialects)


@dataclass(frozen=True)
class Launch:
    server: Server
    project: str
    root: str
    client: Client
    trusted: bool
    idle_seconds: float
    memory_limit_mb: int
    dialects: Dialects

    @cached_property
    def dialect(self) -> Dialect:
        return self.dialects(self.server)

    @property
    def cwd(self) -> str:
        """A command that the user typed may hold relative paths."""
        return self.client.cwd if self.client.command or not os.path.isdir(self.root) else self.root

    def resolve(self) -> tuple[str, ...] | None:
        return self.dialect.resolve(self.server, self.root, self.client.env, trusted=self.trusted)

    async def command(self) -> Sequence[str]:
        return self.resolve() or await self.dialect.install(self.server, self.root, self.client.env)

    def environment(self) -> dict[str, str]:
        env = {**self.client.env, **self.dialect.variables(self.root, self.client.env, trusted=self.trusted)}
        return launch.environment(self.server, self.root, env, trusted=self.trusted)

    def sift(self, path: str, items: list[Json]) -> list[Json]:
        return items and self.dialect.sift(path, items, self.client.env, trusted=self.trusted)

    def skipped(self) -> list[str]:
        notice = None if self.trusted else self.dialect.skipped(self.server, self.root, self.client.env)
        return [notice] if notice else []

    def refreshed(self) -> "Launch":
        """The same launch under today's configuration."""
        config = load(self.project)
        typed = self.client.command and tuple(self.client.command) == self.server.command
        # One that is gone from the configuration, as when trust ends, must not keep its command.
        gone = replace(self.server, command=())
        server = self.server if typed else config.servers.get(self.server.name, gone)
        return self.client.launch(server, self.project, self.root, config, self.dialects)


def selects(globs: tuple[str, ...], project: str, path: str) -> bool:
    """Whether a server's globs, which are relative to the project, match a path."""
    return matches(globs, path[len(project) + 1 :] if inside(project, path) else path)


def language_of(launch: Launch, key: str, claimed: str = "") -> str:
    suffix = os.path.splitext(key)[1].lower()
    known = launch.server.language_ids.get(suffix)
    return (known if launch.dialect.goes_by_extension else claimed) or claimed or known or suffix[1:]
