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
        # Both are None if nothing can be written.
        self._folder: str | None = None
        self._copy: str | None = None
        self._handled: set[str] = set()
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
        """`changed` own files and `ignored` ones differ from the baseline. A later call adds to these."""
        if not self._tried:
            self._tried = True
            self._folder = await self._cleanup.enter_async_context(caches.passing())
        fresh = [path for path in changed if path not in self._handled]
        if self._folder and (fresh or self._copy is None):
            try:
                await anyio.to_thread.run_sync(self._build, run, baseline, fresh, created, ignored)
            except OSError:
                self._folder = self._copy = None

    def _build(
        self,
        run: Run,
        baseline: Baseline,
        changed: list[str],
        created: Collection[str],
        ignored: Collection[str],
    ) -> None:
        assert self._folder
        root = run.project
        absent = {path for path in (*changed, *ignored) if path in created}
        kept = [path for path in ignored if path in baseline.kept.packed]
        earlier = baseline.earlier([path for path in (*changed, *kept) if path not in absent], Texts())
        absent |= {path for path, content in earlier.contents.items() if content is None}

        def is_generated(folder: str) -> bool:
            paths = (folder, os.path.join(folder, "file"))
            return any(selects(self._generated, root, path) for path in paths)

        if self._copy is None:
            self._copy = mirror.place_in(os.path.join(self._folder, "past"), root)
            os.makedirs(self._copy)
            mirror.update(root, self._copy, run.files(), without=absent, is_written=is_generated)
        at = replace(run, root=self._copy).at
        for path in absent:
            if mirror.holds(self._copy, os.path.dirname(at(path))):
                mirror.remove(at(path))
        for path, content in earlier.contents.items():
            if content is None or mirror.write(self._copy, at(path), content):
                self.restored.add(path)
        self.unsure |= (set(changed) - absent - self.restored) | earlier.guessed
        self._handled.update(changed)

    async def of_commit(
        self, judgement: Judgement, baseline: Baseline, changed: Collection[str], env: Mapping[str, str]
    ) -> Judged | None:
        """For a baseline that is just a commit. The answer stands until an ignored file changes."""
        state = baseline.commit, judgement.ignored_changed
        if judgement.at_commit is None or judgement.at_commit[0] != state:
            await self.rebuild(judgement.template, baseline, changed)
            judged = await self.judged(judgement, env)
            judgement.at_commit = (state, judged) if judged else None
            return judged
        return judgement.at_commit[1]

    async def judged(self, judgement: Judgement, env: Mapping[str, str]) -> Judged | None:
        """None if it cannot be had, as when the checker fails on the project as it was."""
        if self._folder is None or self._copy is None:
            return None
        cache = os.path.join(self._folder, str(id(judgement)))
        os.makedirs(cache, exist_ok=True)
        run = replace(judgement.template, root=self._copy, cache=cache, env=env)
        if not os.path.exists(run.at(judgement.part.manifest or judgement.part.folder)):
            return Judged(Verdict(), {})
        try:
            return await judge(judgement.checker, run)
        except UserError:
            return None
