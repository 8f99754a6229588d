"""The registry of languages. Nothing else imports one of them.

Modules are imported on first need, so that an editor's proxy loads only what its server uses.
"""

from importlib import import_module

from pull2push.backend.dialect import Dialect
from pull2push.config.server import Server
from pull2push.languages.support import Support

# For each `dialect` that a preset names, the module that has its `SUPPORT`.
_SERVERS = {
    "clangd": "clangd",
    "roslyn": "roslyn",
    "rust-analyzer": "rust",
    "tsserver": "typescript.tsserver",
    "typescript": "typescript.server",
}
_PLAIN = Support()


def support_for(server: Server) -> Support:
    if server.dialect not in _SERVERS:
        return _PLAIN
    support: Support = import_module(f"{__name__}.{_SERVERS[server.dialect]}").SUPPORT
    return support


def dialect_of(server: Server) -> Dialect:
    return support_for(server).dialect
