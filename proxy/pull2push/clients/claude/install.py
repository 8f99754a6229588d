"""Claude Code: our plugin's registration, and the other plugins that claim the same files."""

import os
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pull2push.clients.claude.events import ADAPTER
from pull2push.clients.claude.rivals import claimed
from pull2push.config.roots import project_root
from pull2push.install import plugin, preferences
from pull2push.install.installer import Wanted, encoded
from pull2push.install.launcher import shell_line
from pull2push.install.marketplace import MARKETPLACE, PLUGIN, MarketplaceInstaller, Registration
from pull2push.install.plan import Plan
from pull2push.install.plugin import Plugin
from pull2push.install.record import Home
from pull2push.install.result import Result, edit, fail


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


class Claude(MarketplaceInstaller):
    program, title, package = ADAPTER.name, "Claude Code", "@anthropic-ai/claude-code"
    parts = "a language server, hooks and MCP tools"
    adapter = ADAPTER
    markers = ("settings.json", ".claude.json")
    mcp_file = ".mcp.json"

    def copy(self, wanted: Wanted) -> Plugin:
        lsp, mcp, hooks = map(plugin.template, (".lsp.json", self.mcp_file, "hooks/hooks.json"))
        for entry in (lsp["pull2push"], mcp["mcpServers"]["pull2push"]):
            plugin.start_with(wanted.command, entry)
        words = [*wanted.command, "hook"]
        for handler in plugin.handlers(hooks):
            # Other agents that load this plugin drop `args`. On Windows there is no one shell to write for.
            if sys.platform == "win32":
                handler.update(command=words[0], args=words[1:])
            else:
                handler["command"] = shell_line(words)
        lsp["pull2push"]["extensionToLanguage"] = wanted.language_ids
        files = {self.mcp_file: encoded(mcp), "hooks/hooks.json": encoded(hooks)}
        return Plugin.of(self.program, files | ({".lsp.json": encoded(lsp)} if wanted.language_ids else {}))

    def plan_setup(self, plan: Plan, wanted: Wanted) -> None:
        super().plan_setup(plan, wanted)
        for rival in self.rivals(wanted.language_ids):
            conflict = f"CONFLICT {self}: {rival.claim}{rival.loss}"
            if rival.project:  # Those settings belong to a project, and the next ones to an administrator.
                plan.notes.append(f"{conflict} In {rival.project}, run: {rival.disable}")
            elif rival.scope != "user":
                plan.notes.append(
                    f"{conflict} It is enabled in {rival.scope} settings, which setup leaves alone."
                )
            elif rival.lost and not wanted.disable_conflicting:
                plan.notes.append(f"{conflict} It stays enabled unless you add --disable-conflicting.")
            else:
                home = self.recorded(plan, edits_settings=True)
                home.disabled = sorted({*home.disabled, rival.id})
                text = f"{self}: disable {rival.id}, which claims {', '.join(rival.shared)}.{rival.loss}"
                plan.add(text, partial(self.set_enabled, rival.id, False))

    def plan_mending(self, plan: Plan, home: Home) -> None:
        for rival in home.disabled:
            plan.add(f"{self}: enable {rival} again", partial(self.set_enabled, rival, True))

    def obstacles(self, project: str) -> Iterator[Result]:
        mend = edit(self.settings_path)
        if self.settings().get("disableAllHooks"):
            yield fail(self.title, "`disableAllHooks` is set, so errors come a step late or never.", mend)
        match self.settings():
            case {"env": {"TSGO_PULL_TO_PUSH": "0" | 0}}:
                yield fail("passthrough", f"{self} sets TSGO_PULL_TO_PUSH=0, and is shown no errors.", mend)
        for rival in self.rivals(preferences.present_language_ids() or {}):
            text = f"{rival.claim}{rival.loss}"
            if rival.scope == "user":
                yield fail(self.title, text, self.setup_command + " --disable-conflicting" * bool(rival.lost))
            elif not rival.project:
                yield fail(
                    self.title, text, f"ask your administrator to disable it in {rival.scope} settings"
                )
            elif project_root(os.path.realpath(rival.project)) == project:
                yield fail(self.title, text, f"in {rival.project}: {rival.disable}")
            else:
                yield Result("note", self.title, f"In {rival.project}, {text}", f"there: {rival.disable}")

    def registration(self) -> Registration:
        self.settings()  # Given a broken file, Claude Code lists every plugin as disabled and says nothing.
        ours = self._for_user(PLUGIN)
        return Registration(
            self._marketplaces().get(MARKETPLACE), ours.get("version"), ours.get("enabled", False)
        )

    def rivals(self, extensions: Collection[str]) -> list[Rival]:
        """Read-only."""
        marketplaces, rivals = self._marketplaces(), []
        for entry in self._list():
            name, _, marketplace = entry["id"].partition("@")
            root = entry.get("readFromFolder") or entry.get("installPath")
            ids = claimed(name, Path(root), marketplaces.get(marketplace)) if root else {}
            shared = sorted(ids.keys() & extensions)
            if shared and entry["id"] != PLUGIN and self._is_enabled(entry):
                lost = sorted(f"{ids[extension]} ({extension})" for extension in ids.keys() - extensions)
                rivals.append(Rival(entry["id"], entry["scope"], entry.get("projectPath"), shared, lost))
        return rivals

    def install(self, found: Registration) -> None:
        self.plugin("update" if found.version else "install", "--scope", "user", PLUGIN)
        self.set_enabled(PLUGIN, True)

    def uninstall(self, found: Registration) -> None:
        if found.version:
            self.plugin("uninstall", "--scope", "user", PLUGIN)
        self.plugin("marketplace", "remove", MARKETPLACE)

    def set_enabled(self, plugin_id: str, enabled: bool) -> None:
        """Does nothing if the plugin is in that state already, or is gone."""
        if self._for_user(plugin_id).get("enabled", enabled) != enabled:
            self.plugin("enable" if enabled else "disable", "--scope", "user", "--", plugin_id)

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

    def _for_user(self, plugin_id: str) -> dict[str, Any]:
        return next((p for p in self._list() if (p["id"], p["scope"]) == (plugin_id, "user")), {})

    def _is_enabled(self, entry: dict[str, Any]) -> bool:
        # A project's plugin is listed as disabled from any other folder.
        project = entry.get("projectPath")
        listed = self._list(project=project) if project and Path(project).is_dir() else [entry]
        return any(p["enabled"] for p in listed if p["id"] == entry["id"])


INSTALLER = Claude
