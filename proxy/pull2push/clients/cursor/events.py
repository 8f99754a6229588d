from collections.abc import Mapping
from typing import ClassVar

from pull2push.agent.events import Answer, Event, Moment
from pull2push.clients.adapter import Adapter, Moments
from pull2push.clients.tools import Tools, first_of, text
from pull2push.wire.messages import Json


class Cursor(Adapter):
    name = "cursor"
    tools = Tools(
        reading=("Read", "Grep", "Glob", "WebFetch", "WebSearch"),
        editing=("Write", "Delete"),
        path=("file_path", "path"),
        folder="working_directory",
    )
    moments: ClassVar[Moments] = {
        "sessionStart": Moment.SESSION_START,
        "beforeSubmitPrompt": Moment.TURN_START,
        "preToolUse": Moment.TOOL_START,
        "postToolUse": Moment.STEP,
        "stop": Moment.TURN_END,
        # After these nothing reaches the model, so their errors wait for the next step.
        **dict.fromkeys(("postToolUseFailure", "afterFileEdit", "afterShellExecution")),
        **dict.fromkeys(("sessionEnd", "subagentStart", "subagentStop")),
    }
    compactions = ("preCompact",)

    def recognises(self, fields: Json, env: Mapping[str, str]) -> bool:
        return "cursor_version" in fields

    def begin(self, moment: Moment, fields: Json) -> Event | None:
        if moment is Moment.TURN_END and text(fields, "status") in ("aborted", "error"):
            return None
        # A user's hook runs in `~/.cursor`, and only some events have a `cwd`.
        cwd = first_of(fields, "workspace_roots", "cwd")
        event = Event(moment, text(fields, "conversation_id", "session_id"), None, cwd)
        event.continued = bool(fields.get("loop_count"))
        return event

    def output(self, event_name: str, answer: Answer) -> Json:
        if answer.carry_on:
            return {"followup_message": answer.for_model}
        told = answer.for_model and self.moments.get(event_name) is Moment.STEP
        return {"additional_context": answer.for_model} if told else {}


ADAPTER = Cursor()
