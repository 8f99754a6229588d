import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import ClassVar

from pull2push.agent.events import Event, Moment
from pull2push.clients.adapter import Adapter, Moments
from pull2push.clients.tools import Tools
from pull2push.wire.messages import Json


class Gemini(Adapter):
    name = "gemini"
    tools = Tools(
        reading=(
            *("read_file", "read_many_files", "list_directory", "glob", "grep_search", "web_fetch"),
            *("google_web_search", "write_todos", "update_topic", "activate_skill"),
            *("ask_user", "enter_plan_mode", "exit_plan_mode"),
        ),
        editing=("replace", "write_file"),
        folder="dir_path",
    )
    moments: ClassVar[Moments] = {
        "SessionStart": Moment.SESSION_START,
        "BeforeAgent": Moment.TURN_START,
        "BeforeTool": Moment.TOOL_START,
        "AfterTool": Moment.STEP,
        "AfterAgent": Moment.TURN_END,
        **dict.fromkeys(("SessionEnd", "Notification", "BeforeModel", "AfterModel", "BeforeToolSelection")),
    }
    compactions = ("PreCompress",)
    escapes_brackets = True
    home_variable, usual_home = "GEMINI_CLI_HOME", ".gemini"
    start_variable = "GEMINI_PROJECT_DIR"

    def recognises(self, fields: Json, env: Mapping[str, str]) -> bool:
        return "timestamp" in fields and env.get("GEMINI_SESSION_ID") == fields.get("session_id", "")

    def begin(self, moment: Moment, fields: Json) -> Event | None:
        # It announces an automatic compaction before every request, whether or not one follows.
        return None if fields.get("trigger") == "auto" else super().begin(moment, fields)

    def home(self, env: Mapping[str, str]) -> Path:
        return Path(env.get(self.home_variable) or "~", self.usual_home).expanduser().resolve()

    def trust_file(self, env: Mapping[str, str]) -> Path:
        return self.home(env) / "trustedFolders.json"

    def trusted_folders(self, content: str) -> Iterable[str]:
        return [folder for folder, level in json.loads(content).items() if level == "TRUST_FOLDER"]


ADAPTER = Gemini()
