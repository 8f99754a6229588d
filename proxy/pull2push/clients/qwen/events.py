import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from pull2push.agent.events import Event, Moment
from pull2push.clients.adapter import Adapter
from pull2push.clients.tools import Tools
from pull2push.wire.messages import Json


class Qwen(Adapter):
    name = "qwen"
    tools = Tools(
        reading=(
            *("read_file", "list_directory", "glob", "grep_search", "lsp", "web_fetch", "web_search"),
            *("todo_write", "tool_search", "ask_user_question", "enter_plan_mode", "exit_plan_mode"),
        ),
        editing=("edit", "write_file", "notebook_edit"),
        path=("file_path", "notebook_path"),
        folder="directory",
    )
    escapes_brackets = True
    home_variable, usual_home = "QWEN_HOME", ".qwen"
    start_variable, session_variable = "QWEN_PROJECT_DIR", "QWEN_CODE_SESSION_ID"

    def recognises(self, fields: Json, env: Mapping[str, str]) -> bool:
        return "timestamp" in fields and self.start_variable in env

    def begin(self, moment: Moment, fields: Json) -> Event | None:
        # It sends `UserPromptSubmit` before every request, and adds this field for the person's own prompt.
        if moment is Moment.TURN_START and "submitted_prompt" not in fields:
            return None
        return super().begin(moment, fields)

    def trust_file(self, env: Mapping[str, str]) -> Path:
        return self.home(env) / "trustedFolders.json"

    def trusted_folders(self, content: str) -> Iterable[str]:
        return [folder for folder, level in json.loads(content).items() if level == "TRUST_FOLDER"]


ADAPTER = Qwen()
