"""Asking git, without running anything that a repository supplies and without writing into `.git`."""

import os
import subprocess
from collections.abc import Mapping

from pull2push.config import launch
from pull2push.config.roots import submodules
from pull2push.transport.process import NO_WINDOW

_GIT_SECONDS = 30
_SETTINGS = (
    *("core.fsmonitor=", f"core.hooksPath={os.devnull}", "diff.external=", "log.showSignature=false"),
    # Git would enter a submodule under that one's own configuration.
    *("diff.ignoreSubmodules=all", "status.submoduleSummary=false", "submodule.recurse=false"),
)
_VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",
    # A partial clone fetches what it lacks, by a command that its configuration names.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
}
# Set in a git hook, where they name the repository that the hook runs for.
_OF_ANOTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_CONFIG")
_DRIVER_KEYS = r"^(filter\..*\.(clean|smudge|process|required)|diff\..*\.(textconv|command))$"
_READS_NO_FILE = ("config", "rev-parse", "ls-tree")


def git(root: str, env: Mapping[str, str], *arguments: str, stdin: bytes = b"") -> bytes | None:
    """The output of a git command that only reads, or None if it failed. Blocks.

    Filters are off in a trusted project too, as Git LFS's would write into `.git`.
    """
    program = os.path.exists(os.path.join(root, ".git")) and launch.find("git", root, env, trusted=False)
    if not program:
        return None
    confined = launch.confined(root, env, _VARIABLES, trusted=False)
    own = {name: value for name, value in confined.items() if name not in _OF_ANOTHER_REPOSITORY}

    def run(*words: str, stdin: bytes = b"") -> "subprocess.CompletedProcess[bytes]":
        return subprocess.run(
            [program, "-C", root, *words], input=stdin, env=own, capture_output=True, timeout=_GIT_SECONDS,
            creationflags=NO_WINDOW,
        )  # fmt: skip

    try:
        drivers: list[str] = []
        if arguments[0] not in _READS_NO_FILE:
            listed = run("config", "-z", "--name-only", "--get-regexp", _DRIVER_KEYS)
            drivers = names_in(listed.stdout)
            # 1 means that there are none. `-c` cannot switch off a driver with "=" in its name.
            if listed.returncode not in (0, 1) or any("=" in key for key in drivers):
                return None
        settings = (*_SETTINGS, *(f"{key}=" for key in drivers))
        done = run(*(word for setting in settings for word in ("-c", setting)), *arguments, stdin=stdin)
    except (OSError, subprocess.SubprocessError):
        return None
    return None if done.returncode else done.stdout


def names_in(output: bytes | None) -> list[str]:
    """The items of a command's output under `-z`."""
    return os.fsdecode(output or b"").split("\0")[:-1]


def last_commits(root: str, env: Mapping[str, str], revision: str = "HEAD") -> dict[str, str]:
    """The commit to compare with, for the project's folder and for each of its submodules. Blocks.

    A submodule's is the one that its parent records, so that a commit inside it is a change to the parent.
    """
    commits: dict[str, str] = {}

    def add(checkout: str, *candidates: str | None) -> None:
        verified = (_object(checkout, env, f"{name}^{{commit}}") for name in candidates if name)
        if commit := next(filter(None, verified), None):
            commits[checkout] = commit
            for inner in submodules(checkout):
                if os.path.exists(os.path.join(inner, ".git")) and not os.path.islink(inner):
                    add(inner, _object(checkout, env, f"{commit}:{name_in(checkout, inner)}"), "HEAD")

    add(root, revision)
    return commits


def name_in(checkout: str, path: str) -> str:
    """What git calls a path below this checkout."""
    return path[len(checkout) + 1 :].replace(os.sep, "/")


def changed_in_git(root: str, env: Mapping[str, str], revision: str = "HEAD") -> list[str] | None:
    """The files that differ from a commit, in submodules too, or None outside git. Blocks."""
    changed = _uncommitted(root, env)
    if changed is None or (revision == "HEAD" and not submodules(root)):
        return changed
    for checkout, recorded in last_commits(root, env, revision).items():
        if checkout != root or revision != "HEAD":
            options = ("-r", "-z", "--name-only", "--no-renames", "--ignore-submodules")
            committed = names_in(git(checkout, env, "diff-tree", *options, recorded, "HEAD"))
            changed += [_path(checkout, name) for name in committed] + (_uncommitted(checkout, env) or [])
    return list(dict.fromkeys(changed))


def _uncommitted(checkout: str, env: Mapping[str, str]) -> list[str] | None:
    output = git(checkout, env, "status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules")
    return None if output is None else [_path(checkout, line[3:]) for line in names_in(output)]


def _object(checkout: str, env: Mapping[str, str], name: str) -> str | None:
    return (
        git(checkout, env, "rev-parse", "--verify", "--quiet", "--end-of-options", name) or b""
    ).decode().strip() or None


def _path(checkout: str, name: str) -> str:
    return os.path.normpath(os.path.join(checkout, name))
