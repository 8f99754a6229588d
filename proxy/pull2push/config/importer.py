"""Adding another tool's servers to a `pull2push.toml`, keeping all that the file already says."""

import os
from collections.abc import MutableMapping
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from pull2push.config import foreign
from pull2push.config.load import applied, project_file, user_file, users_own, with_text
from pull2push.config.presets import PRESETS
from pull2push.config.read import read
from pull2push.config.schema import checked, parse
from pull2push.config.values import Config
from pull2push.config.write import replace
from pull2push.core.settings import merged
from pull2push.home import UserError
from pull2push.wire.uris import inside

_MAX_SERVERS = 100


def import_file(source: str, project: str | None) -> tuple[str, list[str], list[str]]:
    """Returns the file written to (the user's if there is no project), what went in, and what did not."""
    target = user_file() if project is None else project_file(project)
    if project and not inside(os.path.realpath(project), os.path.realpath(target)):
        raise UserError(f"{target} is a link to a file outside the project, so it was not changed.")
    text = original = read(target) or ""
    try:
        base = Config() if target == user_file() else users_own()
        with_text(base, target, text)
    except UserError as error:
        raise UserError(f"{error} Nothing was imported.") from error
    imported: list[str] = []
    left: list[str] = []
    entries = foreign.entries(source)
    if len(entries) > _MAX_SERVERS:
        raise UserError(f"{source}: it has more than the limit of {_MAX_SERVERS} servers.")
    for theirs, entry in entries:
        try:
            name, table = foreign.converted(theirs, entry, source, project, left)
            table = checked({"servers": {name: table}})["servers"][name]
            text = _added(text, name, table, base, left)
        except UserError as error:
            left.append(f"{theirs}: {error}")
        except RecursionError:
            left.append(f"{theirs}: its values are nested too deeply.")
        else:
            imported.append(name if name == theirs else f"{theirs} as {name}")
    if text != original:
        if "\r\n" in original:
            text = text.replace("\r\n", "\n").replace("\n", "\r\n")
        try:
            replace(target, text.encode())
        except (OSError, UnicodeError) as error:
            raise UserError(f"{target}: cannot write it: {error}.") from error
    return target, imported, left


def _added(text: str, name: str, table: dict[str, Any], base: Config, left: list[str]) -> str:
    before = parse(text)
    present = before["servers"].get(name, {})
    missing = _missing(table, present, f"servers.{name}", left)
    # The preset's own command needs no line, and without one the table needs no trust.
    if name in PRESETS and missing.get("command") == base.servers[name].command:
        del missing["command"]
    wanted = {**before, "servers": {**before["servers"], name: merged(present, missing)}}
    applied(base, "", wanted)
    try:
        document = tomlkit.parse(text)
        servers = document.setdefault("servers", tomlkit.table(is_super_table=True))
        _insert(servers, {next((key for key in servers if key.lower() == name), name): missing})
        result = tomlkit.dumps(document)
        # TOML has many layouts for one table, and tomlkit cannot add to all of them.
        if parse(result) == wanted:
            return result
    except (TOMLKitError, ValueError):
        pass
    raise UserError(f"it does not fit the file's layout. Give it a [servers.{name}] table and try again.")


def _missing(new: dict[str, Any], present: dict[str, Any], place: str, left: list[str]) -> dict[str, Any]:
    result = {}
    for key, value in new.items():
        if key not in present:
            result[key] = value
        elif isinstance(value, dict) and isinstance(present[key], dict):
            if inner := _missing(value, present[key], f"{place}.{key}", left):
                result[key] = inner
        elif value != present[key]:
            left.append(f"{place}.{key}: the file already has another value, which stays.")
    return result


def _insert(table: MutableMapping[str, Any], values: dict[str, Any]) -> None:
    for key, value in values.items():
        if key in table:
            _insert(table[key], value)
        else:
            table[key] = value
