"""One agent's projects: taking up their changes, and waiting for both passes within a budget."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import anyio

from pull2push.agent import report
from pull2push.backend.client import Client
from pull2push.config.load import Config
from pull2push.core.findings import Finding
from pull2push.core.order import tick
from pull2push.engine import coverage
from pull2push.engine.detection import Detected
from pull2push.engine.passes import Standing
from pull2push.engine.project import Project
from pull2push.impact.account import Account
from pull2push.impact.quick_pass import QuickPass

_MAX_FAILURES = 3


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
    # What the step had to leave unfinished, such as "3 more files".
    unfinished: str | None = None
    # The moment up to which every finished write has been seen. 0 if there was no time for that.
    seen: int = 0

    @property
    def complete(self) -> bool:
        """Whether no findings mean no errors. Only a final outcome has the verdict behind it."""
        return not (self.failures or self.gaps or self.unfinished)


@dataclass
class _Followed:
    project: Project
    # The moment up to which its changes have been taken up.
    cursor: int
    detected: Detected | None = None
    quick: dict[QuickPass, None] = field(default_factory=dict)
    accounts: list[Account] = field(default_factory=list)
    # The changed files whose coverage is not yet known.
    uncovered: dict[str, None] = field(default_factory=dict)

    def standing(self) -> Standing:
        if self.detected is None:
            return Standing()
        return self.project.passes.standing(self.detected, list(self.quick), self.accounts)

    def pending(self) -> list[Account]:
        return [account for account in self.accounts if self.project.passes.verdicts.pending(account)]


class Following:
    def __init__(self, since: int) -> None:
        self._since = since
        self._followed: dict[Project, _Followed] = {}

    @property
    def projects(self) -> list[Project]:
        return [project for project in self._followed if not project.closed]

    def join(
        self,
        project: Project,
        clients: Sequence[Client],
        since: float | None,
        edited: Mapping[str, str | None],
    ) -> None:
        """See `Project.mark`."""
        project.mark(clients, since, edited)
        project.users.add(self)
        self._followed.setdefault(project, _Followed(project, self._since))

    def leave(self) -> None:
        for project in self._followed:
            project.users.discard(self)

    async def begin(self, client: Client, config: Config) -> None:
        """Let the projects' present state be recorded before the agent can alter it."""
        with anyio.move_on_after(config.warm_budget_seconds):
            for project in self.projects:
                await project.marked()
                detected = await project.sync(client)
                # Changes that nobody has checked yet must not be taken for this agent's.
                project.passes.verdicts.want(project.accounts(detected), client.env)
                for quick in list(project.passes.quick.values()):
                    if quick.backend.running:
                        quick.start()
                        await quick.caught_up()

    async def seen(self, config: Config) -> int:
        """See `Outcome.seen`."""
        with anyio.move_on_after(config.warm_budget_seconds):
            for project in self.projects:
                await project.disk.catch_up()
            return tick()
        return 0

    async def catch_up(
        self,
        clients: Sequence[Client],
        config: Config,
        *,
        reading: Sequence[str] = (),
        named: Sequence[str] = (),
        wrote: bool = True,
        final: bool = False,
        wait: bool = True,
        waited: float = 0,
        is_news: Callable[[Finding], bool] = bool,
    ) -> Outcome:
        """Check what has changed, within the budget. A server is used as the first client to have it does.

        `named` are all the paths that the step names, and `reading` those to get ready for. With `final`,
        the whole disk is compared and the verdicts are waited for. A step waits for them only where it has
        nothing else: for a change that no server follows, or for a finding in doubt that `is_news`.
        Without `wait`, the work is only started.
        """
        self._followed = {project: each for project, each in self._followed.items() if not project.closed}
        followed, env = list(self._followed.values()), clients[-1].env
        began, outcome = anyio.current_time() - waited, Outcome()
        warm, cold = began + config.warm_budget_seconds, began + config.cold_budget_seconds
        awaited: dict[Project, list[Account]] = {}
        limit = began + config.stop_budget_seconds if final else max(cold, warm) if wrote else warm
        with anyio.CancelScope(deadline=limit) as budget:
            for each in followed:
                await each.project.marked()
                own = [path for path in named if each.project.owns(path)]
                each.detected = await each.project.sync(clients[-1], own, whole=final)
                awaited[each.project] = await self._take_up(each, clients, reading, outcome, final=final)
            outcome.seen = tick()
            passes = [quick for each in followed for quick in each.quick]
            with anyio.CancelScope(deadline=limit if final else max(warm, _loaded_by(passes, began, cold))):
                for quick in passes:
                    quick.start()
                if final:  # a checker that has the last word does not wait for a server
                    passes = [q for each in followed for q in each.quick if not _is_judged(q, each)]
                    for each in followed:
                        await each.project.passes.verdicts.wait(each.accounts, env)
                    passes += [q for each in followed if _left_open(each) for q in each.quick]
                for quick in passes if wait else ():
                    await quick.caught_up()
            for each in followed if wait else ():
                doubtful = [found.path for found in each.standing().awaited if is_news(found)]
                due = (a for a in each.pending() if any(map(a.judgement.bears_on, doubtful)))
                failed = {quick.backend.server.name for quick in each.quick if quick.failure}
                alone = (a for a in each.pending() if failed.intersection(a.judgement.part.servers))
                awaited[each.project] += [*due, *alone]
                # One that took longer than the budget last time would only delay the step.
                in_time = (a for a in awaited[each.project] if began + a.judgement.seconds < budget.deadline)
                await each.project.passes.verdicts.wait(list(in_time), env)
        for each in followed:
            each.project.passes.verdicts.want(_nearest_first(each.pending(), each.uncovered), env)
            self._conclude(each, awaited.get(each.project), outcome, final=final)
        return outcome

    async def _take_up(
        self,
        each: _Followed,
        clients: Sequence[Client],
        reading: Iterable[str],
        outcome: Outcome,
        *,
        final: bool,
    ) -> list[Account]:
        """Start the quick passes. Returns the accounts whose verdict the step must wait for."""
        project, detected = each.project, each.detected
        assert detected and project.baseline
        changed, each.cursor = project.journal.since(each.cursor), tick()
        outcome.changed += changed
        each.uncovered |= dict.fromkeys(changed)
        own = [path for path in reading if project.owns(path)]
        outcome.notes += [*project.unseen, *(detected.config.notices if changed or own else ())]
        names, served = set[str](), set[str]()
        for client in clients if changed or own else ():
            if client is not clients[-1]:
                await project.sync(client)
            for backend, paths in project.route(client, [*changed, *own], names, navigation=False).items():
                quick = project.passes.quick_pass(backend, project.baseline)
                if quick not in each.quick:
                    each.quick[quick] = None
                    outcome.notes += backend.launch.skipped()
                quick.start(reading=set(own).intersection(paths))
                served.update(paths if backend.server.crosses_files else ())
            names |= {server.name for server in project.detected(client).servers}
        each.accounts = _nearest_first(project.accounts(detected), each.uncovered)
        for account in each.accounts:
            if final:
                await account.judgement.compare()
            account.judgement.require(final=final)
        unserved = [path for path in changed if path not in served]
        return [a for a in each.pending() if final or any(map(a.judgement.concerns, unserved))]

    def _conclude(
        self, each: _Followed, awaited: list[Account] | None, outcome: Outcome, *, final: bool
    ) -> None:
        project, detected = each.project, each.detected
        if awaited is None or detected is None:
            outcome.unfinished = "the project, which it has not finished reading"
            return
        outcome.findings += each.standing().believed
        judgements = [account.judgement for account in each.accounts]
        outcome.failures += [f"with {j.checker.name}: {j.failure}" for j in judgements if j.failure]
        outcome.notes += [account.note for account in each.accounts if account.note]
        # At the end of a turn, what a server could not do matters only where no checker did it.
        passes = [q for q in each.quick if not (final and _is_judged(q, each)) or _left_open(each)]
        for quick in passes:
            outcome.failures += [] if quick.failure and _is_judged(quick, each) else _failures(quick)
            outcome.notes += [quick.coverage] if quick.coverage and not _is_judged(quick, each) else []
        pending = each.pending()
        for path in list(each.uncovered):
            if not any(account.judgement.concerns(path) for account in pending):
                del each.uncovered[path]
                if project.disk.tree.exists(path) and (cause := self._gap(each, path, outcome)):
                    outcome.gaps[path] = cause
        if busy := [quick for quick in passes if quick.behind and quick.running]:
            left = sum(quick.remaining for quick in busy)
            what = (
                f"{report.count(left, 'more file')} and what depends on that" if left else "the last change"
            )
            why = ", as npm is installing its server" * any(quick.backend.installing for quick in busy)
            outcome.unfinished = what + why
        elif late := [a.judgement.checker.name for a in awaited if project.passes.verdicts.pending(a)]:
            outcome.unfinished = f"the last change with {late[0]}"

    def _gap(self, each: _Followed, path: str, outcome: Outcome) -> str | None:
        assert each.detected
        for account in each.accounts:
            judged = account.judgement.judged
            # Errors that this agent is being told of explain themselves.
            if judged and path in judged.verdict.hidden and not any(map(account.holds, outcome.findings)):
                return coverage.stopped_early(account.judgement)
        return coverage.gap(path, each.detected, [account.judgement for account in each.accounts])


