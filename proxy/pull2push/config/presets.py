"""The servers that need no configuration, and how a table of settings extends one."""

import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pull2push.config.server import Server
from pull2push.core.settings import merged


def extended(server: Server, table: Mapping[str, Any]) -> Server:
    values = {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}
    added = (f"*{suffix}" for suffix in table.get("language_ids", ()) if suffix not in server.language_ids)
    values.setdefault("files", tuple(dict.fromkeys([*server.files, *added])))
    return Server(**merged(vars(server), values))


def _tables(name: str) -> dict[str, Any]:
    with open(os.path.join(os.path.dirname(__file__), name), "rb") as file:
        return tomllib.load(file)


_EXTENSIONS = _tables("extensions.toml")
_TABLES = _tables("presets.toml")
_UNTRUSTED = {name: table.pop("untrusted", {}) for name, table in _TABLES.items()}
PRESETS = {
    name: extended(Server(name, extensions=_EXTENSIONS.get(name, {})), table)
    for name, table in _TABLES.items()
}


def _program(command: Sequence[str]) -> str:
    return re.sub(r"^.*[/\\]|\.(exe|cmd|bat)$", "", command[0].lower())


def preset_of(command: Sequence[str]) -> Server | None:
    """The preset whose executable this command starts."""
    # Distributions add the version to the name, as in clangd-19.
    program = re.sub(r"-\d+$", "", _program(command))
    for preset in PRESETS.values():
        is_server = not preset.server_argument or preset.server_argument in command
        if is_server and program in (_program(preset.command), *preset.aliases):
            return preset
    return None


def restricted(server: Server) -> Server:
    """The server for an untrusted project: told so, if it has an option for that."""
    preset = preset_of(server.command)
    table = dict(_UNTRUSTED[preset.name]) if preset else {}
    if arguments := table.pop("arguments", ()):
        table["command"] = [*server.command, *arguments]
    return extended(server, table) if table else server


def for_command(command: Sequence[str]) -> Server:
    """The server for `lsp -- COMMAND`. Its client chose it, so it gets every file that it can survive."""
    server = preset_of(command) or Server(_program(command))
    files = server.files if server.rejects_other_files else ("*",)
    return replace(server, command=tuple(command), files=files)
