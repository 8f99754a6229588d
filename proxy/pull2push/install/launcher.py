"""The command that starts pull2push for a client, whatever that client's PATH and folder."""

import hashlib
import ntpath
import os
import re
import shlex
import shutil
import sys
import sysconfig
import venv
from pathlib import Path

from pull2push.home import folder

_STAMP = "copied-from"
_PLAIN = re.compile(r"[\w.:\\/-]+")
# What neither shell of Windows expands between double quotes, and cmd survives when PowerShell drops them.
_QUOTABLE = re.compile(r"[\w.:\\/ ()'\u2019@+~#-]+")


def copy_folder() -> Path:
    return Path(folder("data"), "environment")


def command() -> list[str]:
    python = sys.executable
    if _is_throwaway():
        python = str(copy_folder() / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python"))
    return started_by(python)


def started_by(python: str) -> list[str]:
    # Without -P, a module in the project's folder would be imported in place of ours.
    return [python, "-P", "-m", "pull2push"]


def shell_line(words: list[str], platform: str = sys.platform) -> str:
    """The words as one line for `sh`, or on Windows for PowerShell."""
    if platform != "win32":
        return shlex.join(words)
    if all(map(_PLAIN.fullmatch, words)):
        return " ".join(words)  # PowerShell and cmd read this alike.
    # PowerShell takes typographic quotes for plain ones, and needs `&` to run a quoted name.
    quoted = (re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) for word in words)
    return " ".join(["&", *(f"'{word}'" for word in quoted)])


def line_for_any_shell(words: list[str], platform: str = sys.platform) -> str:
    """The same for a program that may use cmd in place of PowerShell. Only the first word may need quotes."""
    program, *arguments = words
    if platform != "win32" or _PLAIN.fullmatch(program) or not _QUOTABLE.fullmatch(program):
        return shell_line(words, platform)
    # No quoted name starts a program in both, but both can start cmd. Without `call` that would strip the
    # quotes, and without its folder a project's own cmd.bat would be found first.
    cmd = ntpath.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "cmd.exe")
    return " ".join([cmd, "/d", "/c", "call", f'"{program}"', *arguments])


def needs_copy() -> bool:
    stamp = copy_folder() / _STAMP
    return _is_throwaway() and not (stamp.exists() and stamp.read_text() == _fingerprint())


def copy() -> None:
    """Make a lasting copy of this environment. Its path never changes, as Codex's approval depends on it."""
    target = copy_folder()
    venv.create(target, clear=True, symlinks=sys.platform != "win32")
    packages = sysconfig.get_path("purelib", "venv", {"base": str(target)})
    shutil.copytree(sysconfig.get_path("purelib"), packages, dirs_exist_ok=True)
    (target / _STAMP).write_text(_fingerprint())


def _is_throwaway() -> bool:
    # `uvx` and `pipx run` make their environments inside a cache, which they mark with this standard tag.
    prefix = Path(sys.prefix).resolve()
    cached = any((parent / "CACHEDIR.TAG").exists() for parent in prefix.parents)
    return cached and prefix != copy_folder().resolve()


def _fingerprint() -> str:
    records = sorted(Path(sysconfig.get_path("purelib")).glob("*.dist-info/RECORD"))
    return hashlib.sha256(repr([sys.base_prefix, *map(Path.read_bytes, records)]).encode()).hexdigest()
