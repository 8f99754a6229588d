"""Finding a repository's Python projects, and the checkers that each of them configures."""

import configparser
import contextlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from pull2push.core.settings import section
from pull2push.disk import files
from pull2push.impact.parts import Part, Survey
from pull2push.languages.manifests import escaped, globs_below, is_altered, nested, toml
from pull2push.languages.python import environment, pyright
from pull2push.languages.python.checker import PythonChecker
from pull2push.languages.python.mypy import Mypy
from pull2push.languages.python.runtime import RunTime
from pull2push.languages.python.server import private_ty
from pull2push.languages.python.ty import Pyrefly, Ty
from pull2push.wire.uris import inside

_MODULES, _NOTEBOOKS = ("*.py", "*.pyi"), ("*.ipynb",)


@dataclass(frozen=True)
class _Tool:
    checker: type[PythonChecker]
    # Its files of settings. It also has a table of its name in pyproject.toml.
    settings: tuple[str, ...]
    sources: tuple[str, ...]
    # The key that says which files it checks.
    scope: str


_TOOLS = {
    "mypy": _Tool(Mypy, ("mypy.ini", ".mypy.ini"), _MODULES, "files"),
    "pyright": _Tool(pyright.Pyright, ("pyrightconfig.json",), _MODULES, "include"),
    "basedpyright": _Tool(pyright.Basedpyright, (), _MODULES + _NOTEBOOKS, "include"),
    "pyrefly": _Tool(Pyrefly, ("pyrefly.toml",), _MODULES + _NOTEBOOKS, "project-includes"),
    "ty": _Tool(Ty, ("ty.toml",), _MODULES + _NOTEBOOKS, "src.include"),
}
_MANIFESTS = (
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    *(name for t in _TOOLS.values() for name in t.settings),
)
# These mark a project only where no other lies around them.
_LESSER_MANIFESTS = ("requirements*.txt", "Pipfile", "environment.yml", "manage.py")
_DEPENDENCIES = (
    *("dependency-groups", "project.optional-dependencies", "tool.uv.dev-dependencies"),
    *("tool.poetry.group", "tool.poetry.dev-dependencies", "tool.pdm.dev-dependencies"),
)
MARKERS = (*_MANIFESTS, *_LESSER_MANIFESTS, "pyvenv.cfg", "__init__.py", "*.ipynb")


def detect(survey: Survey) -> Iterator[Part]:
    if not survey.files(*_MODULES, *_NOTEBOOKS):
        return
    asked = {name: "`enable` or a server's table" for name in survey.config.enabled if name in _TOOLS}
    reasons = _folders(survey, everywhere=bool(asked))
    projects = [_Project(survey, folder, reason, tuple(reasons)) for folder, reason in reasons.items()]
    tools = {each: (each.configured() if survey.config.detects else {}) for each in projects}
    configuring = [each.folder for each in projects if tools[each]]
    for project in projects:
        for name, reason in (asked | tools[project]).items():
            others = [each.folder for each in projects if name in asked or name in tools[each]]
            yield project.checked_by(name, reason, nested(project.folder, others))
        if not (asked or any(inside(folder, project.folder) for folder in configuring)):
            yield project.unjudged(f"{project.reason}, which configures no checker")
        elif tools[project] and not asked:
            yield from project.stand_ins(tools[project], nested(project.folder, configuring))


def _folders(survey: Survey, *, everywhere: bool) -> dict[str, str]:
    """Each project's folder, and the file that shows it to be one."""
    found: dict[str, str] = {}
    for path in survey.files(*_MANIFESTS):
        folder = os.path.dirname(path)
        is_module = path.endswith(".py") and os.path.isfile(os.path.join(folder, "__init__.py"))
        if not is_module:
            found.setdefault(folder, survey.shown(path))
    for path in survey.files(*_LESSER_MANIFESTS):
        if not any(inside(folder, path) for folder in found):
            found[os.path.dirname(path)] = survey.shown(path)
    # A package needs no manifest. Loose scripts are checked only by a checker that the user asked for.
    for path in survey.files(*_MODULES, *_NOTEBOOKS) if everywhere else survey.files("__init__.py"):
        if not any(inside(folder, path) for folder in found):
            found[survey.root] = survey.shown(path)
    return found


