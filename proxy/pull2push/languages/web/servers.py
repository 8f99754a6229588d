"""The frameworks' language servers that projects do not install, as private copies."""

import os
from collections.abc import Mapping
from typing import Any

from pull2push.backend import private
from pull2push.backend.server_process import ServerProcess
from pull2push.config import launch
from pull2push.config.presets import PRESETS
from pull2push.config.server import Server
from pull2push.core.settings import merged
from pull2push.home import UserError
from pull2push.languages.typescript.tsserver import TsserverDialect
from pull2push.languages.web.analyzer import ComponentDialect
from pull2push.languages.web.packages import installed

_TSSERVER = "typescript-language-server@6.1.0"


class PrivateCopy(ComponentDialect):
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


class Plugin(PrivateCopy, TsserverDialect):
    """A plugin makes tsserver read the components."""

    plugin = language = ""
    # The project's package that has the plugin's version numbers, and the version if there is none.
    twin = version = ""

    def packages(self, root: str) -> tuple[str, ...]:
        twin = installed(self.twin, root)
        # A registry's mirror may not have the very same version yet.
        versions = f"{twin.major}.0.0 - {twin.version}" if twin else self.version
        return f"{self.plugin}@{versions}", _TSSERVER, typescript_for(root)

    def options(self, server: Server, process: ServerProcess) -> Any:
        # tsserver looks for the plugin from there upward.
        location = os.path.dirname(os.path.realpath(process.command[0]))
        plugin = {"name": self.plugin, "location": location, "languages": [self.language]}
        return merged({"plugins": [plugin]}, server.initialization_options)


def typescript_for(root: str, least: tuple[int, int] = (5, 0)) -> str:
    """The project's version, if these servers can load it. TypeScript 7 is no library."""
    own = installed("typescript", root)
    fits = own and least <= tuple(map(int, own.version.split(".")[:2])) < (7, 0)
    return f"typescript@{own.version if own and fits else '6.0.3'}"
