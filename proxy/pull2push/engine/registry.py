"""The registry of languages. Nothing else imports one of them.

Modules are imported on first need, so that an editor's proxy loads only what its server uses.
"""

from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import Protocol

from pull2push.backend.dialect import Dialect
from pull2push.config.server import Server
from pull2push.impact.parts import Part, Survey
from pull2push.languages.support import Support

# For each `dialect` that a preset names, the module that has its `SUPPORT`.
_SERVERS = {
    "angular-tsserver": "frameworks.angular",
    "astro-ls": "frameworks.astro",
    "bsl": "languages.bsl",
    "clangd": "languages.clangd",
    "data": "languages.data",
    "eslint": "languages.eslint",
    "gopls": "languages.go",
    "metals": "languages.metals",
    "python": "languages.python.server",
    "roslyn": "languages.roslyn",
    "ruby-lsp": "languages.ruby",
    "rust-analyzer": "languages.rust.server",
    "svelteserver": "frameworks.svelte",
    "tsserver": "languages.typescript.tsserver",
    "typescript": "languages.typescript.server",
    "typescript-mapped": "frameworks.mappers",
    "vue-tsserver": "frameworks.vue",
}
_PLAIN = Support()
# The modules that detect a language's parts.
_DETECTORS: tuple[str, ...] = (
    "frameworks.detect",
    "languages.python.detect",
    "languages.go",
    "languages.rust.detect",
    "impact.served",
    "impact.custom",
)


class Detector(Protocol):
    # Globs for the files whose change can alter what `detect` finds. It also runs again after an install,
    # after a change of trust, and when a file of a new suffix appears.
    MARKERS: tuple[str, ...]

    def detect(self, survey: Survey) -> Iterable[Part]: ...


class DefaultCompiler(Protocol):
    """The server that needs no configuration: `setup` installs it, and `doctor` plants its error with it."""

    VERSION: str

    def resolve(
        self, server: Server, root: str, env: Mapping[str, str], *, trusted: bool
    ) -> tuple[str, ...] | None: ...

    def installed(self) -> str | None: ...

    def install(self, env: Mapping[str, str]) -> str: ...


def default_compiler() -> DefaultCompiler:
    return import_module("pull2push.languages.typescript.compiler")


def detectors() -> list[Detector]:
    return [import_module(f"pull2push.{name}") for name in _DETECTORS]


def support_for(server: Server) -> Support:
    if server.dialect not in _SERVERS:
        return _PLAIN
    support: Support = import_module(f"pull2push.{_SERVERS[server.dialect]}").SUPPORT
    return support


def dialect_of(server: Server) -> Dialect:
    return support_for(server).dialect
