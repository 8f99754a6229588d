"""typescript-language-server's pushes never say that they are complete, so a check asks its tsserver."""

from typing import Any

from pull2push.backend.dialect import Dialect
from pull2push.backend.server_process import ServerProcess
from pull2push.core.documents import Document
from pull2push.core.reports import validated
from pull2push.core.settings import section
from pull2push.home import UserError
from pull2push.languages.support import Support, Tools
from pull2push.wire.messages import BAD_SHAPE, Json, RpcError

_COMMAND = "typescript.tsserverRequest"
_KINDS = ("syntactic", "semantic", "suggestion")
_SEVERITIES = {"warning": 2, "suggestion": 4}


class TsserverDialect(Dialect):
    def answers(self, process: ServerProcess) -> bool:
        return _COMMAND in (section(process.capabilities.static, "executeCommandProvider.commands") or ())

    async def diagnose(self, process: ServerProcess, document: Document, settings: Any) -> list[Json]:
        found, file = list[Json](), {"file": document.uri}
        ignored = section(settings, "diagnostics.ignoredCodes") or ()
        try:
            for kind in _KINDS:
                params = {"command": _COMMAND, "arguments": [f"{kind}DiagnosticsSync", file]}
                found += (await process.call("workspace/executeCommand", params))["body"]
            return validated([_diagnostic(each) for each in found if each.get("code") not in ignored])
        except (RpcError, *BAD_SHAPE) as error:
            raise UserError(f"{process.link.name} failed: {str(error)[:300]}") from None


def _diagnostic(found: Json) -> Json:
    ends = {end: found[end] for end in ("start", "end")}
    return {
        "range": {end: {"line": at["line"] - 1, "character": at["offset"] - 1} for end, at in ends.items()},
        "severity": _SEVERITIES.get(found["category"], 1),
        "code": found.get("code"),
        "source": found.get("source") or "typescript",
        "message": found["text"],
    }


class _Support(Support):
    def tools(self) -> Tools:
        from pull2push.languages.typescript.tools import TSSERVER

        return TSSERVER


SUPPORT = _Support(TsserverDialect())