def _nearest_first(accounts: list[Account], changed: Iterable[str]) -> list[Account]:
    latest = list(changed)[-100:]

    def is_far(account: Account) -> bool:
        return not any(account.judgement.part.holds(account.judgement.root, path) for path in latest)

    return sorted(accounts, key=is_far) if len(accounts) > 1 else accounts


def _is_judged(quick: QuickPass, each: _Followed) -> bool:
    """Whether a checker stands behind this server."""
    return any(quick.backend.server.name in account.judgement.part.servers for account in each.accounts)


def _left_open(each: _Followed) -> bool:
    """Whether the verdicts leave some changed file to the servers."""
    judgements = [account.judgement for account in each.accounts]
    verdicts = [judgement.judged.verdict for judgement in judgements if judgement.judged]
    if any(judgement.failure for judgement in judgements) or any(verdict.hidden for verdict in verdicts):
        return True
    changed = (path for quick in each.quick for path in quick.files.changes if os.path.isfile(path))
    return not all(any(verdict.clears(path) for verdict in verdicts) for path in changed)


def _loaded_by(passes: Sequence[QuickPass], began: float, cold: float) -> float:
    """The cold budget is spent once for each start of a server, not on every step while it loads."""
    loading = (quick.backend for quick in passes if quick.behind and not quick.warm)
    starts = (backend.process.started if backend.process and backend.pid else began for backend in loading)
    return max((min(start, began) + cold - began for start in starts), default=0)


def _failures(quick: QuickPass) -> list[str]:
    if quick.failure:
        return [f"with {quick.backend.server.name}: {quick.failure}"]
    root = quick.backend.launch.project
    causes = {report.relative(path, root): cause for path, cause in quick.files.failures.items()}
    return coverage.sentences(causes)[:_MAX_FAILURES]
