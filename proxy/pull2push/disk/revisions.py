"""Which commits or stashes a command took files from. All of it blocks."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from pull2push.disk import marks
from pull2push.disk.git import git, name_in, names_in

_MAX_COMMITS, _MAX_COMPARED, _MAX_SOURCES = 200, 20, 3
# What an operation that stopped at a conflict was bringing in.
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD")


@dataclass(frozen=True)
class Tips:
    """The commits that a checkout has names for."""

    head: str
    # The latest first.
    stashes: list[str]
    branches: list[str]
    # Git writes its index whenever it writes files.
    index: str
    index_mark: int | None

    @property
    def outdated(self) -> bool:
        return marks.at(self.index) != self.index_mark

    @staticmethod
    def read(root: str, env: Mapping[str, str]) -> "Tips | None":
        """None where there is no commit."""
        named = _lines(git(root, env, "rev-parse", "--git-path", "index", "HEAD", "--branches", "--remotes"))
        if len(named) < 2:
            return None
        index = os.path.join(root, named[0])
        stashes = _lines(git(root, env, "rev-list", "--walk-reflogs", "--ignore-missing", "refs/stash", "--"))
        return Tips(named[1], stashes, named[2:], index, marks.at(index))


@dataclass
class Sources:
    commits: list[str] = field(default_factory=list)
    # A stash keeps these apart from its commit.
    untracked: set[str] = field(default_factory=set)


def sources(
    root: str, env: Mapping[str, str], before: Tips, after: Tips, began: float, changed: Sequence[str]
) -> Sources:
    """For a command that began at that time of the system's, and changed these files."""
    present = [path for path in changed if os.path.isfile(path)][:_MAX_COMPARED]
    known = [before.head, *before.stashes[:_MAX_COMMITS], *before.branches[:_MAX_COMMITS]]
    sharing = _sharing(root, env, known, present)
    whole = [commit for commit, shared in sharing.items() if shared == len(present)]
    popped = [stash for stash in before.stashes if stash not in after.stashes]
    commits = [commit for commit in _merged(root, env, before, began) if commit != before.head]
    commits += [before.head] if before.head in sharing else []
    commits += popped or ([] if commits else whole[:1])
    result = Sources([*dict.fromkeys(commits)][:_MAX_SOURCES])
    for untracked in (f"{stash}^3" for stash in (popped or before.stashes)[:1]):
        names = names_in(git(root, env, "ls-tree", "-rz", "--name-only", untracked))
        paths = {os.path.normpath(os.path.join(root, name)) for name in names}.intersection(changed)
        if _sharing(root, env, [untracked], sorted(paths)[:_MAX_COMPARED]):
            result.untracked = paths
    return result


def _merged(root: str, env: Mapping[str, str], before: Tips, began: float) -> list[str]:
    """What is checked out or being merged; for a commit that the command made, where it came from."""
    heads = _objects(root, env, ("HEAD", *_UNFINISHED))
    older = (f"^{commit}" for commit in (before.head, *before.branches))
    asked = _as_lines([*filter(None, heads), *older])
    options = ("--timestamp", "--parents", "--ignore-missing", f"--max-count={_MAX_COMMITS}", "--stdin")
    rows = (line.split() for line in _lines(git(root, env, "rev-list", *options, stdin=asked)))
    # One that was fetched, or made in another worktree, is new here too, but has an earlier date.
    made = {commit: parents for date, commit, *parents in rows if int(date) >= int(began)}
    reached = [*heads, *(parent for parents in made.values() for parent in parents)]
    reached += _originals(root, env, [*made], before) if made else []
    return [commit for commit in reached if commit and commit not in made]


def _originals(root: str, env: Mapping[str, str], made: list[str], before: Tips) -> list[str]:
    """A commit that is picked or rebased keeps its author, that one's date, and its subject."""

    def described(revisions: list[str], *options: str) -> list[tuple[str, str, str]]:
        options += ("--format=%H %at %ae %s", "--ignore-missing", f"--max-count={_MAX_COMMITS}", "--stdin")
        return [
            line.partition(" ")
            for line in _lines(git(root, env, "log", *options, stdin=_as_lines(revisions)))
        ]

    copies = {description for _, _, description in described(made, "--no-walk")}
    elsewhere = described([*before.branches, f"^{before.head}"])
    return [commit for commit, _, description in elsewhere if description in copies]


def _sharing(root: str, env: Mapping[str, str], commits: list[str], paths: list[str]) -> dict[str, int]:
    """For each commit that has some of these files as they are now, how many."""
    names = [name_in(root, path) for path in paths if "\n" not in path]
    blobs = _lines(git(root, env, "hash-object", "--", *names)) if names else []
    if not blobs:
        return {}
    commits = [*dict.fromkeys(commits)]
    stored = iter(_objects(root, env, (f"{commit}:{name}" for commit in commits for name in names)))
    counts = {commit: sum(next(stored, None) == blob for blob in blobs) for commit in commits}
    return {commit: count for commit, count in counts.items() if count}


def _objects(root: str, env: Mapping[str, str], names: Iterable[str]) -> list[str | None]:
    output = git(root, env, "cat-file", "--batch-check=%(objectname)", stdin=_as_lines(names))
    return [None if " " in line else line for line in _lines(output)]  # "NAME missing"


def _as_lines(items: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{item}\n" for item in items))


def _lines(output: bytes | None) -> list[str]:
    return os.fsdecode(output or b"").split("\n")[:-1]
