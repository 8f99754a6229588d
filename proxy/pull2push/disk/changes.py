"""What was created, changed and deleted since listeners were last told."""

from collections import OrderedDict
from dataclasses import dataclass, replace
from itertools import islice

from pull2push.disk.files import folded

CREATED, CHANGED, DELETED = 1, 2, 3
_MAX_REMEMBERED = 2_000


@dataclass(frozen=True)
class Change:
    # CREATED only for a path that is known to have been missing when listeners were last told.
    kind: int
    folder: bool = False
    # Not one of the project's own files: git ignores it, or it lies behind a link or outside the project.
    ignored: bool = False
    # With CHANGED: it may have been missing, then or meanwhile, so a look-up of it may have failed.
    maybe_new: bool = False
    # It took the place of a name that this disk takes for the same, as Price.ts does of price.ts.
    respelled: bool = False


Changes = dict[str, Change]


class Untold:
    """One change for each path, from the state that listeners know to the present one."""

    def __init__(self) -> None:
        self._changes: Changes = {}
        self._existed: dict[str, bool] = {}

    def __len__(self) -> int:
        return len(self._changes)

    def add(self, path: str, change: Change) -> None:
        existed = self._existed.setdefault(path, change.kind != CREATED)
        earlier = self._changes.get(path)
        if earlier and change.kind != DELETED:
            maybe_new = existed and (earlier.kind == DELETED or earlier.maybe_new or change.maybe_new)
            change = replace(change, kind=CHANGED if existed else CREATED, maybe_new=maybe_new)
        self._changes[path] = replace(change, respelled=True) if earlier and earlier.respelled else change

    def take(self, most: int | None = None) -> Changes:
        taken = dict(islice(self._changes.items(), most))
        for path in taken:
            del self._changes[path], self._existed[path]
        return taken


class FormerNames:
    """The paths that were removed last, on a disk that ignores letter case."""

    def __init__(self) -> None:
        self._paths: OrderedDict[str, str] = OrderedDict()

    def note(self, path: str, change: Change) -> Change:
        """Returns the change, marked if it brings one of them back in another spelling."""
        if change.kind == DELETED:
            self._paths[folded(path)] = path
            if len(self._paths) > _MAX_REMEMBERED:
                self._paths.popitem(last=False)
        elif self._paths.pop(folded(path), path) != path:
            return replace(change, respelled=True)
        return change
