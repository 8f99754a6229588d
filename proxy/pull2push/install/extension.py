"""Installing into a program that loads whatever it finds in its folder: we only add files of our own."""

import contextlib
import hashlib
import os
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, ClassVar

from pull2push import __version__
from pull2push.config.write import replace
from pull2push.home import UserError
from pull2push.install import launcher
from pull2push.install.installer import Installer, Wanted
from pull2push.install.plan import Plan
from pull2push.install.record import Home
from pull2push.install.result import Result, fail


class ExtensionInstaller(Installer):
    edits_settings: ClassVar[bool] = False

    @abstractmethod
    def files(self, command: list[str]) -> dict[str, bytes]:
        """By their names below the configuration folder."""

    def obstacles(self, home: Home) -> Iterator[Result]:
        """Whatever else keeps sound files from being heard."""
        yield from ()

    def hook_words(self, command: list[str]) -> list[str]:
        return [*command, "hook", "--client", self.program]

    def hook_line(self, command: list[str]) -> str:
        """For bash or PowerShell. Some programs refuse all work once a hook's command is gone."""
        return f"{launcher.shell_line(self.hook_words(command))}; exit 0"

    def mcp_server(self, command: list[str]) -> dict[str, Any]:
        env = {"PULL2PUSH_CLIENT": self.program}
        return {"command": command[0], "args": [*command[1:], "mcp"], "env": env}

    def settings_if_plain(self) -> dict[str, Any]:
        """Some programs allow comments in their settings, which then go unexamined."""
        try:
            return self.settings()
        except UserError:
            return {}

    def inspect(self, home: Home | None) -> None:
        for name, content in self.files(launcher.command()).items():
            if self._digest(name) not in (
                None,
                _digest(content),
                *(home.files.get(name, ()) if home else ()),
            ):
                path = self.folder / name
                raise UserError(f"{path} is not as setup wrote it. To replace it, first delete it.")

    def plan_setup(self, plan: Plan, wanted: Wanted) -> None:
        home, files = self.recorded(plan, edits_settings=self.edits_settings), self.files(wanted.command)
        home.command = wanted.command
        for name, content in files.items():
            path, digest = self.folder / name, _digest(content)
            home.files[name] = sorted({*home.files.get(name, ()), digest})
            home.made = sorted({*home.made, *(str(each) for each in path.parents if not each.exists())})
            if self._digest(name) != digest:
                plan.add(f"{self}: write {name}", partial(replace, str(path), content))

    def plan_uninstall(self, plan: Plan, home: Home | None) -> None:
        # Without the record, only what this very installation would write is known to be ours.
        written = home.files if home else self._as_written(launcher.command())
        for name, digests in written.items():
            path, digest = self.folder / name, self._digest(name)
            if digest in digests:
                plan.add(f"{self}: delete {name}", path.unlink)
            elif digest:
                plan.notes.append(f"{path} stays, as setup did not write it so. Delete it to end its hooks.")
        if home and home.made:
            plan.add(f"{self}: delete the folders that setup made, if empty", partial(_prune, home.made))

    def examine(self, project: str, home: Home | None) -> Iterator[Result]:
        if home is None:
            yield self.not_set_up()
        elif wrong := self.wrong_start(home.command):
            yield fail(self.title, f"In {self.folder}, the hook {wrong}.", self.setup_command)
        else:
            faults = [*self._faults(home), *self.obstacles(home)]
            text = f"The {self.parts} in {self.folder} start pull2push {__version__}."
            yield from faults or [Result("ok", self.title, text)]

    def _faults(self, home: Home) -> Iterator[Result]:
        for name, content in self.files(home.command).items():
            path, digest = self.folder / name, self._digest(name)
            if digest == _digest(content):
                continue
            if digest is None or digest in home.files.get(name, ()):
                yield fail(
                    self.title, f"{path} is {'out of date' if digest else 'missing'}.", self.setup_command
                )
            else:
                yield fail(self.title, f"{path} was changed.", f"delete it, then: {self.setup_command}")

    def _as_written(self, command: list[str]) -> dict[str, list[str]]:
        return {name: [_digest(content)] for name, content in self.files(command).items()}

    def _digest(self, name: str) -> str | None:
        try:
            return _digest((self.folder / name).read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise UserError(f"{self.folder / name} cannot be read: {error.strerror}.") from error


def hook_table(matchers: Mapping[str, str | None], handler: dict[str, Any]) -> dict[str, Any]:
    """In Claude Code's layout: one handler for each of these events."""
    return {
        event: [({"matcher": matcher} if matcher else {}) | {"hooks": [{"type": "command", **handler}]}]
        for event, matcher in matchers.items()
    }


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _prune(folders: list[str]) -> None:
    for folder in sorted(folders, reverse=True):
        with contextlib.suppress(OSError):
            os.rmdir(folder)
