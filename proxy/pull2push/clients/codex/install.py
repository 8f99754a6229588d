"""Codex: our plugin's registration, and whether the user has approved its hooks."""

import json
import subprocess
import threading
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pull2push import __version__
from pull2push.clients.codex.events import ADAPTER
from pull2push.config.presets import PRESETS
from pull2push.home import UserError
from pull2push.install import bundled, launcher, plugin, toml
from pull2push.install.installer import ANSWER_SECONDS, Wanted, encoded
from pull2push.install.marketplace import MARKETPLACE, PLUGIN, MarketplaceInstaller, Registration
from pull2push.install.plan import Plan
from pull2push.install.plugin import Plugin
from pull2push.install.result import Result, fail


class Codex(MarketplaceInstaller):
    program, title, package = ADAPTER.name, "Codex", "@openai/codex"
    parts = "hooks, MCP tools and a skill"
    adapter = ADAPTER
    settings_name = "config.toml"
    markers = (settings_name, "auth.json")
    mcp_file = "codex/mcp.json"

    def copy(self, wanted: Wanted) -> Plugin:
        mcp, hooks = map(plugin.template, (self.mcp_file, "codex/hooks.json"))
        server = mcp["mcpServers"]["pull2push"]
        plugin.start_with(wanted.command, server)
        # Hooks get the whole environment. With less of it, the MCP server would get a backend of its own.
        server["env_vars"] = sorted(set(server["env_vars"]).union(*(p.environment for p in PRESETS.values())))
        for handler in plugin.handlers(hooks):
            _, *arguments = handler["command"].split()
            handler["command"] = launcher.line_for_any_shell([*wanted.command, *arguments])
        files = {n: data for n, data in plugin.contents(bundled.PLUGIN).items() if n.startswith("codex/")}
        return Plugin.of(
            self.program, files | {self.mcp_file: encoded(mcp), "codex/hooks.json": encoded(hooks)}
        )

    def plan_setup(self, plan: Plan, wanted: Wanted) -> None:
        super().plan_setup(plan, wanted)
        plan.notes.append(f"{self} runs the hooks only with your approval: start it and open /hooks.")

    def obstacles(self, project: str) -> Iterator[Result]:
        if not (hooks := self.hooks()):
            yield fail(self.title, "Its hooks are turned off.", "codex features enable hooks")
        elif skipped := self.unapproved_hooks(hooks):
            text = f"It silently skips the hooks that you have not approved: {', '.join(skipped)}."
            yield fail(self.title, text, "start codex, open /hooks, and approve those of pull2push")
        else:
            yield Result("ok", self.title, f"Its {len(hooks)} hooks are approved.")

    def registration(self) -> Registration:
        # Codex lists nothing while a marketplace's folder is missing, so that much comes from its file.
        match self.settings():
            case {"marketplaces": {"pull2push": {"source": str(source)}}}:
                folder = Path(source.removeprefix("\\\\?\\"))  # The long form of a Windows path.
            case _:
                return Registration()
        plugins = self.listing("list", "--marketplace", MARKETPLACE)["installed"] if folder.is_dir() else []
        ours: dict[str, Any] = next((p for p in plugins if p["pluginId"] == PLUGIN), {})
        return Registration(folder, ours.get("version"), ours.get("enabled", False))

    def install(self, found: Registration) -> None:
        self.plugin("add", PLUGIN)

    def uninstall(self, found: Registration) -> None:
        self.plugin("remove", PLUGIN)
        # Codex keeps the approvals of a removed plugin, and they would count again after a new setup.
        with toml.edited(self.settings_path) as settings:
            state = settings.get("hooks", {}).get("state", {})
            for key in [key for key in state if key.startswith(f"{PLUGIN}:")]:
                del state[key]
                if not state:
                    del settings.get("hooks", {})["state"]
        self.plugin("marketplace", "remove", MARKETPLACE)

    def parse(self, text: str) -> dict[str, Any]:
        return tomllib.loads(text)

    def alike(self, one: str, other: str) -> bool:
        return toml.alike(one, other)

    def unapproved_hooks(self, hooks: list[dict[str, Any]] | None = None) -> list[str]:
        """The events whose hook Codex will skip, as it is not approved or is switched off. Read-only."""
        runs = ("trusted", "managed")
        hooks = self.hooks() if hooks is None else hooks
        return [h["eventName"] for h in hooks if not (h["enabled"] and h["trustStatus"] in runs)]

    def hooks(self) -> list[dict[str, Any]]:
        """Our hooks as `hooks/list` describes them; none if hooks are turned off. Read-only."""
        hooks = self._ask("hooks/list", {"cwds": [self.neutral_folder]})["data"][0]["hooks"]
        return [hook for hook in hooks if hook.get("pluginId") == PLUGIN]

    def _ask(self, method: str, params: dict[str, Any]) -> Any:
        hello = {"clientInfo": {"name": "pull2push", "version": __version__}}
        with subprocess.Popen(
            [self.program_path(), "app-server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            **self.launch_options(),
        ) as server:
            deadline = threading.Timer(ANSWER_SECONDS, server.kill)
            deadline.start()
            try:
                for name, body in (("initialize", hello), (method, params)):
                    line = json.dumps({"id": name, "method": name, "params": body})
                    print(line, file=server.stdin, flush=True)
                    reply = next(m for m in map(json.loads, server.stdout or ()) if m.get("id") == name)
                return reply["result"]
            except (OSError, ValueError, KeyError, StopIteration) as error:
                raise UserError(f"`codex app-server` did not answer {method}. Update Codex.") from error
            finally:
                deadline.cancel()


INSTALLER = Codex
