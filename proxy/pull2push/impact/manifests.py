"""What the languages share in reading manifests, and in giving them to a checker."""

import contextlib
import os
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import anyio.to_thread

from pull2push.disk import files
from pull2push.home import UserError
from pull2push.impact.checker import Checker, Run
from pull2push.impact.parts import Survey
from pull2push.transport.process import Output
from pull2push.wire.uris import inside

# The keys of a server's table that can make it report otherwise than its command line.
_ALTERING = {"command", "env", "root", "settings", "initialization_options", "agent_options"}


@dataclass(frozen=True)
class FolderChecker(Checker):
    """A program that checks all of one folder."""

    program: str
    folder: str
    # Whether its part's `inputs` name all that it reads elsewhere in the repository.
    is_contained: bool = field(default=True, kw_only=True)

    async def reads(self, run: Run) -> set[str] | None:
        return await anyio.to_thread.run_sync(self.own_files, run) if self.is_contained else None

    def own_files(self, run: Run) -> set[str]:
        """By their paths in the project. Blocks."""
        return {path for path in run.files() if inside(self.folder, path)}


def toml(path: str) -> dict[str, Any]:
    """Empty if the file is missing or broken. Its checker says what is wrong with it."""
    with contextlib.suppress(ValueError, RecursionError):
        return tomllib.loads(files.read(path) or "")
    return {}


def globs_below(survey: Survey, folders: Iterable[str], glob: str = "*") -> tuple[str, ...]:
    return tuple(f"{survey.glob(folder).removesuffix('/.')}/**/{glob}" for folder in folders)


def nested(folder: str, folders: Iterable[str]) -> tuple[str, ...]:
    return tuple(other for other in folders if other != folder and inside(folder, other))


def is_altered(survey: Survey, server: str) -> bool:
    """Whether the user set up this server in a way that its checker would not know of."""
    tables = (layer["servers"].get(server, ()) for layer in survey.config.layers.values())
    return any(map(_ALTERING.intersection, tables))


def relocate(run: Run, manifests: Iterable[str]) -> None:
    """In a copy of the project, make the absolute paths in these files lead into the copy."""
    project, copy = (folder.replace(os.sep, "/") + "/" for folder in (run.project, run.root))
    for path in map(run.at, manifests) if project != copy else ():
        text = files.read(path) or ""
        if project in text and copy not in text and inside(run.root, os.path.realpath(path)):
            with open(path, "w", encoding="utf-8", newline="") as file:
                file.write(text.replace(project, copy))


def failure(name: str, output: Output, said: str | None = None) -> UserError:
    words = " ".join((f"{output.stdout} {output.stderr}" if said is None else said).split())
    return UserError(f"{name} exited with {output.code}: {words[-400:] or 'it printed nothing'}")
