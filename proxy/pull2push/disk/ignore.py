"""Which paths hold installed packages and build output, not the project's own source."""

import contextlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from pull2push.disk import marks
from pull2push.disk.git import git, names_in

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

PACKAGE_FOLDERS = frozenset({"node_modules", "site-packages", ".venv", "__pycache__"})
# Checkers write to these, so one that `.gitignore` forgets would look like the agent's edits.
_GENERATED = (".svelte-kit", ".astro", ".nuxt")
_CACHES = (".cache", ".vite", "__py", ".ruff_cache", ".mypy_cache", ".pytest_cache")


def is_cache(path: str) -> bool:
    """Whether this is a folder in which a tool keeps its own files, or lies directly in one.

    Among the packages, it can also lie deeper in one.
    """
    among_packages = path.rpartition(f"{os.sep}node_modules{os.sep}")[2] if "node_modules" in path else ""
    is_deep = among_packages.startswith((*_CACHES, *_GENERATED))
    return is_deep or any(part.startswith(_CACHES) for part in path.split(os.sep)[-2:])


def installed(path: str) -> bool:
    return not PACKAGE_FOLDERS.isdisjoint(path.split(os.sep))


@dataclass(frozen=True)
class Repository:
    """What git knows of a checkout, beside its `.gitignore` files."""

    # The text of the user's global ignore file, and then that of `info/exclude`.
    excludes: str = ""
    # By folder, the names in it that are tracked or hold something tracked. No rule applies to these.
    tracked: Mapping[str, set[str]] = field(default_factory=dict)
    # The files that those two were read from, each with its mark. None: git has not been asked yet.
    exclude_files: Mapping[str, int | None] | None = None
    index_files: Mapping[str, int | None] = field(default_factory=dict)

    def outdated(self, *, index_too: bool) -> bool:
        sources = {**(self.exclude_files or {}), **(self.index_files if index_too else {})}
        return self.exclude_files is None or any(marks.at(path) != mark for path, mark in sources.items())

    @staticmethod
    def read(top: str, env: Mapping[str, str]) -> "Repository":
        """Blocks."""

        def paths(*arguments: str) -> list[str]:
            lines = os.fsdecode(git(top, env, *arguments) or b"").splitlines()
            return [os.path.join(top, line) for line in lines]

        unmade = _marks(*(os.path.join(top, ".git", name) for name in ("HEAD", "objects")))
        places = paths("rev-parse", "--git-path", "info/exclude", "--git-path", "index")
        if len(places) != 2:  # there is no git, or no repository yet
            return Repository(exclude_files=unmade)
        exclude, index = places
        home = env.get("HOME") or os.path.expanduser("~")
        default = os.path.join(env.get("XDG_CONFIG_HOME") or os.path.join(home, ".config"), "git", "ignore")
        users = next(iter(paths("config", "--path", "core.excludesFile")), default)
        exclude_files, index_files = _marks(users, exclude), _marks(index)
        tracked: dict[str, set[str]] = {}
        for path in names_in(git(top, env, "ls-files", "-z")):
            while path:
                folder, _, name = path.rpartition("/")
                path = "" if folder in tracked else folder
                tracked.setdefault(folder, set()).add(name)
        by_folder = {os.path.normpath(os.path.join(top, folder)): names for folder, names in tracked.items()}
        return Repository(f"{_text(users)}\n{_text(exclude)}", by_folder, exclude_files, index_files)


@dataclass(frozen=True)
class Rules:
    """The ignore files that apply in one folder, innermost first."""

    # The top of the checkout that the folder is in.
    checkout: str
    specs: "tuple[tuple[str, GitIgnoreSpec], ...]" = ()
    # Whether the folder itself matches a rule, so that all in it does.
    everything: bool = False

    def adding(self, folder: str, patterns: str) -> "Rules":
        if not patterns.strip():
            return self
        return replace(self, specs=((folder, _compiled(patterns)), *self.specs))

    def entering(self, folder: str) -> "Rules":
        """These rules with the folder's own `.gitignore` added."""
        return self.adding(folder, _text(os.path.join(folder, ".gitignore")))

    def match(self, path: str, *, folder: bool) -> bool:
        if self.everything:
            return True
        for base, spec in self.specs:
            verdict = spec.check_file(path[len(base) + 1 :] + ("/" if folder else "")).include
            if verdict is not None:
                return verdict
        return folder and os.path.basename(path) in _GENERATED


@lru_cache(maxsize=64)
def _compiled(patterns: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(patterns.splitlines())
    except ValueError:  # git skips a line that it cannot read, and applies the others
        return GitIgnoreSpec.from_lines(filter(_is_pattern, patterns.splitlines()))


def _is_pattern(line: str) -> bool:
    from pathspec import GitIgnoreSpec

    with contextlib.suppress(ValueError):
        GitIgnoreSpec.from_lines([line])
        return True
    return False


def _text(path: str) -> str:
    with contextlib.suppress(OSError):
        if os.path.isfile(path):
            return Path(path).read_text(encoding="utf-8-sig", errors="replace")
    return ""


def _marks(*paths: str) -> dict[str, int | None]:
    return {path: marks.at(path) for path in paths}
