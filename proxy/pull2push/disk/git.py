"""Asking git, without running anything that a repository supplies."""

import os
import shutil
import subprocess
from collections.abc import Mapping

from pull2push.transport.process import NO_WINDOW

_GIT_SECONDS = 30


def git(root: str, env: Mapping[str, str], *arguments: str, stdin: bytes = b"") -> bytes | None:
    """Git's output, or None if it failed. Takes no lock and starts no file monitor. Blocks."""
    folders = [folder for folder in env.get("PATH", os.defpath).split(os.pathsep) if os.path.isabs(folder)]
    program = shutil.which("git", path=os.pathsep.join(folders))
    if not program or not os.path.exists(os.path.join(root, ".git")):
        return None
    command = [program, "--no-optional-locks", "-c", "core.fsmonitor=false", "-C", root, *arguments]
    own = {
        name: value
        for name, value in env.items()
        if name not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    }
    try:
        return subprocess.run(
            command, input=stdin, env=own, capture_output=True, check=True, timeout=_GIT_SECONDS,
            creationflags=NO_WINDOW,
        ).stdout  # fmt: skip
    except (OSError, subprocess.SubprocessError):
        return None


def changed_in_git(root: str, env: Mapping[str, str]) -> list[str] | None:
    """The files that differ from the last commit, or None outside git. Blocks."""
    output = git(root, env, "status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules")
    if output is None:
        return None
    return [
        os.path.normpath(os.path.join(root, os.fsdecode(line[3:]))) for line in output.split(b"\0") if line
    ]
