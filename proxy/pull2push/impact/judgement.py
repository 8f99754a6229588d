"""One part's standing with its checker: its last verdict, and whether a change has overtaken that."""

import os
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, replace

import anyio
import anyio.to_thread

from pull2push.backend.client import selects
from pull2push.core.findings import Finding, findings
from pull2push.core.order import tick
from pull2push.disk import files, marks, mirror
from pull2push.disk.changes import CHANGED, DELETED, Change
from pull2push.disk.ignore import installed, is_cache
from pull2push.disk.journal import Journal
from pull2push.impact import caches
from pull2push.impact.checker import Checker, Run, Verdict
from pull2push.impact.parts import Part
from pull2push.wire.uris import inside

# No file has this mark.
_OVERTAKEN = -2


@dataclass
class Judged:
    """A verdict in the project's own paths, with its diagnostics as findings."""

    verdict: Verdict
    findings: dict[str, list[Finding]]


async def judge(checker: Checker, run: Run) -> Judged:
    verdict = await checker.run(run)
    return await anyio.to_thread.run_sync(_judged, verdict, run)


def _judged(verdict: Verdict, run: Run) -> Judged:
    def home(path: str) -> str:
        return run.spelled(mirror.origin(run.root, run.project, path))

    found = {}
    for path, items in verdict.diagnostics.items():
        reworded = (
            item | {"message": mirror.reworded(run.root, run.project, item["message"])} for item in items
        )
        distinct = {repr(item): item for item in reworded}  # a file of two projects can be told of twice
        found[home(path)] = findings(
            home(path), [*distinct.values()], files.read(path) or "", verdict.encoding
        )
    checked = {*map(home, verdict.checked), *found}
    # A checker that came to a file through a link has judged the file that an agent edits.
    real_folders = {folder: os.path.realpath(folder) for folder in set(map(os.path.dirname, checked))}
    checked |= {os.path.join(real_folders[os.path.dirname(p)], os.path.basename(p)) for p in checked}
    reads = None if verdict.reads is None else checked.union(map(home, verdict.reads))
    hidden, unchecked = set(map(home, verdict.hidden)), {home(p): why for p, why in verdict.unchecked.items()}
    return Judged(Verdict({}, checked, reads, hidden, unchecked), found)


