"""Telling an agent over its LSP link, where that serves it as well as the hook's text would."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import anyio.to_thread

from pull2push.agent import report
from pull2push.core.findings import Finding
from pull2push.engine.project import Project
from pull2push.engine.shared import AgentLink

# Claude Code drops, without a word, the published diagnostics beyond these.
_PER_FILE, _PER_STEP = 10, 30


async def publish(
    link: AgentLink, projects: Sequence[Project], news: Sequence[Finding], edited: Collection[str]
) -> bool:
    """False if they must go as text. `edited` are the files whose source lines the agent has before it."""
    if not _fits(news) or await anyio.to_thread.run_sync(_has_namesakes, news, projects):
        return False
    return await link.deliver([found if found.path in edited else _with_source(found) for found in news])


def _fits(news: Sequence[Finding]) -> bool:
    """Whether the client will show all of it, and as it is meant."""
    if len(news) > _PER_STEP or max(Counter(found.path for found in news).values()) > _PER_FILE:
        return False
    # The client shows a published message as it is, so one that could forge a tag goes as quoted text.
    is_harmless = not any(report.forges(str(found.item["message"])) for found in news)
    return is_harmless and all(found.certain for found in news) and not report.has_repeats(news)


def _has_namesakes(news: Sequence[Finding], projects: Sequence[Project]) -> bool:
    """Claude Code shows only a file's base name. Blocks."""
    paths = {found.path for found in news}
    names = set(map(os.path.basename, paths))
    for project in projects:
        paths.update(project.disk.tree.files(lambda path: os.path.basename(path) in names))
    return len(paths) > len(names)


def _with_source(found: Finding) -> Finding:
    source = report.quotation(found)
    return (
        replace(found, item=found.item | {"message": f"{found.item['message']}\n  | {source}"})
        if source
        else found
    )
