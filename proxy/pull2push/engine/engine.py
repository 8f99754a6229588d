"""The engine: it owns every backend and disk watcher, and ends those that have served their purpose."""

import contextlib
import math
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import Any, TypeVar

import anyio
import anyio.abc

from pull2push.backend import supervisor
from pull2push.backend.backend import Backend
from pull2push.backend.client import Client
from pull2push.config.load import load
from pull2push.disk.disk import Disk
from pull2push.home import UserError
from pull2push.transport.log import clear_contextvars, log
from pull2push.transport.process import memory_mb

_TICK_SECONDS, _SUPERVISE_SECONDS = 0.05, 1
_MEMORY_QUIET_SECONDS = 5
_EXIT_SECONDS = 3


class Engine:
    def __init__(self, tasks: anyio.abc.TaskGroup) -> None:
        self._tasks = tasks
        self.backends: list[Backend] = []
        self.clients: list[Client] = []

    def start(self, job: Callable[..., Awaitable[object]], *args: Any) -> None:
        """Run a task for as long as the engine lives. A fault in it is logged, and ends no other client."""

        async def guarded() -> None:
            clear_contextvars()  # the task outlives the client that it was started for
            try:
                await job(*args)
            except Exception as error:
                log.error("internal error", cause=repr(error), exc_info=True)

        self._tasks.start_soon(guarded)

    @contextlib.contextmanager
    def serving(self, client: Client) -> Iterator[None]:
        self.clients.append(client)
        try:
            yield
        finally:
            self.clients.remove(client)

    def watch(self, root: str) -> Disk:
        disk = Disk(root)
        self.start(disk.run)
        return disk

    def adopt(self, backend: Backend) -> None:
        self.backends.append(backend)

        async def own() -> None:
            try:
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(_supervise, backend)
                    await supervisor.run(backend)
                    tasks.cancel_scope.cancel()
            finally:
                self.backends.remove(backend)

        self.start(own)

    async def close(self) -> None:
        backends = list(self.backends)
        for backend in backends:
            backend.stop(forever=True)
        with anyio.move_on_after(_EXIT_SECONDS):
            for backend in backends:
                while backend.running:
                    await backend.changed.wait()


_E = TypeVar("_E", bound=Engine)


@contextlib.asynccontextmanager
async def running(kind: Callable[[anyio.abc.TaskGroup], _E]) -> AsyncIterator[_E]:
    error: Exception | None = None
    async with anyio.create_task_group() as tasks:
        engine = kind(tasks)
        try:
            yield engine
        except Exception as caught:  # raised below, so that it is not wrapped in a group
            error = caught
        await engine.close()
        tasks.cancel_scope.cancel()
    if error:
        raise error


async def _supervise(backend: Backend) -> None:
    """Follow the configuration, and stop a process that is unused or has grown too large."""
    measured = 0.0
    while True:
        await anyio.sleep(
            min(_SUPERVISE_SECONDS, max(_TICK_SECONDS, backend.launch.idle_seconds / 4 or math.inf))
        )
        with contextlib.suppress(UserError):
            backend.relaunch(backend.launch.refreshed())
        for notice in load(backend.launch.project).notices:
            backend.show_warning(notice)
        if not ((process := backend.live) and backend.idle):
            continue
        launch, unused = backend.launch, anyio.current_time() - backend.used
        if 0 < launch.idle_seconds <= unused or not (backend.editor or os.path.isdir(launch.root)):
            log.info("stopping an unused server", server=launch.server.name, root=launch.root)
            backend.stop()
        elif launch.memory_limit_mb and unused >= _MEMORY_QUIET_SECONDS and measured != backend.used:
            measured, size = backend.used, memory_mb(process.pid)
            if size > launch.memory_limit_mb:
                log.warning("stopping a large server", cause=f"{launch.server.name} uses {size} MB")
                backend.stop()
