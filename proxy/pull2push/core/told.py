"""Which findings an agent has been told of, and which have already held up one of its turns."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from pull2push.core.findings import Finding
from pull2push.core.reports import identity


@dataclass(frozen=True)
class Review:
    """What became of the findings that it knew of."""

    fixed: int
    # Those that were never true.
    withdrawn: list[Finding]
    remaining: int


class Told:
    def __init__(self) -> None:
        self._shown: set[Finding] = set()
        # Those that a report had no room for.
        self._counted: set[Finding] = set()
        # Those that it was shown before it lost its memory.
        self._forgotten: set[Finding] = set()
        # Those of somebody else's changes that it has heard of.
        self._mentioned: set[Finding] = set()
        # Its errors that have made a turn continue, and those that the person has been told it left.
        self._raised: set[Finding] = set()
        self._left: set[Finding] = set()
        # Its errors that have not, by what stays the same when one goes and comes back.
        self._owed: set[object] = set()

    def review(self) -> Review:
        """Since the last review."""
        known = self._shown | self._counted | self._forgotten
        gone = {found for found in known if found.gone}
        withdrawn = [found for found in self._shown if found.refuted]
        for record in (
            self._shown,
            self._counted,
            self._forgotten,
            self._mentioned,
            self._raised,
            self._left,
        ):
            record.difference_update([found for found in record if found.gone])
        fixed = sum(not found.refuted for found in gone)
        return Review(fixed, sorted(withdrawn, key=lambda found: found.place), len(known) - len(gone))

    def knows(self, found: Finding) -> bool:
        return found in self._shown or found in self._counted or found in self._mentioned

    def is_new(self, found: Finding) -> bool:
        """Whether it has never had it as its own."""
        return not (found in self._shown or found in self._counted or found in self._forgotten)

    @property
    def has_open(self) -> bool:
        return bool(self._shown)

    def news(self, own: Iterable[Finding], edited: Collection[str], *, counted_too: bool) -> list[Finding]:
        """What it has not been shown: edited files first, and errors before warnings."""
        fresh = _except(own, self._shown if counted_too else self._shown | self._counted)
        return sorted(fresh, key=lambda found: (found.path not in edited, found.severity, found.place))

    def tell(self, shown: Iterable[Finding], counted: Iterable[Finding]) -> None:
        self._shown.update(shown)
        self._counted.update(counted)
        self._counted -= self._shown
        self._forgotten -= self._shown | self._counted

    def forget(self) -> None:
        self._forgotten |= self._shown | self._counted
        self._shown, self._counted, self._mentioned = set(), set(), set()

    def mention(self, foreign: Iterable[Finding]) -> list[Finding]:
        """Those that it has not heard of. From now on it has."""
        fresh = _except(foreign, self._mentioned | self._shown)
        self._mentioned.update(fresh)
        return fresh

    def owe(self, own: Iterable[Finding]) -> None:
        self._owed.update(_likeness(found) for found in own if found not in self._raised)

    def owes(self, found: Finding) -> bool:
        """Whether it caused such an error before, and has not answered for it. A stash does not end that."""
        return _likeness(found) in self._owed

    def raise_once(self, errors: Iterable[Finding]) -> list[Finding]:
        """Those that have not made a turn continue. From now on they have."""
        fresh = _except(errors, self._raised)
        self._raised.update(fresh)
        self._owed.difference_update(map(_likeness, fresh))
        return fresh

    def leave(self, errors: Iterable[Finding]) -> list[Finding]:
        """All of them if the person has yet to hear of one, and else none."""
        distinct = _except(errors, set())
        is_news = not self._left.issuperset(distinct)
        self._left.update(distinct)
        return distinct if is_news else []


def _likeness(found: Finding) -> object:
    return found.path, found.kind, found.line


def _except(candidates: Iterable[Finding], known: set[Finding]) -> list[Finding]:
    """By place. Two backends can cover one file, as when a project lies in a folder that is followed too."""
    distinct = {(found.path, identity(found.item)): found for found in candidates if found not in known}
    for found in known if distinct else ():
        distinct.pop((found.path, identity(found.item)), None)
    return sorted(distinct.values(), key=lambda found: found.place)
