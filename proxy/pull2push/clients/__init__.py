"""The registry of agent programs. Nothing else imports one of them.

Each is a folder with `events.py`, whose ADAPTER reads its events and writes its answers, and, if `setup`
installs into it, `install.py` with an INSTALLER. The hub imports only the former.
"""

import codecs
from collections.abc import Mapping
from functools import cache
from importlib import import_module

from pull2push.clients.adapter import Adapter as Adapter
from pull2push.clients.adapter import Message as Message
from pull2push.home import UserError
from pull2push.wire.messages import Json, decode

# An event goes to the first that recognises it, so a fork comes before the program that it imitates.
NAMES = (
    "qwen",
    "gemini",
    "copilot",
    "cursor",
    "droid",
    "vscode",
    "codex",
    "opencode",
    "pi",
    "claude",
)
# Whose format an event has if neither it nor the hook's command says.
_DEFAULT = "claude"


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
    recognised = (each for each in map(adapter, NAMES) if each.recognises(fields, env))
    sender = next(recognised, None) or adapter(installed_for or _DEFAULT)
    return Message(sender, fields)
