"""A server's diagnostics: from its report on all files where it gives one, and else file by file."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence

from pull2push.backend.disk_backend import DiskBackend, Outcome

# As `DiskBackend.diagnose`: the files, and the earlier texts to put back for the moment.
Ask = Callable[[Sequence[str], Mapping[str, str | None] | None], Awaitable[dict[str, Outcome]]]


class ServerReports:
    def __init__(self, backend: DiskBackend, ask: Ask) -> None:
        self.backend, self._ask = backend, ask
        # What the server said of all files at once, for the present state.
        self.workspace: dict[str, Outcome] | None = None

    def answered(self, paths: Iterable[str]) -> dict[str, Outcome]:
        """The outcomes that the report on all files gives, so that these need not be opened."""
        workspace, backend = self.workspace or {}, self.backend
        # A server that pushes for the project and is pulled too has more to say about an open file.
        partial = backend.server.pushes_unopened and backend.capabilities.providers()
        return {p: workspace[p] for p in paths if p in workspace and not (partial and workspace[p])}

    async def now(self, paths: Sequence[str]) -> dict[str, Outcome]:
        answered = self.answered(paths)
        rest = [path for path in paths if path not in answered]
        return answered | (await self._ask(rest, None) if rest else {})

    async def rewound(self, paths: Sequence[str], texts: Mapping[str, str | None]) -> dict[str, Outcome]:
        if not self.answered(paths):
            return await self._ask(paths, texts)
        workspace = await self.backend.diagnose_workspace(texts)
        return {} if workspace is None else {path: workspace.get(path, []) for path in paths}
