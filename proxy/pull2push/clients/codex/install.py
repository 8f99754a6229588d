"""Codex: our plugin's registration, and whether the user has approved its hooks."""

import json
import subprocess
import threading
import tomllib
from pathlib import Path
from typing import Any

from pull2push import __version__
from pull2push.home import UserError
from pull2push.install import toml
from pull2push.install.marketplace import ANSWER_SECONDS, MARKETPLACE, PLUGIN, Client, Registration


class Codex(Client):
    program = "codex"
    title = "Codex"
    package = "@openai/codex"
    variable = "CODEX_HOME"
    markers = ("config.toml", "auth.json")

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
        hooks = self._ask("hooks/list", {"cwds": [self.folder.anchor]})["data"][0]["hooks"]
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
