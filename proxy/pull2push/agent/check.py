"""`pull2push check` and MCP's `diagnostics`: everything that is wrong in some files, as they are now."""

import contextlib
import os
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

import anyio
import anyio.to_thread

from pull2push import languages
from pull2push.agent import report
from pull2push.backend import file_events
from pull2push.backend.client import Client, selects
from pull2push.backend.disk_backend import DiskBackend
from pull2push.config.load import load
from pull2push.core.findings import Finding, findings
from pull2push.disk import files
from pull2push.disk.baseline import Baseline, Earlier
from pull2push.disk.git import changed_in_git
from pull2push.disk.tree import Change, Changes
from pull2push.engine.project import Project, root_of, state_of
from pull2push.engine.shared import SharedEngine
from pull2push.home import UserError
from pull2push.impact.quick_pass import QuickPass
from pull2push.wire.messages import BAD_SHAPE, Json, RpcError
from pull2push.wire.uris import inside

_PROGRESS_SECONDS = 0.1
_SETTLE_SECONDS = 0.05


@dataclass
class Result:
    """Filled in as the check goes, so that it can be read for progress, or as a partial answer."""

    root: str
    files: dict[str, list[Finding]] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # The files checked so far and those known to be left.
    progress: Callable[[], tuple[int, int]] = lambda: (0, 0)

    def findings(self, least: int) -> list[Finding]:
        found = (each for items in self.files.values() for each in items if each.severity <= least)
        return sorted(found, key=lambda each: each.place)


async def check(engine: SharedEngine, client: Client, paths: Sequence[str], result: Result) -> None:
    """Check real paths, files or folders. With none, the files of `result.root` that git calls changed,
    and whatever these changes broke elsewhere."""
    groups: dict[str, list[str]] = {} if paths else {result.root: []}
    for path in paths:
        if not os.path.exists(path):
            raise UserError(f"there is no file or folder {path}")
        groups.setdefault(root_of(path), []).append(path)
    for root, group in groups.items():
        project = engine.project(root)
        project.users.add(user := object())
        try:
            await project.sync()
            config = project.config
            result.notes += [notice for notice in config.notices if notice not in config.errors]
            result.failures += config.errors
            await (_named(project, client, group, result) if group else _changed(project, client, result))
        finally:
            project.users.discard(user)


async def _changed(project: Project, client: Client, result: Result) -> None:
    history = await anyio.to_thread.run_sync(Baseline, project.root, client.env)
    changed = await anyio.to_thread.run_sync(changed_in_git, project.root, client.env)
    if changed is None or history.commit is None:
        result.notes.append("There is no git commit to compare with, so the whole project was checked.")
        return await _named(project, client, [project.root], result)
    for backend in project.route(client, changed):
        result.notes += backend.launch.skipped()
        changes: Changes = {path: state_of(path) for path in changed}
        changes = {
            path: change for path, change in changes.items() if file_events.cares(backend, path, change)
        }
        checker = QuickPass(
            backend, history, project.engine.start, languages.support_for(backend.server).analyzer
        )
        result.progress = checker.progress
        backend.listeners.append(checker.note)
        try:
            checker.note(changes)
            await checker.run()
            result.notes += filter(None, [checker.coverage])
        finally:
            backend.listeners.remove(checker.note)
            checker.close()
            for path, found in checker.ledger.files.items():
                result.files.setdefault(path, []).extend(
                    each for each in found if each.born or path in changes
                )
        result.failures += [
            f"{report.relative(path, result.root)}: {cause}" if path else cause
            for path, cause in checker.failures.items()
        ]
    for each in result.findings(4):
        each.certain = True  # nothing is claimed here about what is new
    return None


async def _named(project: Project, client: Client, paths: list[str], result: Result) -> None:
    folders = [path for path in paths if os.path.isdir(path)]
    named = [path for path in paths if path not in folders]
    result.failures += project.unseen if folders else []
    servers = client.servers(project.config)
    below = (
        [p for s in servers for p in project.sources(s) if any(inside(f, p) for f in folders)]
        if folders
        else []
    )
    routes = project.route(client, dict.fromkeys([*named, *below]))
    covered: set[str] = set()
    for backend, sources in routes.items():
        result.notes += backend.launch.skipped()
        own = [p for p in named if p in sources or file_events.configures(backend, p)]
        try:
            covered.update(await _sweep(backend, own, folders, result))
        except (UserError, RpcError, *BAD_SHAPE) as error:
            covered.update(own)
            result.failures.append(str(error))
    enabled = ", ".join(server.name for server in servers)
    causes = {
        path: f"nothing for the enabled servers ({enabled}). {project.enable_hint(path)}"
        for path in [*(path for path in named if path not in covered), *(() if routes else folders)]
    }
    for folder in () if result.failures or causes else folders:
        if not any(inside(folder, path) for path in result.files):
            causes[folder] = "the project includes no file there. Name a file to check it anyway."
    result.failures += [f"{report.relative(path, result.root)}: {cause}" for path, cause in causes.items()]


async def _sweep(backend: DiskBackend, named: list[str], folders: list[str], result: Result) -> list[str]:
    """Check these files, and those in these folders that the server takes for the project's."""

    async def no_past() -> Earlier:
        return Earlier(unknown=True)

    holds = contextlib.ExitStack()
    holds.enter_context(backend.in_use())
    walk = None
    try:
        walk = await languages.support_for(backend.server).analyzer(backend, no_past)
        await walk.plan(dict, [])
        sources = (
            await walk.everything()
            if folders or not all(file_events.serves(backend, p) for p in named)
            else []
        )
        paths = [p for p in named if p in sources or file_events.serves(backend, p)]
        walk.push_front(
            [*paths, *(path for path in sources if any(inside(folder, path) for folder in folders))]
        )
        total = len(walk.queue)
        result.progress = lambda: (total - len(walk.queue), len(walk.queue))
        while wave := await walk.next(()):
            for path, outcome in (await walk.diagnose(wave)).items():
                if isinstance(outcome, str):
                    result.failures.append(f"{report.relative(path, result.root)}: {outcome}")
                else:
                    text = (files.read(path) or "") if outcome else ""
                    result.files.setdefault(path, []).extend(
                        findings(path, outcome, text, backend.capabilities.encoding)
                    )
        return paths
    finally:
        holds.close()
        if walk:
            walk.close()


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
            await reply({"progress": result.progress()})

    watched = [engine.project(each) for each in {*map(root_of, paths or [root])}] if request["watch"] else []
    for project in watched:
        project.users.add(note)
        project.disk.listeners.append(note)
    try:
        while True:
            result = Result(root)
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(show_progress)
                try:
                    await check(engine, client, paths, result)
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
