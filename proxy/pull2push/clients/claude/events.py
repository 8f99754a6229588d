import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from pull2push.clients.adapter import Adapter
from pull2push.clients.tools import Tools


class Claude(Adapter):
    name = "claude"
    tools = Tools(
        reading=(
            *("Read", "Grep", "Glob", "LSP", "WebFetch", "WebSearch", "ToolSearch", "TodoWrite"),
            *("TaskCreate", "TaskGet", "TaskList", "TaskUpdate"),
            *("AskUserQuestion", "EnterPlanMode", "ExitPlanMode"),
        ),
        editing=("Edit", "MultiEdit", "Write", "NotebookEdit"),
        path=("file_path", "filePath", "notebook_path"),
    )
    home_variable, usual_home = "CLAUDE_CONFIG_DIR", ".claude"
    start_variable, session_variable = "CLAUDE_PROJECT_DIR", "CLAUDE_CODE_SESSION_ID"

    def trust_file(self, env: Mapping[str, str]) -> Path:
        return Path(env.get(self.home_variable) or "~", ".claude.json").expanduser()

    def trusted_folders(self, content: str) -> Iterable[str]:
        projects = json.loads(content)["projects"]
        return [folder for folder, entry in projects.items() if entry.get("hasTrustDialogAccepted") is True]


ADAPTER = Claude()
