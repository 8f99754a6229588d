"""A diagnostic with its surroundings, by which it is known again after an edit, and with its past."""

import re
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field

from pull2push.core.reports import severity
from pull2push.wire import text as texts
from pull2push.wire.messages import Json

_PUNCTUATION = re.compile(r"[^\w\n]+")
_WORD = re.compile(r"\w*")
# A minified file has all of its findings on one line.
_MAX_QUOTED = 200
BLANK = hash("")


@dataclass(eq=False)
class Source:
    """A pass that gives findings: a server's quick pass or, if `final`, a checker's verdict."""

    name: str
    final: bool = False


@dataclass(eq=False, slots=True)
class Finding:
    path: str
    item: Json
    # The source line, and the part of it that the diagnostic marks.
    line: str
    marked: str
    column: int  # in characters, from 0
    # A hash of the words on each line of the file, and those of the lines that it is indented under.
    outline: Sequence[int] = ()
    scope: tuple[int, ...] = ()
    # A change after `since`, and no later than `born`, caused it. `born` is 0 if it was always there.
    since: int = 0
    born: int = 0
    # False if the earlier state is not known, so that it may be older.
    certain: bool = True
    gone: bool = False
    # It is gone as it was never true: a server gave it, and the verdict did not, or gave it as old.
    refuted: bool = False
    sources: set[Source] = field(default_factory=set)
    # With the severity, as a stricter option turns a hint into an error of the same words.
    kind: tuple[int, str, str] = field(init=False)
    place: tuple[str, int, int] = field(init=False)

    def __post_init__(self) -> None:
        item = self.item
        self.kind = severity(item), str(item.get("code")), str(item["message"]).partition("\n")[0]
        self.place = self.path, item["range"]["start"]["line"], self.column

    @property
    def severity(self) -> int:
        return self.kind[0]

    @property
    def judged(self) -> bool:
        """Whether a verdict has it."""
        return any(source.final for source in self.sources)

    def lasting(self, *sources: Source) -> "Finding":
        """A copy with no past, which follows the finding as it moves."""
        quoted = self.line, self.marked, self.column, self.outline, self.scope
        return Finding(self.path, self.item, *quoted, sources=set(sources))

    def move_to(self, seen: "Finding") -> None:
        self.path, self.item, self.kind, self.place = seen.path, seen.item, seen.kind, seen.place
        self.line, self.marked, self.column = seen.line, seen.marked, seen.column


def findings(path: str, items: list[Json], text: str, encoding: str) -> list[Finding]:
    if not items:
        return []
    lines = texts.lines(text)
    outline = array("q", map(hash, _PUNCTUATION.sub("", "\n".join(lines)).split("\n")))
    numbers = [item["range"]["start"]["line"] for item in items]
    scopes = _scopes(lines, outline, set(numbers))
    result = []
    for item, number in zip(items, numbers, strict=True):
        found = finding(path, item, lines[number] if 0 <= number < len(lines) else "", encoding)
        found.outline, found.scope = outline, scopes.get(number, ())
        result.append(found)
    return result


def finding(path: str, item: Json, line: str, encoding: str = "utf-16") -> Finding:
    start, end = item["range"]["start"], item["range"]["end"]
    first = texts.column(line, start["character"], encoding)
    last = texts.column(line, end["character"], encoding) if end["line"] == start["line"] else len(line)
    if last == first and (word := _WORD.match(line, first)):  # most checkers give only the start
        last = word.end()
    quoted = line[max(0, first - _MAX_QUOTED) : first + _MAX_QUOTED].strip()
    return Finding(path, item, quoted, line[first:last][:_MAX_QUOTED], first)


def _scopes(lines: list[str], outline: Sequence[int], wanted: set[int]) -> dict[int, tuple[int, ...]]:
    scopes = {}
    headers: list[tuple[int, int]] = []
    for number, line in enumerate(lines[: max(wanted) + 1]):
        if outline[number] != BLANK:
            indent = len(line) - len(line.lstrip())
            while headers and headers[-1][0] >= indent:
                headers.pop()
            if number in wanted:
                scopes[number] = tuple(words for _, words in headers)
            # The end of a signature of several lines, such as `): number {`, does not name its function.
            if line[indent] not in ")]}>":
                headers.append((indent, outline[number]))
    return scopes
