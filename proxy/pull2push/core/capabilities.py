"""What the proxy declares to a server, what the server can do, and what a client is told of that."""

import os
from collections.abc import Sequence
from typing import Any

from pull2push.core.documents import INCREMENTAL
from pull2push.core.globs import matches
from pull2push.core.settings import merged, section, without_nulls
from pull2push.wire.messages import Json
from pull2push.wire.uris import inside, to_key

PULL = "textDocument/diagnostic"
WATCH = "workspace/didChangeWatchedFiles"

_PULLING = {
    "textDocument": {"diagnostic": {"dynamicRegistration": True, "relatedDocumentSupport": True}},
    "workspace": {"diagnostics": {"refreshSupport": True}},
}
_WATCHING = {
    "workspace": {"didChangeWatchedFiles": {"dynamicRegistration": True, "relativePatternSupport": True}}
}
_ACTION_KINDS = ["quickfix", "refactor", "source", "source.organizeImports", "source.fixAll"]

# The client that a shared backend sees. It stands for every agent, so it depends on none of them.
SHARED_CLIENT: Json = {
    "general": {"positionEncodings": ["utf-16"]},
    "window": {"workDoneProgress": True},
    "workspace": {
        "applyEdit": True,
        "workspaceFolders": True,
        "workspaceEdit": {"documentChanges": True, "resourceOperations": ["create", "rename", "delete"]},
        "fileOperations": {"willRename": True, "didRename": True},
    },
    "textDocument": {
        "synchronization": {"didSave": True},
        "publishDiagnostics": {"versionSupport": True},
        "hover": {"contentFormat": ["markdown", "plaintext"]},
        "signatureHelp": {},
        "completion": {},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
        "callHierarchy": {},
        "typeHierarchy": {},
        "rename": {"prepareSupport": True},
        "codeAction": {
            "codeActionLiteralSupport": {"codeActionKind": {"valueSet": _ACTION_KINDS}},
            # Without these, gopls gives commands where it could give edits.
            "dataSupport": True,
            "resolveSupport": {"properties": ["edit"]},
        },
    },
    "experimental": {"serverStatusNotification": True},
}

# The capability behind each request, where it is not the method's second word plus "Provider".
_PROVIDERS = {
    "textDocument/formatting": "documentFormattingProvider",
    "textDocument/rangeFormatting": "documentRangeFormattingProvider",
    "textDocument/onTypeFormatting": "documentOnTypeFormattingProvider",
    "textDocument/prepareRename": "renameProvider",
    "textDocument/prepareCallHierarchy": "callHierarchyProvider",
    "textDocument/prepareTypeHierarchy": "typeHierarchyProvider",
    "textDocument/documentColor": "colorProvider",
    "textDocument/colorPresentation": "colorProvider",
    "textDocument/willSaveWaitUntil": "textDocumentSync.willSaveWaitUntil",
    "workspace/symbol": "workspaceSymbolProvider",
    "workspace/willCreateFiles": "workspace.fileOperations.willCreate",
    "workspace/willRenameFiles": "workspace.fileOperations.willRename",
    "workspace/willDeleteFiles": "workspace.fileOperations.willDelete",
}


def for_server(params: Json, options: Json, *, pull: bool, watch: bool) -> Json:
    """A client's `initialize` parameters, with what the proxy does on its behalf added."""
    capabilities = merged(
        without_nulls(params.get("capabilities") or {}), {"workspace": {"configuration": True}}
    )
    for wanted, addition in ((pull, _PULLING), (watch, _WATCHING)):
        if wanted:
            capabilities = merged(capabilities, addition)
    result: Json = {"rootUri": None} | {key: value for key, value in params.items() if value is not None}
    if (chosen := merged(options or None, params.get("initializationOptions"))) is not None:
        result["initializationOptions"] = chosen
    # A server in a container cannot see this process, and would exit. A guard ends it with the proxy anyway.
    return result | {"processId": None, "capabilities": capabilities}


