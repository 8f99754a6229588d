from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from pull2push.agent.events import Event, Moment
from pull2push.clients.adapter import Moments, ScriptAdapter
from pull2push.clients.tools import Tools, text
from pull2push.wire.messages import Json


class Opencode(ScriptAdapter):
    name, usual_home = "opencode", ".config/opencode"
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
        "chat.message": Moment.TURN_START,
        "tool.execute.before": Moment.TOOL_START,
        "tool.execute.after": Moment.STEP,
        "session.idle": Moment.TURN_END,
    }
    compactions = ("session.compacted",)

    def begin(self, moment: Moment, fields: Json) -> Event | None:
        parent = text(fields, "parent_id")
        # Nobody waits for a delegated agent once it is idle, and an interrupted turn must stay ended.
        if moment is Moment.TURN_END and (parent or fields.get("error")):
            return None
        if parent:
            fields = fields | {"session_id": parent, "agent_id": fields.get("session_id")}
        return super().begin(moment, fields)

    def home(self, env: Mapping[str, str]) -> Path:
        return Path(env.get("XDG_CONFIG_HOME") or "~/.config", self.name).expanduser().resolve()


ADAPTER = Opencode()
