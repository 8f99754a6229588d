"""The servers that need code, because they say things in ways that LSP does not define."""

from typing import TYPE_CHECKING

from pull2push.backend.dialect import Dialect
from pull2push.languages.clangd import Clangd
from pull2push.languages.roslyn import Roslyn
from pull2push.languages.rust import RustAnalyzer
from pull2push.languages.typescript.tsserver import Tsserver

if TYPE_CHECKING:
    from pull2push.backend.backend import Backend

_DIALECTS = {"clangd": Clangd, "roslyn": Roslyn, "rust-analyzer": RustAnalyzer, "tsserver": Tsserver}


def dialect_of(backend: "Backend") -> Dialect:
    return _DIALECTS.get(backend.server.dialect, Dialect)(backend)
