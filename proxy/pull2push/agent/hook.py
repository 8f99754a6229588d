"""Answering hook events: which projects an event concerns, and by which way its agent is told."""

import os
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import anyio

from pull2push.agent import events, publishing
from pull2push.agent.caller import caller
from pull2push.agent.events import Answer, Event, Moment
from pull2push.agent.recall import Recall
from pull2push.agent.restored import Restored
from pull2push.agent.state import AgentState, Call
from pull2push.backend.client import Client, selects
from pull2push.config.load import load
from pull2push.config.roots import is_shared
from pull2push.core.authorship import Author
from pull2push.core.findings import Finding
from pull2push.core.order import tick, tick_at
from pull2push.disk import files
from pull2push.disk.ignore import installed
from pull2push.engine.project import root_of
from pull2push.engine.shared import SharedEngine
from pull2push.home import UserError
from pull2push.transport.log import bind_contextvars
from pull2push.transport.process import alive
from pull2push.wire.messages import Json

_MAX_SESSIONS, _MAX_AGENTS, _MAX_PROJECTS = 64, 64, 16
# A session outlasts its process by this much, in case that process was only a go-between.
_GRACE_SECONDS = 120


@dataclass(frozen=True)
class _Time:
    """A moment, with the system's time for it. That is only ever compared with the times of files."""

    moment: int
    system: float

    @staticmethod
    def now() -> "_Time":
        return _Time(tick(), time.time())


@dataclass
class _Session:
    client: Client
    # The agent's own process.
    pid: int
    # The main agent's previous event or, at first, the start of the process. Work not yet heard of is later.
    heard: _Time
    idle_seconds: float
    used: float = 0
    agents: dict[str | None, AgentState] = field(default_factory=dict)
    lock: dict[str | None, anyio.Lock] = field(default_factory=dict)


class Hooks:
    def __init__(self, engine: SharedEngine) -> None:
        self._engine = engine
        self._sessions: dict[str, _Session] = {}
        self._refusals: deque[tuple[str, str | None, str]] = deque(maxlen=_MAX_SESSIONS)

    def clients(self) -> list[Json]:
        """The sessions that are at work. Those whose agent has ended are forgotten."""
        now = anyio.current_time()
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
        for agent in self._sessions.pop(name).agents.values():
            agent.following.leave()

    async def answer(self, client: Client, event: Event, reply: Callable[[Json], Awaitable[None]]) -> Answer:
        try:
            return await self._answer(client, event, reply)
        except UserError as error:
            if (refusal := (event.session, event.agent, str(error))) in self._refusals:
                return Answer()
            self._refusals.append(refusal)
            raise

    async def _answer(self, client: Client, event: Event, reply: Callable[[Json], Awaitable[None]]) -> Answer:
        client = replace(client, cwd=files.real(event.cwd))
        root = root_of(client.cwd)
        config = load(root)
        # Also without feedback, as the session keeps its LSP link from publishing by itself.
        session = self._session(event, client, config.idle_seconds(client.env))
        if config.feedback == "none":
            return Answer()
        client.servers(config)  # so that a wrong name is said at once
        is_end = event.moment is Moment.TURN_END
        longest = config.stop_budget_seconds if is_end else config.cold_budget_seconds
        patience, arrived = max(longest, config.warm_budget_seconds), anyio.current_time()
        await reply({"patience": patience})
        edited = {files.real(path): edits for path, edits in event.edited.items()}
        event = replace(event, edited=edited, named=[*map(files.real, event.named)])
        links = [link for link in self._engine.sessions if link.pid in (session.pid, client.pid)]
        call = Call(
            event, root, config, [*(link.client for link in links), client], arrived, arrived + patience
        )
        # Codex runs the hooks of parallel calls at once, and each diagnostic must go to one of them.
        async with session.lock.setdefault(event.agent, anyio.Lock(fast_acquire=True)):
            bind_contextvars(agent=f"{event.session} {event.agent or 'main'}")
            agent = self._agent(session, event)
            self._follow(agent, session, call)
            if links and event.agent is None:
                call.publish = partial(publishing.publish, links[0], agent.following.projects)
            answer = await agent.answer(call)
            session.used = anyio.current_time()
            if event.agent is None:
                session.heard = _Time.now()
            return answer

    def _session(self, event: Event, client: Client, idle_seconds: float) -> _Session:
        session = self._sessions.pop(event.session, None)
        if session is None or not alive(session.pid):  # a resumed session has a new process
            pid, began = caller(client.pid)
            session = session or _Session(client, pid, _Time(tick_at(began), began), idle_seconds)
            session.pid = pid
        session.used = anyio.current_time()
        self._sessions[event.session] = session
        self._engine.hooked.add(session.pid)
        if len(self._sessions) > _MAX_SESSIONS:
            self._forget(next(iter(self._sessions)))
        return session

    def _authors(self) -> list[Author]:
        return [agent.author for session in self._sessions.values() for agent in session.agents.values()]

    def _agent(self, session: _Session, event: Event) -> AgentState:
        agent = session.agents.pop(event.agent, None)
        if agent is None:
            main = session.agents.get(None)
            came = session.heard.moment if _comes_after_work(event) else tick()
            recall = Recall(self._engine, event.session) if event.agent is None else None
            agent = AgentState(
                Author(came, main.author if main else None), self._authors, Restored(self._engine), recall
            )
            if _comes_after_work(event) and event.agent is None:
                agent.begin_command()  # its earlier steps went to a hub that has ended since
        session.agents[event.agent] = agent
        if len(session.agents) > _MAX_AGENTS:
            oldest = next(name for name in session.agents if name is not None)
            session.agents.pop(oldest).following.leave()
            session.lock.pop(oldest, None)
        return agent

    def _follow(self, agent: AgentState, session: _Session, call: Call) -> None:
        """Have the agent follow every project that the event names, and note the files that it read."""
        event = call.event
        roots = dict.fromkeys([] if is_shared(call.root) else [call.root])
        roots |= dict.fromkeys(
            project.root for other in session.agents.values() for project in other.following.projects
        )
        for path in (*event.edited, *filter(os.path.exists, event.named)):
            own = None if installed(path) else root_of(path)
            if own and os.path.isdir(path):
                roots |= dict.fromkeys([own] if os.path.exists(os.path.join(own, ".git")) else [])
            elif own and path in event.edited:
                roots[own] = None
            elif own and any(selects(server.files, own, path) for server in load(own).servers.values()):
                roots[own] = None
                call.reading.append(path)
        since = session.heard.system if _comes_after_work(event) else None
        for own in list(filter(os.path.isdir, roots))[-_MAX_PROJECTS:]:
            project = self._engine.project(own)
            if project not in agent.following.projects:
                texts = {
                    path: events.undone(files.read(path), edits)
                    for path, edits in event.edited.items()
                    if since and project.owns(path)
                }
                agent.following.join(project, call.clients, since, texts)


def _comes_after_work(event: Event) -> bool:
    return event.may_write and event.moment in (Moment.STEP, Moment.TURN_END)
