"""From a hook's bytes to its output, through the client that sent them."""

from collections.abc import Awaitable, Callable

from pull2push.agent.hook import Hooks
from pull2push.backend.client import Client
from pull2push.clients import claude_format
from pull2push.wire.messages import Json


async def answer_hook(
    hooks: Hooks, client: Client, hello: Json, reply: Callable[[Json], Awaitable[None]]
) -> None:
    name, event = claude_format.parse(hello["event"], client.cwd)
    output = claude_format.render(name, await hooks.answer(client, event, reply)) if event else ""
    await reply({"output": output})
