"""Claude Code: our plugin's registration, and the other plugins that claim the same files."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pull2push.clients.claude.rivals import claimed
from pull2push.install.launcher import shell_line
from pull2push.install.marketplace import MARKETPLACE, PLUGIN, Client, Registration


@dataclass(frozen=True)
class Rival:
    """An enabled plugin that claims an extension of ours. The first plugin to claim one keeps it."""

    id: str
    scope: str  # "user", or where else it was enabled: "project", "local" or "managed".
    project: str | None
    shared: list[str]  # Extensions.
    lost: list[str]  # The languages, as "python (.py)", that go unserved once it is disabled.

    @property
    def claim(self) -> str:
        return f"{self.id} also claims {', '.join(self.shared)}."

    @property
    def loss(self) -> str:
        return f" Disabling it loses {', '.join(self.lost)}." if self.lost else ""

    @property
    def disable(self) -> str:
        """The command that disables it in its project, for this user alone."""
        return shell_line(["claude", "plugin", "disable", "--scope", "local", self.id])


class Claude(Client):
    program = "claude"
    title = "Claude Code"
    package = "@anthropic-ai/claude-code"
    variable = "CLAUDE_CONFIG_DIR"
    markers = ("settings.json", ".claude.json")

    def registration(self) -> Registration:
        self.settings()  # Given a broken file, Claude Code lists every plugin as disabled and says nothing.
        ours = self._for_user(PLUGIN)
        return Registration(
            self._marketplaces().get(MARKETPLACE), ours.get("version"), ours.get("enabled", False)
        )

    def rivals(self, extensions: Collection[str]) -> list[Rival]:
        """Read-only."""
        marketplaces, rivals = self._marketplaces(), []
        for plugin in self._list():
            name, _, marketplace = plugin["id"].partition("@")
            root = plugin.get("readFromFolder") or plugin.get("installPath")
            ids = claimed(name, Path(root), marketplaces.get(marketplace)) if root else {}
            shared = sorted(ids.keys() & extensions)
            if shared and plugin["id"] != PLUGIN and self._is_enabled(plugin):
                lost = sorted(f"{ids[extension]} ({extension})" for extension in ids.keys() - extensions)
                rivals.append(Rival(plugin["id"], plugin["scope"], plugin.get("projectPath"), shared, lost))
        return rivals

    def install(self, found: Registration) -> None:
        self.plugin("update" if found.version else "install", "--scope", "user", PLUGIN)
        self.set_enabled(PLUGIN, True)

    def uninstall(self, found: Registration) -> None:
        if found.version:
            self.plugin("uninstall", "--scope", "user", PLUGIN)
        self.plugin("marketplace", "remove", MARKETPLACE)

    def set_enabled(self, plugin: str, enabled: bool) -> None:
        """Does nothing if the plugin is in that state already, or is gone."""
        if self._for_user(plugin).get("enabled", enabled) != enabled:
            self.plugin("enable" if enabled else "disable", "--scope", "user", "--", plugin)

    def parse(self, text: str) -> dict[str, Any]:
        if isinstance(settings := json.loads(text.strip() or "{}"), dict):
            return settings
        raise ValueError("it is not a JSON object")

    def alike(self, one: str, other: str) -> bool:
        left_behind: dict[str, Any] = {"enabledPlugins": {}, "extraKnownMarketplaces": {}}
        return left_behind | self.parse(one) == left_behind | self.parse(other)

    def _list(self, *words: str, project: str | None = None) -> list[dict[str, Any]]:
        # Even a listing makes files in a fresh folder, and a dry run must make none.
        if not any((self.folder / name).exists() for name in ("plugins", "skills")):
            return []
        return list(self.listing(*words, "list", cwd=project))

    def _marketplaces(self) -> dict[str, Path]:
        return {entry["name"]: Path(entry.get("installLocation", "")) for entry in self._list("marketplace")}

    def _for_user(self, plugin: str) -> dict[str, Any]:
        return next((p for p in self._list() if (p["id"], p["scope"]) == (plugin, "user")), {})

    def _is_enabled(self, plugin: dict[str, Any]) -> bool:
        # A project's plugin is listed as disabled from any other folder.
        project = plugin.get("projectPath")
        listed = self._list(project=project) if project and Path(project).is_dir() else [plugin]
        return any(p["enabled"] for p in listed if p["id"] == plugin["id"])
