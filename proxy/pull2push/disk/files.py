"""Reading a project's files, and telling which paths mean the same one."""

import os
import sys
import unicodedata
from collections.abc import Iterable, Iterator

MAX_FILE = 32 * 1024 * 1024


def read(path: str) -> str | None:
    """A file's text. None if missing or too large."""
    return text_of(content(path))


def content(path: str) -> bytes | None:
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > MAX_FILE:
            return None
        with open(path, "rb") as file:
            return file.read()
    except (OSError, ValueError):
        return None


def text_of(content: bytes | None) -> str | None:
    """As compilers see it: no BOM, and line ends as they are."""
    return None if content is None else content.decode("utf-8-sig", "replace")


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
    return _as_listed(path) if sys.platform == "linux" else path


def _as_listed(path: str) -> str:
    """On a share or mount that ignores case. Elsewhere it costs one look at the disk."""
    folder, name = os.path.split(path)
    if not (name and os.path.lexists(os.path.join(folder, name.swapcase()))):
        return path
    try:
        names = os.listdir(folder)
    except OSError:
        return path
    is_listed = name in names or not os.path.lexists(path)
    return os.path.join(_as_listed(folder), name if is_listed else next(alike(name, names), name))


def folds(folder: str) -> bool:
    """Whether names on this disk may open in another spelling. Linux has such disks as shares and mounts."""
    if sys.platform != "linux":
        return True
    try:
        name = next((name for name in os.listdir(folder) if name != name.swapcase()), None)
        one = os.path.join(folder, name) if name else folder
        other = os.path.join(os.path.dirname(one), os.path.basename(one).swapcase())
        return one != other and os.path.samestat(os.lstat(one), os.lstat(other))
    except OSError:
        return False


def folded(name: str) -> str:
    """The same for all spellings that differ in letter case, or in how an accent is composed."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFD", name).casefold()


def alike(name: str, names: Iterable[str]) -> Iterator[str]:
    wanted = folded(name)
    return (each for each in names if folded(each) == wanted)
