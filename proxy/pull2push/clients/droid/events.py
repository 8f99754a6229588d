from collections.abc import Mapping

from pull2push.clients.adapter import Adapter
from pull2push.clients.tools import Tools
from pull2push.wire.messages import Json


class Droid(Adapter):
    name = "droid"
    tools = Tools(
        reading=("Read", "LS", "Grep", "Glob", "FetchUrl", "WebSearch", "TodoWrite", "AskUser"),
        editing=("Create", "Edit", "MultiEdit", "ApplyPatch"),
        old="old_str",
        new="new_str",
        command=("command", "input"),
    )

    def recognises(self, fields: Json, env: Mapping[str, str]) -> bool:
        return "FACTORY_PROJECT_DIR" in env


ADAPTER = Droid()
