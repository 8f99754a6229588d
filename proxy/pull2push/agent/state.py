"""One agent's view of its projects: what has changed since its last step, and what it has been told."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pull2push.agent import report
from pull2push.agent.following import Following, Outcome
from pull2push.backend.client import Client
from pull2push.config.load import Config
from pull2push.core.findings import Finding
from pull2push.core.told import Told
from pull2push.engine import coverage

_MAX_SAID = 200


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
    def __init__(self, since: int) -> None:
        self.told = Told(since)
        self.following = Following(since)
        self._said: set[str] = set()
        self._failures: set[str] = set()

    async def catch_up(
        self,
        clients: Sequence[Client],
        config: Config,
        *,
        reading: Sequence[str] = (),
        named: Sequence[str] = (),
        stop: bool,
        wrote: bool = True,
        waited: float = 0,
    ) -> Step:
        def is_news(found: Finding) -> bool:
            return bool(self.told.news([found], config.severity, (), counted_too=False))

        outcome = await self.following.catch_up(
            clients,
            config,
            reading=reading,
            named=named,
            wrote=wrote,
            final=stop,
            waited=waited,
            is_news=is_news,
        )
        return self._step(outcome, config, clients[-1].cwd, stop=stop)

    def _step(self, outcome: Outcome, config: Config, root: str, *, stop: bool) -> Step:
        step = Step(changed=bool(outcome.changed), complete=outcome.complete)
        fixed, remaining = self.told.review()
        counted_too = stop or (step.changed and not self.told.has_open)
        step.news = self.told.news(
            outcome.findings, config.severity, outcome.changed, counted_too=counted_too
        )
        remaining -= self.told.counted_among(step.news)
        if fixed or (remaining and step.changed and not outcome.unfinished):
            parts = [f"{fixed} fixed"] * bool(fixed) + [f"{remaining or 'none'} still there"]
            step.summary = f"pull2push: of the problems reported earlier, {', '.join(parts)}."
        # A failure that has ended is news when it comes back.
        failures = [
            f"pull2push could not check {each}" for each in outcome.failures if each not in self._failures
        ]
        self._failures = set(outcome.failures)
        gaps = {
            report.relative(path, root): why for path, why in outcome.gaps.items() if why not in self._said
        }
        notes = [f"pull2push: {note}" for note in outcome.notes if note not in self._said]
        notes += [f"pull2push did not check {sentence}" for sentence in coverage.sentences(gaps)]
        step.notes = [report.plain(note)[:700] for note in dict.fromkeys(failures + notes)]
        self._said = (self._said if len(self._said) < _MAX_SAID else set()) | {*outcome.notes, *gaps.values()}
        if (step.changed or stop) and outcome.unfinished:
            after = "run `pull2push check` for the rest" if stop else "results come with the next step"
            step.notes.append(f"pull2push is still checking {outcome.unfinished}; {after}.")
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
