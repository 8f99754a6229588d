"""The last hook event that was not understood, kept for `doctor`: an agent seldom shows a hook's stderr."""

import contextlib
import os
import time
from pathlib import Path

import psutil

from pull2push.config.write import replace
from pull2push.home import folder
from pull2push.transport.log import log

_RECENT_SECONDS = 24 * 3600


def path() -> Path:
    return Path(folder("state"), "unrecognised-event.txt")


def note(cause: str, installed_for: str | None, pid: int) -> None:
    """Only the cause is kept, as the event itself holds prompts and source text."""
    try:
        sender = installed_for or psutil.Process(pid).name()
    except psutil.Error:
        sender = "a program that has ended"
    log.warning("unrecognised hook event", cause=cause, sender=sender)
    with contextlib.suppress(OSError):
        replace(str(path()), f"A hook of {sender} checked nothing: {cause}".encode(errors="replace"))


def recent() -> str | None:
    try:
        is_recent = time.time() - os.path.getmtime(path()) < _RECENT_SECONDS
        return path().read_text(encoding="utf-8", errors="replace") if is_recent else None
    except OSError:
        return None
