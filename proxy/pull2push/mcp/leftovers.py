"""Telling the agent of the possible uses that a search or a refactoring could not settle."""

from collections.abc import Sequence
from dataclasses import replace

from pull2push.agent import report
from pull2push.mcp import render, writing
from pull2push.mcp.call import ENCODING, Call
from pull2push.mcp.patch import Patch
from pull2push.mcp.render import Spot
from pull2push.wire import text as texts

_MAX_LINES = 20


async def finish(call: Call, patch: Patch, what: str, left: Sequence[Spot]) -> str:
    """Show or write a patch, and then say where the old "name" or "path" still stands."""
    left = render.visible(call, left)
    # The texts that are being left behind tell how far the edits shift each place.
    rests = {at: line[column:] for at in _first_in_line(left) for line, column in [render.source(call, at)]}
    answer = await writing.finish(call, patch)
    if call.given.get("apply"):
        call.forget_lines()
        left = [_shifted(call, replace(at, path=patch.destination(at.path)), rests[at]) for at in rests]
    return "\n".join([answer, *listing(call, left, f"of the old {what}, not changed")])


def listing(call: Call, spots: Sequence[Spot], qualifier: str) -> list[str]:
    spots = _first_in_line(render.visible(call, spots))
    if not spots:
        return []
    lines = [f"{report.count(len(spots), 'possible use')} {qualifier}:"]
    lines += [render.line(call, at) for at in spots[:_MAX_LINES]]
    if rest := spots[_MAX_LINES:]:
        names = [call.workspace.shown(path) for path in dict.fromkeys(at.path for at in rest)]
        lines.append(report.plain(f"... and {len(rest)} more in {render.names(names)}."))
    return lines


def _first_in_line(spots: Sequence[Spot]) -> list[Spot]:
    firsts: dict[tuple[str, int], Spot] = {}
    for at in spots:
        firsts.setdefault((at.path, at.line), at)
    return list(firsts.values())


def _shifted(call: Call, at: Spot, rest: str) -> Spot:
    line = render.source(call, at)[0]
    if not line.endswith(rest):
        return at
    return replace(at, character=texts.width(line.removesuffix(rest), ENCODING))
