"""Which Python environment a folder is developed in. No interpreter is run to find out."""

import base64
import glob
import hashlib
import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pull2push.config import launch
from pull2push.config.roots import project_root
from pull2push.disk import files
from pull2push.disk.ignore import installed
from pull2push.wire.uris import inside

_WINDOWS = sys.platform == "win32"
SEARCH_PATHS = ("PYTHONPATH", "MYPYPATH")
_OWN_NAMES = (".venv", "venv", "env", ".env")
# Where Poetry, Pipenv, virtualenvwrapper, PDM, Hatch and pyenv keep environments.
_STORES = (
    *("{POETRY_VIRTUALENVS_PATH}", "{POETRY_CACHE_DIR}/virtualenvs", "{WORKON_HOME}", "{HOME}/.virtualenvs"),
    *("{XDG_CACHE_HOME}/pypoetry/virtualenvs", "{HOME}/Library/Caches/pypoetry/virtualenvs"),
    *(
        "{LOCALAPPDATA}/pypoetry/Cache/virtualenvs",
        "{XDG_DATA_HOME}/virtualenvs",
        "{XDG_DATA_HOME}/pdm/venvs",
    ),
    *("{XDG_DATA_HOME}/hatch/env/virtual/*/*", "{HOME}/.pyenv/versions/*/envs"),
)


@dataclass(frozen=True)
class Environment:
    prefix: str

    @property
    def programs(self) -> str:
        return os.path.join(self.prefix, "Scripts" if _WINDOWS else "bin")

    @property
    def python(self) -> str:
        return os.path.join(self.programs, "python.exe" if _WINDOWS else "python")

    def packages(self, pattern: str) -> list[str]:
        """What a glob matches in its site-packages."""
        folder = "Lib" if _WINDOWS else "lib/python*"
        return sorted(glob.glob(os.path.join(glob.escape(self.prefix), folder, "site-packages", pattern)))

    def has(self, module: str) -> bool:
        """Whether this top-level module can be imported."""
        editable = (os.path.join(folder, module + end) for folder in self._linked() for end in ("", ".py"))
        return any((*self.packages(module), *self.packages(f"{module}.*"), *filter(os.path.exists, editable)))

    def editables(self, project: str) -> list[str]:
        """The project's folders that editable installs have put on its import path."""
        return [folder for folder in self._linked() if inside(project, folder) and not installed(folder)]

    def _linked(self) -> list[str]:
        lines = (line for path in self.packages("*.pth") for line in (files.read(path) or "").splitlines())
        return [files.real(line.strip()) for line in lines if os.path.isabs(line) and "\0" not in line]

    def variables(self, env: Mapping[str, str], *, trusted: bool) -> dict[str, str]:
        """As if it were activated. Without trust it may be read, but its interpreter must not be found."""
        path = {"PATH": os.pathsep.join([self.programs, env.get("PATH", os.defpath)])} if trusted else {}
        return path | {"VIRTUAL_ENV": self.prefix}


def find(folder: str, env: Mapping[str, str]) -> Environment | None:
    """None leaves it to the checker: Conda's environment, or the Python on PATH."""
    found = (path for path in _candidates(folder, env) if os.path.isfile(os.path.join(path, "pyvenv.cfg")))
    return next(map(Environment, found), None)


def _candidates(folder: str, env: Mapping[str, str]) -> Iterator[str]:
    folders = list(launch.project_folders(folder))
    names = [name for name in (env.get("UV_PROJECT_ENVIRONMENT"), *_OWN_NAMES) if name]
    yield from (os.path.join(each, name) for each in folders for name in names)
    if activated := env.get("VIRTUAL_ENV"):
        yield activated
    if env.get("CONDA_DEFAULT_ENV", "base") == "base":
        stored, project = _stored(env), project_root(folder)
        yield from (prefix for each in folders for prefix in stored if _is_for(prefix, each, project))


def _stored(env: Mapping[str, str]) -> list[str]:
    home = env.get("HOME") or env.get("USERPROFILE") or os.path.expanduser("~")
    places = {"HOME": home, "XDG_CACHE_HOME": f"{home}/.cache", "XDG_DATA_HOME": f"{home}/.local/share"}
    places = {name: glob.escape(value) for name, value in {**places, **env}.items() if value}
    stores = (store.format_map(places) for store in _STORES if store[1 : store.index("}")] in places)
    return [prefix for store in stores for prefix in sorted(glob.glob(os.path.join(store, "*")))]


def _is_for(prefix: str, folder: str, project: str) -> bool:
    # Poetry names an environment after its project's path. Pipenv and virtualenvwrapper write that down.
    digest = hashlib.sha256(os.fsencode(os.path.normcase(folder))).digest()
    return (
        f"-{base64.urlsafe_b64encode(digest).decode()[:8]}-py" in os.path.basename(prefix)
        or (files.read(os.path.join(prefix, ".project")) or "").strip() == folder
        or not {folder, os.path.join(folder, "src")}.isdisjoint(Environment(prefix).editables(project))
    )
