"""What `pull2push.toml` may hold. The keys of a server's table are the fields of `Server`."""

import json
import math
import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import fields
from difflib import get_close_matches
from typing import Any, get_args

from cattrs import BaseValidationError, Converter

from pull2push.config.presets import PRESETS
from pull2push.config.server import Server
from pull2push.config.values import FEEDBACK, SEVERITIES, CheckerSpec
from pull2push.core.globs import first_invalid
from pull2push.core.settings import merged
from pull2push.home import UserError

_MAX_CHARACTERS = 64_000
_MAX_DEPTH = 32
_MAX_DOTS = 1000
_STRINGS = tuple[str, ...]
_TABLES = (dict[str, str], dict[str, Any], dict[str, dict[str, Any]])
_TOP_KEYS: dict[str, Any] = {
    "enable": _STRINGS,
    "severity": str,
    "feedback": str,
    "idle_minutes": float,
    "warm_budget_seconds": float,
    "cold_budget_seconds": float,
    "stop_budget_seconds": float,
    "memory_limit_mb": int,
    "servers": dict[str, Any],
    "checkers": dict[str, Any],
}
_SERVER_KEYS: dict[str, Any] = {field.name: field.type for field in fields(Server) if field.name != "name"}
_CHECKER_KEYS: dict[str, Any] = {each.name: each.type for each in fields(CheckerSpec) if each.name != "name"}
_GROUPS = ("file", "line", "message", "column", "severity", "code")
_EXTENSION_KEYS: dict[str, Any] = {
    "description": str,
    "method": str,
    "command": str,
    "params": Any,
    "inputs": dict[str, str],
    "effect": str,
    "network": bool,
}
_EFFECTS = ("reads", "edits", "runs")
_TAKEN_INPUTS = ("file", "symbol", "line", "column", "apply", "uri", "position", "range", "root")
_DIALECTS = sorted({preset.dialect for preset in PRESETS.values()} - {""})
_EXPECTED: dict[Any, str] = {
    bool: "true or false",
    int: "a whole number, 0 or more, without quotes",
    float: "a number, 0 or more, without quotes",
    str: "a string",
    str | None: "a string",
    _STRINGS: 'a list of strings, such as ["a", "b"]',
    dict[str, str]: 'a table of strings, such as { ".a" = "b" }',
    dict[str, Any]: "a table",
    dict[str, dict[str, Any]]: "a table of tables",
}
# Causes of a syntax error that are hard to see, by a pattern that gives them away.
_SYNTAX_HINTS = {
    r'"[^"\n]*\\': "Write a path with / or in 'single quotes'.",
    "[\xa0\u201c\u201d]": "The file holds a no-break space or a curly quote.",
    r"\r(?!\n)": "Lines must end in LF or CRLF, not CR.",
}


def _exactly(value: Any, kind: type) -> Any:
    # Left alone, cattrs would turn "false" into True and 1.5 into 1.
    if type(value) is not kind and (kind, type(value)) != (float, int):
        raise TypeError
    if (kind is str and "\0" in value) or (kind in (int, float) and not 0 <= float(value) < math.inf):
        raise ValueError
    return value


def _strings(value: Any, _: object) -> tuple[str, ...]:
    return tuple(_exactly(item, str) for item in _exactly(value, list))


def _mapping(value: Any, kind: Any) -> dict[str, Any]:
    # Left alone, cattrs would take a list of pairs for a table.
    return {key: _converter.structure(item, get_args(kind)[1]) for key, item in _exactly(value, dict).items()}


_converter = Converter()
for _kind in (bool, int, float, str):
    _converter.register_structure_hook(_kind, _exactly)
_converter.register_structure_hook_func(lambda kind: kind == _STRINGS, _strings)
_converter.register_structure_hook_func(lambda kind: kind in _TABLES, _mapping)


