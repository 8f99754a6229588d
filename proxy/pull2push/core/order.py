"""The order in which things happened, by a counter that no change of the system's time can disturb."""

import time

_last = 0


def tick() -> int:
    """A moment later than every one before it. No moment is 0."""
    global _last
    _last = max(_last + 1, time.monotonic_ns())
    return _last


def tick_at(wall_time: float) -> int:
    """The moment of something that only the system dated, such as the start of a process."""
    return max(1, tick() - int((time.time() - wall_time) * 1e9))
