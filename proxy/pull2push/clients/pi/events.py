import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import ClassVar

from pull2push.agent.events import Event, Moment
from pull2push.clients.adapter import Moments, ScriptAdapter
from pull2push.clients.tools import Tools
from pull2push.wire.messages import Json


class Pi(ScriptAdapter):
    name = "pi"
    tools = Tools(
        reading=("read", "ls", "find", "grep"),
        editing=("edit", "write"),
        path=("path",),
        old="oldText",
        new="newText",
    )
    moments: ClassVar[Moments] = {
        "session_start": Moment.SESSION_START,
        "before_agent_start": Moment.TURN_START,
        "tool_call": Moment.TOOL_START,
        "tool_result": Moment.STEP,
        "agent_before_settle": Moment.TURN_END,
    }
    compactions = ("session_compact",)
    home_variable, usual_home = "PI_CODING_AGENT_DIR", ".pi/agent"
    session_variable = "PI_SESSION_ID"

    def begin(self, moment: Moment, fields: Json) -> Event | None:
        # The result of a call that a script made goes to that script. The model sees the script's own.
        if fields.get("parent_call") or fields.get("outcome") in ("aborted", "error"):
            return None
        return super().begin(moment, fields)

    def start_folder(self, event: Event, env: Mapping[str, str]) -> str:
        # Each command gets a new shell, so the session never changes its folder.
        return event.cwd

    def trust_file(self, env: Mapping[str, str]) -> Path:
        return self.home(env) / "trust.json"

    def trusted_folders(self, content: str) -> Iterable[str]:
        return [folder for folder, decision in json.loads(content).items() if decision is True]


ADAPTER = Pi()
