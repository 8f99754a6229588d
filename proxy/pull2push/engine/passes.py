"""Both passes over one project, and the ledger that they share: which findings can be believed now."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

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
        """By these of the passes. A server's finding that a present verdict lacks is refuted here."""
        settled = [each for each in accounts if not self.verdicts.pending(each)]
        pending = [each for each in accounts if each not in settled]
        result = Standing()
        for found in list(self.ledger.new):
            giver = next((each for each in quick if each.holds(found)), None)
            if any(account.holds(found) for account in settled):
                result.believed.append(found)
            elif giver is None:
                result.awaited += [found] if any(account.holds(found) for account in pending) else []
            else:
                self._weigh(found, giver, detected, settled, pending, result)
        return result

    def _weigh(
        self,
        found: Finding,
        giver: QuickPass,
        detected: Detected,
        settled: Sequence[Account],
        pending: Sequence[Account],
        result: Standing,
    ) -> None:
        """Place a finding that only a server vouches for."""
        server = giver.backend.server.name
        admitted = found.judged or detected.admits(server, found.path, found.item)
        for account in settled:  # a verdict has no say on what came after it
            if _clears(account, server, found.path) and found.born > account.judgement.began:
                account.judgement.required, pending = found.born, [*pending, account]
        is_due = any(
            server in each.judgement.part.server_names and each.judgement.bears_on(found.path)
            for each in pending
        )
        if is_due:
            # Where the server could not be shown the past, the last verdict lacked this finding.
            entered = (each for each in pending if each.entered and not each.behind)
            was_absent = not found.judged and any(_clears(each, server, found.path) for each in entered)
            found.certain |= admitted and was_absent
            (result.believed if admitted and found.certain else result.awaited).append(found)
        elif found.severity <= _WARNING and any(_clears(each, server, found.path) for each in settled):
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


def _clears(account: Account, server: str, path: str) -> bool:
    """Whether this verdict has the last word on what the server says of the file."""
    judgement = account.judgement
    return server in judgement.part.server_names and judgement.clears(path)
