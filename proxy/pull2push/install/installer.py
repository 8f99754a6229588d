"""What `setup`, `uninstall` and `doctor` need of an agent program, for one of its configuration folders."""

import json
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Protocol

from pull2push import __version__
from pull2push.config import launch
from pull2push.config.read import read
from pull2push.home import UserError
from pull2push.install.plan import Plan
from pull2push.install.record import Home, Original
from pull2push.install.result import Result, word

ANSWER_SECONDS = 60


@dataclass(frozen=True)
class Wanted:
    # The words that start pull2push.
    command: list[str]
    # The extensions that the enabled servers serve.
    language_ids: dict[str, str]
    disable_conflicting: bool = False


class HasHome(Protocol):
    """What the program's adapter knows of its configuration folder."""

    home_variable: ClassVar[str]
    usual_home: ClassVar[str]

    def home(self, env: Mapping[str, str]) -> Path: ...


class Installer(ABC):
    program: ClassVar[str]
    title: ClassVar[str]
    parts: ClassVar[str] = "hooks and MCP tools"
    adapter: ClassVar[HasHome]
    settings_name: ClassVar[str] = "settings.json"
    # Files that mark a folder as this program's, for one whose users keep several.
    markers: ClassVar[tuple[str, ...]] = ()

    def __init__(self, folder: Path, env: Mapping[str, str]) -> None:
        self.folder, self.env = folder, dict(env)
        self.settings_path = folder / self.settings_name
        # The root of the drive is no project, so no project's programs or settings come into play.
        self.neutral_folder = folder.anchor
        self.executable = self.find(self.program)

    def __str__(self) -> str:
        return f"{self.title} ({self.folder})"

    @classmethod
    def shared_folders(cls) -> list[Path]:
        """What is kept in our own folder for all of this program's homes."""
        return []

    @abstractmethod
    def inspect(self, home: Home | None) -> None:
        """Read-only, and before any step is planned. Raises UserError if setup must leave it alone."""

    @abstractmethod
    def plan_setup(self, plan: Plan, wanted: Wanted) -> None: ...

    @abstractmethod
    def plan_uninstall(self, plan: Plan, home: Home | None) -> None:
        """Raises UserError, before it adds a step, if that cannot be done."""

    @abstractmethod
    def examine(self, project: str, home: Home | None) -> Iterator[Result]: ...

    def parse(self, text: str) -> dict[str, Any]:
        """The content of a settings file. Raises ValueError."""
        if isinstance(settings := json.loads(text.strip() or "{}"), dict):
            return settings
        raise ValueError("it is not a JSON object")

    def alike(self, one: str, other: str) -> bool:
        """Whether two settings files differ only in what rewriting them changes."""
        return self.parse(one) == self.parse(other)

    def settings_text(self) -> str:
        return read(str(self.settings_path)) or ""

    def settings(self) -> dict[str, Any]:
        try:
            return self.parse(self.settings_text())
        except ValueError as error:
            raise UserError(f"{self.settings_path} cannot be read: {error}. Mend it first.") from error

    def recorded(self, plan: Plan, *, edits_settings: bool) -> Home:
        settings = Original.of(self.settings_path) if edits_settings else Original(None)
        return plan.after.homes.setdefault(str(self.folder), Home(self.program, settings))

    def plan_restore(self, plan: Plan, original: Original) -> None:
        text = f"{self}: restore the layout of {self.settings_name}, unless you changed the file"
        plan.add(text, partial(self._restore, original))

    def _restore(self, original: Original) -> None:
        # The whole file was rewritten: order, indentation, line ends.
        if self.alike(self.settings_text(), original.text):
            original.restore(self.settings_path)

    @property
    def setup_command(self) -> str:
        is_usual = self.folder == self.adapter.home(self.env)
        return "pull2push setup" + ("" if is_usual else f" --only {self.program} --home {word(self.folder)}")

    def not_set_up(self) -> Result:
        text = f"Not set up in {self.folder}. `{self.setup_command}` adds {self.parts}."
        return Result("note", self.title, text)

    def wrong_start(self, command: list[str]) -> str | None:
        """What is amiss, if these words do not start this version of pull2push."""
        if not (program := self.find(command[0])):
            return f"starts {command[0]}, which is not there"
        try:
            done = self.run([program, *command[1:], "--version"], command[0])
            said = (done.stdout or done.stderr or "nothing").strip()[-200:]
        except UserError as error:
            said = str(error)
        if said != f"pull2push {__version__}":
            return f"starts {command[0]}, which is not pull2push {__version__} and says: {said}"
        return None

    def find(self, program: str) -> str | None:
        return launch.find(program, self.neutral_folder, self.env, trusted=False)

    def launch_options(self, cwd: str | None = None) -> dict[str, Any]:
        return {"env": self.env, "cwd": cwd or self.neutral_folder, "encoding": "utf-8", "errors": "replace"}

    def run(self, command: list[str], shown: str, cwd: str | None = None) -> subprocess.CompletedProcess[str]:
        try:
            return subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=ANSWER_SECONDS,
                **self.launch_options(cwd),
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise UserError(f"`{shown}` failed: {error}") from error


def encoded(document: Any) -> bytes:
    return f"{json.dumps(document, indent=2)}\n".encode()
