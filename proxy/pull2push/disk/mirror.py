"""A copy of a project in which a checker finds what it would find there, and may write. All of it blocks.

Own files and small ignored folders are copied. Packages and large ignored folders are linked, and a link
that leads into the project leads into the copy.
"""

import contextlib
import os
import shutil
import stat
import sys
import time
from collections.abc import Callable, Collection, Iterable, Iterator

from pull2push.config.roots import is_shared, upward
from pull2push.disk import marks
from pull2push.disk.ignore import installed
from pull2push.wire.uris import inside

_MAX_IGNORED_FILES, _MAX_IGNORED_BYTES = 2_000, 30 << 20
_MAX_COPIED_BYTES = 4 << 20
_UNSURE = -1
_MAX_ABOVE, _MAX_SIBLINGS = 4, 100

# For each path of the project that the copy has: where its link leads, or the mark of the file copied.
Contents = dict[str, str | int]


def place_in(base: str, root: str) -> str:
    """Where the copy goes. Links stand for what a project may reach above itself: packages, a sibling."""
    above = [folder for folder in list(upward(root))[1:] if os.path.dirname(folder) != folder][:_MAX_ABOVE]
    top = os.path.dirname(above[-1] if above else root)
    for folder, on_the_way in zip(above, [root, *above], strict=False):
        paths = _paths_in(folder)
        has_siblings = folder == above[0] and len(paths) <= _MAX_SIBLINGS and not is_shared(folder)
        for path in paths:
            target = os.path.join(base, os.path.relpath(path, top))
            is_wanted = path.endswith(f"{os.sep}node_modules") or (has_siblings and not path.endswith(".git"))
            if is_wanted and path != on_the_way and not (inside(path, base) or os.path.lexists(target)):
                _place(path, target, path)
    return os.path.join(base, os.path.relpath(root, top))


def origin(copy: str, root: str, path: str) -> str:
    """The path that one in the copy, or in the links around it, stands for."""
    if inside(copy, path):
        return root + path[len(copy) :]
    return path if copy == root else os.path.realpath(path)


def reworded(copy: str, root: str, message: str) -> str:
    """With the project's paths in place of the copy's. A compiler may quote one with escapes."""
    for spell in (str, _with_slashes, _escaped) if copy != root else ():
        message = message.replace(spell(copy), spell(root))
    return message


def _with_slashes(path: str) -> str:
    return path.replace(os.sep, "/")


def _escaped(path: str) -> str:
    return "".join(each if each.isascii() else f"\\u{ord(each):04X}" for each in _with_slashes(path))


def update(
    root: str,
    copy: str,
    own: Iterable[str],
    had: Contents | None = None,
    without: Collection[str] = (),
    is_written: Callable[[str], bool] = lambda _: False,
) -> Contents:
    """Make or renew the copy. `own` are the project's files, and `had` is what the last call returned.

    A folder that a checker writes to must not be linked. Unless it is small, the copy then lacks it.
    """
    had = had or {}
    wanted = dict(_Listing(root, copy, own, without).folder(root, is_own=True))
    wanted = {path: entry for path, entry in wanted.items() if not (entry == path and is_written(path))}
    for path in had.keys() - wanted.keys():
        remove(copy + path[len(root) :])
    for path, entry in wanted.items():
        if entry == _UNSURE or had.get(path) != entry:
            _place(path, copy + path[len(root) :], entry)
    return wanted


def write(copy: str, path: str, content: bytes) -> bool:
    """Give a file of the copy this content, unless it lies behind a link, where it is the project's own."""
    if not holds(copy, os.path.dirname(path)):
        return False
    remove(path)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(content)
    return True


def holds(copy: str, path: str) -> bool:
    """Whether a write to this path stays in the copy."""
    return inside(os.path.realpath(copy), os.path.realpath(path))


def remove(path: str) -> None:
    """A file, a link or a whole folder, if it is there. What a link leads to stays."""
    sight = marks.look(path)
    if sight and sight.mark == marks.FOLDER and not sight.link:
        shutil.rmtree(path, ignore_errors=True)
    elif sight:
        os.unlink(path)


class _Listing:
    def __init__(self, root: str, copy: str, own: Iterable[str], without: Collection[str]) -> None:
        self._root, self._copy, self._without = root, copy, without
        self._own_folders = {root}
        for path in own:
            while (path := os.path.dirname(path)) not in self._own_folders and inside(root, path):
                self._own_folders.add(path)

    def folder(self, folder: str, *, is_own: bool) -> Iterator[tuple[str, str | int]]:
        for path in _paths_in(folder):
            name, sight = os.path.basename(path), marks.look(path)
            if sight is None or name == ".git" or path in self._without:
                continue
            if name == "node_modules" and sight.mark == marks.FOLDER:
                yield from self._packages(path)
            elif sight.link and (twin := self._twin(path)):
                yield path, twin
            elif sight.mark != marks.FOLDER:
                if stat.S_ISREG(sight.info.st_mode):
                    yield path, _file_entry(path, sight.info)
            elif path in self._own_folders:
                yield from self.folder(path, is_own=True)
            elif (_is_small(path) or self._has_output(path)) if is_own else not sight.link:
                yield from self.folder(path, is_own=False)
            else:
                yield path, path

    def _has_output(self, folder: str) -> bool:
        return any(inside(folder, path) for path in self._without)

    def _packages(self, folder: str) -> Iterator[tuple[str, str | int]]:
        for path in _paths_in(folder):
            name = os.path.basename(path)
            if name.startswith("@"):
                yield from self._packages(path)
            elif name not in (".cache", ".tmp") and path not in self._without:
                yield path, self._twin(path) or path

    def _twin(self, path: str) -> str | None:
        """For a link to one of the project's own places, that place in the copy."""
        sight = marks.look(path)
        target = os.path.realpath(path) if sight and sight.link else ""
        is_own = inside(self._root, target) and not installed(target[len(self._root) :])
        return self._copy + target[len(self._root) :] if is_own else None


def _paths_in(folder: str) -> list[str]:
    try:
        return [os.path.join(folder, name) for name in os.listdir(folder)]
    except OSError:
        return []


def _file_entry(path: str, info: os.stat_result) -> str | int:
    if info.st_size > _MAX_COPIED_BYTES and sys.platform != "win32":
        return path
    return _UNSURE if marks.is_racy(info, time.time()) else marks.signature(info)


def _is_small(folder: str) -> bool:
    if installed(folder.rpartition(os.sep)[2]) or os.path.exists(os.path.join(folder, "pyvenv.cfg")):
        return False
    count = size = 0
    for place, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != "node_modules"]
        count += len(names) + 1
        if count > _MAX_IGNORED_FILES or ".git" in (*folders, *names):
            return False
        size += sum(sight.info.st_size for name in names if (sight := marks.look(os.path.join(place, name))))
    return size <= _MAX_IGNORED_BYTES


def _place(path: str, target: str, entry: str | int) -> None:
    remove(target)
    os.makedirs(os.path.dirname(target), exist_ok=True)
    with contextlib.suppress(FileNotFoundError, PermissionError):  # a checker could not read it either
        if isinstance(entry, int) or (sys.platform == "win32" and os.path.isfile(path)):
            shutil.copyfile(path, target)
            if os.access(path, os.X_OK):
                shutil.copymode(path, target)
        elif sys.platform == "win32":  # where a symbolic link takes a privilege
            import _winapi

            os.makedirs(entry, exist_ok=True)
            _winapi.CreateJunction(entry, target)
        else:
            os.symlink(entry, target)
