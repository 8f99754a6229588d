"""What a write has done to a project: its new errors, what found them, and what nothing checked."""

import os
from collections.abc import Sequence

import anyio

from pull2push.agent import report
from pull2push.agent.followed import Outcome
from pull2push.agent.following import Following
from pull2push.config.load import Config, load
from pull2push.core.reports import identity
from pull2push.engine import coverage
from pull2push.mcp import render
from pull2push.mcp.call import Call
from pull2push.wire.uris import inside


async def before(call: Call, paths: Sequence[str]) -> None:
    """Before a write, let the errors of earlier changes be known as such."""
    # Clients give up on a long call, and the longer wait is still to come.
    with anyio.move_on_after(_config(call).cold_budget_seconds):
        await _follow(call, 0, paths)


async def _follow(call: Call, moment: int, reading: Sequence[str] = ()) -> Outcome:
    """Wait for the verdict on all that has changed since then."""
    following, clients = Following(moment), [call.workspace.client]
    try:
        for project in call.projects.values():
            following.join(project, clients, None, {})
        return await following.catch_up(clients, _config(call), reading=reading, final=True)
    finally:
        following.leave()


async def since(call: Call, moment: int) -> list[str]:
    workspace, least = call.workspace, _config(call).severity
    outcome = await _follow(call, moment)
    fresh = (found for found in outcome.findings if found.born >= moment and found.severity <= least)
    distinct = {
        (found.path, identity(found.item)): found for found in fresh if workspace.may_show(found.path)
    }
    news = report.by_cause(sorted(distinct.values(), key=lambda found: (found.severity, found.place)))
    lines = report.capped(news, workspace.base)
    if workspace.on_told:
        workspace.on_told(news[: len(lines)])
    if rest := news[len(lines) :]:
        lines.append(f"... and {len(rest)} more in {report.files_of(rest)}; `diagnostics` lists all.")
    gaps = coverage.sentences({workspace.shown(path): cause for path, cause in outcome.gaps.items()})
    doubts = [
        *(f"Could not check {each}" for each in outcome.failures),
        *(f"Not checked: {each}" for each in gaps),
    ]
    if outcome.unfinished:
        doubts.append(f"Still checking {outcome.unfinished}. Call `diagnostics`.")
    call.note(*outcome.notes)
    judges, unread = _coverage(call, outcome)
    if unread:
        doubts.append(f"No checker reads {render.names(unread)}.")
    doubts = [report.plain(each) for each in dict.fromkeys(doubts)]
    if news:
        return [f"{report.tally(news, 'new')} ({report.QUOTED}):", *lines, *doubts]
    if outcome.complete and judges:
        return [*doubts, report.plain(f"Checked with {', '.join(judges)}. No new errors.")]
    return doubts


def _coverage(call: Call, outcome: Outcome) -> tuple[list[str], list[str]]:
    """The checkers and servers that the changes concern, and the changed files that concern none."""
    judges, unread = dict[str, None](), list[str]()
    for project in call.projects.values():
        detected = project.detected(call.workspace.client)
        judgements = [account.judgement for account in project.accounts(detected)]
        for path in (path for path in outcome.changed if inside(project.root, path)):
            judging = [each for each in judgements if each.judged and each.concerns(path)]
            judges |= dict.fromkeys(each.checker.name for each in judging)
            # A part's source that its checker leaves out may still have a server.
            is_read = any(each.bears_on(path) or not each.part.holds(project.root, path) for each in judging)
            if not is_read and path not in outcome.gaps and os.path.exists(path):
                names = [
                    each.name for each in detected.servers if detected.uses(each, path, navigation=False)
                ]
                judges |= dict.fromkeys(names)
                unread += [] if names else [call.workspace.shown(path)]
    return list(judges), sorted(unread)


def _config(call: Call) -> Config:
    return load(next(iter(call.projects)))
