"""What a project's files held when it was first seen, for a baseline when no server was there to see it."""

import io
import os
import zlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from pull2push.disk import files
from pull2push.disk.git import changed_in_git, git, last_commits, name_in
from pull2push.disk.marks import written
from pull2push.disk.tree import Tree
from pull2push.wire.uris import inside

MAX_KEPT = 8 * 1024 * 1024


@dataclass
class Earlier:
    # None is a file that did not exist.
    contents: dict[str, bytes | None] = field(default_factory=dict)
    # Those whose text is that of the last commit, where a later one may have been in force.
    guessed: set[str] = field(default_factory=set)
    # Whether some file's past is not known at all, or is no text that a server can be given.
    unknown: bool = False

    @cached_property
    def texts(self) -> dict[str, str | None]:
        return {path: files.text_of(content) for path, content in self.contents.items()}

    @property
    def exact(self) -> bool:
        return not self.guessed


class Texts:
    """Files' texts in bounded memory. Past the bound only the fact remains that a text was offered."""

    def __init__(self) -> None:
        self.packed: dict[str, bytes | None] = {}
        self.lost: set[str] = set()
        self._size = 0

    def keep(self, path: str, content: bytes | None = None) -> None:
        """Keep this content, or else the file as it is now."""
        if self._size >= MAX_KEPT:
            return self.lose(path)
        content = files.content(path) if content is None else content
        return self._put(path, None if content is None else zlib.compress(content, 1))

    def update(self, later: "Texts") -> None:
        for path in later.lost:
            self.lose(path)
        for path, packed in later.packed.items():
            self._put(path, packed)

    def _put(self, path: str, packed: bytes | None) -> None:
        self.lose(path)
        if self._size < MAX_KEPT:
            self.packed[path] = packed
            self._size += len(packed or b"")
            self.lost.discard(path)

    def lose(self, path: str) -> None:
        self._size -= len(self.packed.pop(path, None) or b"")
        self.lost.add(path)

    def content(self, path: str) -> bytes | None:
        packed = self.packed[path]
        return None if packed is None else zlib.decompress(packed)


class Baseline:
    """A commit, and the texts of the files that differed from it. Making one blocks."""

    def __init__(self, root: str, env: Mapping[str, str], revision: str = "HEAD") -> None:
        self._root, self._env = root, env
        self.kept = Texts()
        # Of any other file nothing was kept, so its being absent from `kept` says nothing.
        self.covers: Callable[[str], bool] = lambda _: True
        self._commits = last_commits(root, env, revision)
        self.commit = self._commits.get(root)

    def earlier(self, paths: Collection[str], later: Texts) -> Earlier:
        """The earlier state of these files; `later` has those seen since. Blocks."""
        result, by_checkout = Earlier(), dict[str, list[str]]()
        for path in paths:
            source = later if path in later.packed or path in later.lost else self.kept
            if path in source.packed:
                result.contents[path] = source.content(path)
            elif self.commit and "\n" not in path:
                if path in source.lost or not self.covers(path):
                    result.guessed.add(path)
                holders = (checkout for checkout in self._commits if inside(checkout, path))
                by_checkout.setdefault(max(holders, key=len, default=self._root), []).append(path)
            elif path not in source.lost and self.covers(path):
                result.contents[path] = None
        for checkout, rest in by_checkout.items():
            result.contents |= self._committed(checkout, [path for path in rest if inside(checkout, path)])
        is_binary = any(b"\0" in content for content in result.contents.values() if content)
        result.unknown = is_binary or len(result.contents) < len(paths)
        return result

    def _committed(self, checkout: str, paths: list[str]) -> dict[str, bytes | None]:
        asked = "".join(f"{self._commits[checkout]}:{name_in(checkout, path)}\n" for path in paths)
        output = git(checkout, self._env, "cat-file", "--batch", stdin=os.fsencode(asked))
        contents: dict[str, bytes | None] = {}
        answers = io.BytesIO(output or b"")
        for path in paths if output else ():
            size = answers.readline().split()[-1]  # or "missing"
            contents[path] = answers.read(int(size) + 1)[:-1] if size.isdigit() else None
        return contents


def take(
    tree: Tree, env: Mapping[str, str], wanted: Callable[[str], bool], since: float | None
) -> tuple[Baseline, list[str]]:
    """The project as it is now, and the files that were written after `since`. Blocks."""
    baseline = Baseline(tree.root, env)
    dirty = changed_in_git(tree.root, env) if baseline.commit else None
    if dirty is None:
        baseline.commit = None
    own = list(tree.files(wanted) if dirty is None else filter(wanted, dirty))
    for path in (*own, *filter(wanted, tree.file_links.copy())):  # of a link, git has only where it leads
        baseline.kept.keep(path)
    # Generated source, which git has no earlier text of. Build output can be large, so it gets less room.
    room = MAX_KEPT
    for path in tree.ignored_files(wanted):
        if (room := room - len(content := files.content(path) or b"")) < 0:
            break
        baseline.kept.keep(path, content)
    baseline.covers = wanted
    return baseline, [path for path in own if since is not None and _written_since(path, since)]


def _written_since(path: str, moment: float) -> bool:
    """For a missing file, whether its folder was."""
    while not os.path.lexists(path) and os.path.dirname(path) != path:
        path = os.path.dirname(path)
    try:
        return written(os.lstat(path)) >= moment
    except OSError:
        return True
