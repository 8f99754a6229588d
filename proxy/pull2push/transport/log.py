"""The log: JSON lines in a file of bounded size. It names methods and files, never source text."""

import contextlib
import os
import sys
from collections import deque
from typing import Any

from pull2push.home import log_file

# structlog imports rich where it finds it, which doubles the launch time for colours that go unused.
# So no other module imports structlog.
sys.modules.setdefault("rich", None)  # type: ignore[arg-type]
import structlog  # noqa: E402 - see above
from structlog.contextvars import bind_contextvars, clear_contextvars  # noqa: E402 - see above
from structlog.typing import EventDict, FilteringBoundLogger  # noqa: E402 - see above

if sys.modules["rich"] is None:
    del sys.modules["rich"]

__all__ = ["MAX_BYTES", "bind_contextvars", "clear_contextvars", "last_errors", "log"]

MAX_BYTES = 2 * 1024 * 1024
_DEBUG, _INFO = 10, 20

# For `pull2push status`.
last_errors: deque[str] = deque(maxlen=10)


class _File:
    """Opened for each line, as several processes share it and any of them may rotate it."""

    def _write(self, line: str) -> None:
        # A full or read-only disk must not stop diagnostics.
        with contextlib.suppress(OSError):
            name = log_file()
            os.makedirs(os.path.dirname(name), exist_ok=True)
            with open(name, "a", encoding="utf-8") as file:
                file.write(line + "\n")
                full = file.tell() > MAX_BYTES
            if full:
                os.replace(name, f"{name}.1")

    debug = info = warning = error = _write


def _remember(_: Any, level: str, event: EventDict) -> EventDict:
    if level in ("warning", "error"):
        last_errors.append(f"{event['timestamp']} {event['event']}: {event.get('cause', '')}"[:400])
    return event


log: FilteringBoundLogger = structlog.wrap_logger(
    _File(),
    processors=[
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        _remember,
        structlog.processors.format_exc_info,
        structlog.processors.JSONRenderer(),
    ],
    wrapper_class=structlog.make_filtering_bound_logger(_DEBUG if os.environ.get("PULL2PUSH_LOG") else _INFO),
).bind(pid=os.getpid())
