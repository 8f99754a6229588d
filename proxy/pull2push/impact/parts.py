"""The parts of a repository, each with its own checker, and the survey from which languages detect them."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from pull2push.backend.client import selects
from pull2push.config import launch, trust
from pull2push.config.load import Config
from pull2push.core.globs import literal
from pull2push.impact.checker import Checker
from pull2push.wire.uris import inside


@dataclass(frozen=True)
class Part:
    """With a checker and no server it works by the verdict alone; with a server and no checker, by that."""

    language: str
    folder: str
    # What it was detected by, for a person: "[tool.mypy] in pyproject.toml".
    reason: str
    # Globs for its source files. A changed one in `folder` that nothing checks is said.
    sources: tuple[str, ...]
    # Globs for other files, anywhere in the repository, whose change can alter what it reports.
    inputs: tuple[str, ...] = ()
    checker: Checker | None = None
    # By name: the servers of its quick pass, and those that only answer the navigation tools.
    servers: tuple[str, ...] = ()
    navigators: tuple[str, ...] = ()
    # The servers whose presence in `enable` or `--server` asks for this part, beside those.
    stands_for: tuple[str, ...] = ()
    # Globs for what is not its source after all: test data, and the parts inside it.
    excludes: tuple[str, ...] = ()
    # Why a source file of it is not checked, and the one command that mends it. Where there is no
    # checker this holds for all of them, and else for those that a verdict leaves out without a cause.
    gap: str = ""
    # Globs for the sources that the project does not build unless the checker says so: loose scripts.
    loose: tuple[str, ...] = ()
    # The file that makes it a part. An earlier state of the project without this had no errors in it.
    manifest: str = ""

    @property
    def server_names(self) -> tuple[str, ...]:
        return *self.servers, *self.navigators, *self.stands_for

    def described(self, project: str) -> str:
        """One line, for a person."""
        servers = [f"the server {name}" for name in self.servers]
        judges = ", and ".join([self.checker.name, *servers] if self.checker else servers)
        how = f"checked by {judges}" if judges else "not checked"
        folder = os.path.relpath(self.folder, project).replace(os.sep, "/")
        gap = f"; {self.gap}" if self.gap and not self.checker else ""
        return f"{self.language} in {folder}: {how}; found by {self.reason}{gap}"

    def holds(self, project: str, path: str) -> bool:
        is_source = inside(self.folder, path) and selects(self.sources, project, path)
        return is_source and not selects(self.excludes, project, path)


class Survey:
    """What detection looks at. Detection runs in a thread, so it may read files, but starts no program."""

    def __init__(self, root: str, files: Iterable[str], env: Mapping[str, str], config: Config) -> None:
        self.root, self.env, self.config = root, env, config
        self.trusted = config.trusted
        self._by_suffix: dict[str, list[str]] = {}
        for path in files:
            self._by_suffix.setdefault(_suffix(path), []).append(path)

    def files(self, *globs: str, below: str | None = None) -> list[str]:
        """The project's own files that match, the shallowest first. Globs with a plain suffix are quick."""
        suffixes = set(map(_suffix, globs))
        if not all(suffix.isalnum() for suffix in suffixes):
            suffixes = set(self._by_suffix)
        paths = (path for suffix in suffixes for path in self._by_suffix.get(suffix, ()))
        found = [p for p in paths if selects(globs, self.root, p) and (below is None or inside(below, p))]
        return sorted(found, key=lambda path: (path.count(os.sep), path))

    def find(self, program: str, folder: str) -> str | None:
        """The executable for work in this folder. Without trust it is never the project's own."""
        return launch.find(program, folder, self.env, trusted=self.trusted)

    def shown(self, path: str) -> str:
        return os.path.relpath(path, self.root).replace(os.sep, "/")

    def glob(self, path: str) -> str:
        """One that matches only this file."""
        return "./" + literal(self.shown(path))

    def needs_trust(self, what: str) -> str:
        """A `Part.gap`."""
        return f"{what} runs the project's own code. {trust.hint(self.root)}"


def _suffix(name: str) -> str:
    return os.path.basename(name).rpartition(".")[2].lower()
