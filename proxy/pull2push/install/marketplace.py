"""One configuration folder of an agent client, reached through the client's own command line."""

import json
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from pull2push.config.read import read
from pull2push.home import UserError

MARKETPLACE = "pull2push"
PLUGIN = f"pull2push@{MARKETPLACE}"
ANSWER_SECONDS = 60


@dataclass(frozen=True)
class Registration:
    """What a client knows of our plugin."""

    marketplace: Path | None = None  # Where it takes the plugin from.
    version: str | None = None  # None when the plugin is not installed.
    enabled: bool = False

    def is_from(self, folder: Path) -> bool:
        return self.marketplace is not None and self.marketplace.resolve() == folder.resolve()


class Client(ABC):
    program: ClassVar[str]
    title: ClassVar[str]
    package: ClassVar[str]  # On npm.
    variable: ClassVar[str]  # It moves the configuration folder away from `~/.<program>`.
    markers: ClassVar[tuple[str, ...]]  # Files that mark such a folder. The first holds the settings.

    def __init__(self, folder: Path, env: Mapping[str, str]) -> None:
        self.folder = folder
        self.settings_path = folder / self.markers[0]
        self.executable = shutil.which(self.program, path=env.get("PATH", ""))
        self.env = {**env, self.variable: str(folder)}
        # Claude Code keeps `.claude.json` elsewhere once the variable is set, even to the usual folder.
        if folder == self.default_folder({}) and not env.get(self.variable):
            del self.env[self.variable]

    def __str__(self) -> str:
        return f"{self.title} ({self.folder})"

    @classmethod
    def default_folder(cls, env: Mapping[str, str]) -> Path:
        return Path(env.get(cls.variable) or f"~/.{cls.program}").expanduser().resolve()

    @abstractmethod
    def registration(self) -> Registration:
        """Read-only. Raises UserError when the client cannot say."""

    @abstractmethod
    def install(self, found: Registration) -> None:
        """Install the plugin from its marketplace, or update it, and enable it."""

    @abstractmethod
    def uninstall(self, found: Registration) -> None:
        """Remove the plugin and its marketplace."""

    @abstractmethod
    def parse(self, text: str) -> dict[str, Any]:
        """The content of a settings file. Raises ValueError."""

    @abstractmethod
    def alike(self, one: str, other: str) -> bool:
        """Whether two settings files differ only in what the client's own rewriting changes."""

    def settings_text(self) -> str:
        return read(str(self.settings_path)) or ""

    def settings(self) -> dict[str, Any]:
        try:
            return self.parse(self.settings_text())
        except ValueError as error:
            raise UserError(f"{self.settings_path} cannot be read: {error}. Mend it first.") from error

    def add_marketplace(self, source: Path) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Not by its path: a `.cmd` launcher on Windows would take an & or % in it for syntax.
        self.plugin("marketplace", "add", "./", cwd=str(source))

    def program_path(self) -> str:
        if self.executable is None:
            raise UserError(f"`{self.program}` is not on PATH. Install {self.title}, or add it to PATH.")
        return self.executable

    def launch_options(self, cwd: str | None = None) -> dict[str, Any]:
        # The root of the drive is no project, so no project's settings are read or written.
        cwd = cwd or self.folder.anchor
        return {"env": self.env, "cwd": cwd, "encoding": "utf-8", "errors": "replace"}

    def run(self, command: list[str], shown: str, cwd: str | None = None) -> subprocess.CompletedProcess[str]:
        """Run a command in the environment that the client has."""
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

    def plugin(self, *words: str, cwd: str | None = None) -> str:
        """Run `<program> plugin ...` and return what it printed."""
        shown = " ".join([self.program, "plugin", *words])
        result = self.run([self.program_path(), "plugin", *words], shown, cwd)
        if result.returncode:
            raise UserError(f"`{shown}` failed:\n{(result.stderr or result.stdout).strip()}")
        return result.stdout

    def listing(self, *words: str, cwd: str | None = None) -> Any:
        try:
            return json.loads(self.plugin(*words, "--json", cwd=cwd))
        except ValueError as error:
            raise UserError(f"{self.title} did not list its plugins as JSON. Update it.") from error
