"""Keeps one backend's diagnostics fresh: pulls in the right order, and takes in what the server pushes."""

from collections.abc import Callable, Iterable
from typing import Protocol

import anyio

from pull2push.backend.client import Launch
from pull2push.backend.server_process import ServerProcess
from pull2push.config.server import Server
from pull2push.core.capabilities import PULL, ServerCapabilities
from pull2push.core.documents import Document
from pull2push.core.reports import Report, Reports, validated
from pull2push.core.schedule import AWAITED, EDITED, OTHER, Schedule
from pull2push.home import UserError
from pull2push.transport.log import log
from pull2push.transport.signal import Signal
from pull2push.wire.messages import (
    BAD_SHAPE,
    CANCELLED,
    CONTENT_MODIFIED,
    REQUEST_FAILED,
    SERVER_CANCELLED,
    Json,
    RpcError,
)
from pull2push.wire.uris import to_key, to_uri

PULL_SECONDS = 60
_RETRY_SECONDS = (0, 0.02, 0.1, 0.3, 1)
_OVERTAKEN_SECONDS = 0.25


class Pulled(Protocol):
    """What a puller needs of its backend."""

    documents: dict[str, Document]
    changed: Signal
    launch: Launch
    pulls: bool

    @property
    def server(self) -> Server: ...
    @property
    def capabilities(self) -> ServerCapabilities: ...
    @property
    def live(self) -> ServerProcess | None: ...
    def wake(self) -> None: ...
    async def ready(self) -> ServerProcess: ...
    def announce(self, key: str, uri: str | None = None) -> None: ...
    def show_warning(self, text: str) -> None: ...


