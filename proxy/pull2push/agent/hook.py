"""Answering hook events: which projects an event concerns, and by which way its agent is told."""

import os
import time
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace

import anyio
from structlog.contextvars import bind_contextvars

from pull2push.agent import events, report
from pull2push.agent.caller import caller
from pull2push.agent.events import Answer, Event, Moment
from pull2push.agent.state import AgentState, Step
from pull2push.backend.client import Client, selects
from pull2push.config.load import load
from pull2push.config.roots import is_shared
from pull2push.core.findings import Finding
from pull2push.core.order import tick_at
from pull2push.disk import files
from pull2push.disk.ignore import installed
from pull2push.engine.project import root_of
from pull2push.engine.shared import SharedEngine
from pull2push.home import UserError
from pull2push.transport.process import alive
from pull2push.wire.messages import Json

# Claude Code drops, without a word, the published diagnostics beyond these.
_PER_FILE, _PER_STEP = 10, 30
_MAX_SESSIONS, _MAX_AGENTS, _MAX_PROJECTS = 64, 64, 16
# A session outlasts its process by this much, in case that process was only a go-between.
_GRACE_SECONDS = 120


@dataclass
class _Session:
    client: Client
    # The agent's own process, and when that began.
    pid: int
    began: float
    idle_seconds: float
    used: float = 0
    agents: dict[str | None, AgentState] = field(default_factory=dict)
    # The main agent's previous event. A delegated agent's work begins after it.
    main_step: float | None = None
    lock: dict[str | None, anyio.Lock] = field(default_factory=dict)


