"""Telling whether a file has changed, mostly without reading it."""

import os
import stat
import sys
import time
import zlib
from typing import NamedTuple

# The mark of a folder, and of a link to one. A file's mark is its signature, which is never negative.
FOLDER = -1
# A file's clock moves in steps, so a second write within one step can leave its signature the same.
CLOCK_STEP_SECONDS = 0.02
_COARSE_STEP_SECONDS = 2  # FAT, HFS+ and some shares, which keep no fractions
_MAX_DIGESTED = 1 << 20
_JUNCTION = 0xA0000003


class Sight(NamedTuple):
    """What is at a path. For a link, `info` is that of its target if it has one."""

    info: os.stat_result
    link: bool

    @property
    def mark(self) -> int:
        return FOLDER if stat.S_ISDIR(self.info.st_mode) else signature(self.info)


def look(path: str) -> Sight | None:
    try:
        info = os.lstat(path)
    except (OSError, ValueError):
        return None
    link = stat.S_ISLNK(info.st_mode) or getattr(info, "st_reparse_tag", 0) == _JUNCTION
    try:
        return Sight(os.stat(path) if link else info, link)
    except OSError:
        return Sight(info, link)


def at(path: str) -> int | None:
    return sight.mark if (sight := look(path)) else None


def signature(info: os.stat_result) -> int:
    inode = 0 if sys.platform == "win32" else info.st_ino  # which Windows leaves out of a folder's listing
    return abs(hash((info.st_mtime_ns, info.st_ctime_ns, info.st_size, inode)))


def written(info: os.stat_result) -> float:
    """When a file was last written or put in its place. A copy or a move can keep an old `st_mtime`."""
    return max(info.st_ctime, info.st_mtime)


def is_racy(info: os.stat_result, now: float) -> bool:
    """Whether a write after `now` could leave the signature as it is, so that only the content can tell."""
    step = CLOCK_STEP_SECONDS if info.st_mtime_ns % 10**9 else _COARSE_STEP_SECONDS
    return stat.S_ISREG(info.st_mode) and abs(now - written(info)) < step


def digest(path: str) -> int | None:
    try:
        with open(path, "rb") as file:
            return zlib.crc32(file.read(_MAX_DIGESTED))
    except OSError:
        return None


class Racy:
    """The contents of the files that were seen so soon after a write that their signatures prove nothing."""

    def __init__(self) -> None:
        self.digests: dict[str, int | None] = {}

    def see(self, path: str) -> tuple[Sight | None, bool]:
        """Look at a path. Also says whether it was racy, and its content has changed since."""
        now = time.time()
        sight = look(path)
        was_racy = path in self.digests
        racy = sight is not None and is_racy(sight.info, now)
        before = self.digests.pop(path, None)
        regular = sight is not None and stat.S_ISREG(sight.info.st_mode)
        content = digest(path) if regular and (racy or was_racy) else None
        if racy:
            self.digests[path] = content
        return sight, was_racy and content != before
