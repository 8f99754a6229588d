"""What files reported before a change, learnt by opening the changed ones with their earlier texts."""

import os
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence

from pull2push.backend import file_events
from pull2push.backend.disk_backend import MAX_OPEN
from pull2push.core.findings import Finding, findings
from pull2push.core.reports import severity
from pull2push.disk import files
from pull2push.disk.baseline import Earlier
from pull2push.disk.changes import DELETED, Change, Changes
from pull2push.disk.ignore import installed
from pull2push.impact.dependents import module_name
from pull2push.impact.server_reports import ServerReports
from pull2push.wire.messages import Json

# The rest of the open files are left for those that are asked about.
_MOST_REWOUND = MAX_OPEN * 3 // 4
_HINT = 4


class Rewinder:
    def __init__(
        self,
        reports: ServerReports,
        earlier: Callable[[], Awaitable[Earlier]],
        lasts: Callable[[str, Change], bool] = lambda path, change: False,
    ) -> None:
        """`lasts` names further changes that alter what other files report, and cannot be taken back."""
        self._reports, self._backend, self._earlier, self._lasts = reports, reports.backend, earlier, lasts
        self.exact = True
        # Whether the last settled state had a report on all files, so that all its findings are known.
        self._all_known = False
        self._pushed_before: dict[str, list[Json]] | None = None

    async def before(self, paths: Sequence[str], changes: Changes) -> dict[str, list[Finding]]:
        backend, earlier = self._backend, await self._earlier()
        texts = {path: text for path, text in earlier.texts.items() if file_events.serves(backend, path)}
        clean = self._reports.answered(paths) if self._all_known else {}
        result: dict[str, list[Finding]] = {p: [] for p in paths if p in clean or texts.get(p, "") is None}
        process = await backend.ready()
        ignores_open = backend.server.ignores_open_imports or backend.dialect.ignores_open_imports(process)
        rest = [p for p in paths if p not in result and not (ignores_open and texts.keys() - {p})]
        hidden = any(self._hides_past(path) or self._lasts(path, change) for path, change in changes.items())
        if earlier.unknown or len(texts) > _MOST_REWOUND or hidden:
            # A new file may have been moved here, with errors that can no longer be seen at its old place.
            has_deletions = any(change.kind == DELETED for change in changes.values())
            return {path: [] for path in result if path in clean or not has_deletions}
        if not rest:
            return result
        self.exact = earlier.exact
        from_disk = backend.pushes_from_disk
        if from_disk and self._pushed_before is None:
            # A hint only adds to another finding.
            self.exact &= all(severity(item) == _HINT for path in rest for item in backend.pushed_only(path))
        for path, outcome in (await self._reports.rewound(rest, texts)).items():
            if not isinstance(outcome, str):
                items = outcome + ((self._pushed_before or {}).get(path, []) if from_disk else [])
                text = texts.get(path) or files.read(path) or ""
                found = findings(path, items, text, backend.capabilities.encoding)
                result[path] = [each for each in found if not self._misses_deleted(each, texts)]
        return result

    def _misses_deleted(self, found: Finding, texts: Mapping[str, str | None]) -> bool:
        """Whether it is only about the absence of a file that was there then."""
        backend = self._backend
        if found.item.get("code") not in backend.dialect.missing_module_codes:
            return False
        deleted = (path for path, text in texts.items() if text is not None and not os.path.exists(path))
        return any(module_name(backend.server, path) in re.findall(r"\w+", found.marked) for path in deleted)

    def _hides_past(self, path: str) -> bool:
        packaged = installed(path) and self._backend.server.crosses_files
        # An import does not find an open file in a folder that is gone.
        folder_is_gone = not os.path.isdir(os.path.dirname(path))
        return packaged or folder_is_gone or file_events.configures(self._backend, path)

    def settle(self) -> None:
        backend = self._backend
        self.exact, self._all_known = True, self._reports.workspace is not None
        self._pushed_before = {path: backend.pushed_only(path) for path in backend.puller.reports.pushed}
