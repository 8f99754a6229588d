"""Runs a backend's processes, one after another: launch, initialize, replay, work, and end or recover."""

import sys
from pathlib import Path

import anyio

from pull2push.backend.backend import Backend
from pull2push.backend.server_process import ServerProcess
from pull2push.backend.server_requests import ServerRequests
from pull2push.config.presets import preset_of
from pull2push.core import capabilities, restarts
from pull2push.core.lifecycle import ACTIVE, Event, State
from pull2push.home import UserError
from pull2push.transport.link import Link, reply_to
from pull2push.transport.log import bind_contextvars, log
from pull2push.transport.process import Child, spawn
from pull2push.wire import messages
from pull2push.wire.framing import FramingError
from pull2push.wire.messages import BAD_SHAPE, Json, Message, RpcError

INITIALIZE_SECONDS = 120
_SHUTDOWN_SECONDS = 1


async def run(backend: Backend) -> None:
    """Returns once the backend is closed."""
    bind_contextvars(server=backend.server.name, root=backend.launch.root)
    budget = restarts.Restarts()
    while backend.state is not State.CLOSED:
        if backend.state not in ACTIVE:
            await backend.changed.wait()
            continue
        starts, epoch = backend.starts, backend.puller.epoch
        failure = None if backend.stopping else await _live(backend)
        if backend.stopping or not failure:
            budget = restarts.Restarts()
            backend.advance(Event.ENDED)
            if backend.has_work:
                backend.advance(Event.NEEDED)
        elif backend.starts > starts and backend.process:
            lasted = anyio.current_time() - backend.process.started
            await _recover(backend, failure, budget.crashed(lasted, backend.puller.epoch - epoch), ran=True)
        else:
            await _recover(backend, failure, budget.crashed(0, 0), ran=False)
    backend.refuse(f"{backend.server.name} was stopped")


async def _recover(backend: Backend, failure: str, delay: float | None, *, ran: bool) -> None:
    log.warning("server failed", cause=failure)
    backend.failure = failure
    backend.advance(Event.GAVE_UP if delay is None else Event.CRASHED)
    if delay is None:
        backend.show_warning(backend.refusal())
    if delay is None or not ran:
        backend.refuse(backend.refusal())
    # What a crash cut short is taken up again; what was shown is checked against the new process.
    if backend.has_work or backend.puller.shown():
        backend.advance(Event.NEEDED)
    with anyio.move_on_after(restarts.REST_SECONDS if delay is None else delay):
        await backend.changed.until(
            lambda: backend.state not in (State.CRASHED, State.RETRYING, State.RESTING)
        )
    backend.advance(Event.WAITED)
    if backend.puller.busy:  # for the edits that were made meanwhile
        backend.advance(Event.NEEDED)


async def _live(backend: Backend) -> str | None:
    """Returns the cause of the process's end, unless that end was asked for."""
    launch = backend.launch
    try:
        backend.command = await backend.find_command()
        async with spawn(backend.command, _working_folder(backend), launch.environment()) as child:
            log.info("server started", child=child.pid)
            link = Link(launch.server.name, child.stream)
            backend.process = ServerProcess(backend.command, child.pid, link, backend.changed)
            return await _serve(backend, backend.process, child)
    except UserError as error:
        return str(error)
    except OSError as error:
        return f"could not run `{' '.join(backend.command)}`: {error}"
    except Exception as error:  # as a crash, it leaves no request without a reply
        log.error("internal error", cause=repr(error), exc_info=True)
        return f"internal error in pull2push: {error!r}"


def _working_folder(backend: Backend) -> str:
    """Outside the project if possible, as Windows cannot rename or remove a process's working folder."""
    launch, server = backend.launch, backend.server
    preset = preset_of(server.command)
    # Arguments of the user's own may be relative paths. A project's toolchain is chosen by the folder.
    is_plain = (
        preset is not None and preset.command[1:] == server.command[1:] and not server.runs_project_code
    )
    can_leave = is_plain and (launch.dialect.runs_anywhere or sys.platform == "win32")
    return Path(launch.root).anchor if can_leave and not backend.editor else launch.cwd


async def _serve(backend: Backend, process: ServerProcess, child: Child) -> str | None:
    link = process.link
    failure: str | None = None

    async def close_on_exit() -> None:
        await child.exited()
        link.close()

    async def direct() -> None:
        nonlocal failure
        try:
            if await _initialize(backend, process):
                await _work(backend, process)
        except (RpcError, *BAD_SHAPE) as error:
            failure = None if link.closed else f"{link.name} did not initialize: {error}"
        link.close()

    async with anyio.create_task_group() as tasks:
        requests = ServerRequests(backend, process, tasks)
        for job in (child.read_stderr, close_on_exit, direct):
            tasks.start_soon(job)
        garbled = ""
        try:
            await link.run(requests.handle)
        except FramingError as error:
            garbled = f" (its output was not LSP: {error})"
        requests.close()
        if backend.stopping:
            with anyio.move_on_after(_SHUTDOWN_SECONDS):
                await child.exited(0.005)
        elif not failure:
            failure = f"`{' '.join(process.command)}`{garbled} {await child.last_words()}"
        tasks.cancel_scope.cancel()
    return failure


async def _initialize(backend: Backend, process: ServerProcess) -> bool:
    """False if the backend was told to stop meanwhile."""
    options = backend.dialect.options(backend.server, process)
    watch = backend.watches and backend.dialect.registers_watchers
    params = capabilities.for_server(backend.params, options, pull=backend.pulls, watch=watch)
    if backend.starts:  # the client's token ended with the first answer
        params.pop("workDoneToken", None)
    replies: list[Message] = []

    def on_reply(reply: Message) -> None:
        replies.append(reply)
        backend.changed.fire()

    process.link.request(messages.call("initialize", params), on_reply)
    with anyio.move_on_after(INITIALIZE_SECONDS):
        await backend.changed.until(lambda: replies or backend.stopping)
    if backend.stopping:
        return False
    if not replies:
        raise RpcError(messages.REQUEST_FAILED, f"no answer in {INITIALIZE_SECONDS} s")
    early = process.capabilities.registrations
    process.capabilities = capabilities.ServerCapabilities(replies[0].result(Json))
    process.capabilities.registrations = early
    return True


async def _work(backend: Backend, process: ServerProcess) -> None:
    backend.replay(process)
    async with anyio.create_task_group() as work:
        for job in (backend.puller.run, backend.puller.withdraw_unrepeated, *backend.companions):
            work.start_soon(job, process)
        await backend.changed.until(lambda: backend.stopping)
        work.cancel_scope.cancel()
    with anyio.move_on_after(_SHUTDOWN_SECONDS):
        await reply_to(process.link.request, messages.call("shutdown"))
    process.link.notify(messages.call("exit"))
