"""Reading the configuration files of other tools as `[servers.NAME]` tables."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

import yaml

from pull2push.config.presets import PRESETS, preset_of
from pull2push.config.read import read
from pull2push.home import UserError
from pull2push.wire.uris import inside, to_key

_MAX_YAML_VALUES = 100_000
_SYNTAX_HINTS = {
    r"\A\s*\Z": "The file is empty.",
    r"(?:\A|\s)/[/*]": "Take out the comments.",
    r",\s*[}\]]": "Take out the comma before a closing bracket.",
    "[\xa0\u201c\u201d]": "The file holds a no-break space or a curly quote.",
}
_KEYS = {
    "command": "command",
    "filePatterns": "files",
    "fileExtensions": "language_ids",
    "extensionToLanguage": "language_ids",
    "env": "env",
    "initializationOptions": "initialization_options",
    "settings": "settings",
    "rootUri": "root",
    "workspace_root": "root",
    "workspaceFolder": "root",
}


def entries(path: str) -> list[tuple[str, Any]]:
    """The name and the description of each server in the file, whichever of the formats it has."""
    if (text := read(path)) is None:
        raise UserError(f"{path}: there is no such file.")
    is_yaml = path.lower().endswith((".yaml", ".yml"))
    try:
        document = _yaml(text) if is_yaml else json.loads(text)
    except RecursionError as error:
        raise UserError(f"{path}: it is nested too deeply.") from error
    except (ValueError, yaml.YAMLError) as error:
        cause = " ".join(str(error).replace('in "<unicode string>", ', "at ").split())
        hints = "".join(f" {hint}" for sign, hint in _SYNTAX_HINTS.items() if re.search(sign, text))
        raise UserError(f"{path}: not valid {'YAML' if is_yaml else 'JSON'}: {cause}.{hints}") from error
    match document:
        case {"lspServers": dict(servers)} | {"servers": dict(servers)}:
            return [(str(name), entry) for name, entry in servers.items()]
        case {"servers": list(servers)} if all(isinstance(entry, dict) for entry in servers):
            names = [str(entry.pop("name", None) or f"server-{n}") for n, entry in enumerate(servers, 1)]
            return list(zip(map(str.strip, names), servers, strict=True))
        case dict() if any(isinstance(entry, dict) and "command" in entry for entry in document.values()):
            return [(str(name), entry) for name, entry in document.items()]
    raise UserError(
        f"{path}: no servers found. Expected `lspServers`, `servers`, or servers with a `command` at the top."
    )


def _yaml(text: str) -> Any:
    # With aliases, a few lines can stand for billions of values. Count them before they are built.
    pending = [yaml.compose(text, yaml.SafeLoader)]
    for node in pending:
        if isinstance(node, yaml.MappingNode):
            pending += [part for pair in node.value for part in pair]
        elif isinstance(node, yaml.SequenceNode):
            pending += node.value
        if len(pending) > _MAX_YAML_VALUES:
            raise ValueError(f"it holds more than the limit of {_MAX_YAML_VALUES} values")
    return yaml.safe_load(text)


def converted(
    name: str, entry: Any, source: str, project: str | None, left: list[str]
) -> tuple[str, dict[str, Any]]:
    """The name and the unchecked table for one server. `project` is None for the user's file.

    What has no counterpart is added to `left`. A UserError says why nothing of the server is of use.
    """
    if not isinstance(entry, dict):
        raise UserError("it is not the description of a server.")
    entry = _portable(entry, name, os.path.dirname(os.path.abspath(source)), left)
    if entry.pop("transport", "stdio") != "stdio":
        raise UserError("only servers on stdio are supported.")
    program, arguments = entry.get("command", []), entry.pop("args", [])
    command = [program] if isinstance(program, str) else program
    if not (command and isinstance(command, list) and isinstance(arguments, list)):
        raise UserError("it needs a `command`, with its arguments as a list.")
    entry["command"] = command = [_word(word) for word in command + arguments]
    if any("${" in word for word in command):
        raise UserError("its command holds a ${variable}, and those are not expanded.")
    left += [f"{name}.{key}: pull2push has no such setting." for key in entry if key not in _KEYS]
    table = {ours: entry[theirs] for theirs, ours in _KEYS.items() if entry.get(theirs, {}) != {}}
    if isinstance(table.get("env"), dict):
        env = {variable: _word(value) for variable, value in table["env"].items()}
        table["env"] = {variable: value for variable, value in env.items() if "${" not in value}
        left += [f"{name}.env.{key}: variables are not expanded." for key in env if key not in table["env"]]
    if isinstance(table.get("root"), str):
        root = table.pop("root")
        if project is None or "${" in root:
            left.append(f"{name}: the root {root!r}; it is found from each file instead.")
        else:
            table["root"] = _root(root, project)
    return _name(name, command), table


def _portable(value: Any, place: str, folder: str, left: list[str]) -> Any:
    """The value without nulls, which TOML lacks, and with a plugin's own folder filled in."""
    if isinstance(value, str):
        return value.replace("${CLAUDE_PLUGIN_ROOT}", folder)
    if not isinstance(value, dict | list):
        return value
    kept = {}
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if item is None:
            left.append(f"{place}.{key}: TOML has no null.")
        else:
            kept[str(key)] = _portable(item, f"{place}.{key}", folder, left)
    return kept if isinstance(value, dict) else list(kept.values())


def _word(value: Any) -> str:
    """YAML reads an unquoted 8080 or true as a number or a truth value."""
    if isinstance(value, str | int | float):
        return value if isinstance(value, str) else json.dumps(value)
    raise UserError("its arguments and the values in `env` must be strings.")


def _root(root: str, project: str) -> str:
    root = to_key(root)
    # Relative, so that the file suits every clone and worktree.
    within = inside(os.path.normcase(project), os.path.normcase(root))
    return os.path.relpath(root, project).replace(os.sep, "/") if within else root


def _name(name: str, command: list[str]) -> str:
    """A table extends the preset of its name, so the name must follow from what really runs."""
    if preset := next(_presets_in(command), None):
        return preset
    name = name.strip().lower()
    return f"{name}-imported" if name in PRESETS else name


def _presets_in(command: list[str]) -> Iterator[str]:
    # The server may follow a launcher, as in `uvx ty server` or `bundle exec ruby-lsp`.
    starts = range(min(len(command), 4))
    return (preset.name for start in starts if (preset := preset_of(command[start:])))
