"""The configuration as lines of `key = value`, with where each value came from."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from pull2push.config.server import Server
from pull2push.config.values import SEVERITIES, Config

Keys = tuple[str, ...]
_BOOKKEEPING = (
    "enabled",
    "detects",
    "servers",
    "checkers",
    "trusted",
    "notices",
    "errors",
    "guarded",
    "layers",
)


def leaves(table: Mapping[str, Any], prefix: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    for key, value in table.items():
        if isinstance(value, dict) and value:
            yield from leaves(value, (*prefix, key))
        else:
            yield (*prefix, key), value


def dotted(keys: Keys) -> str:
    return ".".join(key if re.fullmatch(r"[\w-]+", key, re.ASCII) else quoted(key) for key in keys)


def quoted(value: Any) -> str:
    """The value as JSON, in which a project's text cannot move the cursor or reorder the line."""
    text = json.dumps(value, ensure_ascii=False, default=vars)
    return text if text.isprintable() else json.dumps(value, default=vars)


def effective(config: Config, names: Keys) -> Iterator[tuple[str, Any, str]]:
    """Key, value and origin of the top-level values, of these servers, and of the user's checkers."""
    origins: dict[Keys, str] = {}
    for path, layer in config.layers.items():
        origins |= {keys: path for keys, _ in leaves(layer)}
        for name, table in layer["servers"].items():
            if "language_ids" in table:
                origins["servers", name, "files"] = path
    enablers = [path for path, layer in config.layers.items() if layer["servers"] or "enable" in layer]
    yield "enable", config.enabled, ", ".join(enablers) or "default"
    top = {key: value for key, value in vars(config).items() if key not in _BOOKKEEPING}
    top["severity"] = next(word for word, number in SEVERITIES.items() if number == config.severity)
    for key, value in top.items():
        yield key, value, origins.get((key,), "default")
    for name in names:
        blank = vars(Server(name))
        values = vars(config.servers[name]).items()
        given = {k: v for k, v in values if v != blank[k] or ("servers", name, k) in origins}
        for keys, value in leaves(given, ("servers", name)):
            yield dotted(keys), value, origins.get(keys, "preset")
    for name, checker in config.checkers.items():
        given = {
            key: value
            for key, value in vars(checker).items()
            if value not in (None, (), {}) and key != "name"
        }
        for keys, value in leaves(given, ("checkers", name)):
            yield dotted(keys), value, origins.get(keys, "default")
