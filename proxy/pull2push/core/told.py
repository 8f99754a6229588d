"""Which findings an agent has been told of."""

from collections.abc import Collection, Iterable

from pull2push.core.findings import Finding
from pull2push.core.reports import identity


class Told:
    """What one agent knows."""

    def __init__(self, since: int) -> None:
        self.since = since
        self._shown: set[Finding] = set()
        self._counted: set[Finding] = set()

    def review(self) -> tuple[int, int]:
        """How many of the findings that it knows of have gone since the last review, and how many remain."""
        known = len(self._shown) + len(self._counted)
        self._shown = {found for found in self._shown if not found.gone}
        self._counted = {found for found in self._counted if not found.gone}
        remaining = len(self._shown) + len(self._counted)
        return known - remaining, remaining

    @property
    def has_open(self) -> bool:
        return bool(self._shown)

    def counted_among(self, news: Iterable[Finding]) -> int:
        return len(self._counted.intersection(news))

    def news(
        self, candidates: Iterable[Finding], least: int, edited: Collection[str], *, counted_too: bool
    ) -> list[Finding]:
        """What it has not been shown: edited files first, and errors before warnings."""
        fresh = (
            found
            for found in candidates
            if found.born >= self.since and found.severity <= least and found not in self._shown
            if counted_too or found not in self._counted
        )
        # Two backends can cover one file, as when a project lies in a folder that is followed too.
        distinct = {(found.path, identity(found.item)): found for found in fresh}
        for known in self._shown.union(() if counted_too else self._counted) if distinct else ():
            distinct.pop((known.path, identity(known.item)), None)
        return sorted(
            distinct.values(), key=lambda found: (found.path not in edited, found.severity, found.place)
        )

    def tell(self, shown: Iterable[Finding], counted: Iterable[Finding]) -> None:
        self._shown.update(shown)
        self._counted.update(counted)
        self._counted -= self._shown
