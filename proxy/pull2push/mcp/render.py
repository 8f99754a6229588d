"""Answers as short text."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from lsprotocol import types

from pull2push.agent import report
from pull2push.mcp.call import ENCODING, Call
from pull2push.mcp.catalog import DEFAULT_LIMIT
from pull2push.wire import text as texts
from pull2push.wire.uris import to_key

MAX_CHARACTERS = 8000
_MAX_SOURCE, _MAX_NAMES = 140, 20


@dataclass(frozen=True, order=True)
class Spot:
    """A position as the server counts it."""

    path: str
    line: int
    character: int
    label: str = field(default="", compare=False)


def spot(uri: str, span: types.Range, label: str = "") -> Spot:
    return Spot(to_key(uri), span.start.line, span.start.character, label)


def spots(found: types.Location | Iterable[types.Location | types.LocationLink] | None) -> list[Spot]:
    return [
        spot(each.uri, each.range)
        if isinstance(each, types.Location)
        else spot(each.target_uri, each.target_selection_range)
        for each in ([found] if isinstance(found, types.Location) else found or ())
    ]


def source(call: Call, at: Spot) -> tuple[str, int]:
    """The line of a spot, and its index in that line."""
    lines = call.lines(at.path) if os.path.isabs(at.path) else []
    if at.line >= len(lines):
        return "", at.character
    return lines[at.line], texts.column(lines[at.line], at.character, ENCODING)


def line(call: Call, at: Spot) -> str:
    text, column = source(call, at)
    start = max(0, column - _MAX_SOURCE // 2) if len(text) > _MAX_SOURCE else 0
    label = f"[{at.label}] " if at.label else ""
    where = f"{call.workspace.shown(at.path)}:{at.line + 1}:{column + 1}"
    return report.plain(f"{where} {label}{text[start : start + _MAX_SOURCE]}")


def visible(call: Call, found: Iterable[Spot]) -> list[Spot]:
    found = list(dict.fromkeys(found))
    hidden = {path for path in {at.path for at in found} if not call.workspace.may_show(path)}
    if hidden:
        call.note("Places outside the served folders were left out.")
    return [at for at in found if at.path not in hidden]


def listing(call: Call, noun: str, found: Iterable[Spot]) -> str:
    """Such as "2 references:" and a line for each."""
    found = visible(call, found)
    if not found:
        return f"No {noun}s found."
    limit = call.given.get("limit", DEFAULT_LIMIT)
    lines = [line(call, at) for at in found[:limit]]
    return "\n".join([f"{report.count(len(found), noun)}:", *lines, *rest([at.path for at in found[limit:]])])


def rest(paths: Sequence[str]) -> list[str]:
    """The line for the items that were cut, given the file of each."""
    more = f"... and {len(paths)} more in {report.count(len(set(paths)), 'file')}; raise `limit` to see them."
    return [more] if paths else []


def names(shown: Sequence[str]) -> str:
    more = f" and {len(shown) - _MAX_NAMES} others" if shown[_MAX_NAMES:] else ""
    return ", ".join(shown[:_MAX_NAMES]) + more


def block(text: str) -> str:
    """Project data of several lines, capped. Its white space is kept, except where that could mislead."""
    lines = texts.lines(text[:MAX_CHARACTERS].rstrip("\r\n"))
    kept = [report.plain(each) if report.forges(each) else each for each in lines]
    cut = len(text) - MAX_CHARACTERS
    return "\n".join(kept + [f"... and {cut} more characters."] * (cut > 0))
