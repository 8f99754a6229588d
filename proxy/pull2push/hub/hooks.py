"""From a hook's bytes to its output, through the client that sent them."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import lru_cache

import anyio.to_thread

from pull2push import clients
from pull2push.agent.events import Answer, Event, Moment
from pull2push.agent.hook import Hooks
from pull2push.backend.client import Client
from pull2push.home import UserError
from pull2push.hub import unrecognised, vouching
from pull2push.wire.messages import Json


@dataclass
class _Session:
    has_own_hooks: bool = False
    asked_for_trust: bool = False
    vouched: bool = False


@lru_cache(maxsize=256)
def _session(sender: clients.Adapter, name: str) -> _Session:
    return _Session()


async def answer_hook(
    hooks: Hooks, client: Client, hello: Json, reply: Callable[[Json], Awaitable[None]]
) -> None:
    installed_for = hello["client"]
    try:
        message = clients.receive(hello["event"], client.env, installed_for)
        event = message.event(client.cwd)
    except UserError as error:
        if hello["event"]:  # nothing at all comes from a person who tries the command
            unrecognised.note(str(error), installed_for, client.pid)
        raise
    answer = Answer()
    if event:
        session = _session(message.sender, event.session)
        is_own_hook = installed_for == message.sender.name
        session.has_own_hooks |= is_own_hook
        # A program that also runs the hooks of another sends each event twice.
        if is_own_hook or not session.has_own_hooks:
            await _ask_for_trust(session, message.sender, event, client)
            answer = await hooks.answer(client, event, reply)
    await reply({"output": message.reply(answer)})


async def _ask_for_trust(session: _Session, sender: clients.Adapter, event: Event, client: Client) -> None:
    """At each turn, as the person can trust the folder in the middle of a session."""
    if not session.vouched and (event.moment is Moment.TURN_START or not session.asked_for_trust):
        session.vouched = await anyio.to_thread.run_sync(vouching.for_hook, sender, event, client.env)
        session.asked_for_trust = True
