"""A project installs ESLint, but seldom its server. Then a private copy of that runs the project's ESLint."""

import os
from collections.abc import Mapping

from pull2push.backend import private
from pull2push.backend.dialect import Dialect
from pull2push.config import launch
from pull2push.config.presets import PRESETS
from pull2push.config.server import Server
from pull2push.home import UserError
from pull2push.languages.support import Support

_PACKAGE, _VERSION = "vscode-langservers-extracted", "4.10.0"


class _Dialect(Dialect):
    def resolve(
        self, server: Server, root: str, env: Mapping[str, str], *, trusted: bool
    ) -> tuple[str, ...] | None:
        launch.require_startable(server, root, trusted=trusted)
        is_default = server.command is PRESETS["eslint"].command
        if is_default and not launch.find(server.command[0], root, env, trusted=trusted):
            return None
        return launch.resolve(server, root, env, trusted=trusted)

    async def install(self, server: Server, root: str, env: Mapping[str, str]) -> tuple[str, ...]:
        try:
            prefix = await private.install(
                f"eslint-server-{_VERSION}", (f"{_PACKAGE}@{_VERSION}",), root, env
            )
        except UserError as error:
            raise UserError(
                f"Could not install ESLint's server: {error}, or run: {server.install_hint}"
            ) from None
        program = os.path.join(prefix, "node_modules", ".bin", server.command[0])
        return launch.executable(program, env) or program, *server.command[1:]


SUPPORT = Support(_Dialect())
