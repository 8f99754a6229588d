"""rust-analyzer's progress has gaps while it loads. Its status says when it is ready, or has failed."""

from pull2push.backend.dialect import Dialect
from pull2push.backend.server_process import ServerProcess
from pull2push.languages.support import Support
from pull2push.wire.messages import Id, Message

# It calls these warnings, but the compiler's errors are then missing.
_FATAL = ("Failed to discover workspace", "cargo check failed")


class _Dialect(Dialect):
    def is_build(self, token: Id) -> bool:
        return "flycheck" in str(token)

    def begin(self, process: ServerProcess, root: str, *, for_editor: bool) -> None:
        process.loading = not for_editor  # an editor may not have asked for the status

    def hear(self, process: ServerProcess, message: Message) -> None:
        if message.method == "experimental/serverStatus":
            status = message.params(dict)
            said = str(status.get("message") or "it gave no reason")
            failed = status.get("health") == "error" or any(words in said for words in _FATAL)
            process.fault = " ".join(said.split())[:400] if failed else None
            process.loading = not status.get("quiescent")


SUPPORT = Support(_Dialect())
