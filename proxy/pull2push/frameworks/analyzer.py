"""Which files a change probably reaches, for a framework's server. The verdict finds what this misses."""

import os
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence

import anyio.to_thread

from pull2push.backend import file_events
from pull2push.backend.dialect import Dialect
from pull2push.backend.disk_backend import DiskBackend, Outcome
from pull2push.disk.baseline import Earlier
from pull2push.disk.changes import DELETED, Change, Changes
from pull2push.impact.analyzer import Analyzer, ServerAnalyzer
from pull2push.impact.dependents import MAX_DEPENDENTS, Dependents
from pull2push.impact.rewinder import Rewinder
from pull2push.impact.server_reports import ServerReports
from pull2push.languages.support import Support, Tools
from pull2push.wire.uris import inside

SCRIPTS = (".ts", ".mts", ".cts", ".tsx", ".js", ".mjs", ".cjs", ".jsx")
_DECLARED = re.compile(
    r"\bexport\s+(?:(?:declare|abstract|async|const|let|var|function|class|interface|type|enum)[\s*]+)+([\w$]+)"
)
_LISTED = re.compile(r"\bexport\s+(?:type\s+)?\{([^}]*)\}")
_TAKEN_WHOLE = re.compile(r"\bexport\s+(?:default|\*)")


class ComponentDialect(Dialect):
    def companions(self, path: str, candidates: Sequence[str]) -> Iterable[str]:
        """The files that the framework joins to this one by convention."""
        return ()

    def changed_names(self, path: str, earlier: str | None, text: str | None) -> set[str]:
        """Exported names pass unchanged through aliases, index files and automatic imports."""
        folder, stem = os.path.split(os.path.splitext(path)[0])
        is_script = path.endswith(SCRIPTS)
        # Nothing imports a route, and what a component imports seldom shows to its users.
        if stem.startswith("+") or (earlier == text and not is_script):
            return set()
        both = f"{text}\n{earlier}"
        names = {*_DECLARED.findall(both), *re.findall(r"[\w$]+", " ".join(_LISTED.findall(both)))}
        if not is_script or text is None or earlier is None or _TAKEN_WHOLE.search(both):
            names.add(os.path.basename(folder) if stem == "index" else stem)
        return names - {"as", "type", "default"}


class ComponentSupport(Support):
    dialect: ComponentDialect

    def tools(self) -> Tools:
        from pull2push.languages.typescript.tools import TSSERVER

        return TSSERVER

    async def analyzer(self, backend: DiskBackend, earlier: Callable[[], Awaitable[Earlier]]) -> Analyzer:
        async def ask(paths: Sequence[str], texts: Mapping[str, str | None] | None) -> dict[str, Outcome]:
            """tsserver takes a template for a loose file until it has been asked about the component."""
            templates = (path for path in paths if path.endswith(".html"))
            first = (each for path in templates for each in self.dialect.companions(path, ()))
            outcomes = await backend.diagnose([*dict.fromkeys([*first, *paths])], texts)
            return {path: outcomes[path] for path in paths}

        def lasts(path: str, change: Change) -> bool:
            """Opening a deleted file does not mend its imports, and some servers are given no scripts."""
            is_served = file_events.serves(backend, path)
            return change.kind == DELETED if is_served else path.endswith(SCRIPTS) and not change.ignored

        reports = ServerReports(backend, ask)
        return ServerAnalyzer(
            reports, _Users(reports, earlier, self.dialect), Rewinder(reports, earlier, lasts)
        )


class _Users(Dependents):
    """The way to a component also leads through the scripts that its server is not given."""

    def __init__(
        self, reports: ServerReports, earlier: Callable[[], Awaitable[Earlier]], dialect: ComponentDialect
    ) -> None:
        super().__init__(reports, earlier, takes_all=False)
        self._dialect = dialect

    async def _naming(self, changes: Changes) -> list[str]:
        backend, earlier = self._backend, await self._earlier()

        def is_source(path: str) -> bool:
            return path.endswith(SCRIPTS) or file_events.serves(backend, path)

        def reached() -> list[str]:
            sources = list(backend.disk.tree.files(lambda p: inside(backend.launch.root, p) and is_source(p)))
            users = self._mentioning(changed, earlier.texts, sources)
            joined = (each for path in (*changed, *users) for each in self._dialect.companions(path, sources))
            return [path for path in dict.fromkeys([*joined, *users]) if file_events.serves(backend, path)]

        changed = [path for path, change in changes.items() if is_source(path) and not change.ignored]
        del changed[MAX_DEPENDENTS:]
        return await anyio.to_thread.run_sync(reached) if changed else []
