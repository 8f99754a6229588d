"""What a project's files held when it was first seen, for a baseline when no server was there to see it."""

import os
import zlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from pull2push.disk import files
from pull2push.disk.git import git

MAX_KEPT = 8 * 1024 * 1024


@dataclass
class Earlier:
    # None is a file that did not exist.
    texts: dict[str, str | None] = field(default_factory=dict)
    # False if some text is that of the last commit, where a later one may have been in force.
    exact: bool = True
    # Whether some file's past is not known at all.
    unknown: bool = False


class Texts:
    """Files' texts in bounded memory. Past the bound only the fact remains that a text was offered."""

    def __init__(self) -> None:
        self.packed: dict[str, bytes | None] = {}
        self.lost: set[str] = set()
        self._size = 0

    def keep(self, path: str, text: str | None = None) -> None:
        """Keep this text, or else the file as it is now."""
        if self._size >= MAX_KEPT:
            return self.lose(path)
        text = files.read(path) if text is None else text
        return self._put(path, None if text is None else zlib.compress(text.encode(errors="replace"), 1))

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

    def text(self, path: str) -> str | None:
        packed = self.packed[path]
        return None if packed is None else zlib.decompress(packed).decode()


class Baseline:
    """The last commit, and the texts of the files that differed from it."""

    def __init__(self, root: str, env: Mapping[str, str]) -> None:
        self._root, self._env = root, env
        self.kept = Texts()
        # Of any other file nothing was kept, so its being absent from `kept` says nothing.
        self.covers: Callable[[str], bool] = lambda _: True
        head = git(root, env, "rev-parse", "--verify", "HEAD")
        self.commit = head.decode().strip() if head else None

    def earlier(self, paths: Collection[str], later: Texts) -> Earlier:
        """The earlier state of these files; `later` has those seen since. Blocks."""
        result, rest = Earlier(), list[str]()
        for path in paths:
            source = later if path in later.packed or path in later.lost else self.kept
            if path in source.packed:
                result.texts[path] = source.text(path)
            elif self.commit and "\n" not in path:
                result.exact &= path not in source.lost and self.covers(path)
                rest.append(path)
            elif path not in source.lost and self.covers(path):
                result.texts[path] = None
        names = (os.path.relpath(path, self._root).replace(os.sep, "/") for path in rest)
        asked = os.fsencode("".join(f"{self.commit}:{name}\n" for name in names))
        output = git(self._root, self._env, "cat-file", "--batch", stdin=asked) if rest else None
        at = 0
        for path in rest if output else ():
            assert output
            end = output.index(b"\n", at)
            size = output[at:end].rpartition(b" ")[2]
            found = size.isdigit()
            at = end + 1 + (int(size) + 1 if found else 0)
            result.texts[path] = output[end + 1 : at - 1].decode("utf-8-sig", "replace") if found else None
        result.unknown = len(result.texts) < len(paths)
        return result
