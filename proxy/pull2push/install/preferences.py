"""The keys that setup's options write into the user's `pull2push.toml`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tomlkit.items import InlineTable

from pull2push.config.load import Config, user_file, users_own
from pull2push.config.read import read
from pull2push.config.schema import parse
from pull2push.config.structure import unknown
from pull2push.home import UserError
from pull2push.install import toml
from pull2push.install.plan import Plan
from pull2push.install.record import Original, Preferences


def language_ids(config: Config) -> dict[str, str]:
    """The extensions that the enabled servers serve."""
    ids: dict[str, str] = {}
    for name in config.enabled:
        ids |= config.servers[name].language_ids | ids
    return ids


def present_language_ids() -> dict[str, str] | None:
    """None if the configuration has a mistake, which `doctor` reports by itself."""
    try:
        return language_ids(users_own())
    except UserError:
        return None


def plan_change(plan: Plan, servers: Sequence[str], idle_minutes: float | None) -> Config:
    """Returns the configuration as it will be."""
    path, config = Path(user_file()), users_own()
    names = dict.fromkeys(name.strip().lower() for name in servers)
    if wrong := [name for name in names if name not in config.servers]:
        raise UserError(f"--server: {unknown('server', wrong[0], config.servers)}")
    added = [name for name in names if name not in config.enabled]
    idle_now = config.layers[str(path)].get("idle_minutes")
    if not added and idle_minutes in (None, idle_now):
        return config
    made = plan.after.preferences = plan.after.preferences or Preferences(Original.of(path))
    if added:
        made.servers = sorted({*made.servers, *added})
        plan.add(f"Enable {', '.join(added)} in {path}", lambda: _enable(path, added))
    if idle_minutes is not None and idle_minutes != idle_now:
        if idle_now not in made.idle_written:
            made.idle_before = idle_now
        made.idle_written.append(idle_minutes)
        plan.add(f"Set idle_minutes to {idle_minutes:g} in {path}", lambda: _set_idle(path, idle_minutes))
    return replace(config, enabled=(*config.enabled, *added))


def plan_undo(plan: Plan) -> None:
    if made := plan.after.preferences:
        users_own()  # A file that cannot be read is found before the first step.
        path = Path(user_file())
        plan.add(f"Take setup's changes out of {path}", lambda: _undo(path, made))
        plan.after.preferences = None


def _enable(path: Path, names: list[str]) -> None:
    """A table enables its server too, and unlike a new `enable` it leaves detection on."""
    with toml.edited(path) as document:
        listed, tables = document.get("enable"), document.get("servers")
        if listed is not None:
            listed.extend(names)
            return
        if isinstance(tables, InlineTable):
            tables.update({name: {} for name in names})
            return
    # Among dotted keys tomlkit would put a new table above other top-level keys, which then fall into it.
    toml.append(path, "".join(f"\n[servers.{name}]\n" for name in names))


def _set_idle(path: Path, minutes: float | None) -> None:
    with toml.edited(path) as document:
        if minutes is None:
            del document["idle_minutes"]
        else:
            document["idle_minutes"] = int(minutes) if minutes == int(minutes) else minutes


def _undo(path: Path, made: Preferences) -> None:
    """Whatever the user has written since is kept."""
    with toml.edited(path) as document:
        enable: Any = document.get("enable", [])
        for name in set(made.servers) & set(enable):
            enable.remove(name)
        tables: Any = document.get("servers", {})
        if empty := [name for name in made.servers if tables.get(name) == {}]:
            for name in empty:
                del tables[name]
            if not tables:
                del document["servers"]
        if made.servers and tuple(enable) == Config().enabled and "enable" not in parse(made.file.text):
            del document["enable"]
    if document.get("idle_minutes") in made.idle_written:
        _set_idle(path, made.idle_before)
    if toml.alike(read(str(path)) or "", made.file.text):
        made.file.restore(path)
