"""A server from npm that projects seldom install, so that a private copy of it is started."""

import os
from collections.abc import Mapping

from pull2push.backend import private
from pull2push.backend.dialect import Dialect
from pull2push.config import launch
from pull2push.config.presets import PRESETS
from pull2push.config.server import Server
from pull2push.home import UserError


class PrivateCopy(Dialect):
    preset = ""

    def packages(self, root: str) -> tuple[str, ...]:
        """What to install, to suit the project's own packages."""
        raise NotImplementedError

    def private_copy(self, root: str) -> tuple[str, tuple[str, ...]]:
        """Its name and its packages."""
        packages = self.packages(root)
        versions = (package.rpartition("@")[2].split()[-1] for package in packages)
        return "-".join([self.preset, *versions]), packages

    def resolve(
        self, server: Server, root: str, env: Mapping[str, str], *, trusted: bool
    ) -> tuple[str, ...] | None:
        # Not `==`: the same words, typed by the user, mean the program on PATH.
        if server.command is not PRESETS[self.preset].command:
            return launch.resolve(server, root, env, trusted=trusted)
        launch.require_startable(server, root, trusted=trusted)
        return None

    async def install(self, server: Server, root: str, env: Mapping[str, str]) -> tuple[str, ...]:
        name, packages = self.private_copy(root)
        try:
            prefix = await private.install(name, packages, root, env)
        except UserError as error:
            raise UserError(f"Could not install {packages[0]}: {error}.") from None
        program = os.path.join(prefix, "node_modules", ".bin", server.command[0])
        return launch.executable(program, env) or program, *server.command[1:]
