"""A backend that agents share. Its documents follow the disk, and it can be asked for a settled answer."""

import contextlib
import itertools
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from typing import TypeVar

import anyio

from pull2push.backend import file_events
from pull2push.backend.backend import Backend
from pull2push.backend.client import Launch, language_of
from pull2push.backend.readiness import Outcome, Readiness
from pull2push.core.capabilities import SHARED_CLIENT
from pull2push.core.documents import Document
from pull2push.core.reports import union
from pull2push.core.settings import merged
from pull2push.disk import files
from pull2push.disk.disk import Disk
from pull2push.disk.tree import DELETED, Changes
from pull2push.home import UserError
from pull2push.transport.link import Link
from pull2push.wire.messages import Json
from pull2push.wire.uris import inside, to_uri

__all__ = ["MAX_OPEN", "DiskBackend", "Outcome"]

MAX_OPEN = 64
SETTLE_SECONDS = 120

_T = TypeVar("_T")


class Unsettled(UserError):
    """The server is running but has not finished, so asking again at once would only double the wait."""


class DiskBackend(Backend):
    def __init__(self, launch: Launch, disk: Disk) -> None:
        uri = to_uri(launch.root)
        params = {
            "clientInfo": {"name": "pull2push"},
            "rootUri": uri,
            "rootPath": launch.root,
            "workspaceFolders": [{"uri": uri, "name": os.path.basename(launch.root)}],
            "initializationOptions": _options(launch),
            "capabilities": SHARED_CLIENT,
        }
        super().__init__(launch, params, None, pulls=True, watches=True)
        self.disk = disk
        self.listeners: list[Callable[[Changes], None]] = []
        self.rewound: Mapping[str, str | None] = {}
        # The documents that still have the text that they were opened with.
        self.unedited: set[str] = set()
        # Hashes of the texts that each document has had since the last that was pushed for.
        self._passed: dict[str, set[int]] = {}
        # Versions rise across closing and opening, so that a late push is never taken for a new one.
        self._versions = itertools.count(1)
        # Whether the disk has changed since the server was last told of a save.
        self._unsaved = False
        self._readiness = Readiness(self)
        self._turn = anyio.Lock()
        disk.listeners.append(self._on_disk)

    def relaunch(self, launch: Launch, *, anew: bool = False) -> None:
        self.params["initializationOptions"] = _options(launch)
        super().relaunch(launch, anew=anew)

    def heard(self) -> None:
        self._readiness.heard()
        super().heard()

    def save(self, key: str) -> None:
        if not self.paused:
            self._unsaved = False
            self._readiness.saved()
            super().save(key)

    def close(self, key: str) -> None:
        self.unedited.discard(key)
        self._passed.pop(key, None)
        super().close(key)

    def sources(self) -> list[str]:
        return list(
            self.disk.tree.files(lambda p: inside(self.launch.root, p) and file_events.serves(self, p))
        )

    def show(self, path: str) -> bool:
        """Have the file open in the server, with the text on disk. False if it cannot be read."""
        text = (self.rewound[path] or "") if path in self.rewound else files.read(path)
        if text is None or self._returns(path, text):
            self.close(path)
        if text is None:
            return False
        if "\0" in text and self.server.pulls_unopened and path not in self.rewound:
            self.close(path)  # it is not UTF-8, so the server had better read it by itself
            return True
        if (document := self.documents.get(path)) is None:
            if len(self.documents) >= MAX_OPEN:
                needed = {*self.puller.shown(), *self.rewound}
                for unused in [key for key in self.documents if key not in needed][: -(MAX_OPEN // 2)]:
                    self.close(unused)
            self.unedited.add(path)
            self.open(
                path, Document(to_uri(path), language_of(self.server, path), text, next(self._versions))
            )
            # Some checks run only on save. One that covers the whole project need not run for each file.
            if self._unsaved or not self.server.pushes_unopened:
                self.save(path)
        else:
            self.documents[path] = self.documents.pop(path)
            if document.text != text:
                self.unedited.discard(path)
                self.edit(path, text, next(self._versions))
                self.save(path)
        return True

    def _returns(self, path: str, text: str) -> bool:
        """Whether an edit undoes others that have no answer yet. clangd then sees nothing new to report."""
        document = self.documents.get(path)
        if not (document and document.text != text and self.puller.versions_pushes):
            return False
        passed = self._passed.get(path, set()) if path in self.puller.unpushed else set()
        self._passed[path] = passed | {hash(document.text)}
        return hash(text) in passed and self._readiness.awaits_pushes

    def _on_disk(self, changes: Changes) -> None:
        relevant = {path: change for path, change in changes.items() if file_events.cares(self, path, change)}
        if not relevant:
            return
        self._unsaved |= any(not change.ignored for change in relevant.values())
        shown = set(self.puller.shown())
        for path, change in relevant.items():
            if not (self.running or path in shown):
                self.close(path)
            elif path in self.documents or path in shown:
                self.show(path)
            if change.kind == DELETED:
                self.puller.reports.pushed.pop(path, None)
                self.puller.forget(path)
                self.announce(path)
        file_events.send(self, relevant)
        self._build()
        for listener in self.listeners:
            listener(relevant)

    def _build(self) -> None:
        """A server that checks on save needs one after any change, such as the deletion of another file."""
        if self._unsaved and self.server.checks_on_save and self.link and self.documents:
            self.save(next(reversed(self.documents)))

    @property
    def pushes_from_disk(self) -> bool:
        """Whether what it pushes stays the same when open files are put back to earlier texts."""
        return self.server.checks_on_save or bool(self.capabilities.providers())

    def pushed_only(self, path: str) -> list[Json]:
        """What was pushed for a file and was not also pulled. The same error may come in other words."""
        reports = self.puller.reports
        pulled = {_spot(item) for report in reports.pulled.get(path, {}).values() for item in report.items}
        pushed = reports.pushed[path].items if path in reports.pushed else []
        return [item for item in pushed if item.get("code") is None or _spot(item) not in pulled]

    def reported(self, path: str) -> list[Json]:
        """The server's last word on a file."""
        pulled = [report.items for report in self.puller.reports.pulled.get(path, {}).values()]
        return union([[] if self.paused and self.pushes_from_disk else self.pushed_only(path), *pulled])

    async def diagnose(
        self, paths: Sequence[str], texts: Mapping[str, str | None] | None = None
    ) -> dict[str, Outcome]:
        """Settled diagnostics for the files. Raises UserError if the server cannot give any.

        With `texts`, those files are put back to earlier texts for the moment. None is a missing file.
        """
        try:
            return await self._settled(lambda link: self._readiness.files(link, paths), texts)
        except Unsettled as error:
            return dict.fromkeys(paths, str(error))

    async def diagnose_workspace(
        self, texts: Mapping[str, str | None] | None = None
    ) -> dict[str, Outcome] | None:
        """The same for every file that has any, or None if the server does not give them that way."""

        async def attempt(link: Link) -> tuple[dict[str, Outcome] | None]:
            if self.server.pushes_unopened and not self.documents:  # it may load nothing before an open
                for path in self.sources()[:1]:
                    await self._readiness.files(link, [path])
            self._build()
            return (await self._readiness.workspace(link),)

        (found,) = await self._settled(attempt, texts)
        return found and {p: items for p, items in found.items() if items and inside(self.launch.project, p)}

    async def _settled(
        self, attempt: Callable[[Link], Awaitable[_T | None]], texts: Mapping[str, str | None] | None
    ) -> _T:
        async with self._turn, contextlib.nullcontext() if texts is None else self._rewinding(texts):
            self.holds += 1
            try:
                with anyio.move_on_after(SETTLE_SECONDS):
                    while True:
                        link = await self.ready()
                        if (result := await attempt(link)) is not None and not link.closed:
                            return result
                raise Unsettled(f"{self.server.name} did not settle in {SETTLE_SECONDS} s")
            finally:
                self.holds -= 1
                self.used = anyio.current_time()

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


def _options(launch: Launch) -> object:
    return merged(launch.server.agent_options or None, launch.client.options)


def _spot(item: Json) -> tuple[object, ...]:
    start = item["range"]["start"]
    return start["line"], start["character"], str(item.get("code"))
