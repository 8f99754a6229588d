"""What the frameworks' servers share: TypeScript as a library, and plugins for its tsserver."""

import os
from typing import Any

from pull2push.backend.private_server import PrivateCopy
from pull2push.backend.server_process import ServerProcess
from pull2push.config.server import Server
from pull2push.core.settings import merged
from pull2push.frameworks.analyzer import ComponentDialect
from pull2push.frameworks.packages import installed
from pull2push.languages.typescript.tsserver import TsserverDialect

_TSSERVER = "typescript-language-server@6.1.0"


class Plugin(PrivateCopy, TsserverDialect, ComponentDialect):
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