def parse(text: str) -> dict[str, Any]:
    """The checked content of a file. A UserError names the key; the caller adds the file."""
    if len(text) > _MAX_CHARACTERS:
        raise UserError(f"the file is longer than the limit of {_MAX_CHARACTERS} characters.")
    # tomllib's memory grows with the square of the number of parts in a dotted key.
    if any(line.count(".") > _MAX_DOTS for line in text.split("\n")):
        raise UserError(f"a line has more than the limit of {_MAX_DOTS} dots. Break it up.")
    try:
        return checked(tomllib.loads(text))
    except ValueError as error:
        hints = "".join(f" {hint}" for sign, hint in _SYNTAX_HINTS.items() if re.search(sign, text))
        raise UserError(f"not valid TOML: {error}.{hints}") from error
    except RecursionError as error:
        raise UserError(f"values are nested more than {_MAX_DEPTH} deep.") from error


def checked(document: dict[str, Any]) -> dict[str, Any]:
    _check_depth(document)
    layer = _table(document, _TOP_KEYS, "")
    if "severity" in layer:
        if (word := layer["severity"].strip().lower()) not in SEVERITIES:
            raise UserError(f"severity: {unknown('value', word, SEVERITIES)}")
        layer["severity"] = SEVERITIES[word]
    if "feedback" in layer:
        layer["feedback"] = layer["feedback"].strip().lower()
        if layer["feedback"] not in FEEDBACK:
            raise UserError(f"feedback: {unknown('value', layer['feedback'], FEEDBACK)}")
    if "enable" in layer:
        layer["enable"] = tuple(name.strip().lower() for name in layer["enable"])
    layer.setdefault("servers", {})
    for kind, check in (("servers", _server), ("checkers", _checker)):
        if tables := layer.get(kind):
            layer[kind] = {name.lower(): check(name, table) for name, table in tables.items()}
            if len(layer[kind]) < len(tables):
                raise UserError(f"{kind}: two names differ only in letter case. Merge their tables.")
    return layer


def unknown(what: str, word: str, valid: Collection[str]) -> str:
    nearest = get_close_matches(word[:80].lower(), valid, n=1, cutoff=0.55)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(valid)}."
    return f"unknown {what} {word[:80]!r}. {hint}"


