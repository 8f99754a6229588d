"""Where packages get installed, and the other names that links there give to a project's own folders."""

import contextlib
import glob
import os
from collections.abc import Iterator

from pull2push.disk.ignore import installed
from pull2push.wire.uris import inside


def holds_packages(folder: str) -> bool:
    """Whether this is a `node_modules` of the project's own, or a scope in one."""
    parent, name = os.path.split(folder)
    if name.startswith("@"):
        parent, name = os.path.split(parent)
    return name == "node_modules" and not installed(parent)


def install_places(folder: str) -> list[str]:
    """The folders below this one in which a new package would appear."""
    if holds_packages(folder):
        patterns = ["@*"]
    elif os.path.exists(os.path.join(folder, "pyvenv.cfg")):
        patterns = ["[lL]ib/site-packages", "lib/*/site-packages"]
    else:
        return []
    return [path for pattern in patterns for path in glob.glob(os.path.join(glob.escape(folder), pattern))]


class WorkspaceLinks:
    """The links from `node_modules` to packages of the project.

    A server remembers a failed look-up by the path that it tried, which leads through such a link.
    """

    def __init__(self, root: str) -> None:
        self._root = root
        self._targets: dict[str, str] = {}
        self._links: dict[str, set[str]] = {}

    def search(self, folder: str) -> Iterator[None]:
        """Note every link in a folder that holds packages, one for each step."""
        with contextlib.suppress(OSError):
            for name in os.listdir(folder):
                self.note(os.path.join(folder, name))
                yield

    def note(self, path: str) -> None:
        if old := self._targets.pop(path, None):
            self._links[old].discard(path)
        with contextlib.suppress(OSError, ValueError):
            if not installed(os.readlink(path)):  # as most of pnpm's links are
                real_root, real = os.path.realpath(self._root), os.path.realpath(path)
                if inside(real_root, real) and not installed(real.removeprefix(real_root)):
                    target = self._targets[path] = self._root + real.removeprefix(real_root)
                    self._links.setdefault(target, set()).add(path)

    def other_names(self, path: str) -> Iterator[str]:
        folder = path
        while self._targets and len(folder) > len(self._root) and not installed(path):
            yield from (link + path[len(folder) :] for link in self._links.get(folder, ()))
            folder = os.path.dirname(folder)
