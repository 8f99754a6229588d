from collections.abc import Iterator

from pull2push import __version__
from pull2push.clients.gemini.events import ADAPTER
from pull2push.install.extension import ExtensionInstaller, hook_table
from pull2push.install.installer import ANSWER_SECONDS, encoded
from pull2push.install.record import Home
from pull2push.install.result import Result, edit, fail

_MATCHERS = {
    **dict.fromkeys(("SessionStart", "BeforeAgent", "AfterTool", "AfterAgent")),
    "BeforeTool": ADAPTER.tools.others,
    "PreCompress": "manual",
}


class Gemini(ExtensionInstaller):
    program, title = ADAPTER.name, "Gemini CLI"
    adapter = ADAPTER

    def files(self, command: list[str]) -> dict[str, bytes]:
        line = self.hook_line(command)
        handler = {"name": "pull2push", "command": line, "timeout": ANSWER_SECONDS * 1000}
        servers = {"pull2push": self.mcp_server(command)}
        manifest = {"name": "pull2push", "version": __version__, "mcpServers": servers}
        return {
            "extensions/pull2push/gemini-extension.json": encoded(manifest),
            "extensions/pull2push/hooks/hooks.json": encoded({"hooks": hook_table(_MATCHERS, handler)}),
        }

    def obstacles(self, home: Home) -> Iterator[Result]:
        match self.settings_if_plain().get("hooksConfig"):
            case {"enabled": False}:
                yield fail(self.title, "`hooksConfig.enabled` is off.", edit(self.settings_path))
            case {"disabled": list(names)} if "pull2push" in names:
                yield fail(self.title, "`hooksConfig.disabled` has pull2push.", edit(self.settings_path))


INSTALLER = Gemini
