from collections.abc import Mapping
from typing import ClassVar

from pull2push.agent.events import Answer, Event, Moment
from pull2push.clients.adapter import Adapter, Moments
from pull2push.clients.tools import Call, Tools, first_of, text
from pull2push.wire.messages import Json


class Cline(Adapter):
    name = "cline"
    tools = Tools(
        reading=("read_files", "search_codebase", "fetch_web_content", "skills", "ask_question"),
        editing=("editor", "apply_patch"),
        path=("path",),
        old="old_text",
        new="new_text",
        several="files",
        command=("commands", "command", "input"),
    )
    moments: ClassVar[Moments] = {
        "agent_start": Moment.SESSION_START,
        "prompt_submit": Moment.TURN_START,
        "tool_call": Moment.TOOL_START,
        "tool_result": Moment.STEP,
        # No hook can continue its turn.
        **dict.fromkeys(("agent_end", "agent_abort", "agent_error", "session_shutdown")),
    }
    compactions = ("pre_compact", "agent_resume")

    def recognises(self, fields: Json, env: Mapping[str, str]) -> bool:
        return "clineVersion" in fields

    def event_name(self, fields: Json) -> str:
        return text(fields, "hookName")

    def begin(self, moment: Moment, fields: Json) -> Event | None:
        return Event(moment, text(fields, "taskId"), None, first_of(fields, "workspaceRoots"))

    def calls(self, fields: Json) -> list[Call]:
        call = fields.get("tool_result") or fields.get("tool_call")
        return [Call.of(text(call, "name"), call.get("input"))] if isinstance(call, dict) else []

    def output(self, event_name: str, answer: Answer) -> Json:
        return {"contextModification": answer.for_model} if answer.for_model else {}


ADAPTER = Cline()