def _table(table: Mapping[str, Any], kinds: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    result = {}
    for key, value in table.items():
        if key not in kinds:
            if key in _TOP_KEYS:
                raise UserError(f"{prefix}{key}: this is a top-level key. Move it above the first [table].")
            if key in _SERVER_KEYS and kinds is not _CHECKER_KEYS:
                raise UserError(f"{key}: this key belongs in a [servers.NAME] table.")
            raise UserError(f"{prefix and prefix[:-1] + ': '}{unknown('key', key, kinds)}")
        try:
            result[key] = _converter.structure(value, kinds[key])
        except (BaseValidationError, TypeError, ValueError, OverflowError) as error:
            raise UserError(f"{prefix}{key}: must be {_EXPECTED[kinds[key]]}.") from error
    return result


def _program(what: str, name: str, table: Any, kinds: Mapping[str, Any]) -> dict[str, Any]:
    """Checks what the tables of a server and of a checker have in common."""
    if not name.isprintable() or not name.strip() or len(name) > 80:
        raise UserError(f"{what}s: {name[:80]!r} cannot be the name of a {what}.")
    if not isinstance(table, dict):
        raise UserError(f"{what}s.{name}: must be a table, such as [{what}s.ty].")
    prefix = f"{what}s.{name}."
    program = _table(table, kinds, prefix)
    if "command" in program and not any(program["command"][:1]):
        raise UserError(f"{prefix}command: must start with the name of a program.")
    for key in ("files", "root_markers", "project_files", "importable"):
        if (glob := first_invalid(program.get(key, ()))) is not None:
            raise UserError(f"{prefix}{key}: {glob[:80]!r} is not a valid glob, or has too many choices.")
    for variable in program.get("env", ()):
        if not variable or "=" in variable:
            raise UserError(f"{prefix}env: {variable[:80]!r} cannot be the name of a variable.")
    return program


def _checker(name: str, table: Any) -> dict[str, Any]:
    checker = _program("checker", name, table, _CHECKER_KEYS)
    if "pattern" in checker:
        key = f"checkers.{name}.pattern"
        try:
            groups = re.compile(checker["pattern"]).groupindex
        except (re.error, OverflowError) as error:
            raise UserError(f"{key}: not a valid regular expression: {error}.") from error
        if strange := [group for group in groups if group not in _GROUPS]:
            raise UserError(f"{key}: {unknown('group', strange[0], _GROUPS)}")
        if missing := [group for group in _GROUPS[:3] if group not in groups]:
            raise UserError(f"{key}: it needs a group (?P<{missing[0]}>...).")
    return checker


def _server(name: str, table: Any) -> dict[str, Any]:
    server = _program("server", name, table, _SERVER_KEYS)
    prefix = f"servers.{name}."
    if server.get("dialect", "") not in ("", *_DIALECTS):
        raise UserError(f"{prefix}dialect: {unknown('value', server['dialect'], _DIALECTS)}")
    for tool, declared in server.get("extensions", {}).items():
        _check_tool(name, tool, declared)
    for key in ("settings", "initialization_options", "agent_options", "extensions"):
        try:
            json.dumps(server.get(key), allow_nan=False)
        except (TypeError, ValueError) as error:
            raise UserError(f"{prefix}{key}: JSON has no dates, inf or nan. Put them in quotes.") from error
    if "language_ids" in server:
        ids = server["language_ids"].items()
        server["language_ids"] = {_extension(prefix, key): language.strip() for key, language in ids}
        if not all(server["language_ids"].values()):
            raise UserError(f"{prefix}language_ids: a language id is empty.")
    if "settings" in server:
        server["settings"] = _by_section(server["settings"])
    return server


def _check_tool(server: str, tool: str, table: dict[str, Any]) -> None:
    prefix = f"servers.{server}.extensions.{tool[:80]}"
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,40}", tool):
        raise UserError(f"{prefix}: a tool's name has at most 40 letters, digits, `_` and `-`.")
    preset = PRESETS.get(server.lower(), Server(server)).extensions.get(tool, {})
    table = preset | _table(table, _EXTENSION_KEYS, f"{prefix}.")
    if not table.get("description") or bool(table.get("method")) == bool(table.get("command")):
        raise UserError(f"{prefix}: give a `description`, and either `method` or `command`.")
    if table.get("effect", "runs") not in _EFFECTS:
        raise UserError(f"{prefix}: {unknown('effect', table['effect'], _EFFECTS)}")
    for name in table.get("inputs", ()):
        if name in _TAKEN_INPUTS or not (name.isascii() and name.isidentifier()):
            raise UserError(
                f"{prefix}.inputs: {name[:80]!r} is taken, or is not a name such as `import_path`."
            )


def _extension(prefix: str, written: str) -> str:
    if found := re.fullmatch(r"\s*\*?\.?([\w+-][\w.+-]*)\s*", written):
        return f".{found[1].lower()}"
    raise UserError(f'{prefix}language_ids: {written[:80]!r} is not an extension, such as ".py".')


def _by_section(settings: dict[str, Any]) -> dict[str, Any]:
    """Editors spell settings flat, as "python.analysis.extraPaths"; servers ask for them by section."""
    result: dict[str, Any] = {}
    for key, value in settings.items():
        for section in reversed(key.split(".", _MAX_DEPTH)):
            value = {section: value}
        result = merged(result, value)
    return result


def _check_depth(value: Any, depth: int = 0) -> None:
    if depth > _MAX_DEPTH:
        raise UserError(f"values are nested more than {_MAX_DEPTH} deep.")
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, depth + 1)
