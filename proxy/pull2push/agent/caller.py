"""Finding the agent's own process behind whatever started a relay."""

import contextlib
import os
import re
import time
from itertools import pairwise

import psutil

_SHELLS = ("sh", "bash", "zsh", "dash", "fish", "cmd", "powershell", "pwsh")
_RELAYS = ("hook", "mcp")
_RUNS_US = re.compile(r"""pull2push(\.exe)?["']? +(hook|mcp)\b""", re.IGNORECASE)
_YOUNG_SECONDS = 5


def caller(pid: int) -> tuple[int, float]:
    """The first process, from `pid` upward, that is not a shell or launcher in between; and when it began."""
    now = time.time()
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        while _is_between(process, now):
            if not (parent := process.parent()):
                break
            process = parent
        return process.pid, process.create_time() - 1  # the system knows its boot time only to the second
    return pid, now


def _is_between(process: psutil.Process, now: float) -> bool:
    name, words = _program(process.name()), process.cmdline()
    # On Windows a venv's python.exe and a script's .exe stay, as parents of the real interpreter.
    if any(_program(word) == "pull2push" and following in _RELAYS for word, following in pairwise(words)):
        return True
    # A shell that is older than this call is the caller itself.
    is_young = now - process.create_time() < _YOUNG_SECONDS
    return is_young and (name in _SHELLS or bool(_RUNS_US.search(" ".join(words))))


def _program(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0].lower()
