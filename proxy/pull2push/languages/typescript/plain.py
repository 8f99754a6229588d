"""The quick pass where TypeScript's API is out of reach: the edited files, and those that name them."""

import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial

from pull2push.backend import file_events
from pull2push.backend.disk_backend import DiskBackend, Outcome
from pull2push.disk import files
from pull2push.disk.baseline import Earlier
from pull2push.disk.changes import Change
from pull2push.impact.analyzer import ServerAnalyzer
from pull2push.impact.dependents import Dependents
from pull2push.impact.rewinder import Rewinder
from pull2push.impact.server_reports import ServerReports
from pull2push.languages.typescript import compiler, older
from pull2push.wire.uris import to_uri


def analyzer(backend: DiskBackend, earlier: Callable[[], Awaitable[Earlier]]) -> ServerAnalyzer:
    def lasts(path: str, change: Change) -> bool:
        return change.ignored or not file_events.serves(backend, path)

    reports = ServerReports(backend, partial(_diagnose, backend))
    return ServerAnalyzer(
        reports, Dependents(reports, earlier, takes_all=False), Rewinder(reports, earlier, lasts)
    )


async def _diagnose(
    backend: DiskBackend, paths: Sequence[str], texts: Mapping[str, str | None] | None
) -> dict[str, Outcome]:
    # For a file that is not open, 7.0 may ask a project that only refers to it, which says nothing.
    if texts is not None:
        texts = {**{path: files.read(path) for path in paths}, **texts}
    for path in paths:
        backend.show(path)
    outcomes = await backend.diagnose(paths, texts)
    for path, items in outcomes.items():
        if items and not isinstance(items, str) and not await _has_settings(backend, path):
            is_flow = "@flow" in (files.read(path) or "")
            outcomes[path] = [item for item in items if item.get("code") in older.SYNTAX and not is_flow]
    return outcomes


async def _has_settings(backend: DiskBackend, path: str) -> bool:
    """Whether a project includes this file, with options that mean to this compiler what they should."""
    process = await backend.ready()
    project = await process.call("custom/projectInfo", {"textDocument": {"uri": to_uri(path)}})
    return bool(project["configFilePath"]) and not older.is_older(compiler.wanted(os.path.dirname(path)))
