"""A backend whose open documents follow the disk."""

import itertools
import os
from collections.abc import Callable, Mapping

from pull2push.backend import file_events
from pull2push.backend.backend import Backend
from pull2push.backend.client import Launch, language_of
from pull2push.core.capabilities import SHARED_CLIENT
from pull2push.core.documents import Document
from pull2push.core.reports import union
from pull2push.core.settings import merged
from pull2push.disk import files
from pull2push.disk.changes import DELETED, Changes
from pull2push.disk.disk import Disk
from pull2push.wire.messages import Json
from pull2push.wire.uris import inside, to_uri

MAX_OPEN = 64


class MirroringBackend(Backend):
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
        # The earlier texts that files are open with for the moment. None is a missing file.
        self.rewound: Mapping[str, str | None] = {}
        # The documents that still have the text that they were opened with.
        self.unedited: set[str] = set()
        # Hashes of the texts that each document has had since the last that was pushed for.
        self._passed: dict[str, set[int]] = {}
        # Versions rise across closing and opening, so that a late push is never taken for a new one.
        self._versions = itertools.count(1)
        # Whether the disk has changed since the server was last told of a save.
        self._unsaved = False
        disk.listeners.append(self._on_disk)

    def relaunch(self, launch: Launch, *, anew: bool = False) -> None:
        self.params["initializationOptions"] = _options(launch)
        super().relaunch(launch, anew=anew)

    def save(self, key: str) -> None:
        if not self.paused:
            self._unsaved = False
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
                path, Document(to_uri(path), language_of(self.launch, path), text, next(self._versions))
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
        return hash(text) in passed and self.awaits_pushes

    def _on_disk(self, changes: Changes) -> None:
        relevant = {path: change for path, change in changes.items() if file_events.cares(self, path, change)}
        if not relevant:
            return
        self._unsaved |= any(not change.ignored for change in relevant.values())
        shown = set(self.puller.shown())
        for path, change in relevant.items():
            # A name that was changed only in its letter case can still be read.
            if change.kind == DELETED or not (self.running or path in shown):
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
    def awaits_pushes(self) -> bool:
        """Whether a push for an open file is the only way to learn its diagnostics."""
        answers = self.process is not None and self.dialect.answers(self.process)
        return not (self.capabilities.providers() or answers or self.server.checks_on_save)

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


def _options(launch: Launch) -> object:
    return merged(launch.server.agent_options or None, launch.client.options)


def _spot(item: Json) -> tuple[object, ...]:
    start = item["range"]["start"]
    return start["line"], start["character"], str(item.get("code"))
