"""The parts of a repository's Python projects: one for each checker that a project has, or else ty."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from pull2push.impact.manifests import globs_below, is_altered
from pull2push.impact.parts import Part, Survey
from pull2push.languages.python import pyright
from pull2push.languages.python.checker import MODULES, NOTEBOOKS, PythonChecker
from pull2push.languages.python.mypy import Mypy
from pull2push.languages.python.project import LESSER_MANIFESTS, MANIFESTS, Project, projects
from pull2push.languages.python.runtime import RunTime
from pull2push.languages.python.server import private_ty
from pull2push.languages.python.ty import Pyrefly, Ty
from pull2push.wire.uris import inside

MARKERS = (*MANIFESTS, *LESSER_MANIFESTS)
_CHECKERS = {kind.name: kind for kind in (Mypy, pyright.Pyright, pyright.Basedpyright, Pyrefly, Ty)}
_C = TypeVar("_C", bound=PythonChecker)


def detect(survey: Survey) -> Iterator[Part]:
    if not survey.files(*MODULES, *NOTEBOOKS):
        return
    asked = {name: "pull2push's configuration" for name in survey.config.enabled if name in _CHECKERS}
    # A package needs no manifest. Loose scripts are checked only by a checker that the user asked for.
    found = projects(survey, MODULES + NOTEBOOKS if asked else ("__init__.py",))
    checkers = {each: asked | (each.checkers() if survey.config.detects else {}) for each in found}
    for project, own in checkers.items():
        inner = [each for each in found if each is not project and inside(project.folder, each.folder)]
        parts = [
            _part(project, name, reason, [each for each in inner if name in checkers[each]], inner)
            for name, reason in own.items()
        ]
        if own:
            yield from _completed(project, parts, [each for each in inner if checkers[each]])
        elif survey.config.detects and not any(
            checkers[each] and inside(each.folder, project.folder) for each in found
        ):
            yield _run_time(project, f"{survey.shown(project.marker)}, which configures no checker", inner)


def _part(
    project: Project, name: str, reason: str, others: Sequence[Project], inner: Sequence[Project]
) -> Part:
    """`others` are those of the `inner` projects that run this checker by themselves."""
    survey, kind = project.survey, _CHECKERS[name]
    part = _bare(project, reason, kind.sources, others)
    program = project.program(name) or (private_ty() if kind is Ty else None)
    # All but ty start the environment's interpreter, and most have settings that name more to run.
    may_run = survey.trusted or kind is Ty or (kind is pyright.Pyright and project.environment is None)
    if name in survey.config.enabled and (is_altered(survey, name) or not (may_run and program)):
        return replace(part, servers=(name,))
    if not may_run:
        return replace(part, gap=survey.needs_trust(name))
    if not program:
        command = "uv sync --all-groups" if os.path.isfile(project.at("uv.lock")) else f"pip install {name}"
        return replace(part, gap=f"{name} is not installed. Run `{command}` in {project.folder}.")
    checker = _checker(kind, program, project, others)
    if isinstance(checker, Mypy) and not project.mypy_names_files():
        # With two modules of one name, as tests and examples often have, it refuses the whole folder.
        packages = [
            f".{path[len(project.folder) :]}" for each in (project, *inner) for path in each.packages()
        ]
        checker = replace(checker, targets=((".",), tuple(packages)) if packages else ((".",),))
    elif isinstance(checker, pyright.Pyright):
        checker = replace(checker, scope=pyright.scope(project.folder, name))
    part = replace(
        part, checker=checker, gap=f"{name} leaves it out. Add it to `{kind.scope_key}` in {name}'s settings."
    )
    return replace(part, navigators=("ty",)) if kind is Mypy else replace(part, servers=(name,))


def _completed(project: Project, parts: list[Part], others: Sequence[Project]) -> Iterator[Part]:
    """With ty for what none of them can judge. While one cannot run, no other calls a file checked."""
    gap = next((part.gap for part in parts if not (part.checker or part.servers)), "")
    for part in sorted(parts, key=lambda part: part.checker is not None):  # the first gap is the one said
        checker = replace(part.checker, gap=gap) if isinstance(part.checker, PythonChecker) else None
        yield replace(part, checker=checker)
    working = [part for part in parts if part.checker or part.servers]
    notebooks = (
        project.survey.files(*NOTEBOOKS, below=project.folder) if project.survey.config.detects else []
    )
    if not working:
        yield _run_time(project, f"{parts[0].reason}, whose checker cannot run", others, gap)
    elif notebooks and not any(part.holds(project.survey.root, notebooks[0]) for part in working):
        reason = f"{project.survey.shown(notebooks[0])}, which its checker does not read"
        yield _run_time(project, reason, others, only_notebooks=True)


def _run_time(
    project: Project, reason: str, others: Sequence[Project], gap: str = "", *, only_notebooks: bool = False
) -> Part:
    checker = _checker(RunTime, private_ty(), project, others)
    checker = replace(
        checker, roots=(*project.roots, *project.editables), gap=gap, only_notebooks=only_notebooks
    )
    checker.learn(project.survey.files("*.py"))
    part = replace(_bare(project, reason, checker.sources, others), checker=checker)
    if only_notebooks:
        inputs = part.inputs + globs_below(project.survey, [project.folder], "*.{py,pyi}")
        return replace(part, sources=NOTEBOOKS, inputs=inputs)
    return replace(part, servers=("ty",))


def _checker(kind: type[_C], program: str, project: Project, others: Sequence[Project]) -> _C:
    folders = tuple(each.folder for each in others)
    return kind(
        program, project.folder, project.environment, folders, is_contained=not project.looks_outside()
    )


def _bare(project: Project, reason: str, sources: tuple[str, ...], others: Sequence[Project]) -> Part:
    survey, folders = project.survey, [each.folder for each in others]
    siblings = [path for path in project.editables if not inside(project.folder, path)]
    inputs = globs_below(survey, [project.folder], f"{{{','.join(MANIFESTS)},baseline.json}}")
    inputs += globs_below(survey, siblings, "*.{py,pyi}")
    return Part("Python", project.folder, reason, sources, inputs, excludes=globs_below(survey, folders))
