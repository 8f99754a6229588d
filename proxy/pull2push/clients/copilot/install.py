"""The hooks are a file of our own. The MCP server is one entry in a file of the user's."""

import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

from pull2push.clients.copilot.events import ADAPTER
from pull2push.config.write import replace
from pull2push.home import UserError
from pull2push.install.extension import ExtensionInstaller
from pull2push.install.installer import ANSWER_SECONDS, Wanted, encoded
from pull2push.install.plan import Plan
from pull2push.install.record import Home
from pull2push.install.result import Result, edit, fail

# Under Claude Code's names, as the events then say which they are, and VS Code runs them too.
_EVENTS = (
    *("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"),
    *("PreCompact", "Stop"),
)


class Copilot(ExtensionInstaller):
    program, title = ADAPTER.name, "Copilot CLI"
    adapter = ADAPTER
    settings_name, edits_settings = "mcp-config.json", True

    def files(self, command: list[str]) -> dict[str, bytes]:
        shell = "powershell" if sys.platform == "win32" else "bash"
        handler = {"type": "command", shell: self.hook_line(command), "timeoutSec": ANSWER_SECONDS}
        return {"hooks/pull2push.json": encoded({"version": 1, "hooks": {e: [handler] for e in _EVENTS}})}

    def parse(self, text: str) -> dict[str, Any]:
        settings: dict[str, Any] = {"mcpServers": {}} | super().parse(text)
        if not isinstance(settings["mcpServers"], dict):
            raise ValueError("its `mcpServers` is not a JSON object")
        return settings

    def inspect(self, home: Home | None) -> None:
        super().inspect(home)
        self.settings()

    def plan_setup(self, plan: Plan, wanted: Wanted) -> None:
        super().plan_setup(plan, wanted)
        present, start = self._server(), self.mcp_server(wanted.command)
        if present is None:
            entry = {"type": "local", **start, "tools": ["*"]}
        elif self._is_ours(present):
            entry = present | {key: start[key] for key in ("command", "args")}
        else:
            plan.notes.append(f"{self}: your own pull2push entry in {self.settings_name} stays.")
            return
        if entry != present:
            plan.add(f"{self}: add the MCP server to {self.settings_name}", partial(self._store, entry))

    def plan_uninstall(self, plan: Plan, home: Home | None) -> None:
        if self._is_ours(self._server()):
            plan.add(f"{self}: take the MCP server out of {self.settings_name}", partial(self._store, None))
        if home:
            self.plan_restore(plan, home.settings)
        super().plan_uninstall(plan, home)

    def obstacles(self, home: Home) -> Iterator[Result]:
        try:
            if self._server() is None:
                yield fail(self.title, f"{self.settings_path} lacks the MCP server.", self.setup_command)
        except UserError as error:
            yield fail(self.title, error, edit(self.settings_path))

    def _server(self) -> Any:
        return self.settings()["mcpServers"].get("pull2push")

    def _is_ours(self, entry: object) -> bool:
        match entry:
            case {"env": {"PULL2PUSH_CLIENT": self.program}}:
                return True
        return False

    def _store(self, entry: dict[str, Any] | None) -> None:
        settings = self.settings()
        settings["mcpServers"].pop("pull2push", None)
        settings["mcpServers"] |= {"pull2push": entry} if entry else {}
        replace(str(self.settings_path), encoded(settings))


INSTALLER = Copilot
