import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from pull2push.agent.events import Event, Moment
from pull2push.clients.adapter import Adapter
from pull2push.clients.tools import Tools, text
from pull2push.wire.messages import Json


class Copilot(Adapter):
    name = "copilot"
    # A hook under Claude Code's name for an event gets Claude Code's names for the tools that both have.
    tools = Tools(
        reading=("Read", "Grep", "Glob", "WebFetch", "WebSearch", "TodoWrite", "AskUserQuestion", "sql"),
        editing=("Edit", "Write", "apply_patch"),
        path=("path",),
        old="old_str",
        new="new_str",
        command=("command", "input"),
    )
    compactions = ("PreCompact",)
    home_variable, usual_home = "COPILOT_HOME", ".copilot"
    start_variable, session_variable = "COPILOT_PROJECT_DIR", "COPILOT_AGENT_SESSION_ID"

    def recognises(self, fields: Json, env: Mapping[str, str]) -> bool:
        is_timed = "timestamp" in fields and "hook_event_name" in fields
        return is_timed and (self.start_variable in env or "tool_result" in fields)

    def begin(self, moment: Moment, fields: Json) -> Event | None:
        # A delegated agent has a session and a `Stop` of its own.
        if self.event_name(fields) == "SubagentStop":
            return None
        return super().begin(moment, fields | {"session_id": text(fields, "parent_agent_id", "session_id")})

    def context(self, event_name: str, context: str) -> Json:
        return {"additionalContext": context}

    def trust_file(self, env: Mapping[str, str]) -> Path:
        return self.home(env) / "config.json"

    def trusted_folders(self, content: str) -> Iterable[str]:
        # It writes lines of comment above the JSON.
        lines = (line for line in content.splitlines() if not line.startswith("//"))
        return list(json.loads("\n".join(lines))["trustedFolders"])


ADAPTER = Copilot()
