import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path

from pull2push.agent.events import Event, Limit
from pull2push.clients.adapter import Adapter
from pull2push.clients.tools import Tools
from pull2push.wire.messages import Json


class Codex(Adapter):
    name = "codex"
    tools = Tools(
        reading=("update_plan", "view_image", "request_user_input"),
        editing=("apply_patch",),
        command=("command", "cmd"),
        folder="workdir",
    )
    # It cuts the middle out of a text of about 10,000 bytes.
    limit = Limit(9_500, in_bytes=True)
    home_variable, usual_home = "CODEX_HOME", ".codex"
    session_variable = "CODEX_THREAD_ID"

    def recognises(self, fields: Json, env: Mapping[str, str]) -> bool:
        return "turn_id" in fields

    def start_folder(self, event: Event, env: Mapping[str, str]) -> str:
        # A command's own folder is one of its arguments, and never the event's.
        return event.cwd

    def trust_file(self, env: Mapping[str, str]) -> Path:
        return self.home(env) / "config.toml"

    def trusted_folders(self, content: str) -> Iterable[str]:
        projects = tomllib.loads(content)["projects"]
        return [folder for folder, entry in projects.items() if entry.get("trust_level") == "trusted"]


ADAPTER = Codex()
