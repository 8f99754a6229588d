"""One agent's view of its projects: what has changed since its last step, and what it has been told."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import anyio

from pull2push.agent import report
from pull2push.backend.client import Client
from pull2push.config.load import Config
from pull2push.core.findings import Finding, Told
from pull2push.engine.project import Project
from pull2push.impact.quick_pass import QuickPass

_MAX_SAID = 200
_MAX_FAILURES = 3


@dataclass
class Step:
    """What there is to say after one step."""

    changed: bool
    news: list[Finding] = field(default_factory=list)
    summary: str = ""
    # False if something failed or is still being checked, so that no news does not mean no errors.
    complete: bool = True
    notes: list[str] = field(default_factory=list)


class AgentState:
    def __init__(self, since: float) -> None:
        self.told = Told(since)
        # For each project, the moment up to which its changes have been taken up.
        self.cursors: dict[Project, float] = {}
        self._checkers: dict[QuickPass, None] = {}
        self._said: set[str] = set()
        self._reviewed = since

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
        self.cursors.setdefault(project, self.told.since)

    def leave(self) -> None:
        for project in self.cursors:
            project.users.discard(self)

    async def begin(self, config: Config) -> None:
        """Let the projects' present state be recorded before the agent can alter it."""
        with anyio.move_on_after(config.warm_budget_seconds):
            for project in list(self.cursors):
                await project.marked()
                await project.sync()
                # Changes that nobody has checked yet must not be taken for this agent's.
                for checker in project.checkers.values():
                    if checker.backend.running:
                        checker.start()
                        await checker.caught_up()

    async def catch_up(
        self,
        clients: Sequence[Client],
        reading: Iterable[str],
        config: Config,
        *,
        stop: bool,
        wrote: bool = True,
        waited: float = 0,
    ) -> Step:
        """Check what has changed, within the budget. A server is used as the first client to have it does."""
        self.cursors = {project: cursor for project, cursor in self.cursors.items() if not project.closed}
        alive = {checker for project in self.cursors for checker in project.checkers.values()}
        self._checkers = {checker: None for checker in self._checkers if checker in alive}
        began, notes = anyio.current_time() - waited, list[str]()
        warm, cold = config.warm_budget_seconds, config.cold_budget_seconds
        limit = config.stop_budget_seconds if stop else cold if wrote else warm
        with anyio.CancelScope(deadline=began + limit) as budget:
            for project in list(self.cursors):
                await project.marked()
                await project.sync()
                notes += self._take_up(project, clients, reading)
            # The cold budget is spent once for each start of a server, not on every step while it loads.
            loading = [checker.backend for checker in self._checkers if checker.behind and not checker.warm]
            if not stop:
                ends = (
                    backend.process.started + cold if backend.process and backend.pid else began + cold
                    for backend in loading
                )
                budget.deadline = max(began + warm, min(began + cold, max(ends, default=0)))
            for checker in self._checkers:
                checker.start()
            for checker in list(self._checkers):
                await checker.caught_up()
        if wrote and any(project.history is None for project in self.cursors):
            notes.append("pull2push is still reading the project, so nothing has been checked yet.")
        return self._step(config, notes, stop=stop)

    def _take_up(self, project: Project, clients: Sequence[Client], reading: Iterable[str]) -> list[str]:
        changed, self.cursors[project] = project.changed_since(self.cursors[project]), time.time()
        own = [path for path in reading if project.owns(path)]
        config = project.config
        notes = [*project.unseen, *(config.notices if changed or own else ())]
        names: set[str] = set()
        for client in clients if changed or own else ():
            routes = project.route(client, [*changed, *own], without=names)
            names |= {server.name for server in client.servers(config)}
            for backend, paths in routes.items():
                checker = project.checker(backend)
                if checker not in self._checkers:
                    self._checkers[checker] = None
                    notes += backend.launch.skipped()
                checker.start(reading=set(own).intersection(paths))
        return notes

    def _step(self, config: Config, notes: list[str], *, stop: bool) -> Step:
        checkers = list(self._checkers)
        step = Step(changed=any(checker.last_change >= self._reviewed for checker in checkers))
        self._reviewed = time.time()
        fixed, remaining = self.told.review()
        candidates = (found for checker in checkers for found in checker.news())
        counted_too = stop or (step.changed and not self.told.has_open)
        step.news = self.told.news(candidates, config.severity, counted_too=counted_too)
        remaining -= self.told.counted_among(step.news)
        if fixed or (remaining and step.changed and not any(checker.behind for checker in checkers)):
            parts = [f"{fixed} fixed"] * bool(fixed) + [f"{remaining or 'none'} still there"]
            step.summary = f"pull2push: of the problems reported earlier, {', '.join(parts)}."
        failures = [cause for checker in checkers for cause in _failures(checker)]
        # A failure that has ended is news when it comes back.
        self._said -= {said for said in self._said if said.startswith("pull2push could not")} - set(failures)
        coverage = [checker.coverage for checker in checkers if checker.coverage]
        notes = [
            note if note.startswith("pull2push") else f"pull2push: {note}" for note in (*notes, *coverage)
        ]
        step.notes = [
            report.plain(note)[:700] for note in dict.fromkeys(failures + notes) if note not in self._said
        ]
        self._said = (self._said if len(self._said) < _MAX_SAID else set()) | {*failures, *notes}
        step.complete = not (failures or any(checker.behind for checker in checkers))
        step.complete &= all(project.history for project in self.cursors)
        if (step.changed or stop) and (busy := [c for c in checkers if c.behind and c.running]):
            left = sum(checker.progress()[1] for checker in busy)
            what = (
                report.count(left, "more file") + " and what depends on that" if left else "the last change"
            )
            why = ", as npm is installing TypeScript" * any(checker.backend.installing for checker in busy)
            after = "run `pull2push check` for the rest" if stop else "results come with the next step"
            step.notes.append(f"pull2push is still checking {what}{why}; {after}.")
        return step

    def text(self, step: Step, root: str) -> str:
        """The step in words. What it names counts as told."""
        lines = report.capped(step.news, root)
        shown, rest = step.news[: len(lines)], step.news[len(lines) :]
        self.told.tell(shown, rest)
        head = [f"pull2push: {report.tally(step.news, 'new')} ({report.QUOTED}):"] if lines else []
        tail = (
            [f"... and {len(rest)} more in {report.files_of(rest)}; `pull2push check` lists all."]
            if rest
            else []
        )
        return "\n".join(filter(None, [*head, *lines, *tail, step.summary, *step.notes]))


def _failures(checker: QuickPass) -> list[str]:
    if cause := checker.failures.get(""):
        return [f"pull2push could not check with {checker.backend.server.name}: {cause}"]
    by_cause: dict[str, list[str]] = {}
    for path, cause in checker.failures.items():
        by_cause.setdefault(cause, []).append(report.relative(path, checker.backend.launch.project))
    return [
        f"pull2push could not check {paths[0]}{f' and {len(paths) - 1} more' if paths[1:] else ''}: {cause}"
        for cause, paths in list(by_cause.items())[:_MAX_FAILURES]
    ]
