"""Which files a change probably reaches, for a framework's server. The verdict finds what this misses."""

import os
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence

import anyio.to_thread

from pull2push.backend import file_events
from pull2push.backend.dialect import Dialect
from pull2push.backend.disk_backend import DiskBackend, Outcome
from pull2push.disk import files
from pull2push.disk.baseline import Earlier
from pull2push.disk.changes import DELETED, Change, Changes
from pull2push.impact.analyzer import Analyzer, ServerAnalyzer
from pull2push.impact.dependents import MAX_DEPENDENTS, Dependents
from pull2push.impact.rewinder import Rewinder
from pull2push.impact.server_reports import ServerReports
from pull2push.languages.support import Support
from pull2push.wire.uris import inside

SCRIPTS = (".ts", ".mts", ".cts", ".tsx", ".js", ".mjs", ".cjs", ".jsx")
_DECLARED = re.compile(
    r"\bexport\s+(?:(?:declare|abstract|async|const|let|var|function|class|interface|type|enum)[\s*]+)+([\w$]+)"
)
_LISTED = re.compile(r"\bexport\s+(?:type\s+)?\{([^}]*)\}")
_TAKEN_WHOLE = re.compile(r"\bexport\s+(?:default|\*)")


# The files that a framework joins to one by convention, given all that there are.
Companions = Callable[[str, Sequence[str]], Iterable[str]]


class ComponentSupport(Support):
    def __init__(self, dialect: Dialect, companions: Companions = lambda path, candidates: ()) -> None:
        super().__init__(dialect)
        self._companions = companions

    async def analyzer(self, backend: DiskBackend, earlier: Callable[[], Awaitable[Earlier]]) -> Analyzer:
        async def ask(paths: Sequence[str], texts: Mapping[str, str | None] | None) -> dict[str, Outcome]:
            """tsserver takes a template for a loose file until it has been asked about the component."""
            first = (each for path in paths if path.endswith(".html") for each in self._companions(path, ()))
            outcomes = await backend.diagnose([*dict.fromkeys([*first, *paths])], texts)
            return {path: outcomes[path] for path in paths}

        def lasts(path: str, change: Change) -> bool:
            """Opening a deleted file does not mend its imports, and some servers are given no scripts."""
            is_served = file_events.serves(backend, path)
            return change.kind == DELETED if is_served else path.endswith(SCRIPTS) and not change.ignored

        reports = ServerReports(backend, ask)
        return ServerAnalyzer(
            reports, _Users(reports, earlier, self._companions), Rewinder(reports, earlier, lasts)
        )


class _Users(Dependents):
    """Goes by exported names, as those pass unchanged through aliases, index files and automatic imports."""

    def __init__(
        self, reports: ServerReports, earlier: Callable[[], Awaitable[Earlier]], companions: Companions
    ) -> None:
        super().__init__(reports, takes_all=False)
        self._earlier, self._companions = earlier, companions

    async def _naming(self, changes: Changes) -> list[str]:
        backend, earlier = self._backend, await self._earlier()

        def is_source(path: str) -> bool:
            is_read = path.endswith(SCRIPTS) or file_events.serves(backend, path)
            return is_read and inside(backend.launch.project, path)

        changed = {
            path: earlier.texts.get(path) for path in changes if is_source(path) and not changes[path].ignored
        }
        sources = list(backend.disk.tree.files(is_source))
        reached = await anyio.to_thread.run_sync(self._reached, changed, sources)
        return [p for p in reached if file_events.serves(backend, p) and inside(backend.launch.root, p)]

    def _reached(self, changed: Mapping[str, str | None], sources: Sequence[str]) -> list[str]:
        """The users of the changed files, then those of the scripts among them."""
        texts = {path: files.read(path) or "" for path in sources}
        found: dict[str, None] = {}
        wave = list(changed)[:MAX_DEPENDENTS]
        for _ in range(2):
            signs = set[str]()
            for path in wave:
                signs |= _signs(path, texts.get(path), changed.get(path, texts.get(path)))
            mention = re.compile(rf"(?:{'|'.join(map(re.escape, signs))})(?![\w$])")
            users = [path for path, text in texts.items() if signs and mention.search(text)][:MAX_DEPENDENTS]
            for path in (*wave, *users):
                found |= dict.fromkeys([path, *self._companions(path, sources)])
            wave = [path for path in users if path.endswith(SCRIPTS) and path not in wave]
        return list(found)


def _signs(path: str, text: str | None, earlier: str | None) -> set[str]:
    """What the users of a file have in their text."""
    folder, stem = os.path.split(os.path.splitext(path)[0])
    if stem.startswith("+"):  # nothing imports a route
        return set()
    both = f"{text}\n{earlier}"
    names = {*_DECLARED.findall(both), *re.findall(r"[\w$]+", " ".join(_LISTED.findall(both)))}
    if not path.endswith(SCRIPTS):
        names.add(stem if stem[:1].isupper() else f"/{os.path.basename(path)}")
    elif text is None or earlier is None or _TAKEN_WHOLE.search(both):
        names.add(f"/{os.path.basename(folder) if stem == 'index' else stem}")
    return names - {"as", "type", "default"}
