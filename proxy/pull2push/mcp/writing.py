"""What every writing tool does with its edits: show them, or write them and report the new errors."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import anyio
import anyio.to_thread
from lsprotocol import types

from pull2push.agent import report
from pull2push.backend.backend import refuse_edit
from pull2push.backend.disk_backend import DiskBackend
from pull2push.config import trust
from pull2push.core.order import tick
from pull2push.disk.ignore import installed
from pull2push.home import UserError
from pull2push.mcp import aftermath, render, writer
from pull2push.mcp.call import ENCODING, Call, typed
from pull2push.mcp.journal import changed_meanwhile
from pull2push.mcp.patch import Patch
from pull2push.wire.messages import Json

_commanding: WeakKeyDictionary[DiskBackend, anyio.Lock] = WeakKeyDictionary()


def new_patch(call: Call) -> Patch:
    def admit(path: str) -> None:
        if not (call.workspace.holds(path) and call.workspace.may_show(path)):
            raise UserError(f"nothing was written: {path} lies outside the workspace folders.")
        if installed(path) or ".git" in path.replace("\\", "/").lower().split("/"):
            raise UserError(f"nothing was written: {path} belongs to an installed package or to git.")

    return Patch(admit, ENCODING)


def require_trust(backend: DiskBackend, what: str) -> None:
    if not backend.launch.trusted:
        raise UserError(f"{what} may run the project's own code. {trust.hint(backend.launch.project)}")


async def gather(call: Call, backend: DiskBackend, patch: Patch, method: str, params: Any) -> None:
    """Make a request during which the server may ask for edits. They go into the patch."""
    asked: list[Json] = []
    applying = bool(call.given.get("apply"))

    def take(request: Json) -> Json:
        asked.append(request)
        return {"applied": applying} | ({} if applying else {"failureReason": "it is only a preview"})

    # The server does not say which request an edit belongs to.
    async with _commanding.setdefault(backend, anyio.Lock()):
        backend.apply_edit = take
        try:
            await call.request(backend, method, params)
        except UserError:
            if applying or not asked:  # to some servers a declined edit is a failure
                raise
        finally:
            backend.apply_edit = refuse_edit
    for request in asked:
        patch.add(typed(request, types.ApplyWorkspaceEditParams).edit)


async def finish(call: Call, patch: Patch) -> str:
    workspace, paths = call.workspace, patch.paths
    count = report.count(len(paths), "file")
    if not call.given.get("apply"):
        await _check_unchanged(call, paths)
        diff = await anyio.to_thread.run_sync(lambda: "\n".join(patch.diff(workspace.shown)))
        return f"Nothing is written yet; `apply: true` makes these changes to {count}:\n{render.block(diff)}"
    if call.partial:
        raise UserError("nothing was written: the server is still loading, so the edit may be incomplete.")
    for path in paths:
        await call.project(path)
    await aftermath.before(call, paths)
    await _check_unchanged(call, paths)
    began = tick()
    await anyio.to_thread.run_sync(writer.write, patch.journal())
    moves = [f"Moved {workspace.shown(old)} to {workspace.shown(new)}." for old, new in patch.moves]
    names = [workspace.shown(patch.destination(path)) for path in patch.edited]
    wrote = [f"Wrote {report.count(len(names), 'file')}: {render.names(names)}."] if names else []
    return "\n".join([*map(report.plain, [*moves, *wrote]), *await aftermath.since(call, began)])


async def _check_unchanged(call: Call, paths: Sequence[str]) -> None:
    for project in call.projects.values():
        await project.sync(call.workspace.client, filter(project.owns, paths))
    if stale := call.changed.intersection(paths):
        raise UserError(f"nothing was written: {changed_meanwhile(min(stale))}")