class Puller:
    def __init__(self, backend: Pulled, shown: Callable[[], Iterable[str]]) -> None:
        """`shown` gives the files that somebody is shown as they change."""
        self._backend, self.shown = backend, shown
        self.reports = Reports()
        # Rises with every change that can alter a result. A pull counts only if it has not risen since.
        self.epoch = 0
        self._pulled: dict[str, str | None] = {}  # in this epoch, with the cause if the pull failed
        self._schedule = Schedule()
        self._running: tuple[str, int, anyio.CancelScope] | None = None
        # Whether every shown file must be pulled again, once nothing more urgent is left.
        self._others_due = False
        # Files that an earlier process reported on, and the present one has not yet.
        self._unrepeated: set[str] = set()
        self._failure: str | None = None  # of the last pull, so that the same is not shown twice
        # Documents for whose present text the server has pushed nothing yet.
        self.unpushed: set[str] = set()
        self.versions_pushes = False  # whether the server names a version in its pushes
        self._pushed: set[str] = set()  # in this epoch

    @property
    def busy(self) -> bool:
        return bool(self._running or self._schedule or self._others_due)

    def edited(self, key: str) -> None:
        providers = self._backend.capabilities.providers().values()
        spreads = any(options.get("interFileDependencies", True) for options in providers) or not providers
        self.invalidate(others=spreads and self._backend.server.crosses_files)
        self.want([key], EDITED)
        self.unpushed.add(key)

    def invalidate(self, *, others: bool = True) -> None:
        self.epoch += 1
        self._pulled.clear()
        self._pushed.clear()
        self._interrupt()
        if others and self._backend.live and self._backend.pulls:
            self._others_due = True  # listed when their turn comes, so that many open files delay no edit
            self._backend.changed.fire()
        elif others:
            self.want(self.shown(), OTHER)

    def want(self, keys: Iterable[str], lane: int) -> None:
        if self._backend.pulls:
            self._schedule.add(keys, lane)
            if self._schedule:
                self._backend.wake()

    def again(self, key: str) -> None:
        """Announce this file's diagnostics, now if they are known to hold and else once they are."""
        if key in self._pushed or (key in self.reports.pulled and self._pulled.get(key, "") is None):
            self._backend.announce(key)
        else:
            self._pulled.pop(key, None)
            self.want([key], EDITED)

    def forget(self, key: str) -> None:
        """The document was closed."""
        self._schedule.discard(key)
        self.unpushed.discard(key)
        self._pulled.pop(key, None)
        if self._running and self._running[0] == key:
            self._running[2].cancel()
        self.reports.pulled.pop(key, None)
        self._drop(self.reports.related_to(key))

    def current(self, key: str) -> tuple[list[Json], bool]:
        """The items that hold now, and whether every source has spoken for the present text."""
        document = self._backend.documents.get(key)
        if document is None:
            return self.reports.current(key, None, ())
        providers = self._backend.capabilities.providers(key, document.language)
        items, complete = self.reports.current(key, document.version, providers)
        process = self._backend.live
        return items, complete and not (process and process.loading)

    async def pulled(self, key: str) -> None:
        """Wait for a pull of this file's present state. Raises UserError if there can be none."""
        while key not in self._pulled:
            await self._backend.ready()
            if not self._running or self._running[0] != key:
                self.want([key], AWAITED)
            await self._backend.changed.wait()
        if cause := self._pulled[key]:
            del self._pulled[key]  # so that the next asker tries again
            raise UserError(cause)

    def pushed(self, params: Json) -> None:
        key, version = to_key(params["uri"]), params.get("version")
        document = self._backend.documents.get(key)
        if document and version is not None and version < document.version:
            return
        self._unrepeated.discard(key)
        self.versions_pushes |= version is not None
        if version is not None or not self.versions_pushes:
            self.unpushed.discard(key)
            self._pushed.add(key)
        items = self._backend.launch.sift(key, validated(params.get("diagnostics") or []))
        self.reports.pushed[key] = Report(items, version)
        if not document and not self.reports.pushed[key].items:
            del self.reports.pushed[key]
        self._backend.announce(key, params["uri"])

    def is_outdated(self, key: str) -> bool:
        """Whether anything has changed since the server last pushed for this file."""
        return key not in self._pushed

    def providers_changed(self) -> None:
        for key in self.reports.keep_providers(self._backend.capabilities.providers()):
            self._backend.announce(key)
        self.invalidate()

    def abandon(self) -> None:
        """No process will come to do what is scheduled."""
        self._schedule, self._others_due = Schedule(), False

    def restart(self) -> None:
        """A new process must be heard afresh. What it does not repeat is withdrawn once it has had time."""
        self._unrepeated |= (
            self.reports.pushed.keys() | self.reports.pulled.keys() - self._backend.documents.keys()
        )
        self.reports, self.unpushed = Reports(), set(self._backend.documents)
        self.invalidate()

    async def withdraw_unrepeated(self, process: ServerProcess) -> None:
        if self._unrepeated:
            await process.quiet(1)
            while self._unrepeated:
                self._backend.announce(self._unrepeated.pop())

    async def run(self, process: ServerProcess) -> None:
        link = process.link
        while True:
            await self._backend.changed.until(lambda: self._schedule or self._others_due)
            # Against a slow server a burst of edits would otherwise pile up overtaken pulls.
            await link.caught_up(1, _OVERTAKEN_SECONDS)
            if self._others_due and not self._schedule.urgent:
                self._others_due = False
                self._schedule.add(self.shown(), OTHER)
            if not self._schedule:
                self._backend.changed.fire()
                continue
            key, lane = self._schedule.pop()
            if key in self._pulled:
                continue
            with anyio.move_on_after(PULL_SECONDS) as scope:
                self._running = key, lane, scope
                try:
                    cause = await self._pull(process, key)
                    if link.closed:
                        self._interrupt()
                        return
                    if not scope.cancel_called:
                        self._finish(key, cause)
                finally:
                    self._running = None
            if scope.cancelled_caught and anyio.current_time() >= scope.deadline:
                self._finish(key, f"{self._backend.server.name} did not answer in {PULL_SECONDS} s")
            self._backend.changed.fire()

    def _interrupt(self) -> None:
        if self._running and not self._running[2].cancel_called:
            key, lane, scope = self._running
            scope.cancel()
            self._schedule.add([key], max(lane, AWAITED))

    def _finish(self, key: str, cause: str | None) -> None:
        self._pulled[key] = cause
        if cause:
            log.warning("pull failed", file=key, cause=cause)
            if cause != self._failure:
                self._backend.show_warning(f"could not get diagnostics for {key}: {cause}")
        self._failure = cause

    async def _pull(self, process: ServerProcess, key: str) -> str | None:
        """Ask every provider. Returns the cause if one failed."""
        document = self._backend.documents.get(key)
        if document is None and not self._backend.server.pulls_unopened:
            return f"{key} is not open"
        log.debug("pulling", file=key)
        providers = self._backend.capabilities.providers(key, document.language if document else "")
        causes: list[str] = []

        async def ask(provider: str | None) -> None:
            try:
                await self._ask(process, key, provider)
            except (RpcError, *BAD_SHAPE) as error:
                causes.append(f"{self._backend.server.name} failed: {error}")

        if len(providers) == 1:  # the usual case, without the cost of a task
            await ask(next(iter(providers)))
        else:
            async with anyio.create_task_group() as tasks:
                for provider in providers:
                    tasks.start_soon(ask, provider)
        return causes[0] if causes else None

    async def _ask(self, process: ServerProcess, key: str, provider: str | None) -> None:
        epoch, document = self.epoch, self._backend.documents.get(key)
        optional = {"identifier": provider, "previousResultId": self.reports.result_id(key, provider)}
        params: Json = {"textDocument": {"uri": document.uri if document else to_uri(key)}}
        params |= {name: value for name, value in optional.items() if value is not None}
        for delay in (*_RETRY_SECONDS, None):
            try:
                reply = await _report(process, params)
                break
            except RpcError as error:
                refused = isinstance(error.data, dict) and error.data.get("retriggerRequest") is False
                # Any failure is tried once more, as the client is left with the list that it had.
                passing = delay == 0 or error.code in (SERVER_CANCELLED, CONTENT_MODIFIED, CANCELLED)
                if delay is None or refused or process.closed or not passing:
                    raise
                await anyio.sleep(delay)
        if epoch != self.epoch or document is not self._backend.documents.get(key):
            return
        related = {to_key(uri): report for uri, report in (reply.get("relatedDocuments") or {}).items()}
        if reply.get("kind") != "unchanged":
            self._drop(other for other in self.reports.related_to(key) if other not in related)
        for other, report in {key: reply, **related}.items():
            known = self._backend.documents.get(other)
            if other == key or report.get("kind") != "unchanged" or self.reports.result_id(other, provider):
                origin = None if known or other == key else key
                report = report | {"items": self._backend.launch.sift(other, report.get("items") or [])}
                self.reports.take(other, provider, report, known.version if known else None, origin)
                self._backend.announce(other)

    def _drop(self, keys: Iterable[str]) -> None:
        for key in list(keys):
            del self.reports.pulled[key]
            self._backend.announce(key)


async def _report(process: ServerProcess, params: Json) -> Json:
    """Null means clean, unless it comes with an error message: that is how ruby-lsp fails."""
    process.complaint = None
    reply: Json | None = await process.call(PULL, params, Json | None)
    if reply is None and process.complaint:
        raise RpcError(REQUEST_FAILED, process.complaint)
    return reply or {}
