"""The hook events in `fixtures/clients`, and what else is known of the agents that sent them."""

import json
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parents[2] / "fixtures" / "clients"
NESTED, BLOCK = ("hookSpecificOutput", "additionalContext"), ("reason",)


class Habits(NamedTuple):
    # The variables that its hooks get.
    env: dict[str, str]
    # The keys under which it reads an answer.
    after_step: tuple[str, ...]
    at_the_end: tuple[str, ...] | None


AGENTS = {
    "claude-code": Habits({}, NESTED, BLOCK),
    "codex": Habits({}, NESTED, BLOCK),
    "gemini": Habits({"GEMINI_SESSION_ID": "main"}, NESTED, BLOCK),
    "qwen": Habits({"QWEN_PROJECT_DIR": "."}, NESTED, BLOCK),
    "copilot": Habits({"COPILOT_PROJECT_DIR": "."}, ("additionalContext",), BLOCK),
    "opencode": Habits({}, ("for_model",), ("for_model",)),
    "pi": Habits({}, ("for_model",), ("for_model",)),
    "cline": Habits({}, ("contextModification",), None),
    "cursor": Habits({}, ("additional_context",), ("followup_message",)),
    "droid": Habits({"FACTORY_PROJECT_DIR": "."}, NESTED, BLOCK),
    "vscode": Habits({"VSCODE_PID": "1"}, NESTED, ("hookSpecificOutput", "reason")),
}


def recorded(agent, root, **changes):
    """The events by name, as those of one session in this project."""
    paths = (p for p in sorted(FOLDER.glob(f"{agent}/*")) if p.stem not in ("initialize", "lsp-session"))
    texts = {p.stem: p.read_text("utf-8").replace("/project", json.dumps(str(root))[1:-1]) for p in paths}
    return {name: json.loads(text) | {"session_id": "main", **changes} for name, text in texts.items()}
