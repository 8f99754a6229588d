"""Requests to several servers, as if they were one."""

import contextlib
import json
from collections.abc import Sequence
from typing import Any

import anyio

from pull2push.backend.backend import Backend
from pull2push.core.settings import section
from pull2push.home import UserError
from pull2push.transport.link import reply_to
from pull2push.wire import messages
from pull2push.wire.messages import BAD_SHAPE, Json, Message, RpcError

# Once one server has answered, the others get this much longer.
STRAGGLER_SECONDS = 1
_MERGED = ("textDocument/codeAction", "workspace/symbol")
# For these, a server with nothing to say leaves the word to the next.
_LOOKUPS = {
    f"textDocument/{name}"
    for name in (
        *("hover", "definition", "declaration", "typeDefinition", "implementation", "references"),
        *("documentSymbol", "signatureHelp", "completion"),
    )
}
_ORIGIN = "pull2push"
_MAX_COMMANDS = 1000


class Router:
    def __init__(self) -> None:
        # Who last answered for each kind of item, such as "completion", and who offered each command.
        self._origins: dict[str, Backend] = {}
        self._offered: dict[int, Backend] = {}
        self._known: list[Backend] = []

    async def ask(self, message: Message, backends: Sequence[Backend]) -> Message:
        method = message.method
        if origin := self._tagged(message):
            return self._noted(await reply_to(origin[0].request, origin[1]), origin[0])
        if method in _MERGED:
            return await self._merge(message, backends)
        backend = self._follow_up(message, backends) or await self._choose(message, backends)
        self._origins[_family(method)] = backend
        reply = await reply_to(backend.request, message)
        if method in _LOOKUPS and _is_empty(reply):
            with anyio.move_on_after(STRAGGLER_SECONDS):
                for other in backends:
                    if other is not backend and other.capabilities.supports(method):
                        second = await reply_to(other.request, message)
                        if not _is_empty(second):
                            self._origins[_family(method)] = other
                            return second
        return reply

    def _follow_up(self, message: Message, backends: Sequence[Backend]) -> Backend | None:
        if message.method == "workspace/executeCommand":
            command = message.params(dict)
            owners = (b for b in backends if command["command"] in _commands(b))
            return self._offered.get(_call(command)) or next(owners, self._origins.get("codelens"))
        if message.method.endswith("/resolve") or "Hierarchy/" in message.method:
            return self._origins.get(_family(message.method))
        return None

    async def _choose(self, message: Message, backends: Sequence[Backend]) -> Backend:
        """The first server that can do it. One that is known to be able is not kept waiting by the rest."""
        for backend in backends:
            if not backend.starts:
                known = any(other.capabilities.supports(message.method) for other in backends)
                with (
                    contextlib.suppress(UserError),
                    anyio.move_on_after(STRAGGLER_SECONDS if known else None),
                ):
                    await backend.ready()
            if backend.capabilities.supports(message.method) and not (
                backend.failure and not backend.running
            ):
                return backend
        return backends[0]

    async def _merge(self, message: Message, backends: Sequence[Backend]) -> Message:
        replies: dict[Backend, Message] = {}

        async def ask(backend: Backend) -> None:
            if not backend.starts or backend.capabilities.supports(message.method):
                replies[backend] = self._noted(await reply_to(backend.request, message), backend)
                if not replies[backend].failed:
                    scope = tasks.cancel_scope
                    scope.deadline = min(scope.deadline, anyio.current_time() + STRAGGLER_SECONDS)

        async with anyio.create_task_group() as tasks:
            for backend in backends:
                tasks.start_soon(ask, backend)
        good = [replies[b] for b in backends if b in replies and not replies[b].failed]
        if replies and not good:
            return next(iter(replies.values()))
        return messages.success([item for reply in good for item in reply.result() or ()])

    def _noted(self, reply: Message, backend: Backend) -> Message:
        """Mark each item with its server, in the `data` that clients hand back."""
        if backend not in self._known:
            self._known.append(backend)
        try:
            result = reply.result()
            for item in result if isinstance(result, list) else [result] if result else ():
                command = item.get("command")
                if command:
                    self._offer(_call(item if isinstance(command, str) else command), backend)
                if not isinstance(command, str):
                    own = {"data": item["data"]} if "data" in item else {}
                    item["data"] = {_ORIGIN: self._known.index(backend), **own}
        except (RpcError, *BAD_SHAPE):
            return reply
        return messages.success(result)

    def _offer(self, call: int, backend: Backend) -> None:
        self._offered.pop(call, None)
        self._offered[call] = backend
        if len(self._offered) > _MAX_COMMANDS:
            del self._offered[next(iter(self._offered))]

    def _tagged(self, message: Message) -> tuple[Backend, Message] | None:
        item: Json = message.params(dict) if message.method.endswith("/resolve") else {}
        data: Any = item.pop("data", None)
        if (number := section(data, _ORIGIN)) is None:
            return None
        return self._known[number], message.with_params(item | {k: v for k, v in data.items() if k == "data"})


def _is_empty(reply: Message) -> bool:
    return reply.failed or bytes(reply.fields.get("result", b"null")) in (b"null", b"[]")


def _call(command: Json) -> int:
    """Two servers may have a command of one name, so its arguments count. A client may reorder keys."""
    return hash(json.dumps([command["command"], command.get("arguments") or []], sort_keys=True))


def _family(method: str) -> str:
    """The same word for a request and its follow-ups: textDocument/completion, completionItem/resolve."""
    first, _, second = method.partition("/")
    word = second if first == "textDocument" else first
    return word.removeprefix("prepare").removesuffix("Item").lower()


def _commands(backend: Backend) -> list[str]:
    capabilities = backend.capabilities
    offers = [
        capabilities.static.get("executeCommandProvider"),
        *capabilities.registered("workspace/executeCommand"),
    ]
    return [name for offer in offers for name in section(offer, "commands") or ()]
