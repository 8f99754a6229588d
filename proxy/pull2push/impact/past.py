"""What a checker said before the changes, learnt by running it on a copy with the earlier texts."""

import contextlib
import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import anyio.to_thread

from pull2push.backend.client import selects
from pull2push.disk import mirror
from pull2push.disk.baseline import Baseline, Texts
from pull2push.home import UserError
from pull2push.impact import caches
from pull2push.impact.checker import Run, Verdict
from pull2push.impact.judgement import Judged, Judgement, judge


class Past:
    def __init__(self, cleanup: contextlib.AsyncExitStack, judgements: Iterable[Judgement]) -> None:
        self._cleanup = cleanup
        self._generated = tuple(glob for each in judgements for glob in each.checker.generates)
        self._tried = False
        # None if nothing can be written.
        self._copy: str | None = None
        self._caches = ""
        # The changed files whose earlier text is not known, or only as that of the last commit.
        self.unsure: set[str] = set()
        self.restored: set[str] = set()

    async def rebuild(
        self,
        run: Run,
        baseline: Baseline,
        changed: Collection[str],
        created: Collection[str] = (),
        ignored: Collection[str] = (),
    ) -> None:
        """Make the copy, once. `changed` own files and `ignored` ones differ from the baseline."""
        root = run.project

        def is_generated(folder: str) -> bool:
            return any(
                selects(self._generated, root, path) for path in (folder, os.path.join(folder, "file"))
            )

        def build(folder: str) -> None:
            copy = mirror.place_in(os.path.join(folder, "past"), root)
            absent = {path for path in (*changed, *ignored) if path in created}
            kept = [path for path in ignored if path in baseline.kept.packed]
            earlier = baseline.earlier([path for path in (*changed, *kept) if path not in absent], Texts())
            absent |= {path for path, content in earlier.contents.items() if content is None}
            os.makedirs(copy)
            mirror.update(root, copy, run.files(), without=absent, is_written=is_generated)
            for path, content in earlier.contents.items():
                if content is None or mirror.write(copy, copy + path[len(root) :], content):
                    self.restored.add(path)
            self.unsure = (set(changed) - absent - self.restored) | earlier.guessed
            self._caches, self._copy = folder, copy

        if not self._tried and (folder := await self._cleanup.enter_async_context(caches.passing())):
            with contextlib.suppress(OSError):
                await anyio.to_thread.run_sync(build, folder)
        self._tried = True

    async def judged(self, judgement: Judgement, env: Mapping[str, str]) -> Judged | None:
        """None if it cannot be had, as when the checker fails on the project as it was."""
        if self._copy is None:
            return None
        cache = os.path.join(self._caches, str(id(judgement)))
        os.makedirs(cache, exist_ok=True)
        run = replace(judgement.template, root=self._copy, cache=cache, env=env)
        if not os.path.exists(run.at(judgement.part.manifest or judgement.part.folder)):
            return Judged(Verdict(), {})
        try:
            return await judge(judgement.checker, run)
        except UserError:
            return None
