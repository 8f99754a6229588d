"""When every file must be checked and a step has time for only some: which to take first."""

import os
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence

import anyio.to_thread

from pull2push.disk import files
from pull2push.disk.baseline import Earlier

# Past these, ranking would cost more time than it saves.
_MAX_FILES, _MAX_CHANGES, _MAX_WORDS = 5000, 50, 30
_WORD = re.compile(r"[A-Za-z_$][\w$]{2,}")


async def ranked(
    paths: Sequence[str], changed: Sequence[str], earlier: Callable[[], Awaitable[Earlier]]
) -> Sequence[str]:
    """First the files that name a changed file or use a word of a changed line. A rare word counts more."""
    if len(paths) > _MAX_FILES or not 0 < len(changed) <= _MAX_CHANGES:
        return paths
    texts = (await earlier()).texts
    return await anyio.to_thread.run_sync(_ranked, paths, {path: texts.get(path) for path in changed})


def _ranked(paths: Sequence[str], earlier: Mapping[str, str | None]) -> list[str]:
    words: set[str] = set()
    for path, text in earlier.items():
        lines = set((text or "").split("\n")) ^ set((files.read(path) or "").split("\n"))
        words.update(word for line in lines for word in _WORD.findall(line))
    names = ["/" + os.path.basename(path).partition(".")[0] for path in earlier]
    users: dict[str, list[str]] = {w: [] for w in (*names, *sorted(sorted(words), key=len)[-_MAX_WORDS:])}
    for path in paths:
        for word in filter((files.read(path) or "").__contains__, users):
            users[word].append(path)
    scores = dict.fromkeys(paths, 0.0)
    for group in users.values():
        for path in group:
            scores[path] += 1 / len(group)
    return sorted(paths, key=lambda path: -scores[path])
