"""One Python project, as its manifests describe it."""

import configparser
import contextlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pull2push.core.settings import section
from pull2push.disk import files
from pull2push.impact.manifests import toml
from pull2push.impact.parts import Survey
from pull2push.languages.python import environment
from pull2push.wire.uris import inside

# Each checker's files of settings. It also has a table of its name in pyproject.toml.
SETTINGS = {
    "mypy": ("mypy.ini", ".mypy.ini"),
    "pyright": ("pyrightconfig.json",),
    "basedpyright": (),
    "pyrefly": ("pyrefly.toml",),
    "ty": ("ty.toml",),
}
MANIFESTS = (
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    *(name for each in SETTINGS.values() for name in each),
)
# These mark a project only where no other lies around them.
LESSER_MANIFESTS = ("requirements*.txt", "Pipfile", "environment.yml", "manage.py")
_DEPENDENCIES = (
    *("dependency-groups", "project.optional-dependencies", "tool.uv.dev-dependencies"),
    *("tool.poetry.group", "tool.poetry.dev-dependencies", "tool.pdm.dev-dependencies"),
)


@dataclass(frozen=True, eq=False)
class Project:
    survey: Survey
    folder: str
    # The file that shows it to be one.
    marker: str

    @cached_property
    def environment(self) -> environment.Environment | None:
        return environment.find(self.folder, self.survey.env)

    @cached_property
    def editables(self) -> list[str]:
        return self.environment.editables(self.survey.root) if self.environment else []

    @property
    def roots(self) -> tuple[str, ...]:
        return self.folder, self.at("src")

    @cached_property
    def _manifest(self) -> dict[str, Any]:
        return toml(self.at("pyproject.toml"))

    def at(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def checkers(self) -> dict[str, str]:
        """Those that it has settings for, or else depends on, each with the place that says so."""
        manifest, found = self.survey.shown(self.at("pyproject.toml")), {}
        if self._mypy_section("setup.cfg") is not None:
            found["mypy"] = f"[mypy] in {self.survey.shown(self.at('setup.cfg'))}"
        for name, names in SETTINGS.items():
            if settings := next(filter(os.path.isfile, map(self.at, names)), None):
                found[name] = self.survey.shown(settings)
            elif section(self._manifest, f"tool.{name}") is not None:
                found[name] = f"[tool.{name}] in {manifest}"
        declared = {name for key in _DEPENDENCIES for name in _packages(section(self._manifest, key))}
        found = found or {name: f"a dependency in {manifest}" for name in SETTINGS if name in declared}
        # basedpyright reads pyright's settings.
        is_installed = self.environment and self.environment.has("basedpyright")
        if "pyright" in found and (is_installed or "basedpyright" in (*found, *declared)):
            found["basedpyright"] = found.pop("pyright")
        return found

    def program(self, name: str) -> str | None:
        names = [os.path.join(self.environment.programs, name), name] if self.environment else [name]
        return next(filter(None, (self.survey.find(each, self.folder) for each in names)), None)

    def looks_outside(self) -> bool:
        """Whether a search path may lead to other folders of the repository."""
        texts = (files.read(self.at(name)) or "" for name in MANIFESTS)
        is_set = any(map(self.survey.env.get, environment.SEARCH_PATHS))
        return is_set or any("../" in text or '".."' in text or self.survey.root in text for text in texts)

    def mypy_names_files(self) -> bool:
        sections = [*map(self._mypy_section, SETTINGS["mypy"]), section(self._manifest, "tool.mypy")]
        settings = next(
            (each for each in (*sections, self._mypy_section("setup.cfg")) if each is not None), {}
        )
        return isinstance(settings, dict) and not settings.keys().isdisjoint(("files", "packages", "modules"))

    def packages(self) -> list[str]:
        """The folders of its top-level packages, less its tests."""
        folders = map(os.path.dirname, self.survey.files("__init__.py", below=self.folder))
        top = (folder for folder in folders if os.path.dirname(folder) in self.roots)
        return [folder for folder in top if os.path.basename(folder) not in ("test", "tests")]

    def _mypy_section(self, name: str) -> dict[str, str] | None:
        parser = configparser.RawConfigParser(strict=False)
        with contextlib.suppress(configparser.Error):
            parser.read_string(files.read(self.at(name)) or "")
        return dict(parser["mypy"]) if parser.has_section("mypy") else None


def projects(survey: Survey, needing_one: tuple[str, ...]) -> list[Project]:
    """If a file of these globs lies in no project, the whole repository is taken for one."""
    markers: dict[str, str] = {}
    for path in survey.files(*MANIFESTS):
        folder = os.path.dirname(path)
        is_module = path.endswith(".py") and os.path.isfile(os.path.join(folder, "__init__.py"))
        if not is_module:
            markers.setdefault(folder, path)
    for path in survey.files(*LESSER_MANIFESTS):
        if not any(inside(folder, path) for folder in markers):
            markers[os.path.dirname(path)] = path
    for path in () if survey.root in markers else survey.files(*needing_one):
        if not any(inside(folder, path) for folder in markers):
            markers[survey.root] = path
    return [Project(survey, folder, marker) for folder, marker in markers.items()]


def _packages(dependencies: Any) -> Iterator[str]:
    """The names in a table or list of dependencies, however it is nested."""
    if isinstance(dependencies, str):
        yield from re.findall(r"^[\w.-]+", dependencies.lower())
    elif isinstance(dependencies, dict):
        yield from _packages([*dependencies, *dependencies.values()])
    elif isinstance(dependencies, list):
        yield from (name for each in dependencies for name in _packages(each))
