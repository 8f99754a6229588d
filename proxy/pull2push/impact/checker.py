"""A project's own checker, as each language describes it: what it is given, and what it answers."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from pull2push.config import launch
from pull2push.transport import process
from pull2push.wire.messages import Json
from pull2push.wire.uris import inside

_SECONDS = 900


@dataclass(frozen=True)
class Run:
    """One run of a checker, on the project or on a copy of an earlier state of it."""

    project: str
    # The project's folder, or the copy's. Installed packages and other ignored folders are linked into it.
    root: str
    # An existing folder for this checker's own files. It lasts between runs, and a copy has another.
    # In a sandbox where nothing may be written it is `os.devnull`.
    cache: str
    env: Mapping[str, str]
    trusted: bool
    # The project's own files, as they are now. Blocks.
    files: Callable[[], list[str]] = list
    # A path of the project as the disk has it, where that ignores letter case.
    spelled: Callable[[str], str] = str

    def at(self, path: str) -> str:
        """Where a path of the project is in this run."""
        return self.root + path[len(self.project) :] if inside(self.project, path) else path

    async def execute(
        self, command: Sequence[str], cwd: str, env: Mapping[str, str] | None = None
    ) -> process.Output:
        """Run a program that `Survey.find` gave, to its end. Raises UserError if it cannot."""
        confined = launch.confined(self.project, self.env, env, trusted=self.trusted)
        return await process.run(command, cwd, confined, _SECONDS, background=True)


@dataclass
class Verdict:
    """Paths are absolute, and below `Run.root` if they are the project's."""

    # LSP's diagnostics, by file. See `diagnostic`.
    diagnostics: dict[str, list[Json]] = field(default_factory=dict)
    # The files that it judged. Those among them that have no diagnostics are clean.
    checked: set[str] = field(default_factory=set)
    # Every other file that it read. With None, a change to any of its part's sources runs it again.
    reads: set[str] | None = None
    # Files that may have more errors than it told, as it stops at some: syntax errors, a broken import.
    hidden: set[str] = field(default_factory=set)
    # Source files that it left out or checked only in part, each with the cause and what mends it.
    unchecked: dict[str, str] = field(default_factory=dict)
    # The unit of the diagnostics' columns: "utf-8", "utf-16" or "utf-32".
    encoding: str = "utf-16"

    def clears(self, path: str) -> bool:
        """Whether it has the last word on this file."""
        return path in self.checked and path not in self.hidden and path not in self.unchecked

    def add(self, path: str, item: Json) -> None:
        self.diagnostics.setdefault(os.path.normpath(path), []).append(item)


class Checker:
    """A subclass is a frozen dataclass: while detection gives an equal one, its verdict stands."""

    # Globs for the files that it writes into the project, as its framework does anyway.
    generates: tuple[str, ...] = ()
    # Globs for files that are no source, and matter only where it reads them, such as imported JSON.
    may_read: tuple[str, ...] = ()
    # Why it leaves every file `unchecked`, if that is known before it has run.
    gap: str = ""

    @property
    def name(self) -> str:
        """As a person would call it, such as "tsc 5.4.5" or "cargo check"."""
        raise NotImplementedError

    async def run(self, run: Run) -> Verdict:
        """Read the disk afresh. Raises UserError unless the answer is whole: a failure is never clean.

        It is cancelled when a change overtakes it. Work that grows with the project goes to a thread.
        """
        raise NotImplementedError

    async def reads(self, run: Run) -> set[str] | None:
        """All the files that `run` would read, if that is much cheaper to learn than the verdict."""
        return None

    def admits(self, path: str, item: Json) -> bool:
        """Whether a server's diagnostic may be shown before this checker has confirmed it."""
        return True


def diagnostic(
    line: int, column: int, message: str, code: str | int | None = None, source: str = "", severity: int = 1
) -> Json:
    """From a line and a column that count from 1. Use the server's `code`, so that the two pair up."""
    at = {"line": max(0, line - 1), "character": max(0, column - 1)}
    item = {"range": {"start": at, "end": at}, "severity": severity, "source": source, "message": message}
    return item if code is None else item | {"code": code}
