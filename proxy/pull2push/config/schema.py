"""What `pull2push.toml` may hold. Its tables' keys are the fields of `Server` and `CheckerSpec`."""

import json
import re
import tomllib
from collections.abc import Callable, Collection
from dataclasses import fields
from typing import Any

from pull2push.config.presets import PRESETS
from pull2push.config.server import Server
from pull2push.config.structure import structure, table, unknown
from pull2push.config.values import FEEDBACK, SEVERITIES, CheckerSpec
from pull2push.core.globs import first_invalid
from pull2push.core.settings import merged
from pull2push.home import UserError

_MAX_CHARACTERS = 64_000
_MAX_DEPTH = 32
_MAX_DOTS = 1000
_GROUPS = ("file", "line", "message", "column", "severity", "code")
_TAKEN_INPUTS = ("file", "symbol", "line", "column", "apply", "uri", "position", "range", "root")
# Causes of a syntax error that are hard to see, by a pattern that gives them away.
_SYNTAX_HINTS = {
    r'"[^"\n]*\\': "Write a path with / or in 'single quotes'.",
    "[\xa0\u201c\u201d]": "The file holds a no-break space or a curly quote.",
    r"\r(?!\n)": "Lines must end in LF or CRLF, not CR.",
}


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
    layer: dict[str, Any] = {"servers": {}} | structure(document, _FILE, _misplaced)
    for name, server in layer["servers"].items():
        for tool, own in server.get("extensions", {}).items():
            whole = PRESETS.get(name, Server(name)).extensions.get(tool, {}) | own
            if not whole.get("description") or bool(whole.get("method")) == bool(whole.get("command")):
                key = f"servers.{name}.extensions.{tool}"
                raise UserError(f"{key}: give a `description`, and either `method` or `command`.")
    return layer


def _misplaced(key: str, shape: Any) -> str | None:
    if key in _FILE.__annotations__:
        return f"{key} is a top-level key. Move it above the first [table]."
    if key in _SERVER.__annotations__ and shape is _FILE:
        return f"{key} belongs in a [servers.NAME] table."
    return None


def _check_depth(value: Any, depth: int = 0) -> None:
    if depth > _MAX_DEPTH:
        raise UserError(f"values are nested more than {_MAX_DEPTH} deep.")
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, depth + 1)


def _one_of(choices: Collection[str]) -> Callable[[str], str]:
    def chosen(written: str) -> str:
        if (word := written.strip().lower()) not in choices:
            raise UserError(unknown("value", word, choices))
        return word

    return chosen


def _each(is_valid: Callable[[str], object], complaint: str) -> Callable[[Any], Any]:
    """A rule for a table's keys."""

    def rule(names: Any) -> Any:
        if wrong := [name for name in names if not is_valid(name)]:
            raise UserError(f"{wrong[0][:80]!r} {complaint}.")
        return names

    return rule


def _by_name(tables: dict[str, Any]) -> dict[str, Any]:
    _each(lambda name: name.isprintable() and name.strip() and len(name) <= 80, "cannot be a name")(tables)
    lowered = {name.lower(): each for name, each in tables.items()}
    if len(lowered) < len(tables):
        raise UserError("two names differ only in letter case. Merge their tables.")
    return lowered


def _command(words: tuple[str, ...]) -> tuple[str, ...]:
    if not any(words[:1]):
        raise UserError("must start with the name of a program.")
    return words


def _globs(globs: tuple[str, ...]) -> tuple[str, ...]:
    if (glob := first_invalid(globs)) is not None:
        raise UserError(f"{glob[:80]!r} is not a valid glob, or has too many choices.")
    return globs


def _pattern(pattern: str) -> str:
    try:
        groups = re.compile(pattern).groupindex
    except (re.error, OverflowError) as error:
        raise UserError(f"not a valid regular expression: {error}.") from error
    if strange := [group for group in groups if group not in _GROUPS]:
        raise UserError(unknown("group", strange[0], _GROUPS))
    if missing := [group for group in _GROUPS[:3] if group not in groups]:
        raise UserError(f"it needs a group (?P<{missing[0]}>...).")
    return pattern


def _json(value: Any) -> Any:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise UserError("JSON has no dates, inf or nan. Put them in quotes.") from error
    return value


def _by_section(settings: dict[str, Any]) -> dict[str, Any]:
    """Editors spell settings flat, as "python.analysis.extraPaths"; servers ask for them by section."""
    result: dict[str, Any] = {}
    for key, value in _json(settings).items():
        for section in reversed(key.split(".", _MAX_DEPTH)):
            value = {section: value}
        result = merged(result, value)
    return result


def _language_ids(ids: dict[str, str]) -> dict[str, str]:
    result = {}
    for written, language in ids.items():
        if not (suffix := re.fullmatch(r"\s*\*?\.?([\w+-][\w.+-]*)\s*", written)):
            raise UserError(f'{written[:80]!r} is not an extension, such as ".py".')
        if not language.strip():
            raise UserError("a language id is empty.")
        result[f".{suffix[1].lower()}"] = language.strip()
    return result


def _fields(cls: Any) -> dict[str, Any]:
    return {field.name: field.type for field in fields(cls) if field.name != "name"}


_TOOL = table(
    "Tool",
    {"description": str, "method": str, "command": str, "params": Any}
    | {"inputs": dict[str, str], "effect": str, "network": bool},
    params=_json,
    effect=_one_of(("reads", "edits", "runs")),
    inputs=_each(
        lambda name: name not in _TAKEN_INPUTS and name.isascii() and name.isidentifier(),
        "is taken, or is not a name such as `import_path`",
    ),
)
_PROGRAM: dict[str, Callable[[Any], Any]] = {
    "command": _command,
    "env": _each(lambda name: name and "=" not in name, "cannot be the name of a variable"),
    **dict.fromkeys(("files", "root_markers", "project_files", "importable"), _globs),
}
_CHECKER = table("Checker", _fields(CheckerSpec), **_PROGRAM, pattern=_pattern)
_SERVER = table(
    "Server",
    _fields(Server) | {"extensions": dict[str, _TOOL]},  # type: ignore[valid-type]
    **_PROGRAM,
    dialect=_one_of(sorted({preset.dialect for preset in PRESETS.values()} | {""})),
    extensions=_each(
        re.compile(r"[A-Za-z0-9_-]{1,40}").fullmatch,
        "cannot be a tool's name, which has at most 40 letters, digits, `_` and `-`",
    ),
    initialization_options=_json,
    agent_options=_json,
    settings=_by_section,
    language_ids=_language_ids,
)
_FILE = table(
    "File",
    {"enable": tuple[str, ...], "severity": str, "feedback": str, "memory_limit_mb": int}
    | dict.fromkeys(("idle_minutes", *(f"{kind}_budget_seconds" for kind in ("warm", "cold", "stop"))), float)
    | {"servers": dict[str, _SERVER], "checkers": dict[str, _CHECKER]},  # type: ignore[valid-type]
    enable=lambda names: tuple(name.strip().lower() for name in names),
    severity=lambda word: SEVERITIES[_one_of(SEVERITIES)(word)],
    feedback=_one_of(FEEDBACK),
    servers=_by_name,
    checkers=_by_name,
)
