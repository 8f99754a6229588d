"""TypeScript 7.1 reads components itself, through the programs that a tsconfig's `contentMappers` name."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace

from pull2push.config import launch
from pull2push.config.presets import PRESETS
from pull2push.config.server import Server
from pull2push.frameworks.analyzer import ComponentDialect, ComponentSupport
from pull2push.frameworks.compilers import with_compiler
from pull2push.frameworks.framework import Wrapped
from pull2push.impact.checker import Run
from pull2push.impact.parts import Part, Survey
from pull2push.languages.typescript.compiler import Compiler
from pull2push.languages.typescript.server import NativeDialect
from pull2push.languages.typescript.tsconfig import Tsconfig

SERVER = "typescript-mapped"


def suffixes(config: Tsconfig, compiler: Compiler) -> list[str]:
    """Those of the files that it maps."""
    mappers = config.get("contentMappers")
    if not isinstance(mappers, list) or tuple(map(int, compiler.version.split(".")[:2])) < (7, 1):
        return []
    listed = (mapper.get("extensions") for mapper in mappers if isinstance(mapper, dict))
    return [each for names in listed if isinstance(names, list) for each in names if isinstance(each, str)]


def adapt(survey: Survey, part: Part, mapped: Sequence[str]) -> Part:
    part = replace(part, sources=(*part.sources, *(f"*{suffix}" for suffix in dict.fromkeys(mapped))))
    if not survey.trusted:  # the compiler then refuses the whole project
        return replace(
            part,
            checker=None,
            servers=(),
            navigators=part.servers,
            gap=survey.needs_trust("a content mapper"),
        )
    checker = Wrapped(with_compiler(part, lambda compiler: _Mapping(*astuple(compiler))))
    return replace(part, checker=checker, servers=(SERVER,), stands_for=part.server_names)


@dataclass(frozen=True)
class _Mapping(Compiler):
    async def command(self, run: Run) -> tuple[str, ...]:
        return *await super().command(run), "--runExternalCode"


class _Dialect(NativeDialect, ComponentDialect):
    runs_anywhere = False

    def resolve(
        self, server: Server, root: str, env: Mapping[str, str], *, trusted: bool
    ) -> tuple[str, ...] | None:
        launch.require_startable(server, root, trusted=trusted)
        is_default = server.command is PRESETS[SERVER].command
        return super().resolve(PRESETS["typescript"] if is_default else server, root, env, trusted=trusted)


SUPPORT = ComponentSupport(_Dialect())
