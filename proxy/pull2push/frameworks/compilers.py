"""The projects of a part that TypeScript's detection gave, and the same with another compiler."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from pull2push.impact.checker import Checker
from pull2push.impact.parts import Part
from pull2push.languages.typescript.build import Build
from pull2push.languages.typescript.compiler import Compiler
from pull2push.languages.typescript.tsc import Tsc


def projects(part: Part) -> tuple[Tsc, ...]:
    if isinstance(part.checker, Build):
        return part.checker.projects
    return (part.checker,) if isinstance(part.checker, Tsc) else ()


def joined(each: Sequence[Tsc]) -> Checker:
    return Build(tuple(each)) if len(each) > 1 else each[0]


def with_compiler(part: Part, other: Callable[[Compiler], Compiler]) -> Checker:
    return joined([replace(project, compiler=other(project.compiler)) for project in projects(part)])
