"""When each file of a project changed, since the project was first seen."""

import os
import time
from collections import deque
from collections.abc import Iterable

from pull2push import home
from pull2push.core.order import tick
from pull2push.disk import marks
from pull2push.disk.changes import CREATED, Change, Changes
from pull2push.disk.ignore import PACKAGE_FOLDERS, installed, is_cache
from pull2push.wire.uris import inside

# Temporary files, and those of a dev server, come and go under ever new names.
_MAX_OWN, _MAX_IGNORED = 200_000, 20_000


class Journal:
    def __init__(self) -> None:
        self.began, self._wall_time = tick(), time.time()
        # The last change to each of the project's own files with its moment, the latest last.
        self.own: dict[str, tuple[Change, int]] = {}
        # The same for ignored files and folders, installed packages among them.
        self.ignored: dict[str, tuple[Change, int]] = {}
        # The paths that did not exist at first.
        self.created: set[str] = set()
        self._log: deque[tuple[int, str]] = deque(maxlen=_MAX_OWN)

    def restart(self) -> None:
        """What has changed so far is part of the first state."""
        self.began, self._wall_time = tick(), time.time()
        for record in (self.own, self.ignored, self.created, self._log):
            record.clear()

    def note(self, changes: Changes) -> None:
        moment = tick()
        for path, change in changes.items():
            if change.folder and not change.ignored:  # its files are reported one by one
                continue
            latest, most = (self.ignored, _MAX_IGNORED) if change.ignored else (self.own, _MAX_OWN)
            if latest.pop(path, None) is None and change.kind == CREATED:
                self.created.add(path)
            latest[path] = change, moment
            if not change.ignored or installed(path):
                self._log.append((moment, path))
            if len(latest) > most:
                oldest = next(iter(latest))
                del latest[oldest]
                self.created.discard(oldest)

    def since(self, moment: int) -> list[str]:
        """The own files that changed later, the latest first."""
        recent = []
        for path, (_, when) in reversed(self.own.items()):
            if when <= moment:
                break
            recent.append(path)
        return recent

    def rewritten(self, paths: Iterable[str]) -> list[str]:
        """Those that were written since, by their own dates: most of a package is not watched. Blocks.

        A first install does not count, as it replaces nothing. Nor does that of a private compiler.
        """
        first = [path for path in self.created.copy() if os.path.basename(path) in PACKAGE_FOLDERS]
        first.append(os.path.realpath(home.folder("data")))
        recent = (path for path in paths if path not in self.own and _written(path) > self._wall_time)
        return [path for path in recent if not any(inside(folder, path) for folder in first)]

    def lost_a_package(self) -> bool:
        """Blocks."""
        packages = (p for p in self.ignored.copy() if installed(p) and not (p in self.created or is_cache(p)))
        # npm renames a package to a hidden name before it removes it.
        return any(not (os.path.basename(path).startswith(".") or os.path.lexists(path)) for path in packages)

    def between(self, since: int, until: int) -> list[tuple[int, str]]:
        """Every change to an own file or a package after `since` and up to `until`, the latest first."""
        found = []
        for moment, path in reversed(self._log):
            if moment <= since:
                break
            if moment <= until:
                found.append((moment, path))
        return found


def _written(path: str) -> float:
    """pnpm's files are hard links into one store, so an install elsewhere renews their `st_ctime`."""
    sight = marks.look(path)
    if sight and sight.info.st_nlink > 1 and (folder := marks.look(os.path.dirname(path))):
        return max(sight.info.st_mtime, marks.written(folder.info))
    return marks.written(sight.info) if sight else 0
