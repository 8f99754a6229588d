"""Which findings of a file are the same as before an edit: by their place, through a line diff."""

import os
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from pull2push.core.findings import BLANK, Finding

# The diff takes time by the product of the two lengths. A larger stretch counts as changed throughout.
_MAX_DIFFED = 4_000_000
_LINE_NUMBER = re.compile(r"(?:\bline |:)\d+")
_WORDS = re.compile(r"\w+")

Sign = Callable[[Finding], Hashable]


@lru_cache(maxsize=256)
def _words(message: str) -> str:
    """A message can name a moved line, list a union in another order, or be cut short in a long path."""
    return " ".join(sorted(_WORDS.findall(_LINE_NUMBER.sub("", message.partition('import("')[0]))))


def _wording(found: Finding) -> Hashable:
    severity, _, message = found.kind
    return severity, _words(message)


def _kind(found: Finding) -> Hashable:
    severity, code, message = found.kind
    return severity, code, _words(message)


def _code(found: Finding) -> Hashable:
    return found.severity, found.kind[1] if "code" in found.item else id(found)


def _tool(found: Finding) -> Hashable:
    """Two versions of one tool can give one mistake different numbers and words."""
    return found.severity, found.item.get("source") or id(found)


# Each from the surest sign of being the same finding to the weakest.
_SAME_TEXT: tuple[Sign, ...] = (
    lambda found: (found.line, found.marked, found.column),
    lambda found: (found.line, found.marked),
    lambda found: found.marked,
    lambda found: found.line,
    # A formatter can break a line inside the marked part.
    lambda found: "".join(filter(str.isalnum, found.marked))[:12],
)
# A server and a checker can word one error differently, and place it differently on its line.
_SAME_PLACE: tuple[Sign, ...] = (lambda found: found.column, lambda found: None)


def pair(
    before: Sequence[Finding], now: Sequence[Finding], *, loosely: bool = False
) -> dict[Finding, Finding]:
    """For each finding of `now` that was there before, the earlier one. `loosely` is for two passes."""
    if not (before and now):
        return {}
    old_lines, new_lines = before[0].outline, now[0].outline
    old_regions, new_regions = _regions(old_lines, new_lines)
    region = {found: old_regions.get(found.place[1]) for found in before}
    region |= {found: new_regions.get(found.place[1]) for found in now}
    still_there = set(new_lines)
    pairs, unpaired = dict[Finding, Finding](), dict.fromkeys(before)

    def match(kind: Sign, where: Sign, sign: Sign) -> None:
        candidates: dict[Hashable, list[Finding]] = {}
        for old in reversed(unpaired):
            candidates.setdefault((kind(old), where(old), sign(old)), []).append(old)
        for new in now if candidates else ():
            olds = None if new in pairs else candidates.get((kind(new), where(new), sign(new)))
            if olds and (earlier := _take_fitting(olds, new, still_there)):
                pairs[new] = earlier
                del unpaired[earlier]

    def unchanged_line(found: Finding) -> Hashable:
        return number if (number := region[found]) is not None and number >= 0 else found

    rounds: list[tuple[Sign, Sign, Sequence[Sign]]] = [(_kind, region.get, _SAME_TEXT)]
    if not loosely:  # code that was moved, or lines that the diff took for others
        rounds.append((_kind, lambda found: None, _SAME_TEXT[1:2]))
    else:
        rounds += [(kind, unchanged_line, _SAME_PLACE) for kind in (_wording, _code)]
        rounds.append((_tool, unchanged_line, _SAME_PLACE[:1]))
        if not all(any("code" in found.item for found in side) for side in (before, now)):
            rounds.append((lambda found: found.severity, unchanged_line, _SAME_PLACE))
    for kind, where, signs in rounds:
        if len(pairs) < min(len(before), len(now)):
            kinds = {found: kind(found) for found in (*before, *now)}
            for sign in signs:
                match(kinds.__getitem__, where, sign)
    return pairs


def _take_fitting(olds: list[Finding], new: Finding, still_there: set[int]) -> Finding | None:
    """The last of these that lies in the same function. A diff can line up like lines of two."""
    for index in reversed(range(len(olds))):
        scope = olds[index].scope
        if scope == new.scope or still_there.intersection(scope) <= set(new.scope):
            return olds.pop(index)
    return None


def worded_alike(one: Finding, other: Finding) -> bool:
    return _wording(one) == _wording(other)


def likeness(gone: Finding, found: Finding) -> float:
    """How likely it is that the second one's file is the first one's, moved. Below 0.5 it is not."""
    theirs = set(gone.outline) - {BLANK}
    share = len(theirs.intersection(found.outline)) / len(theirs) if theirs else 0.5
    same_name = os.path.basename(gone.path) == os.path.basename(found.path)
    return share + 0.25 * same_name


def _regions(old: Sequence[int], new: Sequence[int]) -> tuple[dict[int, int], dict[int, int]]:
    """A number for each line of both texts. It is shared by a line that stayed, or by a changed stretch."""
    old_regions, new_regions = dict[int, int](), dict[int, int]()
    for equal, old_range, new_range in _stretches(old, new):
        if equal:
            old_regions.update(zip(old_range, new_range, strict=True))
            new_regions.update(zip(new_range, new_range, strict=True))
        else:
            old_regions.update(dict.fromkeys(old_range, -1 - new_range.start))
            new_regions.update(dict.fromkeys(new_range, -1 - new_range.start))
    return old_regions, new_regions


def _stretches(old: Sequence[int], new: Sequence[int]) -> Iterator[tuple[bool, range, range]]:
    tail = _shared(old[::-1], new[::-1])
    old_end, new_end = len(old) - tail, len(new) - tail
    head = _shared(old[:old_end], new[:new_end])
    yield True, range(head), range(head)
    yield True, range(old_end, len(old)), range(new_end, len(new))
    if (old_end - head) * (new_end - head) > _MAX_DIFFED:
        yield False, range(head, old_end), range(head, new_end)
        return
    matcher = SequenceMatcher(BLANK.__eq__, old[head:old_end], new[head:new_end])
    for tag, old_from, old_to, new_from, new_to in matcher.get_opcodes():
        yield tag == "equal", range(head + old_from, head + old_to), range(head + new_from, head + new_to)


def _shared(one: Sequence[int], other: Sequence[int]) -> int:
    """How many lines they begin with alike."""
    differing = (number for number, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))
