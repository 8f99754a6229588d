"""Editing a TOML file of the user's, with its comments, layout and line ends kept."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tomlkit

from pull2push.config.read import read
from pull2push.config.write import replace


@contextmanager
def edited(path: Path) -> Iterator[tomlkit.TOMLDocument]:
    text = read(str(path)) or ""
    document = tomlkit.parse(text.replace("\r\n", "\n"))
    yield document
    result = _with_line_ends_of(text, tomlkit.dumps(document))
    if result != text:
        replace(str(path), result.encode())


def append(path: Path, lines: str) -> None:
    text = read(str(path)) or ""
    replace(str(path), (text + _with_line_ends_of(text, lines)).encode())


def _with_line_ends_of(text: str, lines: str) -> str:
    return lines.replace("\n", "\r\n" if "\r\n" in text else "\n")


def alike(one: str, other: str) -> bool:
    """The same but for blank lines and line ends. A new comment is a difference."""
    return [line for line in one.splitlines() if line] == [line for line in other.splitlines() if line]
