"""LSP glob patterns: `*`, `**`, `?`, `{a,b}`, `[a-z]` and `[!a-z]`, without regard to letter case."""

import re
from functools import lru_cache

# The most characters that a glob may have once its braces are multiplied out.
_MAX_EXPANDED = 100_000
_TOKEN = re.compile(r"\[[^\]\[/]+\]|\[\[\]|[^\[{},*?/]+|.", re.DOTALL)
# Stand-ins while a glob is half translated. No path holds them.
_STAR, _SLASH = "\0", "\1"
_FRAGMENTS = {"*": _STAR, "/": _SLASH, "?": "[^/]"}


def matches(globs: tuple[str, ...], path: str) -> bool:
    """Whether any glob matches: the file's name if it has no slash, or else the whole of `path`."""
    for_name, for_path = _compile(globs)
    path = path.replace("\\", "/")
    if for_name and for_name.fullmatch(path, path.rfind("/") + 1):
        return True
    return bool(for_path and for_path.fullmatch(path))


def literal(path: str) -> str:
    """The glob that matches only this path."""
    return path.translate({ord(mark): f"[{mark}]" for mark in "[{}*?"})


def first_invalid(globs: tuple[str, ...]) -> str | None:
    """The first glob that is malformed, or that makes the list too large."""
    room = _MAX_EXPANDED
    for glob in globs:
        size = len(_alternatives(glob)) * len(glob)
        if not size or (room := room - size) < 0:
            return glob
    return None


@lru_cache(maxsize=512)
def _compile(globs: tuple[str, ...]) -> tuple[re.Pattern[str] | None, re.Pattern[str] | None]:
    names, paths = [], []
    for glob in globs:
        for alternative in _alternatives(glob):
            segments = alternative.split(_SLASH)
            if segments[:-1] in ([], [_STAR * 2]):
                names.append(_segment(segments[-1]))
            else:
                paths.append(_path(segments[1:] if segments[0] == r"\." else segments))
    return _any_of(names), _any_of(paths)


def _any_of(patterns: list[str]) -> re.Pattern[str] | None:
    return re.compile("|".join(patterns), re.IGNORECASE) if patterns else None


def _alternatives(glob: str) -> list[str]:
    """One half-translated pattern for each choice among the braces; none if the glob is malformed."""
    if not 0 < len(glob) <= _MAX_EXPANDED or _STAR in glob or _SLASH in glob:
        return []
    outer: list[tuple[list[str], list[str]]] = []
    finished: list[str] = []
    current = [""]
    for token in _TOKEN.findall(glob.replace("\\", "/")):
        if token == "{":
            outer.append((finished, current))
            finished, current = [], [""]
        elif token == "," and outer:
            finished += current
            current = [""]
        elif token == "}" and outer:
            choices = finished + current
            finished, heads = outer.pop()
            if (len(finished) + len(heads) * len(choices)) * len(glob) > _MAX_EXPANDED:
                return []
            current = [head + choice for head in heads for choice in choices]
        elif fragment := _fragment(token):
            current = [head + fragment for head in current]
        else:
            return []
    return [] if outer else current


def _fragment(token: str) -> str | None:
    if len(token) < 3 or token[0] != "[":
        return _FRAGMENTS.get(token) or re.escape(token)
    negated = len(token) > 3 and token[1] in "!^"
    ranges = re.findall("(.)(?:-(.))?", token[1 + negated : -1], re.DOTALL)
    if any(last and last < first for first, last in ranges):
        return None
    members = "".join(f"{re.escape(first)}-{re.escape(last or first)}" for first, last in ranges)
    return f"(?!/)[{'^' * negated}{members}]"


def _segment(segment: str) -> str:
    return _with_gaps(segment.split(_STAR), "[^/]*")


def _path(segments: list[str]) -> str:
    runs = [""]
    for segment in segments[:-1]:
        if segment == _STAR * 2:
            runs.append("")
        else:
            runs[-1] += f"(?>{_segment(segment)}/)"
    if segments[-1] == _STAR * 2:
        runs.append("")
    runs[-1] += _segment(segments[-1])
    return _with_gaps(runs, "(?:[^/]*+/)*")


def _with_gaps(parts: list[str], gap: str) -> str:
    if len(parts) == 1:
        return parts[0]
    # The first place where a middle part fits is never worse than a later one, so it is not tried
    # again. Without that, each further star would multiply the time that a mismatch takes.
    middle = "".join(f"(?>{gap}?{part})" for part in parts[1:-1] if part)
    return f"{parts[0]}{middle}{gap}{parts[-1]}"
