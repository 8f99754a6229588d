"""Checking many files of one snapshot on several cores.

A program checks one file at a time. Different projects work side by side, and so do copies of one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import psutil

from pull2push.backend.disk_backend import DiskBackend
from pull2push.languages.typescript import diagnostics
from pull2push.languages.typescript.api import Call, Taken
from pull2push.languages.typescript.diagnostics import Diagnostic
from pull2push.languages.typescript.snapshot import Snapshot
from pull2push.transport.log import log
from pull2push.transport.process import CORES
from pull2push.transport.signal import Signal
from pull2push.wire.messages import Json, RpcError

# A copy must work out the shared types again, which pays only for this many files.
_FILES_PER_LANE = 16
_LANES, _MOST_AT_ONCE = min(CORES, 8), 16

Homes = tuple[str, ...]


@dataclass
class _Job:
    # The program that is busy with it.
    address: Json
    paths: list[str]
    calls: list[tuple[str, Json]]
    call: Call


class Lanes:
    """Each reply sends the next files off, so the server goes on while the caller records results."""

    def __init__(self, backend: DiskBackend, snapshot: Snapshot, *, hints: bool) -> None:
        self._backend, self.snapshot, self._hints = backend, snapshot, hints
        self._queues: dict[Homes, dict[str, None]] = {}
        self._jobs: list[_Job] = []
        # The addresses of the copies of each project that has been considered for them.
        self._copies: dict[str, list[Json]] = {}
        self._replied = Signal()

    def __len__(self) -> int:
        return sum(map(len, self._queues.values())) + sum(len(job.paths) for job in self._jobs)

    def add(self, homes: Homes, path: str) -> None:
        self._queues.setdefault(homes, {})[path] = None

    async def results(self) -> dict[str, list[Diagnostic] | str]:
        """Of the next files to finish: their diagnostics, or why there are none. Empty once all are done."""
        self.dispatch()
        if not self._jobs:
            return {}
        await self._widen()
        with self.snapshot.api.in_time("a check"):
            await self._replied.until(lambda: any(job.call.done for job in self._jobs))
        found: dict[str, list[Diagnostic] | str] = {}
        for job in [job for job in self._jobs if job.call.done]:
            self._jobs.remove(job)
            try:
                found |= await diagnostics.by_file(job.call, job.calls, job.paths)
            except RpcError as error:
                if self.snapshot.api.link.closed:
                    raise
                found |= dict.fromkeys(job.paths, f"TypeScript failed: {error}")
        return found

    def stop(self) -> list[str]:
        """Let the server free the copies. Returns the files that have no result."""
        left = [path for paths in (*(j.paths for j in self._jobs), *self._queues.values()) for path in paths]
        self._queues, self._jobs = {}, []
        for snapshot in {address["snapshot"] for copies in self._copies.values() for address in copies}:
            self.snapshot.api.release(snapshot)
        self._copies = {}
        return left

    def dispatch(self) -> None:
        busy = [job.address for job in self._jobs if not job.call.done]
        for homes, queue in list(self._queues.items()):
            if len(busy) >= _LANES:
                return
            for address in (self.snapshot.address(homes[0]), *self._copies.get(homes[0], ())):
                if queue and address not in busy and len(busy) < _LANES:
                    # Smaller toward the end, so that the lanes finish together.
                    paths = list(islice(queue, min(_MOST_AT_ONCE, 1 + len(queue) // 50)))
                    for path in paths:
                        del queue[path]
                    busy.append(address)
                    self._start(homes, address, paths)
            if not queue:
                self._queues.pop(homes, None)

    def _start(self, homes: Homes, address: Json, paths: list[str]) -> None:
        log.debug("checking", files=paths)
        snapshot, calls = self.snapshot, []
        for config, place in zip(homes, (address, *map(snapshot.address, homes[1:])), strict=True):
            calls += diagnostics.requests(place, snapshot.projects[config].options, paths, hints=self._hints)
        self._jobs.append(_Job(address, paths, calls, snapshot.api.batch(calls, self._on_reply)))

    def _on_reply(self) -> None:
        if not self.snapshot.api.link.closed:
            self.dispatch()
        self._replied.fire()

    async def _widen(self) -> None:
        """Where projects are too few to keep the cores busy, copy the one that has most to do."""
        if not 0 < len(self._queues) < _LANES:
            return
        homes, queue = max(self._queues.items(), key=lambda item: len(item[1]))
        wanted = min(_LANES - len(self._queues), len(queue) // _FILES_PER_LANE)
        if wanted and homes[0] not in self._copies:
            self._copies[homes[0]] = await self._copy(homes[0], min(wanted, self._affordable()))
            self.dispatch()

    def _affordable(self) -> int:
        """Copies share the syntax trees, so each takes less than half of what the server has."""
        limit, process = self._backend.launch.memory_limit_mb << 20, self._backend.live
        try:
            size: int = psutil.Process(process.pid).memory_info().rss if process and limit else 0
        except psutil.Error:
            return 0
        return max(0, 2 * (limit - size) // size) if size else _LANES

    async def _copy(self, config: str, count: int) -> list[Json]:
        if not count:
            return []
        api, project = self.snapshot.api, self.snapshot.projects[config]
        parsed = project.info.parsed_command_line
        program = {"rootFiles": parsed.file_names, "compilerOptions": parsed.options}
        program["options"] = {"projectReferences": parsed.project_references or []}
        params = {"snapshot": self.snapshot.id, "changes": {"createPrograms": [program] * count}}
        taken: Taken = await api.send("updateSnapshot", params).result(Taken)
        handles = [each.handle for each in taken.projects if not each.config_file_name][-count:]
        # A copy knows nothing of content mappers, for one. With other files it would judge otherwise.
        if handles and hash(await api.listing(taken.snapshot, handles[0])) == project.digest:
            log.debug("more lanes", count=len(handles))
            return [{"snapshot": taken.snapshot, "project": handle} for handle in handles]
        api.release(taken.snapshot)
        return []


async def check(
    backend: DiskBackend, snapshot: Snapshot, paths: Sequence[str], *, hints: bool
) -> dict[str, list[Diagnostic] | str]:
    """Of those of these files that a project has."""
    lanes, found = Lanes(backend, snapshot, hints=hints), dict[str, list[Diagnostic] | str]()
    for path in paths:
        if homes := snapshot.homes(path):
            lanes.add(homes, path)
    try:
        while results := await lanes.results():
            found |= results
    finally:
        lanes.stop()
    return found
