"""Reading a project's files."""

import os
import sys

MAX_FILE = 32 * 1024 * 1024


def read(path: str) -> str | None:
    """A file's text as compilers see it: no BOM, line ends as they are. None if missing or too large."""
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > MAX_FILE:
            return None
        with open(path, encoding="utf-8-sig", errors="replace", newline="") as file:
            return file.read()
    except (OSError, ValueError):
        return None


def real(path: str) -> str:
    """The one spelling that all agents share: links resolved, and letter case as on the disk."""
    path = os.path.realpath(path)
    if sys.platform == "darwin":  # where realpath keeps the case that it was given
        import fcntl

        try:
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        except OSError:
            return path
        try:
            path = os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
        finally:
            os.close(descriptor)
    return path
