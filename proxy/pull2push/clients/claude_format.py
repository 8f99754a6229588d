"""A hook event of Claude Code or Codex, and the answer that each expects."""

import codecs
import os
import re
from typing import Any

import msgspec

from pull2push.agent.events import Answer, Event, Moment
from pull2push.clients import output
from pull2push.home import UserError
from pull2push.wire.messages import decode

_MOMENTS = {
    "SessionStart": Moment.SESSION_START,
    "UserPromptSubmit": Moment.TURN_START,
    "PreToolUse": Moment.TOOL_START,
    **dict.fromkeys(("PostToolBatch", "PostToolUse", "PostToolUseFailure"), Moment.STEP),
    **dict.fromkeys(("Stop", "SubagentStop"), Moment.TURN_END),
}
_READING = ("Read", "Grep", "Glob", "LSP", "WebFetch", "WebSearch", "TodoWrite", "ToolSearch")
_EDITING = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$", re.MULTILINE)
_WORD = re.compile(r""""([^"\n]*)"|'([^'\n]*)'|((?:[^\s"';&|<>()=\\]|\\.)+)""")
_MAX_COMMAND, _MAX_WORDS = 20_000, 200


class _Call(msgspec.Struct):
    tool_name: str = ""
    tool_input: Any = None


class _Raw(_Call):
    hook_event_name: str = ""
    session_id: str = ""
    agent_id: str | None = None
    cwd: str | None = None
    stop_hook_active: bool = False
    source: str | None = None
    permission_mode: str | None = None
    tool_calls: list[_Call] = []


def parse(data: bytes, cwd: str) -> tuple[str, Event | None]:
    """The event's own name, and the event if it is one that is answered."""
    try:
        raw = decode(data.removeprefix(codecs.BOM_UTF8), _Raw)
    except (ValueError, RecursionError) as error:
        raise UserError(f"stdin is not a hook event: {error}") from None
    if not raw.hook_event_name:
        raise UserError("stdin is not a hook event: it has no `hook_event_name`")
    cwd = os.path.join(cwd, raw.cwd) if raw.cwd and "\0" not in raw.cwd else cwd
    if raw.hook_event_name not in _MOMENTS:
        return raw.hook_event_name, None
    event = Event(_MOMENTS[raw.hook_event_name], raw.session_id, raw.agent_id, cwd)
    event.continued, event.planning = raw.stop_hook_active, raw.permission_mode == "plan"
    event.forgot = raw.source in ("compact", "resume")
    event.may_write = event.moment is Moment.TURN_END
    for call in raw.tool_calls or ([raw] if raw.tool_name else []):
        event.may_write |= call.tool_name not in _READING
        event.ran_command |= call.tool_name not in (*_READING, *_EDITING, "apply_patch")
        _read_call(event, call.tool_name, call.tool_input if isinstance(call.tool_input, dict) else {})
    event.named = [path for path in dict.fromkeys(event.named) if "\0" not in path][:_MAX_WORDS]
    event.edited = {path: edits for path, edits in event.edited.items() if "\0" not in path}
    return raw.hook_event_name, event


def _read_call(event: Event, tool: str, given: dict[str, Any]) -> None:
    def text(*keys: str) -> str:
        return next((given[key] for key in keys if isinstance(given.get(key), str)), "")

    def absolute(path: str, folder: str = event.cwd) -> str:
        return os.path.normpath(os.path.join(folder, path))

    if (path := text("file_path", "filePath")) and tool in _EDITING:
        edits = event.edited.get(absolute(path), [])
        replacement = text("new_string"), text("old_string")
        event.edited[absolute(path)] = (
            [*edits, replacement] if edits is not None and all(replacement) else None
        )
    elif path:
        event.named.append(absolute(path))
    folder, command = absolute(text("workdir")), text("command", "cmd")
    if patched := patch_paths(command):
        event.edited |= dict.fromkeys(absolute(path, folder) for path in patched)
        return
    previous = ""
    for found in _WORD.finditer(command[:_MAX_COMMAND]):
        word = found[1] or found[2] or (found[3] or "").replace("\\ ", " ")
        if previous in ("cd", "pushd", "-C"):
            folder = absolute(word, folder)
            event.named.append(folder)
        elif "." in word or "/" in word:
            event.named.append(absolute(word, folder))
        previous = word


def patch_paths(patch: str) -> list[str]:
    """The files that an `apply_patch` text adds, changes, moves or deletes."""
    return [path.strip() for path in _PATCHED.findall(patch)] if "*** Begin Patch" in patch else []


def render(name: str, answer: Answer) -> str:
    if answer.carry_on:
        return output.carry_on(answer.for_model)
    return output.context(name, answer.for_person if name.endswith("Stop") else answer.for_model)
