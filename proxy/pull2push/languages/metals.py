"""Metals shows a failed import of the build as progress like any other, and then as a message."""

from pull2push.backend.dialect import Dialect
from pull2push.backend.server_process import ServerProcess
from pull2push.core.settings import section
from pull2push.languages.support import Support
from pull2push.wire.messages import Json, Message


class _Dialect(Dialect):
    def hear(self, process: ServerProcess, message: Message) -> None:
        title = section(message.params(dict), "value.title") if message.method == "$/progress" else None
        if str(title).startswith("Compiling"):
            process.complaint = None

    def left_out(self, process: ServerProcess, path: str, items: list[Json]) -> str | None:
        return None if items else process.complaint


SUPPORT = Support(_Dialect())
