"""Which changes on disk matter to a backend, and telling it of them."""

import os

from pull2push.backend.backend import Backend
from pull2push.backend.client import selects
from pull2push.core.capabilities import WATCH
from pull2push.disk.changes import CREATED, Change, Changes
from pull2push.disk.ignore import installed, is_cache
from pull2push.wire import messages
from pull2push.wire.uris import to_uri


def serves(backend: Backend, path: str) -> bool:
    """Whether this is one of the server's source files."""
    server = backend.server
    if server.files == ("*",):  # or the server's own log would set off a check, and that check the next
        return os.path.splitext(path)[1] in backend.suffixes
    return selects(server.files, backend.launch.project, path)


def configures(backend: Backend, path: str) -> bool:
    return selects(backend.server.project_files, backend.launch.project, path)


def cares(backend: Backend, path: str, change: Change) -> bool:
    server = backend.server
    if server.build_folders and _is_built(backend, path, change):
        # Or its build would set off a check, and that check the next build. Roslyn reads a restore's result.
        asked = change.ignored and not (change.folder or serves(backend, path))
        return asked and any(backend.capabilities.watches(path, kind) for kind in _kinds(change))
    if change.folder:  # the files of a source folder are reported one by one
        return change.ignored and server.crosses_files and not is_cache(path)
    if serves(backend, path) or configures(backend, path):
        return True
    compiled = path.endswith(".pyc") and installed(path)
    return not compiled and any(backend.dialect.reads(backend.process, path, kind) for kind in _kinds(change))


def _kinds(change: Change) -> tuple[int, ...]:
    """TypeScript retries a failed look-up only for "created", and drops a "changed" that follows one."""
    return (change.kind, CREATED) if change.maybe_new else (change.kind,)


def _is_built(backend: Backend, path: str, change: Change) -> bool:
    """Deeper than the root, a folder of such a name that git does not ignore may hold source."""
    parts = path.removeprefix(backend.launch.root + os.sep).split(os.sep)
    return any(part in backend.server.build_folders for part in (parts if change.ignored else parts[:1]))


def send(backend: Backend, changes: Changes) -> None:
    """Pass on changes, and check again whatever is shown."""
    events = [
        {"uri": to_uri(path), "type": kind} for path, change in changes.items() for kind in _kinds(change)
    ]
    backend.notify_if_running(messages.call(WATCH, {"changes": events}))
    if any(change.respelled for change in changes.values()):  # a server keeps the spelling that it first saw
        backend.relaunch(backend.launch, anew=True)
    # An open document hides its file, so saving one changes nothing for the server.
    if any(path not in backend.documents or CREATED in _kinds(change) for path, change in changes.items()):
        if process := backend.live:
            backend.dialect.disk_changed(process, backend.documents)
        backend.heard()
        backend.puller.invalidate()
