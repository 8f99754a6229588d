"""The servers of JSON and YAML: which files may have comments, and schemas that were not downloaded."""

from collections.abc import Mapping

from pull2push.backend.dialect import Dialect
from pull2push.backend.server_process import ServerProcess
from pull2push.core.globs import matches
from pull2push.languages.support import Support
from pull2push.wire import messages
from pull2push.wire.messages import Json

_WITH_COMMENTS = (
    *("{ts,js}config.json", "{ts,js}config.*.json", "*.tsconfig.json", "**/.vscode/*.json", "**/.zed/*.json"),
    *("{,.}devcontainer.json", ".{eslintrc,oxlintrc,babelrc,swcrc,luarc}.json", "{deno,turbo,nx}.json"),
    *("pyrightconfig.json", "typedoc.json", "api-extractor.json", "appsettings*.json"),
)
_TRAILING_COMMA, _COMMENT = 519, 521
_SCHEMA_NOT_LOADED = range(0x10000, 0x20000)
_SCHEMA_NOT_RESOLVED = 0x300


class _Dialect(Dialect):
    def begin(self, process: ServerProcess, root: str, *, for_editor: bool) -> None:
        if "--no-downloads" in process.command:  # it then asks its client for each schema
            process.link.notify(messages.call("yaml/registerContentRequest", {}))

    def sift(self, path: str, items: list[Json], env: Mapping[str, str], *, trusted: bool) -> list[Json]:
        allowed = (_TRAILING_COMMA, _COMMENT) if matches(_WITH_COMMENTS, path) else ()
        return [
            item for item in items if item.get("code") not in allowed and (trusted or not _is_unloaded(item))
        ]


def _is_unloaded(item: Json) -> bool:
    code = item.get("code")
    return isinstance(code, int) and (code == _SCHEMA_NOT_RESOLVED or code in _SCHEMA_NOT_LOADED)


SUPPORT = Support(_Dialect())
