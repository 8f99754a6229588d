"""The registry of agent programs. Nothing else imports one of them.

Each is a folder with `events.py`, whose ADAPTER reads its events and writes its answers, and, if `setup`
installs into it, `install.py` with an INSTALLER. The hub imports only the former.
"""

import codecs
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from pull2push.clients.adapter import Adapter as Adapter
from pull2push.clients.adapter import Message as Message
from pull2push.home import UserError
from pull2push.wire.messages import Json, decode

if TYPE_CHECKING:
    from pull2push.install.installer import Installer

# An event goes to the first that recognises it, so one that goes by a mere variable comes late.
NAMES = (
    "claude",
    "codex",
    "gemini",
    "qwen",
    "copilot",
    "opencode",
    "kilo",
    "pi",
    "cline",
    "cursor",
    "droid",
    "vscode",
)
# Whose format an event has if neither it nor the hook's command says.
_DEFAULT = "claude"


def installers() -> dict[str, type["Installer"]]:
    modules = {name: f"{__name__}.{name}.install" for name in NAMES}
    return {name: import_module(module).INSTALLER for name, module in modules.items() if find_spec(module)}


@cache
def adapter(name: str) -> Adapter:
    if name not in NAMES:
        raise UserError(f"there is no client named {name!r}. Known: {', '.join(sorted(NAMES))}.")
    found: Adapter = import_module(f"{__name__}.{name}.events").ADAPTER
    return found


def receive(data: bytes, env: Mapping[str, str], installed_for: str | None) -> Message:
    """What a hook was given. A program may run the hooks of another, so the event's own word counts most."""
    try:
        fields: Json = decode(data.removeprefix(codecs.BOM_UTF8), dict)
    except (ValueError, RecursionError) as error:
        raise UserError(f"stdin is not a hook event: {error}") from None
    expected = adapter(installed_for or _DEFAULT)
    # One agent started by another has the variables of both.
    candidates = (expected, *map(adapter, NAMES))
    sender = next((each for each in candidates if each.recognises(fields, env)), expected)
    return Message(sender, fields)
