"""One agent through its turns: which changes are its own, and what is said to whom at each event."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field

import anyio

from pull2push.agent import report
from pull2push.agent.blaming import Blaming
from pull2push.agent.events import Answer, Event, Moment
from pull2push.agent.followed import Outcome
from pull2push.agent.following import Following
from pull2push.agent.notices import Notices
from pull2push.agent.recall import Recall
from pull2push.agent.restored import Restored
from pull2push.backend.client import Client
from pull2push.config.load import Config
from pull2push.core.authorship import Author, Blame
from pull2push.core.findings import Finding
from pull2push.core.told import Told

# An agent whose every repair makes another error must still be able to end its turn.
_MAX_CONTINUATIONS = 3


@dataclass
class Call:
    """One event, with real paths, and what is needed to answer it."""

    event: Event
    root: str
    config: Config
    clients: Sequence[Client]
    # By anyio's clock: when it came, and when the client must have its answer.
    arrived: float
    deadline: float
    # The source files that it read.
    reading: list[str] = field(default_factory=list)
    # See `publishing.publish`. None without an LSP link.
    publish: Callable[[Sequence[Finding], set[str]], Awaitable[bool]] | None = None


@dataclass
class _Look:
    """How things stand for this agent."""

    findings: dict[Blame, list[Finding]] = field(default_factory=lambda: {blame: [] for blame in Blame})
    # The files that it changed in this step.
    changed: set[str] = field(default_factory=set)
    unfinished: str | None = None

    @property
    def errors(self) -> list[Finding]:
        """Its own."""
        return [found for found in self.findings[Blame.OWN] if found.severity == 1]


class AgentState:
    def __init__(
        self,
        author: Author,
        everyone: Callable[[], Sequence[Author]],
        restored: Restored,
        recall: Recall | None,
    ) -> None:
        """`recall` is None for a delegated agent, which ends with its session."""
        self._restored, self._recall = restored, recall
        self.author, self.told = author, Told()
        self.following = Following(author.came)
        self._blaming, self._notices = Blaming(author, everyone), Notices()
        # The moments up to which the disk had been seen at its last event, and when its turn began.
        self._seen = self._turn_began = author.came
        # Every file that it has changed.
        self._edited: set[str] = set()
        # Of the present turn: whether a tool ran that can write, and one that need not name what it writes.
        self._wrote = self._ran_command = False
        self._changed_in_turn = False
        self._continuations = 0

    async def answer(self, call: Call) -> Answer:
        event = call.event
        if event.forgot:
            self.told.forget()
            self._notices.forget()
            if self._recall:
                self._recall.due = True
        match event.moment:
            case Moment.SESSION_START:
                await self.following.begin(call.clients[-1], call.config)
                if not self._wrote:  # a compaction can come in the middle of the work
                    await self._restored.note(self.following.projects, call.clients[-1], (), 0, 0)
            case Moment.TURN_START:
                self.author.interrupt()
                await self._look(call, wait=False)
                self._turn_began = self._seen
            case Moment.TOOL_START:
                await self._look(call, wait=False)
                self.begin_command()
            case Moment.STEP:
                return await self._step(call)
            case Moment.TURN_END:
                return await self._end_turn(call)
        return Answer()

    # Steps

    async def _step(self, call: Call) -> Answer:
        event = call.event
        self._wrote |= event.may_write
        if event.ran_command:  # it has begun already if the client announced it
            self.begin_command()
        for path in event.edited:
            self.author.begin_edit(path, self._seen)
        speaks = call.config.feedback == "step"
        look = await self._look(call, wait=speaks)
        if not speaks:
            return Answer()
        review, own = self.told.review(), look.findings[Blame.OWN]
        news = self.told.news(own, look.changed, counted_too=bool(look.changed) and not self.told.has_open)
        after = [*report.progress(review, call.root), *self._foreign(look, call.root)]
        after += self._notices.after_step(call.root)
        if look.changed and look.unfinished:
            after.append(f"pull2push is still checking {look.unfinished}; results come with the next step.")
        recalled = await self._recalled(call, own)
        are_new = not recalled and all(map(self.told.is_new, news))
        if news and are_new and call.publish and await call.publish(news, look.changed):
            self.told.tell(news, ())
            news = []
        head = report.tally(news, "new") if are_new else f"{report.tally(news + recalled)} from your changes"
        return Answer(self._report(call, head, news, look.changed, after, recalled))

    async def _recalled(self, call: Call, own: Sequence[Finding]) -> list[Finding]:
        """The open errors of a resumed session that no ledger has as new."""
        if self._recall and self._recall.due:
            with anyio.CancelScope(deadline=call.deadline):
                places = {found.place for found in own}
                earlier = await self._recall.still_open(call.clients[-1], call.root)
                return [found for found in earlier if found.place not in places]
        return []

    def begin_command(self) -> None:
        self._wrote = self._ran_command = True
        self.author.begin_command(self._seen)

    # The end of a turn

    async def _end_turn(self, call: Call) -> Answer:
        if self._ran_command:
            # What only the comparison of all files finds had no event, so no step could have seen it.
            if seen := await self.following.seen(call.config):
                self.author.finish(seen)
            self.author.begin_command(seen or self._seen)
        self._blaming.reconsider()
        look = await self._look(call, wait=self._wrote)
        own, errors = look.findings[Blame.OWN], look.errors
        notices = self._notices.at_turn_end(call.root) if self._changed_in_turn else []
        if look.unfinished and self._changed_in_turn:
            notices.append(
                f"pull2push is still checking {look.unfinished}; run `pull2push check` for the rest."
            )
        may_continue = not call.event.planning and self._continuations < _MAX_CONTINUATIONS
        # One that may be older holds the turn only in a file that it changed, or if it has not heard of it.
        sure = (f for f in errors if f.certain or f.path in self._edited or not self.told.knows(f))
        if may_continue and (raised := self.told.raise_once(sure)):
            self._continuations += 1
            review = self.told.review()
            listed = [*dict.fromkeys([*raised, *self.told.news(own, (), counted_too=False)])]
            head = f"your changes leave {report.tally(listed)}"
            after = [*report.withdrawn(review, call.root), *notices, report.ASK_TO_MEND]
            return Answer(self._report(call, head, listed, (), after), carry_on=True)
        left = report.left(self.told.leave(errors), call.root)
        # A delegated agent's parent hears of both, and may yet mend them.
        lines = [*left, *self._foreign(look, call.root, for_person=True)] if call.event.agent is None else []
        self._notices.end_turn()
        self._wrote = self._ran_command = self._changed_in_turn = False
        self._turn_began, self._continuations = self._seen, 0
        return Answer(for_person="\n".join([*lines, *notices]))

    # Looking

    async def _look(self, call: Call, *, wait: bool) -> _Look:
        event, came, since = call.event, self.author.came, self._seen
        projects = self.following.projects

        def is_relevant(found: Finding) -> bool:
            return found.born > came and found.severity <= call.config.severity

        outcome = await self.following.catch_up(
            call.clients,
            call.config,
            reading=call.reading,
            named=[*event.edited, *event.named],
            wrote=event.may_write,
            final=wait and event.moment is Moment.TURN_END,
            wait=wait,
            waited=anyio.current_time() - call.arrived,
            is_news=lambda found: is_relevant(found) and not self.told.knows(found),
        )
        look = _Look(changed=self._own_changes(event, outcome), unfinished=outcome.unfinished)
        self._edited |= look.changed
        self._changed_in_turn |= bool(look.changed) or (self._wrote and not outcome.seen)
        by_commands = look.changed.difference(event.edited)
        await self._restored.note(projects, call.clients[-1], by_commands, since, self._seen)
        for found, blame in (await self._blaming.of(filter(is_relevant, outcome.findings), projects)).items():
            look.findings[blame].append(found)
        await self._set_aside_restored(look, call, wait=wait)
        if not any(found.judged for found in look.errors):  # then another's error has stopped the checker
            outcome.gaps |= outcome.hidden
        self._notices.take(outcome, self._edited, waited=wait)
        if self._recall and event.moment in (Moment.STEP, Moment.TURN_END):
            await self._recall.keep(look.errors)
        return look

    async def _set_aside_restored(self, look: _Look, call: Call, *, wait: bool) -> None:
        restored = self._restored
        suspects = [found for found in look.findings[Blame.OWN] if not self.told.owes(found)]
        if wait and any(restored.had(found) is None for found in suspects):
            with anyio.CancelScope(deadline=call.deadline):
                await restored.decide(suspects, call.clients[-1])
        look.findings[Blame.GIT] = [found for found in suspects if restored.had(found)]
        if undecided := [found for found in suspects if restored.had(found) is None]:
            look.unfinished = look.unfinished or "which errors came with the files that git brought back"
        aside = {*look.findings[Blame.GIT], *undecided}
        look.findings[Blame.OWN] = [found for found in look.findings[Blame.OWN] if found not in aside]
        self.told.owe(look.findings[Blame.OWN])

    def _own_changes(self, event: Event, outcome: Outcome) -> set[str]:
        projects, since = self.following.projects, self._seen
        if outcome.seen and event.moment is not Moment.TOOL_START:
            self.author.finish(outcome.seen)
        # Of two edits at once, the step of the first has seen both changes.
        for path in event.edited if event.moment is Moment.STEP else ():
            moment = max((p.journal.own[path][1] for p in projects if path in p.journal.own), default=0)
            if self._turn_began < moment <= self._seen:
                self.author.claim(path, moment)
                self._blaming.reconsider()
                since = min(since, moment - 1)
        self._seen = outcome.seen or self._seen
        return self._blaming.changed(projects, since).union(event.edited)

    # Words

    def _foreign(self, look: _Look, root: str, *, for_person: bool = False) -> list[str]:
        lines = []
        for blame in (Blame.OTHER, Blame.GIT):
            if errors := self.told.mention(found for found in look.findings[blame] if found.severity == 1):
                lines.append(report.foreign(errors, blame, root, for_person=for_person))
        return lines

    def _report(
        self,
        call: Call,
        head: str,
        findings: list[Finding],
        edited: Collection[str],
        after: list[str],
        recalled: Sequence[Finding] = (),
    ) -> str:
        """What it names counts as told. No pass follows the `recalled` ones, so they would never be fixed."""
        ordered = report.by_cause(findings)
        listed = [*ordered, *report.by_cause(recalled)]
        text, shown = report.within(call.event.limit, head, listed, call.root, edited, after)
        self.told.tell(ordered[:shown], ordered[shown:])
        return text