def for_client(offers: Sequence[Json], *, hide_pull: bool) -> Json:
    """The capabilities of several servers as those of one. Where they conflict, the first one wins."""
    result: Json = {}
    for offer in offers:
        result = _joined(result, offer)
    if len(offers) > 1:
        result.pop("positionEncoding", None)
        if legend := next(
            (o["semanticTokensProvider"] for o in offers if o.get("semanticTokensProvider")), None
        ):
            result["semanticTokensProvider"] = legend
    if hide_pull:
        result.pop("diagnosticProvider", None)
        # The proxy pulls on open, change and save, so it must hear of them whatever the server wants.
        sync = result.get("textDocumentSync")
        sync = sync if isinstance(sync, dict) else {"change": sync}
        needed = {
            "openClose": True,
            "change": sync.get("change") or INCREMENTAL,
            "save": sync.get("save") or True,
        }
        result["textDocumentSync"] = sync | needed
    return result


def _joined(first: Any, second: Any) -> Any:
    if isinstance(first, dict) and isinstance(second, dict):
        return first | {key: _joined(first.get(key), value) for key, value in second.items()}
    if isinstance(first, list) and isinstance(second, list):
        return first + [item for item in second if item not in first]
    return (
        second if first is None or first is False or (first is True and isinstance(second, dict)) else first
    )


class ServerCapabilities:
    """What one server process announced, at first or by registration."""

    def __init__(self, result: Json | None = None) -> None:
        self.result = result or {}
        self.static: Json = self.result.get("capabilities") or {}
        self.registrations: dict[str, Json] = {}
        self.withdrawn: set[str] = set()  # the methods of registrations that it took back
        self.encoding: str = self.static.get("positionEncoding") or "utf-16"
        sync = self.static.get("textDocumentSync")
        self.sync: Json = sync if isinstance(sync, dict) else {"change": sync, "save": True}

    def registered(self, method: str) -> list[Json]:
        return [r.get("registerOptions") or {} for r in self.registrations.values() if r["method"] == method]

    def supports(self, method: str) -> bool:
        family = "/".join(method.split("/")[:2])
        name = _PROVIDERS.get(family) or f"{family.partition('/')[2]}Provider"
        return section(self.static, name) not in (None, False) or bool(self.registered(family))

    def save_options(self) -> Any:
        """None if the server does not want `didSave`."""
        options = next(iter(self.registered("textDocument/didSave")), self.sync.get("save"))
        return None if options is False else options

    def providers(self, key: str | None = None, language: str = "") -> dict[str | None, Json]:
        """Pull providers by identifier: all of them, or those for one document."""
        static = self.static.get("diagnosticProvider")
        found = [static] if isinstance(static, dict) else [{}] if static else []
        return {
            options.get("identifier"): options
            for options in found + self.registered(PULL)
            if key is None or _selects(options.get("documentSelector"), key, language)
        }

    def watches(self, path: str, change: int) -> bool:
        """`change` is LSP's type of file change. A watcher's `kind` has one bit for each type."""
        offered = (each for options in self.registered(WATCH) for each in options.get("watchers") or ())
        watchers = (each for each in offered if (each.get("kind") or 7) & 1 << change - 1)
        # Under a glob for every file, a server's own log would set off a pull, and that pull the next.
        is_log = ".log." in f"{os.path.basename(path).lower()}."
        return not is_log and any(_fits(watcher.get("globPattern"), path) for watcher in watchers)


def _selects(selector: list[Any] | None, key: str, language: str) -> bool:
    scheme = "file" if os.path.isabs(key) else key.partition(":")[0]
    filters = ({"language": item} if isinstance(item, str) else item for item in selector or [{}])
    return any(
        item.get("language") in (None, "*", language)
        and item.get("scheme") in (None, "*", scheme)
        and (not item.get("pattern") or _fits(item["pattern"], key))
        for item in filters
    )


def _fits(pattern: Any, path: str) -> bool:
    if isinstance(pattern, dict):
        base = pattern.get("baseUri") or ""
        folder = to_key(base if isinstance(base, str) else base.get("uri", ""))
        return inside(folder, path) and _fits(pattern.get("pattern"), path[len(folder) :].lstrip(os.sep))
    return isinstance(pattern, str) and matches((pattern,), path)
