"""Taking an agent's word that the person trusts the repository in which it was started.

A hook comes before each command and tool of the agent, so `check` and `mcp` usually find that the hub
has that word already. `for_command` is for the rest: a sandbox with no hub, and hooks that do not run.
"""

import contextlib
import json
import os
from collections.abc import Mapping
from pathlib import Path

from pull2push import clients
from pull2push.agent.events import Event
from pull2push.backend.client import Client
from pull2push.config import trust
from pull2push.config.roots import project_root
from pull2push.config.write import replace
from pull2push.home import folder
from pull2push.wire.uris import inside

_MAX_SESSIONS = 64


def for_hook(sender: clients.Adapter, event: Event, env: Mapping[str, str]) -> bool:
    start = sender.start_folder(event, env)
    if not (start and _vouch(sender, start, env)):
        return False
    starts, session = _starts(), f"{sender.name} {event.session}"
    if sender.session_variable and starts.get(session) != start:
        latest = [*starts.items(), (session, start)][-_MAX_SESSIONS:]
        with contextlib.suppress(OSError):
            replace(str(_starts_file()), json.dumps(dict(latest)).encode())
    return True


def for_command(client: Client) -> None:
    for sender in map(clients.adapter, clients.NAMES):
        # A command may run in any folder, so it goes by its session. An MCP server runs at the start folder.
        if client.kind == "mcp" and client.env.get("PULL2PUSH_CLIENT") == sender.name:
            _vouch(sender, client.cwd, client.env)
        elif (session := client.env.get(sender.session_variable)) and (
            start := _starts().get(f"{sender.name} {session}")
        ):
            _vouch(sender, start, client.env)


def on_record(project: str, env: Mapping[str, str]) -> list[str]:
    """Takes the word of every agent that would give it if it were started there, and returns their names."""
    return [name for name in clients.NAMES if _vouch(clients.adapter(name), project, env)]


def _vouch(sender: clients.Adapter, start: str, env: Mapping[str, str]) -> bool:
    project = project_root(os.path.realpath(start))
    if trusted := _trusts(sender, project, env):
        trust.vouch(project)
    return trusted


def _trusts(sender: clients.Adapter, project: str, env: Mapping[str, str]) -> bool:
    """Only an answer about this very repository counts. One about a parent would cover every clone below."""
    file = sender.trust_file(env)
    # A project can set its agent's variables, and so name a file of its own.
    if file is None or inside(project, os.path.realpath(file)):
        return False
    main_checkout = trust.repository(project).removesuffix(f"{os.sep}.git")
    names = {os.path.normcase(project), main_checkout}
    try:
        folders = sender.trusted_folders(file.read_text(encoding="utf-8-sig"))
        return any(
            os.path.normcase(os.path.realpath(each)) in names for each in folders if os.path.isabs(each)
        )
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return False  # the file is another program's, and whatever is not a clear yes is a no


def _starts_file() -> Path:
    return Path(folder("state"), "sessions.json")


def _starts() -> dict[str, str]:
    """Where the latest sessions with a trusted repository were started."""
    try:
        return dict(json.loads(_starts_file().read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
