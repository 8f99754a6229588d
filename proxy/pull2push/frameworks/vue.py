"""Vue: `vue-tsc`, and tsserver with Vue's plugin."""

from dataclasses import replace

from pull2push.frameworks import packages
from pull2push.frameworks.analyzer import ComponentSupport
from pull2push.frameworks.compilers import with_compiler
from pull2push.frameworks.framework import Framework, Wrapped
from pull2push.frameworks.servers import Plugin
from pull2push.impact.checker import Checker
from pull2push.impact.parts import Part, Survey
from pull2push.languages.typescript.compiler import Compiler

FRAMEWORK = Framework(
    language="Vue",
    package="vue",
    suffix=".vue",
    tool="vue-tsc",
    program="vue-tsc",
    needs=("vue-tsc", "typescript"),
    server="vue-tsserver",
    marks=(".vue",),
)


def adapt(survey: Survey, part: Part) -> Part:
    def checker(program: str) -> Checker:
        return Wrapped(with_compiler(part, lambda tsc: Compiler("vue-tsc", tsc.version, words=(program,))))

    adapted = FRAMEWORK.part(survey, part, checker)
    own = packages.installed("vue-tsc", part.folder)
    # The plugin came with version 2.
    return replace(adapted, servers=()) if own and own.major < 2 and survey.trusted else adapted


class _Dialect(Plugin):
    """@vue/language-server itself never answers, as it leaves types to the editor's tsserver."""

    preset, plugin, language = FRAMEWORK.server, "@vue/typescript-plugin", "vue"
    twin, version = "vue-tsc", "3.3.14"


SUPPORT = ComponentSupport(_Dialect())