@dataclass(frozen=True, eq=False)
class _Project:
    survey: Survey
    folder: str
    reason: str
    all_folders: tuple[str, ...]

    @cached_property
    def _manifest(self) -> dict[str, Any]:
        return toml(self._at("pyproject.toml"))

    @cached_property
    def _environment(self) -> environment.Environment | None:
        return environment.find(self.folder, self.survey.env)

    @cached_property
    def _editables(self) -> list[str]:
        return self._environment.editables(self.survey.root) if self._environment else []

    def _at(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def configured(self) -> dict[str, str]:
        """The checkers that it has settings for, or else depends on, each with the place that says so."""
        shown = self.survey.shown
        found = (
            {"mypy": f"[mypy] in {shown(self._at('setup.cfg'))}"}
            if self._ini("setup.cfg") is not None
            else {}
        )
        for name, tool in _TOOLS.items():
            if section(self._manifest, f"tool.{name}") is not None:
                found[name] = f"[tool.{name}] in {shown(self._at('pyproject.toml'))}"
            if settings := next(filter(os.path.isfile, map(self._at, tool.settings)), None):
                found[name] = shown(settings)
        declared = {word for key in _DEPENDENCIES for word in _names(section(self._manifest, key))}
        found = found or {
            name: f"a dependency in {shown(self._at('pyproject.toml'))}"
            for name in _TOOLS
            if name in declared
        }
        # basedpyright reads pyright's settings, and installs a `pyright` of its own.
        if "pyright" in found and ("basedpyright" in (*found, *declared) or self._has_only("basedpyright")):
            found["basedpyright"] = found.pop("pyright")
        return found

    def _has_only(self, name: str) -> bool:
        return bool(self._environment and self._environment.packages(f"{name}-*.dist-info"))

    def _ini(self, name: str) -> dict[str, str] | None:
        """mypy's section of this file."""
        parser = configparser.RawConfigParser(strict=False)
        with contextlib.suppress(configparser.Error):
            parser.read_string(files.read(self._at(name)) or "")
        return dict(parser["mypy"]) if parser.has_section("mypy") else None

    def checked_by(self, name: str, reason: str, others: tuple[str, ...]) -> Part:
        tool, part = _TOOLS[name], self._part(reason, _TOOLS[name].sources, others)
        is_served = name in self.survey.config.servers
        if is_served and is_altered(self.survey, name):
            return replace(part, servers=(name,))
        if gap := self._gap(name):
            return replace(part, gap=gap, stands_for=(name,))
        checker = tool.checker(self._program(name), self.folder, self._environment, others)
        if isinstance(checker, Mypy):
            checker = replace(checker, targets=self._mypy_targets())
        elif isinstance(checker, pyright.Pyright):
            checker = replace(checker, scope=pyright.scope(self.folder, name, escaped(self.folder)))
        gap = f"{name} is configured to leave it out. To have it checked, add it to {name}'s `{tool.scope}`."
        servers, navigators = ((name,), ()) if is_served else ((), ("ty",))
        return replace(part, checker=checker, servers=servers, navigators=navigators, gap=gap)

    def _program(self, name: str) -> str:
        names = [os.path.join(self._environment.programs, name), name] if self._environment else [name]
        found = filter(None, (self.survey.find(each, self.folder) for each in names))
        return next(found, private_ty() if name == "ty" else "")

    def _gap(self, name: str) -> str:
        """Why this checker cannot run."""
        # All but ty start the environment's interpreter. Settings can name more for them to run.
        is_safe = name == "ty" or (name == "pyright" and self._environment is None)
        if not (self.survey.trusted or is_safe):
            return self.survey.needs_trust(name)
        if self._program(name):
            return ""
        command = "uv sync --all-groups" if os.path.isfile(self._at("uv.lock")) else f"pip install {name}"
        return f"{name} is not installed. Run `{command}` in {self.folder}."

    def _mypy_targets(self) -> tuple[tuple[str, ...], ...]:
        candidates = (*map(self._ini, _TOOLS["mypy"].settings), section(self._manifest, "tool.mypy"))
        settings = next((each for each in (*candidates, self._ini("setup.cfg")) if each is not None), {})
        if any(key in settings for key in ("files", "packages", "modules")):
            return ((),)
        # With two modules of one name, as tests and examples often have, it refuses the whole folder.
        roots = [
            root
            for folder in (self.folder, *nested(self.folder, self.all_folders))
            for root in _roots(folder)
        ]
        packages = (os.path.dirname(path) for path in self.survey.files("__init__.py", below=self.folder))
        own = [
            p
            for p in packages
            if os.path.dirname(p) in roots and os.path.basename(p) not in ("test", "tests")
        ]
        names = tuple(f".{package[len(self.folder) :]}" for package in own)
        return ((".",), names) if names else ((".",),)

    def stand_ins(self, tools: dict[str, str], others: tuple[str, ...]) -> Iterator[Part]:
        """For what none of its own checkers can judge."""
        gaps = [self._gap(name) for name in tools if not is_altered(self.survey, name)]
        notebooks = self.survey.files(*_NOTEBOOKS, below=self.folder)
        if len(gaps) == len(tools) and all(gaps):
            yield self.unjudged(f"in place of {' and '.join(tools)}", others, gap=gaps[0])
        elif notebooks and not any("*.ipynb" in _TOOLS[name].sources for name in tools):
            part = self.unjudged(
                f"{self.survey.shown(notebooks[0])}, which its checker does not read", others
            )
            assert isinstance(part.checker, RunTime)
            checker = replace(part.checker, notebooks=tuple(notebooks))
            inputs = part.inputs + globs_below(self.survey, [self.folder], "*.{py,pyi}")
            yield replace(part, sources=_NOTEBOOKS, inputs=inputs, checker=checker, servers=())

    def unjudged(self, reason: str, others: tuple[str, ...] | None = None, gap: str = "") -> Part:
        others = nested(self.folder, self.all_folders) if others is None else others
        roots = (*_roots(self.folder), *self._editables)
        checker = RunTime(private_ty(), self.folder, self._environment, others, roots, gap=gap)
        checker.learn(self.survey.files("*.py"))
        part = self._part(reason, _MODULES + _NOTEBOOKS, others)
        return replace(
            part, checker=checker, servers=("ty",), gap=gap or "ty leaves out hidden and built folders."
        )

    def _part(self, reason: str, sources: tuple[str, ...], others: tuple[str, ...]) -> Part:
        siblings = [folder for folder in self._editables if not inside(self.folder, folder)]
        used = [*siblings, *(folder for folder in self._editables if any(inside(o, folder) for o in others))]
        settings = globs_below(self.survey, [self.folder], f"{{{','.join(_MANIFESTS)},baseline.json}}")
        inputs = settings + globs_below(self.survey, used, "*.{py,pyi}")
        return Part("Python", self.folder, reason, sources, inputs, excludes=globs_below(self.survey, others))


def _roots(folder: str) -> tuple[str, ...]:
    return folder, os.path.join(folder, "src")


def _names(dependencies: Any) -> Iterator[str]:
    """The packages in a table or list of dependencies, however it is nested."""
    if isinstance(dependencies, str):
        yield from re.findall(r"^[\w.-]+", dependencies.lower())
    elif isinstance(dependencies, dict):
        yield from _names([*dependencies, *dependencies.values()])
    elif isinstance(dependencies, list):
        yield from (name for each in dependencies for name in _names(each))
