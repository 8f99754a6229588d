"""A project installs ESLint, but seldom its server. Then a private copy of that runs the project's ESLint."""

from collections.abc import Mapping

from pull2push.backend.private_server import PrivateCopy
from pull2push.config import launch
from pull2push.config.server import Server
from pull2push.languages.support import Support


class _Dialect(PrivateCopy):
    preset = "eslint"

    def packages(self, root: str) -> tuple[str, ...]:
        return ("vscode-langservers-extracted@4.10.0",)

    def resolve(
        self, server: Server, root: str, env: Mapping[str, str], *, trusted: bool
    ) -> tuple[str, ...] | None:
        is_installed = server.command and launch.find(server.command[0], root, env, trusted=trusted)
        return (launch.resolve if is_installed else super().resolve)(server, root, env, trusted=trusted)


SUPPORT = Support(_Dialect())
