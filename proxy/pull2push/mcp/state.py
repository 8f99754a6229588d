"""The tools that tell how things stand: diagnostics, servers and folders."""

import os

import anyio

from pull2push import __version__
from pull2push.agent import report
from pull2push.agent.check import Result, check
from pull2push.config.values import SEVERITIES
from pull2push.engine.project import root_of
from pull2push.home import UserError, log_file
from pull2push.mcp import render
from pull2push.mcp.call import Call
from pull2push.wire.uris import inside

_MAX_FAILURES, _MAX_PARTS = 5, 20


async def diagnostics(call: Call) -> str:
    workspace, given = call.workspace, call.given
    if given.get("all") and "files" in given:
        raise UserError("give either `all` or `files`.")
    paths = [workspace.path(name) for name in given.get("files", ())]
    scopes = paths or await _folders_with_sources(call)
    config = (await call.project(scopes[0])).config
    result = Result(workspace.base, SEVERITIES.get(given.get("severity", "")))
    with anyio.move_on_after(config.stop_budget_seconds) as budget:
        if paths or given.get("all"):
            await check(workspace.engine, workspace.client, scopes, result)
        else:
            for result.root in dict.fromkeys(map(root_of, scopes)):
                await check(workspace.engine, workspace.client, [], result)
    if budget.cancelled_caught:
        left = f"{report.count(left, 'file')} left" if (left := result.remaining()) else "no answer yet"
        result.failures.append(
            f"still checking after {config.stop_budget_seconds:g} s, with {left}. Ask again."
        )
    result.files = {path: found for path, found in result.files.items() if workspace.may_show(path)}
    call.note(*result.notes)
    failures = [report.plain(f"could not check: {each}") for each in dict.fromkeys(result.failures)]
    if len(failures) > _MAX_FAILURES:
        failures[_MAX_FAILURES:] = [
            f"... and {len(failures) - _MAX_FAILURES} more that could not be checked."
        ]
    if failures and not result.files:
        raise UserError("\n".join(failures))
    if not (result.files or paths or given.get("all")):
        return "Nothing was checked: no change since the last commit affects a file. Give `all` or `files`."
    found = result.findings(SEVERITIES.get(given.get("severity", ""), config.severity))
    found.sort(key=lambda each: each.severity)
    verdict = report.tally(found) or ("nothing found" if failures else "No problems")
    head = f"{'Partial: ' * bool(failures)}{verdict} in {report.count(len(result.files), 'checked file')}"
    lines = [report.line(each, workspace.base) for each in found[: given["limit"]]]
    rest = render.rest([each.path for each in found[given["limit"] :]])
    return "\n".join([f"{head} ({report.QUOTED}):" if found else f"{head}.", *lines, *rest, *failures])


async def _folders_with_sources(call: Call) -> list[str]:
    """The working directory may have nothing to do with the project."""
    folders = list(call.workspace.folders())
    if not folders:
        raise UserError("there is no workspace folder. Give absolute `files`, or register a folder.")
    served = []
    for folder in folders if folders[1:] else ():
        project = await call.project(folder)
        servers = project.detected(call.workspace.client).servers
        if any(inside(folder, path) for server in servers for path in project.sources(server)):
            served.append(folder)
    return served or folders


async def status(call: Call) -> str:
    workspace = call.workspace
    roots = dict.fromkeys(map(root_of, workspace.folders()))
    lines = [f"pull2push {__version__}; log in {log_file()}", await workspace_folders(call)]
    for root in roots:
        project = await call.project(root)
        detected, passes = project.detected(workspace.client), project.passes
        names = ", ".join(server.name for server in detected.servers)
        lines += [
            f"{root}: {'trusted' if detected.config.trusted else 'not trusted'}; enabled: {names}",
            *(report.plain(part.described(root)) for part in detected.parts[:_MAX_PARTS]),
            *[f"... and {len(detected.parts) - _MAX_PARTS} more parts"] * (len(detected.parts) > _MAX_PARTS),
            f"verdicts: {passes.verdicts.runs}{', one more running' * passes.verdicts.working}; "
            f"servers missed {passes.missed} errors and had {passes.refuted} false ones",
            *detected.config.notices,
        ]
    for backend in workspace.engine.backends:
        if backend.launch.project in roots and (backend.starts or backend.running or backend.failure):
            is_loading = (process := backend.live) and (process.progress or process.loading)
            state = backend.state.value + (", loading" if is_loading else "")
            state += f": {backend.failure}" if backend.failure and not process else ""
            version = (backend.capabilities.result.get("serverInfo") or {}).get("version") or ""
            # gopls gives pages of JSON.
            name = f"{backend.server.name} {version}" if len(version) <= 40 else backend.server.name
            lines.append(report.plain(f"{name} for {backend.launch.root}: {state}"))
    return "\n".join(lines)


async def workspace_folders(call: Call) -> str:
    workspace = call.workspace
    if "register" in call.given:
        workspace.register(call.given["register"])
    if "unregister" in call.given:
        workspace.unregister(call.given["unregister"])
    lines = [
        report.plain(f"{folder}{os.sep} (from {' and '.join(sorted(sources))})")
        for folder, sources in workspace.folders().items()
    ]
    return "\n".join([report.count(len(lines), "workspace folder") + (":" if lines else "."), *lines])
