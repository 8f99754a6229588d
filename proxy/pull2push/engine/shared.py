"""The engine that agents share: it also knows their projects, and their LSP links."""

from collections.abc import Sequence
from typing import Protocol

import anyio
import anyio.abc

from pull2push.backend.client import Client
from pull2push.core.findings import Finding
from pull2push.engine.engine import Engine
from pull2push.engine.project import Project
from pull2push.wire.messages import Json

_UNUSED_SECONDS = 1


class AgentLink(Protocol):
    """An agent's LSP session, as its hook and its MCP tools see it."""

    client: Client
    params: Json | None

    @property
    def pid(self) -> object: ...
    async def deliver(self, news: Sequence[Finding]) -> bool: ...


class SharedEngine(Engine):
    def __init__(self, tasks: anyio.abc.TaskGroup) -> None:
        super().__init__(tasks)
        self.projects: dict[str, Project] = {}
        self.sessions: list[AgentLink] = []
        # The programs whose hook has called. Their diagnostics are held until it asks.
        self.hooked: set[int] = set()

    def project(self, root: str) -> Project:
        """The shared state of a project, by its real root."""
        if root not in self.projects:
            self.projects[root] = Project(self, root)
            self.start(self._expire, self.projects[root])
        return self.projects[root]

    async def _expire(self, project: Project) -> None:
        await anyio.sleep(_UNUSED_SECONDS)
        while project.in_use:
            await anyio.sleep(_UNUSED_SECONDS)
        del self.projects[project.root]
        project.close()
