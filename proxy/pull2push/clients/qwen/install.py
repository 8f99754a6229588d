import sys
from collections.abc import Iterator

from pull2push import __version__
from pull2push.clients.qwen.events import ADAPTER
from pull2push.install.extension import ExtensionInstaller, hook_table
from pull2push.install.installer import ANSWER_SECONDS, encoded
from pull2push.install.record import Home
from pull2push.install.result import Result, edit, fail

# Not PostToolBatch: it waits for that only 15 s, whatever the hook's own limit.
_MATCHERS = {
    **dict.fromkeys(("SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure")),
    **dict.fromkeys(("Stop", "SubagentStop")),
    "PreToolUse": ADAPTER.tools.others,
}


class Qwen(ExtensionInstaller):
    program, title = ADAPTER.name, "Qwen Code"
    adapter = ADAPTER

    def files(self, command: list[str]) -> dict[str, bytes]:
        handler = {
            # It drops a hook whose name is another's command, and Claude Code's plugin may be loaded too.
            "name": "pull2push-check",
            "command": self.hook_line(command),
            "shell": "powershell" if sys.platform == "win32" else "bash",
            "timeout": ANSWER_SECONDS,
        }
        manifest = {
            "name": "pull2push",
            "version": __version__,
            "mcpServers": {"pull2push": self.mcp_server(command)},
            "hooks": hook_table(_MATCHERS, handler),
        }
        return {"extensions/pull2push/qwen-extension.json": encoded(manifest)}

    def obstacles(self, home: Home) -> Iterator[Result]:
        if self.settings_if_plain().get("disableAllHooks"):
            yield fail(self.title, "`disableAllHooks` is set.", edit(self.settings_path))


INSTALLER = Qwen
