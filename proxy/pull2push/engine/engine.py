"""The engine: it owns every backend and disk watcher, and ends those that have served their purpose."""

import contextlib
import math
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import TYPE_CHECKING, Any

import anyio
import anyio.abc

from pull2push.backend.backend import Backend
from pull2push.backend.client import Client
from pull2push.config.load import load
from pull2push.disk.disk import Disk
from pull2push.home import UserError
from pull2push.transport.log import log
from pull2push.transport.process import memory_mb

if TYPE_CHECKING:
    from pull2push.engine.agent_session import AgentSession
    from pull2push.engine.project import Project

_TICK_SECONDS, _TEND_SECONDS = 0.05, 1
_MEMORY_QUIET_SECONDS = 5
_EXIT_SECONDS = 3


class Engine:
    def __init__(self, tasks: anyio.abc.TaskGroup) -> None:
        self._tasks = tasks
        self.backends: list[Backend] = []
        self.projects: dict[str, Project] = {}
        self.clients: list[Client] = []
        self.sessions: list[AgentSession] = []
        # The programs whose hook has called. Their diagnostics are held until it asks.
        self.hooked: set[int] = set()

    def start(self, job: Callable[..., Awaitable[object]], *args: Any) -> None:
        """Run a task for as long as the engine lives. A fault in it is logged, and ends no other client."""

        async def guarded() -> None:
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

    def project(self, root: str) -> "Project":
        """The shared state of a project, by its real root."""
        from pull2push.engine.project import Project  # an editor's proxy starts sooner without it

        if root not in self.projects:
            self.projects[root] = Project(self, root)
        return self.projects[root]

    def adopt(self, backend: Backend) -> None:
        self.backends.append(backend)

        async def own() -> None:
            try:
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(_supervise, backend)
                    await backend.run()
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
                await backend.stopped()


@contextlib.asynccontextmanager
async def running() -> AsyncIterator[Engine]:
    error: Exception | None = None
    async with anyio.create_task_group() as tasks:
        engine = Engine(tasks)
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
        await anyio.sleep(min(_TEND_SECONDS, max(_TICK_SECONDS, backend.launch.idle_seconds / 4 or math.inf)))
        with contextlib.suppress(UserError):
            backend.relaunch(backend.launch.refreshed())
        for notice in load(backend.launch.project).notices:
            backend.show_warning(notice)
        if not (backend.child and backend.link and backend.idle):
            continue
        launch, unused = backend.launch, anyio.current_time() - backend.used
        if 0 < launch.idle_seconds <= unused or not (backend.editor or os.path.isdir(launch.root)):
            log.info("stopping an unused server", server=launch.server.name, root=launch.root)
            backend.stop()
        elif launch.memory_limit_mb and unused >= _MEMORY_QUIET_SECONDS and measured != backend.used:
            measured, size = backend.used, memory_mb(backend.child.pid)
            if size > launch.memory_limit_mb:
                log.warning("stopping a large server", cause=f"{launch.server.name} uses {size} MB")
                backend.stop()
