"""Deciding when a server has said all that it has to say about the files as they are now."""

import contextlib
import os
from collections.abc import Sequence

import anyio

from pull2push.backend.mirroring import MirroringBackend
from pull2push.backend.server_process import ServerProcess
from pull2push.core.reports import union, validated
from pull2push.disk import files
from pull2push.home import UserError
from pull2push.wire.messages import BAD_SHAPE, Id, Json, RpcError
from pull2push.wire.uris import to_key, to_uri

# A file's diagnostics, or the reason why it has none to show.
Outcome = list[Json] | str

_STARTING_QUIET, _STARTING_FACTOR = 0.1, 3
_REOPEN_SECONDS = _PING_SECONDS = _REGISTER_SECONDS = 1
_BUILD_SECONDS, _RESAVE_SECONDS, _OVERTAKEN_QUIET = 3, 0.3, 0.3
_WORKSPACE_SECONDS = 30


class Readiness:
    """For one server process."""

    def __init__(self, backend: MirroringBackend, process: ServerProcess) -> None:
        self._backend, self._process = backend, process
        self._started = False  # whether its start has been waited for
        self._holds_pulls = False  # whether it has left a workspace pull unanswered
        self._works = len(process.progress)  # how many pieces of work it has begun
        # Until when a save that has started no build yet is expected to.
        self._build_due = 0.0
        # Whether a second save came before the first one's build, which may then be cancelled.
        self._overtaken = False
        process.on_work = self._work_begun

    @property
    def _answers(self) -> bool:
        return self._backend.dialect.answers(self._process)

    def _work_begun(self, token: Id) -> None:
        self._works += 1
        if self._backend.dialect.is_build(token):
            self._build_due = 0

    def saved(self) -> None:
        if self._backend.server.checks_on_save:
            # The next build to begin may be the earlier save's, which is then cancelled and begun anew.
            self._overtaken |= self._build_due > anyio.current_time()
            self._build_due = anyio.current_time() + _BUILD_SECONDS

    async def files(self, paths: Sequence[str]) -> dict[str, Outcome] | None:
        """None if something changed meanwhile, so that the answers may not hold."""
        backend, puller = self._backend, self._backend.puller
        stale = [path for path in paths if self._needs_reopening(path)]
        if stale:
            await self._close(stale)
        outcomes = {path: self._prepare(path) for path in paths}
        readable = [path for path, outcome in outcomes.items() if outcome == []]
        works = self._works - len(self._process.progress)
        await self._start()
        await self._rest()
        # What was pulled while it worked may be empty only because it was not ready.
        if works != self._works and backend.server.settle_seconds and backend.capabilities.providers():
            puller.invalidate()
        epoch = puller.epoch
        for path in readable:
            try:
                outcomes[path] = await self._ask(path, epoch)
            except UserError as error:
                outcomes[path] = str(error)
        if backend.awaits_pushes:
            await self._rest()
        if epoch != puller.epoch or (self._process.progress and backend.server.settle_seconds):
            return None
        for path in readable:
            if outcomes[path] == [] and not self._answers:
                items = backend.reported(path)
                outcomes[path] = backend.dialect.left_out(self._process, path, items) or items
        return outcomes

    async def workspace(self) -> dict[str, Outcome] | None:
        """Every file's diagnostics at once, less those of clean files. None if the server cannot say."""
        backend = self._backend
        await self._start()
        offers = backend.capabilities.providers()
        if backend.server.pushes_unopened:
            if backend.awaits_pushes:  # its refusal shows that it has read the changes, and begun its work
                with anyio.move_on_after(_PING_SECONDS), contextlib.suppress(RpcError):
                    await self._process.call("$/ping")
            await self._rest()
            return {path: backend.reported(path) for path in backend.puller.reports.pushed}
        providers = [name for name, offer in offers.items() if offer.get("workspaceDiagnostics")]
        if not (providers and backend.server.pulls_workspace) or self._holds_pulls:
            return None
        await self._rest()
        # A server may hold the request until it has news. A result id that it never gave is news.
        previous = [{"uri": to_uri(os.path.join(backend.launch.root, "pull2push-none")), "value": "none"}]
        found: dict[str, list[list[Json]]] = {}
        with anyio.move_on_after(_WORKSPACE_SECONDS) as wait, contextlib.suppress(RpcError, *BAD_SHAPE):
            for provider in providers:
                params = {"previousResultIds": previous} | ({"identifier": provider} if provider else {})
                for report in (await self._process.call("workspace/diagnostic", params))["items"]:
                    path = to_key(report["uri"])
                    found.setdefault(path, []).append(backend.launch.sift(path, validated(report["items"])))
            return {path: union(lists) for path, lists in found.items()}
        if wait.cancelled_caught:
            self._holds_pulls = True
        return None

    async def _start(self) -> None:
        """A process that has just started may not yet have said that it loads, or registered for pulls."""
        backend, server = self._backend, self._backend.server
        if not self._started and server.settle_seconds:
            await self._process.quiet(max(_STARTING_QUIET, _STARTING_FACTOR * server.settle_seconds))
        elif not self._started:
            with anyio.move_on_after(_REGISTER_SECONDS):
                await backend.changed.until(lambda: not backend.awaits_pushes)
        self._started = True

    async def _rest(self) -> None:
        """Wait until it has loaded, has no work in progress or to come, and has been silent for a while."""
        backend, server = self._backend, self._backend.server
        if server.checks_on_save and not self._process.loading:
            # Its silence says "clean", which can be believed only once it has built something.
            with anyio.move_on_after(server.push_seconds):
                await backend.changed.until(lambda: self._works or self._process.closed)
            if not (self._works or self._process.closed or self._process.fault):
                raise UserError(f"{server.name} began no build in {server.push_seconds:g} s")
        while not self._process.closed:
            await backend.changed.until(lambda: not self._process.loading or self._process.closed)
            await self._build_begun()
            # pyright may end its progress only after the next pull.
            if server.settle_seconds or not backend.capabilities.providers():
                await self._process.quiet(
                    max(server.settle_seconds, _OVERTAKEN_QUIET if self._overtaken else 0)
                )
            if not (self._process.loading or self._build_due > anyio.current_time()):
                self._overtaken = False
                break
        if self._process.fault:
            raise UserError(f"{server.name} cannot check this project: {self._process.fault}")

    async def _build_begun(self) -> None:
        backend = self._backend
        while self._build_due > anyio.current_time():
            with anyio.move_on_after(_RESAVE_SECONDS) as wait:
                await backend.changed.until(lambda: not self._build_due)
            # rust-analyzer drops a save when another change follows it at once.
            if wait.cancelled_caught and (document := next(reversed(backend.documents.values()), None)):
                self._overtaken = True
                backend.notify_if_running(document.did_save(backend.capabilities.save_options()))

    def _needs_reopening(self, path: str) -> bool:
        """A server that only pushes may be silent when a file's imports change, but not when it is opened."""
        backend, puller = self._backend, self._backend.puller
        if not backend.awaits_pushes or backend.server.pushes_unopened or path not in backend.documents:
            return False
        return path not in puller.unpushed and puller.is_outdated(path)

    async def _close(self, paths: Sequence[str]) -> None:
        backend = self._backend
        for path in paths:
            backend.close(path)
        # The empty list that answers a close must not be taken for the answer to the next open.
        if not backend.puller.versions_pushes:
            backend.heard()
            await self._process.quiet(backend.server.settle_seconds)

    def _prepare(self, path: str) -> Outcome:
        """Make the file one that the server will report on."""
        backend = self._backend
        # TypeScript 7 reads a file such as A.TS once, and then ignores the events for it.
        suffix = os.path.splitext(path)[1]
        if backend.server.pulls_unopened and path not in backend.rewound and suffix == suffix.lower():
            return [] if os.path.isfile(path) else "there is no such file"
        if not backend.show(path):
            return f"it is missing, unreadable or larger than {files.MAX_FILE >> 20} MB"
        return []

    async def _ask(self, path: str, epoch: int) -> list[Json]:
        """Wait for the server's word on a file. Only a dialect's is returned; the puller keeps the rest."""
        backend = self._backend
        document = backend.documents.get(path)
        if self._answers:
            return (
                await backend.dialect.diagnose(self._process, document, backend.settings())
                if document
                else []
            )
        if backend.capabilities.providers(path, document.language if document else ""):
            await backend.puller.pulled(path)
        elif not backend.server.checks_on_save:
            await self._pushed(path, epoch)
        return []

    async def _pushed(self, path: str, epoch: int) -> None:
        backend, puller = self._backend, self._backend.puller
        patience = backend.server.push_seconds
        while path in puller.unpushed and epoch == puller.epoch and not self._process.closed:
            # Some servers repeat a list only when it changes, but they do answer an open.
            nudge = path not in backend.unedited and not puller.versions_pushes
            left = self._process.last_heard + (_REOPEN_SECONDS if nudge else patience) - anyio.current_time()
            if left <= 0 and not self._process.progress:
                if not nudge:
                    raise UserError(f"{backend.server.name} reported nothing in {patience:g} s")
                await self._close([path])
                backend.show(path)
            else:
                with anyio.move_on_after(left if left > 0 else None):
                    await backend.changed.wait()
