"""The npm packages that a folder has installed."""

import json
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from pull2push.config.roots import upward
from pull2push.disk import files
from pull2push.wire.uris import inside

_DEPENDENCIES = ("dependencies", "devDependencies", "peerDependencies")
_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}


class Package(NamedTuple):
    folder: str
    version: str

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])


def installed(name: str, start: str) -> Package | None:
    """The one that Node would load in this folder."""
    for folder in upward(start):
        place = os.path.join(folder, "node_modules", *name.split("/"))
        version = str(manifest(place).get("version"))
        # It goes into an argument for npm, which would take an address there too.
        if re.fullmatch(r"\d+\.\d+\.\d+[\w.+-]*", version):
            return Package(os.path.realpath(place), version)
    return None


def manifest(folder: str) -> dict[str, object]:
    try:
        content = json.loads(files.read(os.path.join(folder, "package.json")) or "{}")
    except ValueError:
        return {}
    return content if isinstance(content, dict) else {}


def declared(folder: str) -> set[str]:
    tables = (manifest(folder).get(kind) for kind in _DEPENDENCIES)
    return {name for table in tables if isinstance(table, dict) for name in table}


def is_declared(name: str, start: str, root: str) -> bool:
    return any(name in declared(folder) for folder in _folders(start, root))


def install_command(names: Sequence[str], start: str, root: str) -> str:
    folders = _folders(start, root)
    locked = (tool for lock, tool in _LOCKS.items() for each in folders if os.path.exists(f"{each}/{lock}"))
    tool = next(locked, "npm")
    undeclared = [name for name in names if not is_declared(name, start, root)]
    # These checkers load TypeScript as a library, which version 7 is not.
    wished = " ".join("typescript@6" if name == "typescript" else name for name in undeclared)
    return f"{tool} add -D {wished}" if undeclared else f"{tool} install"


def _folders(start: str, root: str) -> list[str]:
    return [folder for folder in upward(start) if inside(root, folder)]
