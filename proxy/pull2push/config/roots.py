"""Which project a file belongs to, and which folder of it a server is started on."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache

from pull2push.config.read import read
from pull2push.config.server import Server
from pull2push.core.globs import matches
from pull2push.home import UserError
from pull2push.wire.uris import inside

_PROJECT_MARKERS = (
    *("pull2push.toml", ".hg", ".jj", ".svn", "tsconfig.json", "jsconfig.json", "package.json"),
    *("pyproject.toml", "setup.py", "setup.cfg", "go.work", "go.mod", "Cargo.toml", "Gemfile"),
    *("compile_commands.json", "compile_flags.txt", "CMakeLists.txt", "build.sbt", "global.json"),
)
_SUBMODULE_PATH = re.compile(r'^[ \t]*path[ \t]*=[ \t]*(?:"(.*)"|([^#;\n]*))', re.MULTILINE)


def project_root(path: str) -> str:
    """The project of a file or folder, which need not exist. Symlinks are not resolved."""
    start = _folder_of(path)
    folders = [folder for folder in upward(start) if not is_shared(folder)]
    for folder in folders:
        if _holds(folder, ".git") and not is_submodule(folder):
            return folder
    for folder in reversed(folders):
        if any(_holds(folder, marker) for marker in _PROJECT_MARKERS):
            return folder
    return start


def is_submodule(checkout: str) -> bool:
    """Whether the repository around this checkout lists it, which makes it a part of that project."""
    around = (folder for folder in upward(os.path.dirname(checkout)) if not is_shared(folder))
    parent = next((folder for folder in around if _holds(folder, ".git")), None)
    return parent is not None and checkout in submodules(parent)


def submodules(checkout: str) -> list[str]:
    """The folders that `.gitmodules` names, whether or not they are checked out."""
    try:
        listed = read(os.path.join(checkout, ".gitmodules")) or ""
    except UserError:
        return []
    names = (quoted or bare.strip() for quoted, bare in _SUBMODULE_PATH.findall(listed))
    paths = (os.path.normpath(os.path.join(checkout, name)) for name in names)
    return [path for path in paths if path != checkout and inside(checkout, path)]


def server_root(server: Server, project: str, path: str) -> str:
    """The nearest folder with the first of the server's markers that is found at all."""
    if server.root is not None:
        fixed = os.path.normpath(os.path.join(project, os.path.expanduser(server.root)))
        # A server with markers checks only what lies in its root, and would call any other file clean.
        if inside(fixed, path) or not server.root_markers:
            return fixed
    folders = [folder for folder in upward(_folder_of(path)) if inside(project, folder)]
    for marker in server.root_markers:
        if found := [folder for folder in folders if _holds(folder, marker)]:
            # The crates of a workspace are built together, so they share one backend.
            workspaces = filter(_is_cargo_workspace, found if marker == "Cargo.toml" else ())
            return next(workspaces, found[0])
    return project


def upward(folder: str) -> Iterator[str]:
    yield folder
    while (parent := os.path.dirname(folder)) != folder:
        yield (folder := parent)


def is_shared(folder: str) -> bool:
    """Whether this is the home folder, the temp folder or the root, which hold unrelated things."""
    shared = _spellings(os.path.expanduser("~"), "/tmp", *map(os.environ.get, ("TMPDIR", "TEMP", "TMP")))
    return os.path.dirname(folder) == folder or os.path.normcase(folder) in shared


@lru_cache(maxsize=4)
def _spellings(*folders: str | None) -> set[str]:
    spellers = (os.path.abspath, os.path.realpath)
    return {os.path.normcase(spell(folder)) for folder in folders if folder for spell in spellers}


def _folder_of(path: str) -> str:
    path = os.path.abspath(path)
    return path if os.path.isdir(path) else os.path.dirname(path)


def _holds(folder: str, marker: str) -> bool:
    if not any(sign in marker for sign in "*?{["):
        return os.path.exists(os.path.join(folder, marker))
    try:
        return any(matches((marker,), name) for name in os.listdir(folder))
    except OSError:
        return False


def _is_cargo_workspace(folder: str) -> bool:
    # Not parsed, so that a mistake in the manifest does not move the root.
    try:
        manifest = read(os.path.join(folder, "Cargo.toml"))
    except UserError:
        return False
    return bool(re.search(r"^\s*\[\s*workspace\s*[\].]", manifest or "", re.MULTILINE))