class Judgement:
    def __init__(self, part: Part, checker: Checker, template: Run, journal: Journal) -> None:
        self.part, self.checker, self.template = part, checker, template
        self.root = template.project
        self.judged: Judged | None = None
        self.failure: str | None = None
        # What it said of the commit that `check` last compared with, after what that answer depends on.
        self.at_commit: tuple[object, Judged] | None = None
        self.seconds = 0.0
        # When the run that gave `judged` or `failure` began.
        self.began = 0
        # A run must begin after `required`, and none that began before `changed` can be believed.
        self.required = self.changed = 0
        # The last change to an ignored file that it reads, and to one that it may have come to read.
        # These stop no run, or a dev server would starve the check. They count once an answer is wanted.
        self._regenerated = self._suspected = 0
        self._reads: set[str] | None = None
        self._read_folders: set[str] = set()
        # While its reads are not known: the changes that matter only if it reads those files.
        self._unsorted: dict[str, Change] = {}
        self._marks: dict[str, int | None] = {}
        self._journal, self._to_probe = journal, False
        for path, (change, moment) in (journal.own | journal.ignored).items():
            self.note(path, change, moment, ())

    @property
    def stale(self) -> bool:
        return self.began < max(self.required, self.changed) or bool(self._unsorted) or self._to_probe

    @property
    def touched(self) -> int:
        """When something last changed that it reads or may read."""
        return max(self.changed, self.ignored_changed)

    @property
    def ignored_changed(self) -> int:
        """The same for packages and generated files alone."""
        return max(self._regenerated, self._suspected)

    def trust(self, trusted: bool) -> None:
        if trusted != self.template.trusted:
            self.template, self.required = replace(self.template, trusted=trusted), self.began and tick()

    def require(self, *, final: bool) -> None:
        self.required = max(self.required, self._regenerated, self._suspected if final else 0)

    def note(self, path: str, change: Change, moment: int, folders: Iterable[str]) -> None:
        """`folders` are those of all parts."""
        part, root = self.part, self.root
        is_source, is_read = selects(part.sources, root, path), path in (self._reads or ())
        is_input = selects(part.inputs, root, path)
        may_be_read = is_source or selects(self.checker.may_read, root, path)
        if selects(self.checker.generates, root, path):
            return
        if change.ignored:
            if is_cache(path):
                return
            if is_read or (installed(path) and (change.folder or may_be_read or is_input)):
                self._regenerated = max(self._regenerated, moment)
            elif (change.folder or may_be_read or is_input) and self._may_come_to_read(path, change):
                self._suspected = max(self._suspected, moment)
        elif change.folder or not (is_read or is_input or may_be_read):
            return
        elif is_read or is_input:
            self.changed = max(self.changed, moment)
        elif self._reads is None:
            if change.kind == DELETED or (is_source and inside(part.folder, path)):
                self.changed = max(self.changed, moment)
            else:
                self._unsorted[path] = change
        elif self._may_come_to_read(path, change) and self._reaches(path, folders):
            self.changed = max(self.changed, moment)

    def bears_on(self, path: str) -> bool:
        """Whether it reads this file or, if that is not known, may."""
        if selects(self.checker.generates, self.root, path):
            return False
        if self._reads is not None:
            return path in self._reads
        return self.may_be_changed_by(path)

    def may_be_changed_by(self, path: str) -> bool:
        """Whatever the change was: it may have made the file, or have ended the use of it."""
        return selects((*self.part.sources, *self.part.inputs, *self.checker.may_read), self.root, path)

    def concerns(self, path: str) -> bool:
        """Whether it reads this file, or has it as a setting or among the sources of its folder."""
        return (
            self.bears_on(path)
            or self.part.holds(self.root, path)
            or selects(self.part.inputs, self.root, path)
        )

    def uses_output_of(self, other: "Judgement", path: str) -> bool:
        """Whether it knows the other's source file only by what was built from it before its last change."""
        folder, own = other.part.folder, other._reads or set()
        if self._reads is None or path in self._reads or path not in own or inside(folder, self.part.folder):
            return False
        if not any(inside(folder, each) for each in self._read_folders):
            return False
        built = (each for each in self._reads - own if inside(folder, each) and not installed(each))
        dates = [sight.info.st_mtime for sight in map(marks.look, built) if sight]
        return bool(dates and (source := marks.look(path)) and max(dates) < source.info.st_mtime)

    def clears(self, path: str) -> bool:
        return self.judged is not None and self.judged.verdict.clears(path)

    def _may_come_to_read(self, path: str, change: Change) -> bool:
        return self._reads is None or (
            change.kind != DELETED and (change.kind != CHANGED or change.maybe_new)
        )

    def _reaches(self, path: str, folders: Iterable[str]) -> bool:
        """Whether a new file can be one of its own, mend a failed look-up, or take over one that worked."""
        if inside(self.part.folder, path) or self.judged is None or self.judged.findings:
            return True
        owner = max((folder for folder in folders if inside(folder, path)), key=len, default=self.root)
        return any(inside(owner, folder) for folder in self._read_folders)

    async def renew(
        self, env: Mapping[str, str], began: int, catch_up: Callable[[], Awaitable[None]]
    ) -> bool:
        """Run the checker. False if it turns out to read none of the changed files. Raises UserError."""
        wall_time, clock = time.time(), anyio.current_time()
        async with caches.lasting(f"{self.root} {self.checker}") as cache:
            run = replace(self.template, cache=cache, env=env)
            if self.began >= max(self.required, self.changed):
                reads = await self.checker.reads(run)
                if reads is not None:
                    self._learn(reads)
                    await self._mark(reads, wall_time)
                    rewritten = await anyio.to_thread.run_sync(self._journal.rewritten, self._marks)
                    self._unsorted = {
                        path: change for path, change in self._unsorted.items() if path in reads
                    }
                    self._unsorted |= dict.fromkeys(rewritten, Change(CHANGED))
                if not self._unsorted:
                    self._to_probe = False
                    return False
            self._to_probe = False
            if self._unsorted:
                self.changed, self._unsorted = max(self.changed, began), {}
            judged = await judge(self.checker, run)
        self.seconds = anyio.current_time() - clock
        self._learn(judged.verdict.reads)
        await self._mark(judged.verdict.reads or judged.verdict.checked, wall_time)
        await catch_up()  # so that a change during the run is heard of before the verdict is believed
        self.judged, self.failure, self.began = judged, None, began
        return True

    def fail(self, cause: str, began: int) -> None:
        self.judged, self.failure, self.began = None, cause, began
        self._unsorted, self._to_probe = {}, False

    def _learn(self, reads: set[str] | None) -> None:
        self._reads = reads
        self._read_folders = {
            folder for folder in set(map(os.path.dirname, reads or ())) if not installed(folder)
        }

    async def _mark(self, paths: Iterable[str], wall_time: float) -> None:
        """Note the files as it read them. One that was written meanwhile, unseen, gets no mark."""

        def look() -> dict[str, int | None]:
            found: dict[str, int | None] = {}
            for path in paths:
                if not selects(self.checker.generates, self.root, path):
                    sight = marks.look(path)
                    overtaken = sight and wall_time <= marks.written(sight.info) <= time.time()
                    found[path] = _OVERTAKEN if overtaken else sight and sight.mark
            return found

        self._marks = await anyio.to_thread.run_sync(look)

    async def compare(self) -> None:
        """Make sure that the disk has what the verdict saw, whatever the watcher believes."""
        seen = self._marks

        def differs() -> bool:
            return any(marks.at(path) != mark for path, mark in seen.items())

        if self.failure:
            self.required = tick()
        elif self._reads is None and self.judged is None:
            # A generator whose input changed may have written into a package, where nothing is watched.
            self._to_probe = bool(self._journal.own)
        elif not self.stale and await anyio.to_thread.run_sync(differs):
            self.required = self._regenerated = tick()
