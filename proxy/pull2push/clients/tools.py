"""What an agent's tool calls say about files."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pull2push.agent.events import Event, Moment

_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$", re.MULTILINE)
_WORD = re.compile(r""""([^"\n]*)"|'([^'\n]*)'|((?:[^\s"';&|<>()=\\]|\\.)+)""")
_MAX_COMMAND, _MAX_NAMED = 20_000, 200


def text(fields: Mapping[str, Any], *keys: str) -> str:
    """The first of these fields that is a string."""
    return next((fields[key] for key in keys if isinstance(fields.get(key), str)), "")


def texts(fields: Mapping[str, Any], *keys: str) -> list[str]:
    """The strings in the first of these fields that is given, be it one or a list."""
    given: object = next((fields[key] for key in keys if fields.get(key)), [])
    return [each for each in (given if isinstance(given, list) else [given]) if isinstance(each, str)]


def first_of(fields: Mapping[str, Any], *keys: str) -> str:
    return next(iter(texts(fields, *keys)), "")


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: Mapping[str, Any]

    @classmethod
    def of(cls, tool: str, given: object) -> "Call":
        """A tool that takes free text, as `apply_patch` may, gets it as its `command`."""
        return cls(tool, given if isinstance(given, dict) else {"command": given})


@dataclass(frozen=True)
class Tools:
    """One program's names for its tools and their arguments. Any other tool may write any file."""

    # They write no source file. Those that wait for the person belong here, as the person may edit meanwhile.
    reading: tuple[str, ...]
    # They write only the files that they name.
    editing: tuple[str, ...]
    path: tuple[str, ...] = ("file_path",)
    old: str = "old_string"
    new: str = "new_string"
    # A list of further arguments, for a tool that makes several replacements.
    several: str = "edits"
    # A shell command or a patch, and the folder that it runs in.
    command: tuple[str, ...] = ("command",)
    folder: str = ""

    @property
    def others(self) -> str:
        """A JavaScript pattern for the tools that may write files which they do not name."""
        return f"^(?!(?:{'|'.join((*self.reading, *self.editing))})$).*"

    def describe(self, calls: Iterable[Call], event: Event) -> None:
        event.may_write = event.moment is Moment.TURN_END
        for call in calls:
            event.may_write |= call.tool not in self.reading
            event.ran_command |= call.tool not in self.reading and call.tool not in self.editing
            self._files(call, event)
            self._command(call, event)
        event.named = [path for path in dict.fromkeys(event.named) if "\0" not in path][:_MAX_NAMED]
        event.edited = {path: edits for path, edits in event.edited.items() if "\0" not in path}

    def _files(self, call: Call, event: Event) -> None:
        several = call.arguments.get(self.several)
        parts = [part for part in several if isinstance(part, dict)] if isinstance(several, list) else []
        for part in parts or [{}]:
            arguments = {**call.arguments, **part}
            for name in texts(arguments, *self.path):
                path = _absolute(event.cwd, name)
                if call.tool not in self.editing:
                    event.named.append(path)
                    continue
                earlier = event.edited.get(path, [])
                replacement = text(arguments, self.new), text(arguments, self.old)
                event.edited[path] = (
                    [*earlier, replacement] if earlier is not None and all(replacement) else None
                )

    def _command(self, call: Call, event: Event) -> None:
        folder = _absolute(event.cwd, text(call.arguments, self.folder))
        command = "\n".join(texts(call.arguments, *self.command))
        patched = _PATCHED.findall(command) if "*** Begin Patch" in command else []
        if patched:
            event.edited |= dict.fromkeys(_absolute(folder, name.strip()) for name in patched)
        else:
            event.named += _possible_paths(command, folder)


def _possible_paths(command: str, folder: str) -> Iterator[str]:
    """A guess, which only says in which projects to look for changes."""
    previous = ""
    for found in _WORD.finditer(command[:_MAX_COMMAND]):
        word = found[1] or found[2] or (found[3] or "").replace("\\ ", " ")
        if previous in ("cd", "pushd", "-C"):
            yield (folder := _absolute(folder, word))
        elif "." in word or "/" in word:
            yield _absolute(folder, word)
        previous = word


def _absolute(folder: str, path: str) -> str:
    return os.path.normpath(os.path.join(folder, path))
