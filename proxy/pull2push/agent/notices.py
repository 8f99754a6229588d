"""What could not be checked, and other remarks: when each is due, so as neither to be missed nor to nag."""

from collections.abc import Collection

from pull2push.agent import report
from pull2push.agent.followed import Outcome
from pull2push.engine import coverage

_MAX_SAID, _MAX_SENTENCE = 2000, 700


class Notices:
    def __init__(self) -> None:
        self._failures: list[str] = []
        self._notes: dict[str, None] = {}
        # The files that the agent changed and nothing checked, with the cause, until that has been said.
        self._gaps: dict[str, str] = {}
        # Failures, notes and the causes of gaps.
        self._said: set[str] = set()
        self._said_in_turn: set[str] = set()
        self._gaps_said: set[tuple[str, str]] = set()

    def take(self, outcome: Outcome, own: Collection[str], *, waited: bool) -> None:
        """`own` are the files that the agent has changed."""
        if waited:  # or a failure may only be missing because it is being tried again
            # One that has ended is news when it comes back.
            ended = set(self._failures).difference(outcome.failures)
            self._said -= ended
            self._said_in_turn -= ended
            self._failures = list(dict.fromkeys(outcome.failures))
        self._notes |= dict.fromkeys(note for note in outcome.notes if note not in self._said)
        for path in outcome.changed:
            self._gaps.pop(path, None)
        self._gaps |= {path: cause for path, cause in outcome.gaps.items() if path in own}

    def forget(self) -> None:
        self._said.clear()

    def after_step(self, root: str) -> list[str]:
        """Each cause once."""
        return self._due(self._gaps, self._said, root)

    def at_turn_end(self, root: str) -> list[str]:
        """For a turn that changed something. It must not pass for checked because an earlier one was told."""
        fresh = {path: cause for path, cause in self._gaps.items() if (path, cause) not in self._gaps_said}
        sentences = self._due(fresh, self._said_in_turn, root)
        self._gaps_said.update(fresh.items())
        self._gaps = {}
        return sentences

    def end_turn(self) -> None:
        self._said_in_turn.clear()
        for record in (self._said, self._gaps_said):
            if len(record) > _MAX_SAID:
                record.clear()

    def _due(self, gaps: dict[str, str], said: set[str], root: str) -> list[str]:
        failures = [failure for failure in self._failures if failure not in said]
        causes = {report.relative(path, root): cause for path, cause in gaps.items() if cause not in said}
        sentences = [
            *(f"pull2push could not check {failure}" for failure in failures),
            *(f"pull2push did not check {sentence}" for sentence in coverage.sentences(causes)),
            *(f"pull2push: {note}" for note in self._notes),
        ]
        for record in (self._said, self._said_in_turn):
            record.update(failures, causes.values(), self._notes)
        self._notes = {}
        return [report.plain(sentence)[:_MAX_SENTENCE] for sentence in sentences]
