"""Installing through a program's own `plugin` command, from a marketplace in our folder."""

import json
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from pull2push import __version__
from pull2push.home import UserError
from pull2push.install import plugin, preferences
from pull2push.install.installer import Installer, Wanted
from pull2push.install.plan import Plan
from pull2push.install.record import Home
from pull2push.install.result import Result, edit, fail

MARKETPLACE = "pull2push"
PLUGIN = f"pull2push@{MARKETPLACE}"


@dataclass(frozen=True)
class Registration:
    """What a program knows of our plugin."""

    marketplace: Path | None = None  # Where it takes the plugin from.
    version: str | None = None  # None when the plugin is not installed.
    enabled: bool = False


class MarketplaceInstaller(Installer):
    package: ClassVar[str]  # On npm.
    mcp_file: ClassVar[str]  # In the plugin.

    def __init__(self, folder: Path, env: Mapping[str, str]) -> None:
        super().__init__(folder, env)
        self._found = Registration()
        # Claude Code keeps `.claude.json` elsewhere once the variable is set, even to the usual folder.
        variable = self.adapter.home_variable
        is_usual = folder == self.adapter.home({}) and not env.get(variable)
        others = {name: value for name, value in env.items() if name != variable}
        self._own_env = others if is_usual else others | {variable: str(folder)}

    @abstractmethod
    def copy(self, wanted: Wanted) -> plugin.Plugin: ...

    @abstractmethod
    def registration(self) -> Registration:
        """Read-only. Raises UserError when the program cannot say."""

    @abstractmethod
    def install(self, found: Registration) -> None:
        """Install the plugin from its marketplace, or update it, and enable it."""

    @abstractmethod
    def uninstall(self, found: Registration) -> None:
        """Remove the plugin and its marketplace."""

    @abstractmethod
    def obstacles(self, project: str) -> Iterator[Result]:
        """Whatever else decides whether a sound plugin is heard."""

    @classmethod
    def shared_folders(cls) -> list[Path]:
        return [plugin.location(cls.program)]

    def inspect(self, home: Home | None) -> None:
        self.program_path()
        found = self._found = self.registration()
        if found.marketplace and not self._is_ours(found):
            source = f"It takes pull2push from {found.marketplace}."
            raise UserError(f"{source} To replace that, first run: {self._removal}")

    def plan_setup(self, plan: Plan, wanted: Wanted) -> None:
        self.recorded(plan, edits_settings=True)
        copy, found = self.copy(wanted), self._found
        if not copy.is_written():
            plan.add(f"Write the plugin to {copy.folder}", copy.write)
        if not found.marketplace:
            plan.add(f"{self}: add the marketplace {MARKETPLACE}", partial(self._add, copy.folder))
        if found.version != copy.version or not found.enabled:
            verb = "install" if not found.version else "update" if found.enabled else "enable"
            plan.add(f"{self}: {verb} the plugin", partial(self.install, found))

    def plan_uninstall(self, plan: Plan, home: Home | None) -> None:
        if home:
            self.program_path()
        found = self.registration()
        if self._is_ours(found):
            plan.add(f"{self}: remove the plugin and its marketplace", partial(self.uninstall, found))
        if home:
            self.plan_mending(plan, home)
            self.plan_restore(plan, home.settings)

    def plan_mending(self, plan: Plan, home: Home) -> None:
        """Undo what setup did beside installing the plugin."""

    def examine(self, project: str, home: Home | None) -> Iterator[Result]:
        try:
            self.settings()
        except UserError as error:
            yield fail(self.title, error, edit(self.settings_path))
            return
        if not self.executable:
            text = f"It was set up in {self.folder}, and `{self.program}` is not on PATH."
            yield fail(self.title, text, f"npm install --global {self.package}")
            return
        found = self.registration()
        if not (found.marketplace or home):
            yield self.not_set_up()
        elif fault := self._fault(found):
            first = f"{self._removal}; " if found.marketplace and not self._is_ours(found) else ""
            yield fail(self.title, f"In {self.folder}, {fault}.", first + self.setup_command)
        else:
            yield Result("ok", self.title, f"The plugin in {self.folder} starts pull2push {__version__}.")
            yield from self.obstacles(project)

    def _fault(self, found: Registration) -> str | None:
        if not (found.marketplace and found.version):
            return "the plugin is not installed"
        if not found.enabled:
            return "the plugin is disabled"
        if not (command := self._command_in(found.marketplace)):
            return f"the plugin's files in {found.marketplace} are missing or damaged"
        if wrong := self.wrong_start(command):
            return f"the plugin {wrong}"
        if self._is_ours(found) and (language_ids := preferences.present_language_ids()) is not None:
            wanted = self.copy(Wanted(command, language_ids))
            if not (wanted.is_written() and wanted.version == found.version):
                return "the plugin is out of date"
        return None

    def _command_in(self, root: Path) -> list[str] | None:
        """The words by which the plugin in this folder starts pull2push."""
        try:
            server = json.loads((root / self.mcp_file).read_bytes())["mcpServers"]["pull2push"]
            return [str(word) for word in (server["command"], *server["args"][:-1])]
        except (OSError, ValueError, LookupError, TypeError):
            return None

    def _is_ours(self, found: Registration) -> bool:
        ours = plugin.location(self.program).resolve()
        return found.marketplace is not None and found.marketplace.resolve() == ours

    @property
    def _removal(self) -> str:
        return f"{self.program} plugin marketplace remove {MARKETPLACE}"

    def _add(self, source: Path) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Not by its path: a `.cmd` launcher on Windows would take an & or % in it for syntax.
        self.plugin("marketplace", "add", "./", cwd=str(source))

    def program_path(self) -> str:
        if self.executable is None:
            raise UserError(f"`{self.program}` is not on PATH. Install {self.title}, or add it to PATH.")
        return self.executable

    def launch_options(self, cwd: str | None = None) -> dict[str, Any]:
        return super().launch_options(cwd) | {"env": self._own_env}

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
