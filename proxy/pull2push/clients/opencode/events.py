from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from pull2push.agent.events import Moment
from pull2push.clients.adapter import Moments, ScriptAdapter
from pull2push.clients.tools import Tools


class Opencode(ScriptAdapter):
    name = "opencode"
    tools = Tools(
        reading=(
            *("read", "list", "glob", "grep", "lsp", "webfetch", "websearch", "todowrite", "skill"),
            *("question", "plan_enter", "plan_exit"),
        ),
        editing=("edit", "multiedit", "write", "apply_patch"),
        path=("filePath",),
        old="oldString",
        new="newString",
        command=("command", "patchText"),
        folder="workdir",
    )
    moments: ClassVar[Moments] = {
        "session.created": Moment.SESSION_START,
        "chat.message": Moment.TURN_START,
        "tool.execute.before": Moment.TOOL_START,
        "tool.execute.after": Moment.STEP,
        "session.idle": Moment.TURN_END,
    }
    compactions = ("session.compacted",)

    def home(self, env: Mapping[str, str]) -> Path:
        return Path(env.get("XDG_CONFIG_HOME") or "~/.config", self.name).expanduser().resolve()


ADAPTER = Opencode()
