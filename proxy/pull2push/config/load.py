"""Finding the configuration in force: the presets, then the user's file, then the project's."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from pull2push.config import trust
from pull2push.config.presets import PRESETS, extended, preset_of, restricted
from pull2push.config.read import read
from pull2push.config.server import Server
from pull2push.config.values import CheckerSpec, Config
from pull2push.core.settings import merged
from pull2push.home import UserError, folder

__all__ = ["Config", "applied", "load", "project_file", "user_file", "users_own", "with_text"]

_NAME = "pull2push.toml"


def user_file() -> str:
    return os.path.join(folder("config"), _NAME)


def project_file(project: str) -> str:
    return os.path.join(project, _NAME)


@dataclass
class _Memory:
    """What is kept about one project between calls."""

    last_good: dict[str, dict[str, Any]]
    result: tuple[object, Config] | None = None


@lru_cache(maxsize=256)
def _memory(project: str, user: str) -> _Memory:
    return _Memory({})


def load(project: str) -> Config:
    """Never raises. Returns the same object for as long as the files stay the same."""
    user = user_file()
    memory = _memory(project, user)
    # Texts are compared, not times: two writes within one tick of the clock look alike to `stat`.
    texts = {path: _text(path) for path in (user, project_file(project))}
    store = _text(trust.store_file())
    inputs = (texts, store, store != (None, "") and trust.repository(project), trust.is_vouched(project))
    if memory.result is None or memory.result[0] != inputs:
        memory.result = (inputs, _build(project, texts, memory.last_good))
    return memory.result[1]


def _text(path: str) -> tuple[str | None, str]:
    try:
        return read(path), ""
    except UserError as error:
        return None, str(error)


def _build(
    project: str, texts: dict[str, tuple[str | None, str]], last_good: dict[str, dict[str, Any]]
) -> Config:
    errors: list[str] = []
    user, *own = texts
    base = config = _with_file(Config(), user, *texts[user], last_good, errors)
    layer: dict[str, Any] = {}
    for path in own:
        config = _with_file(base, path, *texts[path], last_good, errors)
        layer = config.layers.get(path, {})
    entries = trust.entries(layer)
    try:
        state = trust.state(project, entries)
    except UserError as error:
        errors.append(str(error))
        state = "unknown"
    notices = []
    if state != "trusted" and entries:
        config = applied(base, own[0], _safe_part(layer, base))
        keys = ", ".join(list(_names(entries))[:8])
        cause = "changed after the project was trusted" if state == "lapsed" else "needs trust"
        notices.append(f"{own[0]} {cause}; skipped {keys}. {trust.hint(project)}")
    elif state == "lapsed":
        notices.append(
            f"{project_file(project)} changed after the project was trusted. {trust.hint(project)}"
        )
    if state == "trusted":
        config = replace(config, trusted=True)
    else:
        config = replace(config, servers={name: restricted(each) for name, each in config.servers.items()})
    return replace(config, guarded=entries, errors=tuple(errors), notices=(*errors, *notices))


def _with_file(
    base: Config,
    path: str,
    text: str | None,
    unreadable: str,
    last_good: dict[str, dict[str, Any]],
    errors: list[str],
) -> Config:
    if text is None and not unreadable:
        last_good.pop(path, None)
        return base
    mistake = unreadable
    if text is not None:
        try:
            config = with_text(base, path, text)
        except UserError as error:
            mistake = str(error)
        else:
            last_good[path] = config.layers[path]
            return config
    try:
        config, outcome = applied(base, path, last_good[path]), "Its last good content stays in force."
    except (KeyError, UserError):
        config, outcome = base, "The file is ignored until then."
    errors.append(f"{mistake} {outcome}")
    return config


def with_text(base: Config, path: str, text: str) -> Config:
    """`base` with this text of a file on top. A UserError names the file and the key."""
    from pull2push.config.schema import parse

    try:
        return applied(base, path, parse(text))
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


def users_own() -> Config:
    """Without any project's file. Unlike `load`, this raises UserError for a mistake."""
    return with_text(Config(), user_file(), read(user_file()) or "")


def applied(base: Config, path: str, layer: dict[str, Any]) -> Config:
    """`base` with a file's checked content on top. A UserError names the key."""
    from pull2push.config.structure import unknown

    servers = dict(base.servers)
    for name, table in layer["servers"].items():
        server = extended(_starting_point(name, table, servers), table)
        if not server.command:
            raise UserError(f"servers: no `command` for the {unknown('server', name, base.servers)}")
        if not server.files:
            raise UserError(f"servers.{name}: give `files` or `language_ids`, to say what it serves.")
        servers[name] = server
    for name in layer.get("enable", ()):
        if name not in servers:
            raise UserError(f"enable: {unknown('server', name, servers)}")
    checkers = dict(base.checkers)
    for name, table in layer.get("checkers", {}).items():
        checker = CheckerSpec(**merged(vars(checkers.get(name, CheckerSpec(name))), table))
        if not checker.command or not checker.files:
            raise UserError(f"checkers.{name}: give a `command`, and the `files` that it judges.")
        checkers[name] = checker
    layers = {**base.layers, path: layer}
    tables = [name for each in layers.values() for name in each["servers"]]
    enabled = tuple(dict.fromkeys([*layer.get("enable", base.enabled), *tables]))
    detects = base.detects and "enable" not in layer
    values = {key: value for key, value in layer.items() if key not in ("enable", "servers", "checkers")}
    return replace(
        base, **values, servers=servers, checkers=checkers, enabled=enabled, detects=detects, layers=layers
    )


def _starting_point(name: str, table: dict[str, Any], servers: dict[str, Server]) -> Server:
    preset = preset_of(table["command"]) if "command" in table else None
    if preset and name in PRESETS and preset is not preset_of(PRESETS[name].command):
        raise UserError(f"servers.{name}.command: this starts {preset.name}. Use [servers.{preset.name}].")
    # Under any name, a known executable keeps its quirks and its need for trust.
    return servers.get(name) or replace(preset or Server(name), name=name)


def _safe_part(layer: dict[str, Any], base: Config) -> dict[str, Any]:
    tables = {name: table for name, table in layer["servers"].items() if name in base.servers}
    safe = {name: {key: table[key] for key in trust.SAFE_KEYS & set(table)} for name, table in tables.items()}
    enable = tuple(name for name in layer.get("enable", ()) if name in base.servers)
    return {**layer, "servers": safe, "checkers": {}, **({"enable": enable} if "enable" in layer else {})}


def _names(entries: trust.Entries) -> Iterator[str]:
    for kind, tables in entries.items():
        yield from (f"{kind}.{name}.{key}" for name, table in tables.items() for key in table)
