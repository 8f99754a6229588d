"""The errors that a commit or a stash already had when an agent's command brought it back."""

import time
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import anyio.to_thread

from pull2push.agent.check import Result, check
from pull2push.backend.client import Client
from pull2push.core.findings import Finding
from pull2push.disk import revisions
from pull2push.disk.revisions import Sources, Tips
from pull2push.engine.project import Project
from pull2push.engine.shared import SharedEngine
from pull2push.home import UserError

_MAX_KEPT = 20


@dataclass(frozen=True, eq=False)
class _Restoration:
    """Git wrote files after `start`, up to `end`."""

    project: Project
    sources: Sources
    start: int
    end: int

    def may_have_brought(self, found: Finding) -> bool:
        return found.since < self.end and found.born > self.start and found in self.project.passes.ledger.new


class Restored:
    def __init__(self, engine: SharedEngine) -> None:
        self._engine = engine
        self._tips: dict[Project, Tips | None] = {}
        # The system's time of the last look, to compare with the dates of commits.
        self._looked = time.time()
        self._restorations: deque[_Restoration] = deque(maxlen=_MAX_KEPT)
        self._decided: dict[Finding, bool] = {}

    async def note(
        self, projects: Sequence[Project], client: Client, changed: Collection[str], start: int, end: int
    ) -> None:
        """At each event. `changed` is what the agent's commands wrote between those moments."""
        began, self._looked = self._looked, time.time()
        self._tips = {project: tips for project, tips in self._tips.items() if not project.closed}
        for project in projects:
            before = self._tips.get(project)
            if project in self._tips and not (before.outdated if before else changed):
                continue
            root, env = project.root, client.env
            after = self._tips[project] = await anyio.to_thread.run_sync(Tips.read, root, env)
            own = [path for path in changed if path in project.journal.own]
            if before and after and own:
                found = await anyio.to_thread.run_sync(
                    revisions.sources, root, env, before, after, began, own
                )
                if found.commits or found.untracked:
                    self._restorations.append(_Restoration(project, found, start, end))

    def had(self, found: Finding) -> bool | None:
        """None until `decide` has settled it."""
        if found in self._decided:
            return self._decided[found]
        return None if any(each.may_have_brought(found) for each in self._restorations) else False

    async def decide(self, findings: Sequence[Finding], client: Client) -> None:
        """By what `check --base` says of each commit, which is quick if the files are just as it has them."""
        unexplained = {found for found in findings if self.had(found) is None}
        decided = dict.fromkeys(unexplained, False)
        for each in reversed(self._restorations):
            suspects = set(filter(each.may_have_brought, unexplained))
            explained = {found for found in suspects if found.path in each.sources.untracked}
            for commit in each.sources.commits:
                explained |= await self._known_to(commit, each.project, suspects - explained, client)
            unexplained -= explained
            decided |= dict.fromkeys(explained, True)
        self._decided = {found: had for found, had in self._decided.items() if not found.gone} | decided

    async def _known_to(
        self, commit: str, project: Project, findings: set[Finding], client: Client
    ) -> set[Finding]:
        if not findings:
            return set()
        result = Result(project.root)
        try:
            await check(self._engine, client, [], result, commit)
        except UserError:
            return set()
        # A checker and a server can place one error in different columns.
        new = {found.place[:2] for listed in result.files.values() for found in listed}
        checked = (found for found in findings if found.path in result.files or not result.failures)
        return {found for found in checked if found.place[:2] not in new}
