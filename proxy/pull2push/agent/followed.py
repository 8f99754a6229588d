"""One project as one agent follows it: what its changes set off, and how that stands."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

from pull2push.agent import report
from pull2push.backend.client import Client
from pull2push.core.findings import Finding
from pull2push.core.order import tick
from pull2push.engine import coverage
from pull2push.engine.detection import Detected
from pull2push.engine.passes import Standing
from pull2push.engine.project import Project
from pull2push.impact.account import Account
from pull2push.impact.quick_pass import QuickPass

_MAX_FAILURES = 3
# So many of the latest changes decide which checker runs first.
_LATEST = 100


@dataclass
class Outcome:
    """How things stand after one step."""

    # The own files that changed since the last outcome, whoever changed them.
    changed: list[str] = field(default_factory=list)
    # Every finding that a change caused, and that is known to hold now.
    findings: list[Finding] = field(default_factory=list)
    # Sentences. A failure is given for as long as it lasts.
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Changed source files that nothing checked, by real path, with the cause. Each is given once a change.
    gaps: dict[str, str] = field(default_factory=dict)
    # The same for files in which one of `findings` hides other errors. To who caused that, it is no gap.
    hidden: dict[str, str] = field(default_factory=dict)
    # What the step had to leave unfinished, such as "3 more files".
    unfinished: str | None = None
    # The moment up to which every finished write has been seen. 0 if there was no time for that.
    seen: int = 0

    @property
    def complete(self) -> bool:
        """Whether no findings mean no errors. Only a final outcome has the verdict behind it."""
        return not (self.failures or self.gaps or self.unfinished)


class Followed:
    def __init__(self, project: Project, since: int) -> None:
        self.project, self._verdicts = project, project.passes.verdicts
        self.quick: dict[QuickPass, None] = {}
        self._detected: Detected | None = None
        self._accounts: list[Account] = []
        # The moment up to which its changes have been taken up.
        self._cursor = since
        # The changed files whose coverage is not yet known.
        self._uncovered: dict[str, None] = {}
        # The verdicts that the present step needs. None until it has taken up the changes.
        self._awaited: list[Account] | None = None

    async def take_up(
        self,
        clients: Sequence[Client],
        named: Iterable[str],
        reading: Iterable[str],
        outcome: Outcome,
        *,
        final: bool,
    ) -> None:
        """Start the quick passes, and work out which verdicts are needed."""
        project = self.project
        await project.marked()
        if final:  # the checkers work while the disk is compared
            await project.disk.catch_up()
            self._verdicts.hurry()
        self._detected = await project.sync(clients[-1], filter(project.owns, named), whole=final)
        now, changed = tick(), project.journal.since(self._cursor)
        own = list(filter(project.owns, reading))
        served = await self._start_servers(clients, changed, own, outcome) if changed or own else set()
        self._cursor = now
        self._uncovered |= dict.fromkeys(reversed(changed))
        outcome.changed += changed
        outcome.notes += [*project.unseen, *(self._detected.config.notices if changed or own else ())]
        self._accounts = self._nearest_first(project.accounts(self._detected))
        for account in self._accounts:
            if final:
                await account.judgement.compare()
            account.judgement.require(final=final)
        unserved = [path for path in changed if path not in served]
        self._awaited = [
            each for each in self._pending() if final or any(map(each.judgement.concerns, unserved))
        ]

    async def _start_servers(
        self, clients: Sequence[Client], changed: list[str], reading: list[str], outcome: Outcome
    ) -> set[str]:
        """A server is used as the first client to have it does. Returns the files that one follows."""
        project, names, served = self.project, set[str](), set[str]()
        assert project.baseline
        for client in clients:
            detected = project.detected(client) if client is clients[-1] else await project.sync(client)
            routes = await project.route(client, [*changed, *reading], names, navigation=False)
            for backend, paths in routes.items():
                quick = project.passes.quick_pass(backend, project.baseline)
                if quick not in self.quick:
                    self.quick[quick] = None
                    outcome.notes += backend.launch.skipped()
                quick.start(reading=set(reading).intersection(paths))
                served.update(paths if backend.server.crosses_files else ())
            names |= {server.name for server in detected.servers}
        return served

    def needed_servers(self, *, final: bool) -> list[QuickPass]:
        """At the end of a turn a server matters only where no checker has the last word."""
        return [
            quick for quick in self.quick if not (final and self._is_judged(quick)) or self._is_left_open()
        ]

    async def wait_for_verdicts(
        self, client: Client, seconds: float, is_news: Callable[[Finding], bool]
    ) -> None:
        """For those that are needed, unless they took longer than this last time."""
        doubtful = [found.path for found in self._standing().awaited if is_news(found)]
        failed = {quick.backend.server.name for quick in self.quick if quick.failure}

        def is_needed(account: Account) -> bool:
            judgement = account.judgement
            return any(map(judgement.bears_on, doubtful)) or not failed.isdisjoint(judgement.part.servers)

        self._awaited = [*(self._awaited or ()), *filter(is_needed, self._pending())]
        await self._verdicts.wait(
            [each for each in self._awaited if each.judgement.seconds < seconds], client.env
        )

    def conclude(self, client: Client, outcome: Outcome, *, final: bool) -> None:
        """Add how things stand to the outcome, and leave the rest to the background."""
        awaited, self._awaited = self._awaited, None
        if awaited is None:
            outcome.unfinished = "the project, which it has not finished reading"
            return
        outcome.findings += self._standing().believed
        self._verdicts.want(self._accounts, client.env)
        failed = (account.judgement for account in self._accounts if account.judgement.failure)
        outcome.failures += dict.fromkeys(f"with {each.checker.name}: {each.failure}" for each in failed)
        outcome.notes += [account.note for account in self._accounts if account.note]
        needed = self.needed_servers(final=final)
        for quick in needed:
            is_judged = self._is_judged(quick)
            outcome.failures += self._failures(quick)
            outcome.notes += [quick.coverage] if quick.coverage and not is_judged else []
        self._add_gaps(outcome)
        if busy := [quick for quick in needed if quick.behind and quick.running]:
            left = sum(quick.remaining for quick in busy)
            what = (
                f"{report.count(left, 'more file')} and what depends on that" if left else "the last change"
            )
            why = ", as npm is installing its server" * any(quick.backend.installing for quick in busy)
            outcome.unfinished = what + why
        elif late := next(filter(self._verdicts.pending, awaited), None):
            outcome.unfinished = f"the last change with {late.judgement.checker.name}"

    def _failures(self, quick: QuickPass) -> list[str]:
        """What a server could not do matters only where no checker does it."""
        judgements = [account.judgement for account in self._accounts] if self._is_judged(quick) else []
        if quick.failure:
            return [] if judgements else [f"with {quick.backend.server.name}: {quick.failure}"]
        causes = {
            report.relative(path, self.project.root): cause
            for path, cause in quick.files.failures.items()
            if not any(judgement.bears_on(path) for judgement in judgements)
        }
        return coverage.sentences(causes)[:_MAX_FAILURES]

    def _standing(self) -> Standing:
        if self._detected is None:
            return Standing()
        return self.project.passes.standing(self._detected, list(self.quick), self._accounts)

    def _pending(self) -> list[Account]:
        return list(filter(self._verdicts.pending, self._accounts))

    def _add_gaps(self, outcome: Outcome) -> None:
        """For the changed files that no checker is still to speak on."""
        assert self._detected
        judgements, pending = [account.judgement for account in self._accounts], self._pending()
        explained = [each.judgement for each in self._accounts if any(map(each.holds, outcome.findings))]
        waiting = list(self._uncovered)
        for path in waiting:
            if not any(a.judgement.concerns(path) and not a.judgement.checker.gap for a in pending):
                del self._uncovered[path]
                if not self.project.disk.tree.exists(path):
                    continue
                if cause := coverage.gap(path, self._detected, judgements):
                    outcome.gaps[path] = cause
                for each in judgements:
                    is_hidden = each.judged and path in each.judged.verdict.hidden
                    if is_hidden and (cause := coverage.stopped_early(each)):
                        (outcome.hidden if each in explained else outcome.gaps)[path] = cause
        outcome.notes += coverage.unbuilt(
            (path for path in waiting if path not in self._uncovered), judgements
        )

    def _nearest_first(self, accounts: list[Account]) -> list[Account]:
        latest = list(islice(reversed(self._uncovered), _LATEST))

        def is_far(account: Account) -> bool:
            return not any(account.judgement.part.holds(self.project.root, path) for path in latest)

        return sorted(accounts, key=is_far) if len(accounts) > 1 else accounts

    def _is_judged(self, quick: QuickPass) -> bool:
        """Whether a checker stands behind this server."""
        return any(quick.backend.server.name in account.judgement.part.servers for account in self._accounts)

    def _is_left_open(self) -> bool:
        """Whether the verdicts leave some changed file to the servers."""
        judgements = [account.judgement for account in self._accounts]
        if any(each.failure or (each.judged and each.judged.verdict.hidden) for each in judgements):
            return True
        changed = (path for quick in self.quick for path in quick.files.changes)
        return any(
            not any(each.clears(path) for each in judgements) and os.path.isfile(path) for path in changed
        )
