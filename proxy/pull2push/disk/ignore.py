"""Which paths hold installed packages and build output, not the project's own source."""

import contextlib
import os
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

PACKAGE_FOLDERS = frozenset({"node_modules", "site-packages", ".venv", "__pycache__"})


def installed(path: str) -> bool:
    return not PACKAGE_FOLDERS.isdisjoint(path.split(os.sep))


class Rules:
    """The `.gitignore` files that apply in one folder, innermost first."""

    def __init__(self, specs: "tuple[tuple[str, GitIgnoreSpec], ...]" = ()) -> None:
        self._specs = specs

    def entering(self, folder: str) -> "Rules":
        """These rules with the folder's own `.gitignore` added."""
        from pathspec import GitIgnoreSpec

        with contextlib.suppress(OSError, ValueError):
            text = Path(folder, ".gitignore").read_text(encoding="utf-8-sig", errors="replace")
            return Rules(((folder, GitIgnoreSpec.from_lines(text.splitlines())), *self._specs))
        return self

    def ignore(self, path: str, *, folder: bool) -> bool:
        if os.path.basename(path) in PACKAGE_FOLDERS:
            return True
        for base, spec in self._specs:
            verdict = spec.check_file(path[len(base) + 1 :] + ("/" if folder else "")).include
            if verdict is not None:
                return verdict
        return False
