"""Whose change it was, and whose change caused a finding."""

import math
from bisect import bisect_right, insort
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from operator import attrgetter


class Blame(Enum):
    """From one agent's point of view."""

    OWN = auto()
    # The person's, another agent's, or that of a program in the background.
    OTHER = auto()
    # A commit or a stash already had it when git brought that back.
    GIT = auto()
    # From before this agent came.
    EARLIER = auto()


@dataclass
class _Stretch:
    """The moments after `start`, up to `end`."""

    start: int
    end: float = math.inf


_end = attrgetter("end")


def _overlaps(stretches: Sequence[_Stretch], since: int, until: int) -> bool:
    """The stretches are in the order of their ends."""
    first = bisect_right(stretches, since, key=_end)
    return first < len(stretches) and stretches[first].start < until


class Author:
    """When an agent's commands ran, and which files its edit tools named."""

    def __init__(self, came: int, parent: "Author | None" = None) -> None:
        self.came, self._parent = came, parent
        self._commands: list[_Stretch] = []
        self._edits: dict[str, list[_Stretch]] = {}
        self._unfinished: list[_Stretch] = []

    def begin_command(self, start: int) -> None:
        self._begin(self._commands, start)

    def begin_edit(self, path: str, start: int) -> None:
        self._begin(self._edits.setdefault(path, []), start)

    def claim(self, path: str, moment: int) -> None:
        """A change that was seen before the edit tool that made it reported back."""
        insort(self._edits.setdefault(path, []), _Stretch(moment - 1, moment), key=_end)

    def finish(self, moment: int) -> None:
        """All that its tools wrote has been seen by now."""
        for stretch in self._unfinished:
            stretch.end = max(moment, stretch.start)
        self._unfinished = []

    def interrupt(self) -> None:
        """Its command never reported back. The person has had the files for an unknown part of the time."""
        if self._commands and self._commands[-1].end == math.inf:
            self._commands.pop()

    def ran_between(self, since: int, until: int) -> bool:
        return _overlaps(self._commands, since, until)

    def made(self, moment: int, path: str, everyone: Iterable["Author"]) -> bool:
        """Another's edit tool is better evidence than a running command, unless that one works for this."""
        if self.named(moment, path):
            return True
        rivals = (other for other in everyone if other._parent is not self)
        return self.ran_between(moment - 1, moment) and not any(each.named(moment, path) for each in rivals)

    def named(self, moment: int, path: str) -> bool:
        return _overlaps(self._edits.get(path, ()), moment - 1, moment)

    def _begin(self, stretches: list[_Stretch], start: int) -> None:
        if not stretches or stretches[-1].end != math.inf:
            stretches.append(_Stretch(start))
            self._unfinished.append(stretches[-1])


class Suspects:
    """The files whose changes may have caused a finding, by who changed them."""

    def __init__(
        self, changes: Iterable[tuple[int, str]], author: Author, everyone: Sequence[Author]
    ) -> None:
        self._files: dict[Blame, set[str]] = {Blame.OWN: set(), Blame.OTHER: set(), Blame.EARLIER: set()}
        for moment, path in changes:
            foreign = Blame.OTHER if moment > author.came else Blame.EARLIER
            self._files[Blame.OWN if author.made(moment, path, everyone) else foreign].add(path)

    def __bool__(self) -> bool:
        return any(self._files.values())

    def blame(self, path: str, uses: Callable[[str], bool]) -> Blame:
        """For a finding in this file. Among several authors: who changed the file, or else one that it uses.

        In doubt it is the agent's, as an error that nobody mends costs more than one told needlessly.
        """
        authors = [author for author, files in self._files.items() if files]
        if len(authors) == 1:
            return authors[0]
        editors = [author for author in authors if path in self._files[author]]
        suppliers = (author for author in authors if any(map(uses, self._files[author])))
        likeliest = editors[0] if editors else next(suppliers, authors[0])
        # That is a guess, which must not end in silence.
        return Blame.OWN if likeliest is Blame.OWN else Blame.OTHER