class Hooks:
    def __init__(self, engine: SharedEngine) -> None:
        self._engine = engine
        self._sessions: dict[str, _Session] = {}
        self._refusals: deque[tuple[str, str | None, str]] = deque(maxlen=_MAX_SESSIONS)

    def clients(self) -> list[Json]:
        """The sessions that are at work. Those whose agent has ended are forgotten."""
        now = time.time()
        living = [session for session in self._sessions.values() if alive(session.pid)]
        self._engine.hooked = {session.pid for session in living}
        for name, session in list(self._sessions.items()):
            if session.pid not in self._engine.hooked and now - session.used > _GRACE_SECONDS:
                self._forget(name)
        active = (session for session in living if not 0 < session.idle_seconds < now - session.used)
        return [{"kind": "hook", "pid": session.pid, "cwd": session.client.cwd} for session in active]

    def told(self, pid: int, shown: Sequence[Finding]) -> None:
        """Note what an MCP tool has shown this program, so that its hook does not repeat it."""
        for session in self._sessions.values():
            # Delegated agents share the connection, so with any of them it is not known who saw it.
            if session.pid == pid and list(session.agents) == [None]:
                session.agents[None].told.tell(shown, ())

    def _forget(self, name: str) -> None:
        for follower in self._sessions.pop(name).agents.values():
            follower.following.leave()

    async def answer(self, client: Client, event: Event, reply: Callable[[Json], Awaitable[None]]) -> Answer:
        try:
            return await self._answer(client, event, reply)
        except UserError as error:
            if (refusal := (event.session, event.agent, str(error))) in self._refusals:
                return Answer()
            self._refusals.append(refusal)
            raise

    async def _answer(self, client: Client, event: Event, reply: Callable[[Json], Awaitable[None]]) -> Answer:
        stop = event.moment is Moment.TURN_END
        if (stop and event.continued) or event.moment in (Moment.TURN_START, Moment.TOOL_START):
            return Answer()
        client = replace(client, cwd=files.real(event.cwd))
        root = root_of(client.cwd)
        config = load(root)
        client.servers(config)  # so that a wrong name is said at once
        longest = config.stop_budget_seconds if stop else config.cold_budget_seconds
        await reply({"patience": max(longest, config.warm_budget_seconds)})
        session = self._session(event, client, config.idle_seconds(client.env))
        links = [link for link in self._engine.sessions if link.pid in (session.pid, client.pid)]
        clients = [*(link.client for link in links), client]
        arrived = anyio.current_time()
        # Codex runs the hooks of parallel calls at once, and each diagnostic must go to one of them.
        async with session.lock.setdefault(event.agent, anyio.Lock(fast_acquire=True)):
            bind_contextvars(agent=f"{event.session} {event.agent or 'main'}")
            follower, reading = self._follower(session, event, clients, root)
            if event.moment is Moment.SESSION_START:
                await follower.following.begin(client, config)
                return Answer()
            waited = anyio.current_time() - arrived
            step = await follower.catch_up(
                clients,
                config,
                reading=reading,
                named=[*map(files.real, [*event.edited, *event.named])],
                stop=stop,
                wrote=event.may_write,
                waited=waited,
            )
            session.used = time.time()
            if event.agent is None:
                session.main_step = session.used
            if stop:
                return self._at_stop(follower, event, step, root)
            if links and event.agent is None and _fits(step) and await links[0].deliver(step.news):
                follower.told.tell(step.news, ())
                step.news = []
            return Answer(follower.text(step, root))

    def _at_stop(self, follower: AgentState, event: Event, step: Step, root: str) -> Answer:
        if any(found.severity == 1 for found in step.news):
            return Answer(follower.text(step, root), carry_on=True)
        return Answer(for_person="\n".join(step.notes))

    def _session(self, event: Event, client: Client, idle_seconds: float) -> _Session:
        session = self._sessions.pop(event.session, None)
        if session is None or not alive(session.pid):  # a resumed session has a new process
            pid, began = caller(client.pid)
            session = replace(session, pid=pid) if session else _Session(client, pid, began, idle_seconds)
        session.used = time.time()
        self._sessions[event.session] = session
        self._engine.hooked.add(session.pid)
        if len(self._sessions) > _MAX_SESSIONS:
            self._forget(next(iter(self._sessions)))
        return session

    def _follower(
        self, session: _Session, event: Event, clients: list[Client], root: str
    ) -> tuple[AgentState, list[str]]:
        """The event's agent, following every project that the event names, and the files that it read."""
        # An agent that is first heard of after a step may have written at any time since its process began.
        since = (session.main_step or session.began) if event.may_write else None
        follower = session.agents.pop(event.agent, None)
        if follower is None:
            follower = AgentState(
                tick_at((since if event.agent is None else session.main_step or since) or time.time())
            )
        session.agents[event.agent] = follower
        if len(session.agents) > _MAX_AGENTS:
            oldest = next(name for name in session.agents if name is not None)
            session.agents.pop(oldest).following.leave()
            session.lock.pop(oldest, None)
        if event.moment is Moment.SESSION_START:
            session.main_step = session.main_step or time.time()
        edited = {files.real(path): edits for path, edits in event.edited.items()}
        named = [files.real(path) for path in event.named if os.path.exists(path)]
        roots = dict.fromkeys([] if is_shared(root) else [root])
        roots |= dict.fromkeys(
            project.root for other in session.agents.values() for project in other.following.projects
        )
        reading = []
        for path in (*edited, *named):
            own = None if installed(path) else root_of(path)
            if own and os.path.isdir(path):
                roots |= dict.fromkeys([own] if os.path.exists(os.path.join(own, ".git")) else [])
            elif own and (
                path in edited or any(selects(s.files, own, path) for s in load(own).servers.values())
            ):
                roots[own] = None
                reading += [] if path in edited else [path]
        for own in list(filter(os.path.isdir, roots))[-_MAX_PROJECTS:]:
            project = self._engine.project(own)
            if project not in follower.following.projects:
                texts = {
                    path: events.undone(files.read(path), edits)
                    for path, edits in edited.items()
                    if project.owns(path)
                }
                follower.following.join(project, clients, since, texts)
        return follower, reading


def _fits(step: Step) -> bool:
    """Whether the client will show all of it, and as it is meant, when it is published."""
    most = max(Counter(found.path for found in step.news).values(), default=0)
    # The client shows a published message as it is, so one that could forge a tag goes as quoted text.
    harmless = all(found.certain and not report.forges(str(found.item["message"])) for found in step.news)
    return 0 < len(step.news) <= _PER_STEP and most <= _PER_FILE and harmless
