"""A backend that agents share. The disk is its truth, and it can be asked for a complete answer."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from typing import TypeVar

import anyio

from pull2push.backend.client import Launch
from pull2push.backend.mirroring import MAX_OPEN, MirroringBackend
from pull2push.backend.readiness import Outcome, Readiness
from pull2push.backend.server_process import ServerProcess
from pull2push.disk.disk import Disk
from pull2push.home import UserError
from pull2push.wire.uris import inside

__all__ = ["MAX_OPEN", "DiskBackend", "Outcome"]

SETTLE_SECONDS = 120

_T = TypeVar("_T")


class Unsettled(UserError):
    """The server is running but has not finished, so asking again at once would only double the wait."""


class DiskBackend(MirroringBackend):
    def __init__(self, launch: Launch, disk: Disk) -> None:
        super().__init__(launch, disk)
        self._readiness: Readiness | None = None
        self._turn = anyio.Lock()

    async def find_command(self) -> Sequence[str]:
        preferred = self.dialect.for_agents(self.server, self.launch.root, self.launch.client.env)
        return preferred or await super().find_command()

    def replay(self, process: ServerProcess) -> None:
        self._readiness = Readiness(self, process)
        super().replay(process)

    def save(self, key: str) -> None:
        if self._readiness and not self.paused:
            self._readiness.saved()
        super().save(key)

    async def diagnose(
        self, paths: Sequence[str], texts: Mapping[str, str | None] | None = None
    ) -> dict[str, Outcome]:
        """Settled diagnostics for the files. Raises UserError if the server cannot give any.

        With `texts`, those files are put back to earlier texts for the moment. None is a missing file.
        """
        try:
            return await self._settled(lambda readiness: readiness.files(paths), texts)
        except Unsettled as error:
            return dict.fromkeys(paths, str(error))

    async def diagnose_workspace(
        self, texts: Mapping[str, str | None] | None = None
    ) -> dict[str, Outcome] | None:
        """The same for every file that has any, or None if the server does not give them that way."""

        async def attempt(readiness: Readiness) -> tuple[dict[str, Outcome] | None]:
            if self.server.pushes_unopened and not self.documents:  # it may load nothing before an open
                for path in self.sources()[:1]:
                    await readiness.files([path])
            self._build()
            return (await readiness.workspace(),)

        (found,) = await self._settled(attempt, texts)
        return found and {p: items for p, items in found.items() if items and inside(self.launch.project, p)}

    async def _settled(
        self, attempt: Callable[[Readiness], Awaitable[_T | None]], texts: Mapping[str, str | None] | None
    ) -> _T:
        async with self._turn, contextlib.nullcontext() if texts is None else self._rewinding(texts):
            with self.in_use(), anyio.move_on_after(SETTLE_SECONDS):
                while True:
                    process = await self.ready()
                    assert self._readiness
                    if (result := await attempt(self._readiness)) is not None and not process.closed:
                        return result
            raise Unsettled(f"{self.server.name} did not settle in {SETTLE_SECONDS} s")

    @contextlib.asynccontextmanager
    async def _rewinding(self, texts: Mapping[str, str | None]) -> AsyncIterator[None]:
        self.rewound, self.paused = texts, True
        try:
            for path in texts:
                self.show(path)
            yield
        finally:
            self.rewound = {}
            for path in texts:
                self.show(path)
            self.paused = False
            self._build()
            self.send_waiting()
