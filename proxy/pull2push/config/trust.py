"""Which projects may run their own code.

The store maps a repository to its checkouts, and each of those to a digest of the configuration entries
that the user saw there. Any checkout of the repository whose entries have one of the digests is trusted.
A repository with no checkouts was revoked, and then an agent's word for it does not count.
"""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal

from pull2push.config.read import read
from pull2push.config.roots import is_shared
from pull2push.home import UserError, folder

# The keys of a server's table that cannot make anything run. Every other key, and any new one, needs trust.
SAFE_KEYS = frozenset({"files", "language_ids", "project_files"})
_VERSION = 1
_LOCK_SECONDS = 10

# Tables by name, under "servers" and "checkers". A kind with no table is left out.
Entries = dict[str, dict[str, Any]]
_vouched: set[str] = set()


def store_file() -> str:
    return os.path.join(folder("data"), "trust.json")


def hint(project: str) -> str:
    return f"To allow it, the user can run `pull2push trust` in {project}."


def entries(layer: Mapping[str, Any]) -> Entries:
    """The part of a project's configuration that needs trust."""
    servers = {
        name: guarded
        for name, table in layer.get("servers", {}).items()
        if (guarded := {key: value for key, value in table.items() if key not in SAFE_KEYS})
    }
    found = {"servers": servers, "checkers": layer.get("checkers")}
    return {kind: tables for kind, tables in found.items() if tables}


def state(project: str, entries: Entries) -> Literal["trusted", "lapsed", "unknown"]:
    checkouts = _stored().get(repository(project))
    revoked = checkouts == {}
    if is_vouched(project) and not revoked:
        return "trusted"
    if not checkouts:
        return "unknown"
    return "trusted" if _digest(entries) in checkouts.values() else "lapsed"


def vouch(project: str) -> None:
    """The user trusted this repository in the agent that calls us. That holds for this process only."""
    if not is_shared(project):
        _vouched.add(repository(project))


def is_vouched(project: str) -> bool:
    return bool(_vouched) and repository(project) in _vouched


def grant(project: str, entries: Entries) -> None:
    with _editing() as repositories:
        repositories.setdefault(repository(project), {})[os.path.realpath(project)] = _digest(entries)


def revoke(project: str) -> bool:
    """Ends the trust in the project and its worktrees, an agent's too. False if none had been granted."""
    with _editing() as repositories:
        name = repository(project)
        was_granted = bool(repositories.get(name))
        repositories[name] = {}
        return was_granted


def repository(project: str) -> str:
    """A name that a project shares with its worktrees alone: the path of their common `.git`."""
    real = os.path.realpath(project)
    own = os.path.join(real, ".git")
    try:
        link = read(own) or ""
        if link.startswith("gitdir:"):
            record = os.path.realpath(os.path.join(real, link.removeprefix("gitdir:").strip()))
            # Anyone can write a `.git` file that points at a trusted repository. Only git, run on
            # that repository, writes the record in it that points back here.
            back = os.path.join(record, (read(os.path.join(record, "gitdir")) or "").strip())
            records = os.path.dirname(record)
            if os.path.basename(records) == "worktrees" and os.path.samefile(os.path.dirname(back), real):
                own = os.path.dirname(records)
    except (UserError, OSError, ValueError):
        pass  # A folder, as in a main checkout, or a broken link: the project stands for itself.
    return os.path.normcase(own)


def _digest(entries: Entries) -> str:
    import hashlib

    # Stored digests of files without checkers are of the servers alone. A list cannot equal that table.
    servers = entries.get("servers", {})
    content = [servers, entries["checkers"]] if "checkers" in entries else servers
    return hashlib.sha256(json.dumps(content, sort_keys=True, default=vars).encode()).hexdigest()


def _stored() -> dict[str, dict[str, str]]:
    path = store_file()
    if (text := read(path)) is None:
        return {}
    try:
        store = json.loads(text)
    except (ValueError, RecursionError):
        store = None
    match store:
        case {"version": int(version)} if version > _VERSION:
            raise UserError(f"{path}: a newer pull2push wrote it, so no project is trusted. Upgrade.")
        case {"version": 1, "repositories": dict(found)} if all(type(v) is dict for v in found.values()):
            return found
    raise UserError(f"{path}: the file is damaged, so no project is trusted. Mend or delete it.")


@contextmanager
def _editing() -> Iterator[dict[str, dict[str, str]]]:
    from filelock import FileLock

    from pull2push.config.write import replace

    path = store_file()
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with FileLock(f"{path}.lock", timeout=_LOCK_SECONDS):
            repositories = _stored()
            yield repositories
            replace(path, json.dumps({"version": _VERSION, "repositories": repositories}, indent=2).encode())
    except OSError as error:
        raise UserError(f"{path}: cannot write it: {error}") from error
