"""ruby-lsp finds definitions in a template, but answers a pull for one as it does for a clean file."""

from pull2push.backend.dialect import Dialect
from pull2push.backend.server_process import ServerProcess
from pull2push.languages.support import Support
from pull2push.wire.messages import Json


class _Dialect(Dialect):
    def left_out(self, process: ServerProcess, path: str, items: list[Json]) -> str | None:
        return "ruby-lsp does not check ERB. Run `erb_lint` on it." if path.lower().endswith(".erb") else None


SUPPORT = Support(_Dialect())
