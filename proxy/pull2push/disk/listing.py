"""What the index holds for one folder."""

import os
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import islice

from pull2push.disk.ignore import Rules


class Area(Enum):
    OWN = auto()
    LINKED = auto()  # behind a link that stands among the project's own files
    IGNORED = auto()
    FOREIGN = auto()  # outside the root, or in a checkout of its own


@dataclass(slots=True)
class Listing:
    area: Area
    rules: Rules
    # Whether `entries` has every name. If not, it has only those that lead to something followed.
    whole: bool = False
    watched: bool = False
    # While a folder that had been there is listed for the first time, a name that is found may be old.
    first_listed: bool = False
    # Of the folder itself. None while it is missing.
    inode: int | None = None
    signature: int | None = None
    # The mark of each name.
    entries: dict[str, int] = field(default_factory=dict)
    # In an own folder, the names that git ignores.
    excluded: set[str] = field(default_factory=set)

    def ignores(self, name: str) -> bool:
        return self.area is not Area.OWN or name in self.excluded

    @property
    def reports_strangers(self) -> bool:
        """Whether a name that is not among the entries can be news."""
        return not self.whole and self.area is not Area.FOREIGN


def names_in(folder: str, most: int | None = None) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return [entry.name for entry in islice(entries, most) if entry.name != ".git"]
    except OSError:
        return []


def subfolders(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return []
