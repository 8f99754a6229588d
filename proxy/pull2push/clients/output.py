"""The JSON that a hook prints. The relay imports this too, so it needs only the standard library."""

import json


def context(event: str, text: str) -> str:
    """Text for the model's next request. At the end of a turn there is none, so it goes to the user."""
    if not text:
        return ""
    if event.endswith("Stop"):
        return json.dumps({"systemMessage": text})
    return json.dumps({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}})


def carry_on(text: str) -> str:
    """Keeps the turn from ending. Only for `Stop`: after an edit, Codex would drop the tool's result."""
    return json.dumps({"decision": "block", "reason": text})
