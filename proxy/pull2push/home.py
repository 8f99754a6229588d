"""Where pull2push keeps its own files. Relays import this, so it needs nothing but `os` and `sys`."""

import os
import sys

_XDG = {
    "cache": ("XDG_CACHE_HOME", "~/.cache"),
    "config": ("XDG_CONFIG_HOME", "~/.config"),
    "data": ("XDG_DATA_HOME", "~/.local/share"),
    "state": ("XDG_STATE_HOME", "~/.local/state"),
}


def folder(kind: str) -> str:
    """The folder for "cache", "config", "data" or "state" (logs, sockets). It may not exist yet."""
    if home := os.environ.get("PULL2PUSH_HOME"):
        return os.path.abspath(os.path.expanduser(home))
    variable, default = ("LOCALAPPDATA", "~/AppData/Local") if sys.platform == "win32" else _XDG[kind]
    return os.path.join(os.environ.get(variable) or os.path.expanduser(default), "pull2push")


def log_file() -> str:
    return os.path.abspath(os.environ.get("PULL2PUSH_LOG") or os.path.join(folder("state"), "pull2push.log"))


class UserError(Exception):
    """A failure that the user can mend. Its text says how, and is shown without a traceback."""
