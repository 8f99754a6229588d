"""The life of one server process: launch, initialize, replay, work, and an end in good order."""

from typing import TYPE_CHECKING

import anyio

from pull2push.backend.server_requests import ServerRequests
from pull2push.core import capabilities
from pull2push.core.capabilities import ServerCapabilities
from pull2push.home import UserError
from pull2push.languages import dialect_of
from pull2push.transport.link import Link, reply_to
from pull2push.transport.log import log
from pull2push.transport.process import Child, spawn
from pull2push.wire import messages
from pull2push.wire.framing import FramingError
from pull2push.wire.messages import BAD_SHAPE, Json, Message, RpcError

if TYPE_CHECKING:
    from pull2push.backend.backend import Backend

INITIALIZE_SECONDS = 120
_SHUTDOWN_SECONDS = 1


async def live(backend: "Backend") -> str | None:
    """Returns the cause of the process's end, unless that end was asked for."""
    launch = backend.launch
    try:
        backend.command = await launch.command()
        async with spawn(backend.command, launch.cwd, launch.environment()) as child:
            log.info("server started", server=launch.server.name, root=launch.root, child=child.pid)
            backend.child, backend.started = child, anyio.current_time()
            return await _serve(backend, child)
    except UserError as error:
        return str(error)
    except OSError as error:
        return f"could not run `{' '.join(backend.command)}`: {error}"
    except Exception as error:  # as a crash, it leaves no request without a reply
        log.error("internal error", cause=repr(error), exc_info=True)
        return f"internal error in pull2push: {error!r}"
    finally:
        backend.child = backend.link = None


async def _serve(backend: "Backend", child: Child) -> str | None:
    link = Link(backend.server.name, child.stream)
    failure: str | None = None

    async def close_on_exit() -> None:
        await child.exited()
        link.close()

    async def direct() -> None:
        nonlocal failure
        try:
            if await _initialize(backend, link):
                await _work(backend, link)
        except (RpcError, *BAD_SHAPE) as error:
            failure = None if link.closed else f"{link.name} did not initialize: {error}"
        link.close()

    async with anyio.create_task_group() as tasks:
        answers = ServerRequests(backend, link, tasks)
        for job in (child.read_stderr, close_on_exit, direct):
            tasks.start_soon(job)
        garbled = ""
        try:
            await link.run(answers.handle)
        except FramingError as error:
            garbled = f" (its output was not LSP: {error})"
        backend.link = None
        answers.close()
        if backend.stopping:
            with anyio.move_on_after(_SHUTDOWN_SECONDS):
                await child.exited(0.005)
        elif not failure:
            failure = f"`{' '.join(backend.command)}`{garbled} {await child.last_words()}"
        tasks.cancel_scope.cancel()
    return failure


async def _initialize(backend: "Backend", link: Link) -> bool:
    """False if the backend was told to stop meanwhile."""
    options = backend.server.initialization_options
    # TypeScript 7 takes watch events unasked, and registering for them makes its pushes overtake each other.
    watch = backend.watches and not backend.server.is_typescript
    params = capabilities.for_server(backend.params, options, pull=backend.pulls, watch=watch)
    if backend.starts:  # the client's token ended with the first answer
        params.pop("workDoneToken", None)
    backend.capabilities, backend.dialect = ServerCapabilities(), dialect_of(backend)
    replies: list[Message] = []

    def on_reply(reply: Message) -> None:
        replies.append(reply)
        backend.changed.fire()

    link.request(messages.call("initialize", params), on_reply)
    with anyio.move_on_after(INITIALIZE_SECONDS):
        await backend.changed.until(lambda: replies or backend.stopping)
    if backend.stopping:
        return False
    if not replies:
        raise RpcError(messages.REQUEST_FAILED, f"no answer in {INITIALIZE_SECONDS} s")
    early, backend.capabilities = (
        backend.capabilities.registrations,
        ServerCapabilities(replies[0].result(Json)),
    )
    backend.capabilities.registrations = early
    return True


async def _work(backend: "Backend", link: Link) -> None:
    backend.replay(link)
    async with anyio.create_task_group() as work:
        work.start_soon(backend.puller.run, link)
        for job in (backend.puller.withdraw_unrepeated, *backend.companions):
            work.start_soon(job)
        await backend.changed.until(lambda: backend.stopping)
        work.cancel_scope.cancel()
    backend.link = None
    with anyio.move_on_after(_SHUTDOWN_SECONDS):
        await reply_to(link.request, messages.call("shutdown"))
    link.notify(messages.call("exit"))
