"""`rename_file`: the servers' edits for a move, then what the languages add, then what is left."""

import os
from collections.abc import Sequence
from itertools import groupby

import anyio.to_thread
from lsprotocol import types

from pull2push.backend.client import selects
from pull2push.backend.disk_backend import DiskBackend
from pull2push.engine import registry
from pull2push.engine.project import Project
from pull2push.home import UserError
from pull2push.mcp import leftovers, mentions, writing
from pull2push.mcp.call import Call
from pull2push.mcp.patch import Patch
from pull2push.wire.uris import inside, to_uri

WILL_RENAME = types.WORKSPACE_WILL_RENAME_FILES
_MAX_NAMED = 10


async def rename_file(call: Call) -> str:
    patch = writing.new_patch(call)
    old, new = call.workspace.move(call.given["file"], call.given["new_path"])
    patch.move(old, new)
    new = patch.destination(old)
    project = await call.project(old)
    paths = await call.own_files(project)
    if os.path.isfile(old) and old not in paths:
        paths.append(old)
    # A build writes the ignored files anew.
    patch.spares = call.generated(project, paths)
    for backend in await _backends(call, project, [path for path in paths if inside(old, path)]):
        await registry.support_for(backend.server).tools().before_move(backend)
        await update_importers(call, backend, patch)
    await anyio.to_thread.run_sync(_relink, call, project, patch, paths)
    left = await anyio.to_thread.run_sync(
        lambda: mentions.OfPath(project.root, old, new, paths).find(patch.texts())
    )
    return await leftovers.finish(call, patch, "path", left)


async def update_importers(call: Call, backend: DiskBackend, patch: Patch) -> None:
    params = types.RenameFilesParams([types.FileRename(to_uri(old), to_uri(new)) for old, new in patch.moves])
    edit = await call.ask(backend, WILL_RENAME, params)
    patch.add_more(edit, but=registry.support_for(backend.server).tools().misplaces)


async def _backends(call: Call, project: Project, moved: Sequence[str]) -> list[DiskBackend]:
    """Those to ask for edits. Raises UserError if nothing can update the users of a source file."""
    routes = await project.route(call.workspace.client, moved)
    able, causes = list[DiskBackend](), list[str]()
    for backend, sources in routes.items():
        # An imported JSON file is not one that its server opens.
        first = next(iter(sources or project.sources(backend.server)), None)
        if first and backend.server.crosses_files:
            try:
                able += await call.able(project, [(backend, first)], WILL_RENAME)
            except UserError as error:
                causes.append(str(error))
    servers = project.config.servers.values()
    code = tuple(glob for server in servers if server.crosses_files for glob in server.files)
    tools = [registry.support_for(server).tools() for server in servers]
    needs_a_server = any(
        selects(code, project.root, path) and not any(each.relinks(path) for each in tools) for path in moved
    )
    if needs_a_server and not able:
        cause = " ".join(causes) or "no enabled server serves that. See `status`."
        raise UserError(f"nothing was moved: {cause} Move it yourself, then call `diagnostics`.")
    return able


def _relink(call: Call, project: Project, patch: Patch, paths: Sequence[str]) -> None:
    [(old, new)] = patch.moves
    # Every language is asked, whether or not its server is in use: no server serves a picture.
    for tools in {registry.support_for(server).tools() for server in project.config.servers.values()}:
        relinks = tools.relink(old, new, paths, patch.texts())
        if stuck := [f"{call.workspace.shown(r.path)} imports {r.old!r}" for r in relinks if r.new is None]:
            raise UserError(
                f"nothing was moved: {len(stuck)} of the imports cannot be updated. Move it yourself, mend "
                "them or what maps their names, and call `diagnostics`.\n" + "\n".join(stuck[:_MAX_NAMED])
            )
        for path, group in groupby(relinks, key=lambda each: each.path):
            text = patch.text(path) or ""
            for each in reversed(list(group)):
                text = each.applied(text)
            patch.set_text(path, text)
