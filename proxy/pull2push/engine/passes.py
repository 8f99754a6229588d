"""Both passes over one project, and the ledger that they share: which findings can be believed now."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

import anyio

from pull2push.backend import file_events
from pull2push.backend.disk_backend import DiskBackend
from pull2push.core.findings import Finding
from pull2push.core.ledger import Ledger
from pull2push.disk.baseline import Baseline
from pull2push.disk.disk import Disk
from pull2push.disk.journal import Journal
from pull2push.engine import registry
from pull2push.engine.detection import Detected
from pull2push.impact.account import Account
from pull2push.impact.quick_pass import QuickPass
from pull2push.impact.verdicts import Verdicts
from pull2push.transport.log import log

_WARNING = 2
# A server that differs from its checker by design is not worth a cold start more often than this.
_RESTART_SECONDS = 600


@dataclass
class Standing:
    """The findings that changes caused, and that have not gone."""

    believed: list[Finding] = field(default_factory=list)
    # Those that a verdict is about to confirm or withdraw.
    awaited: list[Finding] = field(default_factory=list)


@dataclass(frozen=True)
class _Judges:
    """The checkers that have the last word on what one server says of one file."""

    # Those whose verdict on it stands, and those whose entered verdict a change has overtaken.
    present: list[Account]
    earlier: list[Account]
    # Whether a verdict on it is to come.
    is_due: bool

    @classmethod
    def of(cls, settled: Sequence[Account], pending: Sequence[Account], server: str, path: str) -> "_Judges":
        settled, pending = (
            [each for each in accounts if server in each.judgement.part.server_names]
            for accounts in (settled, pending)
        )
        return cls(
            [each for each in settled if each.judgement.clears(path)],
            [each for each in pending if each.entered and not each.behind and each.judgement.clears(path)],
            any(each.judgement.bears_on(path) for each in pending),
        )


class Passes:
    def __init__(self, disk: Disk, journal: Journal, start: Callable[..., None]) -> None:
        self._journal, self._start = journal, start
        self.ledger = Ledger()
        self.quick: dict[DiskBackend, QuickPass] = {}
        self.verdicts = Verdicts(disk, journal, self.ledger, start)
        self.verdicts.on_missed = self._missed
        # How often a verdict had a new error that the quick pass lacked, and refuted one that it had.
        self.missed = self.refuted = 0
        self._restarted: dict[QuickPass, float] = {}

    def quick_pass(self, backend: DiskBackend, baseline: Baseline) -> QuickPass:
        if backend not in self.quick:
            analyzer_for = registry.support_for(backend.server).analyzer
            quick = self.quick[backend] = QuickPass(backend, baseline, self.ledger, self._start, analyzer_for)
            backend.listeners.append(quick.note)
            for path, (change, moment) in self._journal.own.items():
                if file_events.cares(backend, path, change):
                    quick.note({path: change}, moment)
        return self.quick[backend]

    def standing(
        self, detected: Detected, quick: Sequence[QuickPass], accounts: Sequence[Account]
    ) -> Standing:
        """By these of the passes. Where a server differs from a present verdict, it is overruled here."""
        settled = [each for each in accounts if not self.verdicts.pending(each)]
        pending = [each for each in accounts if each not in settled]
        unchanged = [each for each in settled if each.judgement.touched < each.judgement.began]
        for found in [f for f in self.ledger.disputed if any(each.holds(f) for each in unchanged)]:
            self.ledger.uphold(found)
        result, judges = Standing(), cache(partial(_Judges.of, settled, pending))
        for found in list(self.ledger.new):
            if any(account.holds(found) for account in settled):
                result.believed.append(found)
            elif giver := next((each for each in quick if each.holds(found)), None):
                self._weigh(found, giver, detected, judges(giver.backend.server.name, found.path), result)
            elif any(account.holds(found) for account in pending):
                result.awaited.append(found)
        return result

    def _weigh(
        self, found: Finding, giver: QuickPass, detected: Detected, judges: _Judges, result: Standing
    ) -> None:
        """Place a finding that only a server vouches for."""
        admitted = found.judged or detected.admits(giver.backend.server.name, found.path, found.item)
        # A verdict has no say on what came after it.
        outdated = [each for each in judges.present if found.born > each.judgement.began]
        for account in outdated:
            account.judgement.required = max(account.judgement.required, found.born)
        if outdated or judges.is_due:
            # Where the server could not be shown the past, the last verdict lacked this finding.
            found.certain |= admitted and not found.judged and bool(outdated or judges.earlier)
            (result.believed if admitted and found.certain else result.awaited).append(found)
        elif found.severity <= _WARNING and judges.present:
            self.ledger.refute(found)
            if admitted and found.certain and found.severity == 1:
                self.refuted += 1
                self._realign(giver, found)
        elif admitted:
            result.believed.append(found)

    def _missed(self, findings: Sequence[Finding]) -> None:
        for found in findings:
            for quick in self.quick.values():
                if not quick.behind and file_events.serves(quick.backend, found.path):
                    self.missed += 1
                    if quick.files.was_checked(found.path) and len(self.verdicts.accounts) == 1:
                        self._realign(quick, found)
                    break

    def _realign(self, quick: QuickPass, found: Finding) -> None:
        """Whichever of its caches has gone wrong, a new process has none."""
        backend, now = quick.backend, anyio.current_time()
        log.info("the passes disagree", server=backend.server.name, file=found.path, code=found.kind[1])
        if backend.live and backend.idle and now - self._restarted.get(quick, -math.inf) > _RESTART_SECONDS:
            self._restarted[quick] = now
            backend.stop()
            quick.start(reading=[found.path])
