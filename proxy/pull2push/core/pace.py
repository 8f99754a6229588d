"""When checkers run that nobody waits for: in a pause between edits, and more seldom the more they cost."""

import math

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.5, 10
# So much work fits in any pause. Each second beyond it is followed by a rest.
_FREE_SECONDS, _REST_FACTOR = 0.5, 20


class Pace:
    def __init__(self) -> None:
        self._changed = self._ended = -math.inf
        # The seconds of work in the last pause that had any, and whether that is the present one.
        self._spent, self._is_begun = 0.0, False

    @property
    def due(self) -> float:
        """The time from which a checker may start."""
        if self._is_begun:
            return -math.inf
        rested = self._ended + (self._spent - _FREE_SECONDS) * _REST_FACTOR
        return min(max(self._changed + _SHORTEST_PAUSE, rested), self._changed + _LONGEST_PAUSE)

    def changed(self, now: float) -> None:
        self._changed, self._is_begun = now, False

    def begin(self) -> None:
        if not self._is_begun:
            self._spent, self._is_begun = 0, True

    def worked(self, began: float, now: float) -> None:
        """A run counts even if a change has stopped it."""
        self._spent += now - began
        self._ended = now

    def hurry(self) -> None:
        """A turn ends. What is left runs at once, and the next turn owes no rest."""
        self._spent, self._is_begun = 0, True
