"""The hub's side of `pull2push check`: its progress, its answer, and another after each change."""

import os
from collections.abc import Awaitable, Callable

import anyio

from pull2push.agent import report
from pull2push.agent.check import Result, check
from pull2push.backend import file_events
from pull2push.backend.client import Client, selects
from pull2push.config.load import load
from pull2push.disk import files
from pull2push.disk.changes import Change, Changes
from pull2push.engine.project import Project, root_of
from pull2push.engine.shared import SharedEngine
from pull2push.home import UserError
from pull2push.wire.messages import Json

_PROGRESS_SECONDS = 0.1
_SETTLE_SECONDS = 0.05


def as_json(result: Result, least: int) -> Json:
    found = result.findings(least)
    by_file: dict[str, list[Json]] = {}
    for each in found:
        item = {
            "line": each.place[1] + 1,
            "column": each.column + 1,
            "severity": report.SEVERITY_NAMES[each.severity],
            "code": report.code_of(each),
            "message": str(each.item["message"]),
        }
        by_file.setdefault(report.relative(each.path, result.root), []).append(item)
    keys = {1: "errors", 2: "warnings", 3: "information", 4: "hints"}
    summary = {key: sum(each.severity == level for each in found) for level, key in keys.items()}
    return {
        "root": result.root,
        "summary": summary | {"files_checked": len(result.files), "complete": not result.failures},
        "files": [{"path": path, "diagnostics": items} for path, items in by_file.items()],
        "failures": result.failures,
        "notes": list(dict.fromkeys(result.notes)),
    }


async def serve(
    engine: SharedEngine, client: Client, request: Json, reply: Callable[[Json], Awaitable[None]]
) -> None:
    """Answer the command line: progress, then a result, and with `watch` another after each change."""
    root = root_of(files.real(client.cwd))
    paths = [files.real(os.path.join(client.cwd, path)) for path in request["paths"]] or (
        [root] if request["all"] else []
    )
    changed = anyio.Event()

    def matters(project: Project, path: str, change: Change) -> bool:
        """Not the report or a server's log, or each check would set off the next."""
        if path == request["output"] or ".pull2push-" in path:
            return False
        known = [glob for s in project.config.servers.values() for glob in (*s.files, *s.project_files)]
        known += (glob for part in project.detected(client).parts for glob in (*part.sources, *part.inputs))
        globs = (*known, "*.json", "pull2push.toml", ".gitignore")
        return (not change.ignored and selects(globs, project.root, path)) or any(
            file_events.cares(backend, path, change) for backend in project.backends.values()
        )

    def note(changes: Changes) -> None:
        if any(matters(project, *item) for project in watched for item in changes.items()):
            changed.set()

    async def show_progress() -> None:
        while True:
            await anyio.sleep(_PROGRESS_SECONDS)
            await reply({"progress": result.remaining()})

    watched = [engine.project(each) for each in {*map(root_of, paths or [root])}] if request["watch"] else []
    for project in watched:
        project.users.add(note)
        project.disk.listeners.append(note)
    try:
        while True:
            result = Result(root, request["severity"])
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(show_progress)
                try:
                    await check(engine, client, paths, result, request.get("base"))
                except UserError as error:
                    result.failures.append(str(error))
                tasks.cancel_scope.cancel()
            least = request["severity"] or load(root).severity
            found = result.findings(least)
            lines = [report.line(each, root) for each in found]
            await reply({"result": as_json(result, least), "lines": lines, "tally": report.tally(found)})
            if not watched:
                return
            await changed.wait()
            await anyio.sleep(_SETTLE_SECONDS)
            changed = anyio.Event()
    finally:
        for project in watched:
            project.users.discard(note)
            project.disk.listeners.remove(note)
