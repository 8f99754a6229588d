"""Searching a project's text for a name or a path, to find what its servers cannot see.

A mention is only a possible use: it may stand in a template, a string, a comment or a document.
All of this blocks.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence

from pull2push.disk import files
from pull2push.mcp.call import ENCODING
from pull2push.mcp.render import Spot
from pull2push.wire import text as texts
from pull2push.wire.uris import inside

_MAX_BYTES = 2 << 20
_GENERATED = (".lock", "-lock.json", "-lock.yaml", ".sum", ".map", ".min.js", ".tsbuildinfo")
_FOLDER_MODULES = ("index", "__init__", "mod")
_UNQUOTED = re.compile(r"(?<![\w@~#$./-])[\w@~#$./-]{1,300}")
# Up to a glob's star or a template's placeholder, before which a folder is named.
_QUOTED = re.compile(r"""(?<=["'`])[^"'`*{?\n]{1,300}""")


def of_name(name: str, paths: Sequence[str]) -> list[Spot]:
    word = _word(name)
    return [
        _spot(path, number, line, found.start())
        for path in paths
        if (text := _text(path)) and any(each in text for each in _spellings(name))
        for number, line in enumerate(texts.lines(text))
        for found in word.finditer(line)
    ]


def remaining(name: str, spots: Sequence[Spot], edited: Mapping[str, str]) -> list[Spot]:
    """Those whose line still has the name, once their files have these texts."""
    word, lines = _word(name), {path: texts.lines(text) for path, text in edited.items()}
    return [
        at
        for at in spots
        if at.path not in lines or any(map(word.search, lines[at.path][at.line : at.line + 1]))
    ]


def _spellings(name: str) -> list[str]:
    # Templates spell `onSave` and `PriceTag` as `on-save` and `price-tag`.
    dashed = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", name).lower()
    return [name, dashed] if "-" in dashed else [name]


def _word(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w$])(?:{'|'.join(map(re.escape, _spellings(name)))})(?![\w$])")


class OfPath:
    """The paths in a project's text that a move leaves pointing at nothing."""

    def __init__(self, root: str, old: str, new: str, paths: Sequence[str]) -> None:
        self._old, self._new, self._paths = old, new, paths
        # Each way to spell a moved file, and what it would have to become.
        self._moved: dict[str, str] = {}
        for path in (old, *(path for path in paths if inside(old, path))):
            after = self._destination(path)
            self._moved |= {os.path.splitext(path)[0]: os.path.splitext(after)[0], path: after}
        if _stem(old) in _FOLDER_MODULES:
            self._moved[os.path.dirname(old)] = os.path.dirname(new) if _stem(new) == _stem(old) else new
        shortest = min(self._moved, key=len)
        self._word = _stem(shortest)
        # An alias or a working folder can stand for any start of a path, but not for the part that moves.
        depth = os.path.relpath(shortest, root).count(os.sep)
        spellings = (tuple(os.path.relpath(path, root).split(os.sep)) for path in self._moved)
        self._tails = {parts[start:] for parts in spellings for start in range(depth + 1)}

    def find(self, edited: Mapping[str, str]) -> list[Spot]:
        """Those that these edits have not mended, at their present places."""
        found = []
        for path in self._paths:
            text = _text(path)
            if self._word not in text and not inside(self._old, path):
                continue
            lines = zip(texts.lines(text), texts.lines(edited.get(path, text)), strict=False)
            for number, (line, edited_line) in enumerate(lines):
                if "/" in line or self._word in line:
                    kept = {token for _, token in _tokens(edited_line)}
                    starts = [
                        at for at, token in _tokens(line) if token in kept and self._breaks(path, token)
                    ]
                    found += [_spot(path, number, line, at) for at in starts[:1]]
        return found

    def _breaks(self, user: str, token: str) -> bool:
        first, *rest = token.split("/")
        if not rest:
            return self._breaks_alone(token)
        tail = tuple(filter(None, rest))
        if token.endswith("/") and _stem(self._old) in _FOLDER_MODULES and not inside(self._old, user):
            return False  # it names the folder, which stays, and not its module
        if first in (".", ".."):
            before, after = _joined(user, token), _joined(self._destination(user), token)
            if before in self._moved or os.path.lexists(before):
                return self._moved.get(before, before) != after
            return first == "." and len(tail) > 1 and tail in self._tails  # from the working folder
        if not first:  # from a site's root, unless it is the end of a tag
            return tail in self._tails and (len(tail) > 1 or "." in token)
        is_alias = first[0] in "@~#$"
        return (tail if is_alias else (first, *tail)) in self._tails

    def _breaks_alone(self, token: str) -> bool:
        """For a file's name that the move changes, and a module's name with dots."""
        if token == os.path.basename(self._old):
            return "." in token and token != os.path.basename(self._new)
        dotted = tuple(token.split("."))
        return any(dotted[:count] in self._tails for count in range(2, len(dotted) + 1))

    def _destination(self, path: str) -> str:
        return self._new + path[len(self._old) :] if inside(self._old, path) else path


def _joined(path: str, token: str) -> str:
    return os.path.normpath(os.path.join(os.path.dirname(path), token))


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def _tokens(line: str) -> Iterator[tuple[int, str]]:
    for pattern in (_QUOTED, _UNQUOTED):
        for found in pattern.finditer(line):
            # At the start `#` is an alias, and later an address's fragment.
            token = (found[0][0] + found[0][1:].partition("#")[0]).removesuffix("$")
            # A sentence may end after it.
            yield found.start(), token.removesuffix(".") if token[-2:-1].isalnum() else token


def _text(path: str) -> str:
    """Empty for a file that no person wrote."""
    try:
        if path.endswith(_GENERATED) or os.path.getsize(path) > _MAX_BYTES:
            return ""
    except OSError:
        return ""
    text = files.read(path) or ""
    return "" if "\0" in text else text


def _spot(path: str, number: int, line: str, column: int) -> Spot:
    return Spot(path, number, texts.width(line[:column], ENCODING))
