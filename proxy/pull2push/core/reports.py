"""What one server process has said about each file, pulled and pushed."""

from collections.abc import Iterable
from dataclasses import dataclass

from pull2push.wire.messages import Json

# The codes of ruff and of Python's type checkers.
_UNDEFINED_NAME = ("F821", "unresolved-reference", "reportUndefinedVariable", "name-defined", "unknown-name")
_SYNTAX_ERROR = ("invalid-syntax", "syntax", "parse-error")


@dataclass
class Report:
    items: list[Json]
    # The version of the open document that it was computed for, where that is known.
    version: int | None
    result_id: str | None = None
    # The file whose pull brought it as a related document.
    origin: str | None = None


def severity(item: Json) -> int:
    """A diagnostic without a valid severity counts as an error."""
    value = item.get("severity")
    return value if value in (1, 2, 3, 4) else 1


def union(sources: Iterable[list[Json]]) -> list[Json]:
    """All items, less those that an earlier source already has."""
    filled = [items for items in sources if items]
    if len(filled) == 1:
        return filled[0]
    result: list[Json] = []
    for items in filled:
        seen = {identity(item) for item in result}
        result += [item for item in items if identity(item) not in seen]
    return result


def identity(item: Json) -> tuple[object, ...]:
    """Equal for two diagnostics that say the same, also where two tools have their own words for it."""
    code, place = str(item.get("code")), _place(item)
    if code in _UNDEFINED_NAME:
        return *place[:2], _UNDEFINED_NAME
    if code in _SYNTAX_ERROR:  # parsers give up at different columns
        return place[0], _SYNTAX_ERROR
    return *place, severity(item), code, str(item["message"])


def _place(item: Json) -> tuple[object, ...]:
    start, end = item["range"]["start"], item["range"]["end"]
    return start["line"], start["character"], end["line"], end["character"]


def validated(items: list[Json]) -> list[Json]:
    """The items, after making sure that the proxy can read each. Raises one of BAD_SHAPE."""
    for item in items:
        if not all(isinstance(number, int) for number in _place(item)) or "message" not in item:
            raise ValueError("a diagnostic has no message, or its range is not made of numbers")
    return list(items)


class Reports:
    def __init__(self) -> None:
        self.pulled: dict[str, dict[str | None, Report]] = {}
        self.pushed: dict[str, Report] = {}
        self._origins: set[str] = set()

    def result_id(self, key: str, provider: str | None) -> str | None:
        report = self.pulled.get(key, {}).get(provider)
        return report.result_id if report else None

    def take(
        self, key: str, provider: str | None, reply: Json, version: int | None, origin: str | None = None
    ) -> None:
        """Record a pull's answer. An empty `reply` stands for null, which means clean."""
        previous = self.pulled.get(key, {}).get(provider)
        if reply.get("kind") != "unchanged":
            items = validated(reply.get("items") or [])
        elif previous:
            items = previous.items
        else:
            raise ValueError("the server said 'unchanged' of a report that it never gave")
        self.pulled.setdefault(key, {})[provider] = Report(items, version, reply.get("resultId"), origin)
        if origin:
            self._origins.add(origin)

    def related_to(self, origin: str) -> list[str]:
        """The files whose only reports came with those of `origin`."""
        if origin not in self._origins:
            return []
        return [
            key for key, reports in self.pulled.items() if all(r.origin == origin for r in reports.values())
        ]

    def keep_providers(self, providers: Iterable[str | None]) -> list[str]:
        """Drop the reports of all other providers, and return the files that had some."""
        kept = set(providers)
        affected = [key for key, reports in self.pulled.items() if reports.keys() - kept]
        for key in affected:
            self.pulled[key] = {name: report for name, report in self.pulled[key].items() if name in kept}
        return affected

    def current(
        self, key: str, version: int | None, providers: Iterable[str | None]
    ) -> tuple[list[Json], bool]:
        """The items that hold for this version, and whether every source has spoken for it."""
        pulled = {name: r.items for name, r in self.pulled.get(key, {}).items() if r.version == version}
        expected = set(providers)
        push = self.pushed.get(key)
        # A server that is also pulled pushes its slow findings, and repeats them only when they change.
        if push and not expected and version is not None and push.version not in (None, version):
            return union(pulled.values()), False
        return union([push.items if push else [], *pulled.values()]), expected <= pulled.keys()
