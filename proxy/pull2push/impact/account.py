"""How one checker's verdicts enter the ledger: which of their findings are old, new, or may be either."""

import os
from collections.abc import Awaitable, Callable

import anyio.to_thread

from pull2push.core.findings import Finding, Source
from pull2push.core.ledger import Ledger, Span
from pull2push.disk.journal import Journal
from pull2push.impact.judgement import Judged, Judgement
from pull2push.impact.past import Past

# More findings than these that may be older would bury the rest.
_MAX_DOUBTFUL = 10


class Account:
    def __init__(self, judgement: Judgement, ledger: Ledger, journal: Journal) -> None:
        self.judgement, self._ledger, self._journal = judgement, ledger, journal
        # Its whole answers; and the errors that it stopped at, in files that may hide more.
        self._whole = Source(judgement.checker.name, final=True)
        self._early = Source(judgement.checker.name, final=True)
        # When the last run that the ledger has began.
        self.entered = 0
        self.note: str | None = None
        # The files of which it has never seen all errors. None until its past is known or needless.
        self._unseen: set[str] | None = None
        self._past_may_differ = False

    @property
    def behind(self) -> bool:
        return self.judgement.judged is not None and self.entered != self.judgement.began

    def passes_to(self, judgement: Judgement) -> bool:
        """Whether that is the same checker for the same project, with other settings."""
        parts = (self.judgement.part, judgement.part)
        is_same = len({(part.language, part.folder, part.manifest) for part in parts}) == 1
        return bool(self.entered) and is_same and judgement.checker.name == self.judgement.checker.name

    def holds(self, found: Finding) -> bool:
        """Whether its last verdict has this finding."""
        judged = self.judgement.judged
        is_hidden = judged is not None and found.path in judged.verdict.hidden
        return judged is not None and (self._early if is_hidden else self._whole) in found.sources

    def needs_past(self, now: Judged) -> bool:
        if self._unseen is not None or self.judgement.touched <= self._journal.began:
            return False
        return not all(self._ledger.explains(self._whole, *item) for item in now.findings.items())

    async def take_past(
        self, now: Judged, before: Judged | None, past: Past, catch_up: Callable[[], Awaitable[None]]
    ) -> None:
        journal, bears_on = self._journal, self.judgement.bears_on
        read = filter(bears_on, (before and before.verdict.reads) or ())
        rewritten = await anyio.to_thread.run_sync(journal.rewritten, read)
        await catch_up()  # an own file that was written just now is still as it was in the copy
        # What packages, large ignored folders and files with no known past broke looks old.
        self._past_may_differ = (
            any(path not in journal.own and path not in past.restored for path in rewritten)
            or any(map(bears_on, past.unsure - past.restored))
            or await anyio.to_thread.run_sync(journal.lost_a_package)
        )
        self._unseen = set(before.verdict.hidden) if before else set()
        # An own file may have been broken before the project was first seen.
        if before is None or any(path in journal.own and bears_on(path) for path in past.unsure):
            self._unseen |= now.verdict.checked - journal.created
        for path, found in before.findings.items() if before else ():
            # Also those that it stopped at: it may stop sooner for a while, and they must not return as new.
            self._ledger.remember(self._whole, path, found)

    def enter(self, now: Judged) -> list[Finding]:
        """Returns the new findings that no server had."""
        ledger, hidden, began = self._ledger, now.verdict.hidden, self.judgement.began
        born = began if self.judgement.touched > self._journal.began else 0
        known = {*ledger.files(self._whole), *ledger.files(self._early)}
        spelled = self.judgement.template.spelled
        deleted = [path for path in known if not os.path.exists(path) or spelled(path) != path]
        came: list[Finding] = []
        suspected = set(ledger.new)
        for path in [*now.findings, *(known - now.findings.keys())]:
            is_whole = path not in hidden
            span = Span(self.entered, born, certain=not (is_whole and path in (self._unseen or ())))
            source = self._whole if is_whole else self._early
            if not (is_whole or born):
                ledger.record(self._whole, path, now.findings.get(path, []), span)
            moved = ledger.record(source, path, now.findings.get(path, []), span, deleted)
            came += [found for found in moved if found.born and not found.gone]
            if is_whole:
                ledger.forget(self._early, [path])
        if self._unseen is not None or not (hidden and born):
            self._unseen = set(hidden) if self._unseen is None else self._unseen & hidden
        self.entered = began
        self._weigh_doubts([found for found in came if not found.certain], Span(0, began))
        return [found for found in came if found.certain and found not in suspected]

    def close(self) -> None:
        self._ledger.forget(self._whole)
        self._ledger.forget(self._early)

    def _weigh_doubts(self, doubtful: list[Finding], span: Span) -> None:
        ledger = self._ledger
        if self._past_may_differ:
            self._past_may_differ = False
            present = (ledger.current(self._whole, path) for path in ledger.files(self._whole))
            doubtful += [found for each in present for found in each if not found.born]
        listed = doubtful
        if len(listed) > _MAX_DOUBTFUL:
            listed = [found for found in doubtful if found.path in self._journal.own][:_MAX_DOUBTFUL]
            self.note = (
                f"it is not known which of {len(doubtful)} problems that {self.judgement.checker.name} "
                "reports are older than this session; `pull2push check --all` lists them."
            )
        for found in doubtful:
            if found not in listed:
                ledger.take_for_old(found)
            elif not found.born:
                ledger.doubt(found, span)
