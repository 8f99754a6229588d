"""What was created, changed and deleted since listeners were last told."""

from dataclasses import dataclass
from itertools import islice

CREATED, CHANGED, DELETED = 1, 2, 3


@dataclass(frozen=True)
class Change:
    kind: int
    folder: bool = False
    # Not one of the project's own files: git ignores it, or it lies behind a link or outside the project.
    ignored: bool = False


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
        kind = DELETED if change.kind == DELETED else CHANGED if existed else CREATED
        self._changes[path] = change if kind == change.kind else Change(kind, change.folder, change.ignored)

    def take(self, most: int | None = None) -> Changes:
        taken = dict(islice(self._changes.items(), most))
        for path in taken:
            del self._changes[path], self._existed[path]
        return taken
