from collections.abc import Mapping

from pull2push.agent.events import Answer, Event, Moment
from pull2push.clients.adapter import Adapter
from pull2push.clients.tools import Tools, text
from pull2push.wire.messages import Json


class VsCode(Adapter):
    name = "vscode"
    tools = Tools(
        reading=("read_file", "list_dir", "file_search", "grep_search", "semantic_search", "get_errors"),
        editing=(
            *("editFiles", "create_file", "replace_string_in_file", "multi_replace_string_in_file"),
            *("insert_edit_into_file", "edit_notebook_file", "apply_patch"),
        ),
        path=("filePath", "files"),
        old="oldString",
        new="newString",
        several="replacements",
        command=("command", "input"),
    )
    compactions = ("PreCompact",)

    def recognises(self, fields: Json, env: Mapping[str, str]) -> bool:
        # It runs the hooks of Copilot CLI and of Claude Code. The latter sends no time.
        return "timestamp" in fields and any(name.startswith("VSCODE_") for name in env)

    def event_name(self, fields: Json) -> str:
        # Its first versions with hooks spell this and the session in camel case.
        return text(fields, "hook_event_name", "hookEventName")

    def begin(self, moment: Moment, fields: Json) -> Event | None:
        return super().begin(moment, fields | {"session_id": text(fields, "session_id", "sessionId")})

    def output(self, event_name: str, answer: Answer) -> Json:
        if answer.carry_on and event_name == "Stop":
            block = {"hookEventName": event_name, "decision": "block", "reason": answer.for_model}
            return super().output(event_name, Answer(for_person=answer.for_person)) | {
                "hookSpecificOutput": block
            }
        return super().output(event_name, answer)


ADAPTER = VsCode()
