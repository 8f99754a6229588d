"""Between one agent program's hook events and ours.

Most programs follow Claude Code's format, so that is what an Adapter does until it says otherwise.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from pull2push.agent.events import Answer, Event, Limit, Moment
from pull2push.clients.tools import Call, Tools, text
from pull2push.home import UserError
from pull2push.wire.messages import Json

# None: the event is known, and says nothing of files or turns.
Moments = Mapping[str, Moment | None]

_COMMON_MOMENTS: Moments = {
    "SessionStart": Moment.SESSION_START,
    "UserPromptSubmit": Moment.TURN_START,
    "PreToolUse": Moment.TOOL_START,
    **dict.fromkeys(("PostToolBatch", "PostToolUse", "PostToolUseFailure"), Moment.STEP),
    **dict.fromkeys(("Stop", "SubagentStop"), Moment.TURN_END),
    **dict.fromkeys(("SessionEnd", "SubagentStart", "Notification", "PermissionRequest")),
    **dict.fromkeys(("PreCompact", "PostCompact")),
}


class Adapter:
    name: ClassVar[str]
    tools: ClassVar[Tools]
    moments: ClassVar[Moments] = _COMMON_MOMENTS
    limit: ClassVar[Limit] = Limit()
    # The events that announce a compaction, for a program that starts no session after one.
    compactions: ClassVar[tuple[str, ...]] = ()
    # Whether the model would be shown `Set&lt;string&gt;` after a tool.
    escapes_brackets: ClassVar[bool] = False
    # The variable that moves the configuration folder, and where that is, below the home, without it.
    home_variable: ClassVar[str] = ""
    usual_home: ClassVar[str] = ""
    # The variables that tell a hook where the program was started, and tell a command its session.
    start_variable: ClassVar[str] = ""
    session_variable: ClassVar[str] = ""

    def recognises(self, fields: Json, env: Mapping[str, str]) -> bool:
        """Whether this program sent the event. Only one that can run another's hooks has to know."""
        return False

    def event_name(self, fields: Json) -> str:
        return text(fields, "hook_event_name")

    def begin(self, moment: Moment, fields: Json) -> Event | None:
        """The event without its tool calls, or None if it is to be passed over."""
        event = Event(
            moment, text(fields, "session_id"), text(fields, "agent_id") or None, text(fields, "cwd")
        )
        event.forgot = text(fields, "source") in ("compact", "resume")
        event.planning = text(fields, "permission_mode") == "plan"
        event.continued = fields.get("stop_hook_active") is True
        return event

    def calls(self, fields: Json) -> list[Call]:
        batch = fields.get("tool_calls", [fields] if "tool_name" in fields else [])
        if not isinstance(batch, list):
            raise UserError("stdin is not a hook event: its `tool_calls` is not a list")
        return [
            Call.of(text(each, "tool_name"), each.get("tool_input")) for each in batch if type(each) is dict
        ]

    def output(self, event_name: str, answer: Answer) -> Json:
        output: Json = {"systemMessage": answer.for_person} if answer.for_person else {}
        if answer.carry_on:
            return output | {"decision": "block", "reason": answer.for_model}
        if answer.for_model and self.moments.get(event_name) is not Moment.TURN_END:
            context = _without_brackets(answer.for_model) if self.escapes_brackets else answer.for_model
            return output | self.context(event_name, context)
        return output

    def context(self, event_name: str, context: str) -> Json:
        """Text for the model's next request."""
        return {"hookSpecificOutput": {"hookEventName": event_name, "additionalContext": context}}

    def home(self, env: Mapping[str, str]) -> Path:
        """The program's configuration folder."""
        return Path(env.get(self.home_variable) or f"~/{self.usual_home}").expanduser().resolve()

    def start_folder(self, event: Event, env: Mapping[str, str]) -> str | None:
        """Where the person started the program, whichever folder it has changed into since."""
        return env.get(self.start_variable)

    def trust_file(self, env: Mapping[str, str]) -> Path | None:
        """Where the program keeps the person's answers to its question about trust, if it asks one."""
        return None

    def trusted_folders(self, content: str) -> Iterable[str]:
        """From the text of `trust_file`. It may raise whatever an unexpected content leads to."""
        return ()


class ScriptAdapter(Adapter):
    """For a program that has no command hooks, whose events come from a script of ours."""

    def recognises(self, fields: Json, env: Mapping[str, str]) -> bool:
        return self.event_name(fields) in (*self.moments, *self.compactions)

    def output(self, event_name: str, answer: Answer) -> Json:
        return {name: value for name, value in vars(answer).items() if value}


@dataclass(frozen=True)
class Message:
    """What one run of the hook was given, and by whom."""

    sender: Adapter
    fields: dict[str, Any]

    @property
    def name(self) -> str:
        return self.sender.event_name(self.fields)

    def event(self, cwd: str) -> Event | None:
        """None if it needs no answer. Raises UserError if it is not understood."""
        sender = self.sender
        if not self.name:
            raise UserError("stdin is not a hook event: it has no `hook_event_name`")
        compacted = self.name in sender.compactions
        if not compacted and self.name not in sender.moments:
            raise UserError(f"it does not know the hook event {self.name[:80]!r}")
        moment = Moment.SESSION_START if compacted else sender.moments[self.name]
        event = moment and sender.begin(moment, self.fields)
        if event is None:
            return None
        event.limit, event.forgot = sender.limit, event.forgot or compacted
        event.cwd = cwd if "\0" in event.cwd else str(Path(cwd, event.cwd))
        sender.tools.describe(sender.calls(self.fields), event)
        # Not every program lets a hook choose its tools, and one that names its files needs no start.
        return None if moment is Moment.TOOL_START and not event.ran_command else event

    def reply(self, answer: Answer) -> str:
        output = self.sender.output(self.name, answer)
        return json.dumps(output) if output else ""

    def failure(self, cause: str) -> str:
        """The reply that says why nothing was checked. Empty where nobody can be told."""
        moment = self.sender.moments.get(self.name)
        if moment is Moment.STEP:
            return self.reply(Answer(for_model=cause))
        return self.reply(Answer(for_person=cause)) if moment else ""


def _without_brackets(context: str) -> str:
    if "<" not in context and ">" not in context:
        return context
    similar = context.replace("=>", "\u21d2").replace("<", "\u2039").replace(">", "\u203a")
    return f"{similar}\n(\u2039 \u203a and \u21d2 stand for the ASCII angle brackets and arrow.)"
