"""`pull2push check` and MCP's `diagnostics`: everything that is wrong in some files, as they are now."""

import contextlib
import math
import os
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from operator import methodcaller

import anyio
import anyio.to_thread

from pull2push.agent import report
from pull2push.backend import file_events
from pull2push.backend.client import Client
from pull2push.backend.disk_backend import DiskBackend
from pull2push.core.findings import Finding, Source
from pull2push.core.ledger import Ledger, Span
from pull2push.core.order import tick
from pull2push.core.reports import identity
from pull2push.disk.baseline import Baseline
from pull2push.disk.changes import DELETED
from pull2push.disk.git import changed_in_git
from pull2push.engine import coverage, registry
from pull2push.engine.detection import Detected
from pull2push.engine.project import Project, root_of, state_of
from pull2push.engine.shared import SharedEngine
from pull2push.home import UserError
from pull2push.impact.judgement import Judged, Judgement
from pull2push.impact.past import Past
from pull2push.impact.quick_pass import QuickPass
from pull2push.wire.uris import inside

_WARNING = 2


@dataclass
class Result:
    """Filled in as the check goes, so that it can be read for progress, or as a partial answer."""

    root: str
    # The least severe kind that is wanted. None is the project's own setting.
    severity: int | None = None
    files: dict[str, list[Finding]] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # How many files are known to be left.
    remaining: Callable[[], int] = int

    def findings(self, least: int) -> list[Finding]:
        found = (each for items in self.files.values() for each in items if each.severity <= least)
        return sorted(found, key=lambda each: each.place)


async def check(
    engine: SharedEngine, client: Client, paths: Sequence[str], result: Result, base: str | None = None
) -> None:
    """Check real paths, files or folders. With none, the files of `result.root` that git calls changed,
    and whatever these changes broke elsewhere. With `base`, only what is new since that revision."""
    groups: dict[str, list[str]] = {} if paths else {result.root: []}
    for path in paths:
        if not os.path.exists(path):
            raise UserError(f"there is no file or folder {path}")
        groups.setdefault(root_of(path), []).append(path)
    for root, group in groups.items():
        project = engine.project(root)
        project.users.add(user := object())
        try:
            detected = await project.sync(client, whole=True)
            config = detected.config
            result.notes += [notice for notice in config.notices if notice not in config.errors]
            result.failures += config.errors
            idle_seconds = config.idle_seconds(client.env) or math.inf
            one = _Check(project, client, detected, result)
            await (one.named(group) if group and not base else one.changed(base, group))
            if project.passes.verdicts.runs:
                project.kept_until = anyio.current_time() + idle_seconds
        finally:
            project.users.discard(user)


class _Check:
    """In one project. A ledger of its own holds what both passes say, so that each thing is listed once."""

    def __init__(self, project: Project, client: Client, detected: Detected, result: Result) -> None:
        self._project, self._client, self._detected, self._result = project, client, detected, result
        self._least = result.severity or detected.config.severity
        self._judgements: list[Judgement] = []
        self._ledger = Ledger()
        self._sources: list[Source] = []
        self._checked: set[str] = set()

    async def named(self, paths: list[str]) -> None:
        project = self._project
        folders = [path for path in paths if os.path.isdir(path)]
        named = [path for path in paths if path not in folders]

        def is_wanted(path: str) -> bool:
            return path in named or any(inside(folder, path) for folder in folders)

        def concerns(judgement: Judgement) -> bool:
            own = judgement.part.folder
            overlaps = any(inside(folder, own) or inside(own, folder) for folder in folders)
            return overlaps or any(map(judgement.concerns, named))

        def survey() -> tuple[list[str], dict[str, str]]:
            below = list(project.disk.tree.files(is_wanted)) if folders else []
            gaps = self._gaps([*named, *below])
            # What a checker leaves out is left out on purpose, until somebody changes it.
            spare = {p for p in gaps if p not in named and any(h.checker for h in self._detected.holders(p))}
            spare -= set(changed_in_git(project.root, self._client.env) or ()) if spare else set()
            return below, {path: cause for path, cause in gaps.items() if path not in spare}

        self._result.failures += project.unseen if folders else []
        await self._judge(concerns)
        for judgement in self._judgements:
            self._enter(judgement, Source(judgement.checker.name, final=True), Span(0, 0))
        below, gaps = await anyio.to_thread.run_sync(survey)
        for backend, sources in (await self._routes(below, named)).items():
            own = [path for path in named if path in sources and self._is_open(path)]
            whole = (
                folders if self._least > _WARNING or backend.server.name not in self._judged_servers else []
            )
            if own or whole:
                await self._ask(backend, None, methodcaller("ask", own, whole))
        listed = self._list(is_wanted, lambda found: is_wanted(found.path))
        for path in paths if not self._result.failures else ():
            if not any(inside(path, each) for each in (*self._checked, *gaps)):
                gaps[path] = self._nothing_for(path)
        self._say(gaps | self._hidden(listed, paths))

    async def changed(self, base: str | None, within: list[str]) -> None:
        root, env, revision = self._project.root, self._client.env, base or "HEAD"
        baseline = await anyio.to_thread.run_sync(Baseline, root, env, revision)
        changed = (
            await anyio.to_thread.run_sync(changed_in_git, root, env, revision) if baseline.commit else None
        )
        if changed is None:
            if revision != "HEAD":  # before the first commit, everything is new
                raise UserError(f"--base: git knows no commit {base!r} in {root}. Fetch it first.")
            self._result.notes.append(
                "There is no git commit to compare with, so the whole project was checked."
            )
            return await self.named([root])
        # In a changed file every error counts, unless only the new ones are asked for.
        shown_whole = set() if base else set(changed)

        def is_wanted(found: Finding) -> bool:
            is_within = not within or any(inside(path, found.path) for path in within)
            return is_within and (found.born > 0 or found.path in shown_whole)

        await self._judge(lambda judgement: any(map(judgement.may_be_changed_by, changed)))
        deleted = [path for path in changed if state_of(path).kind == DELETED]
        async with contextlib.AsyncExitStack() as cleanup:
            past = Past(cleanup, self._judgements)
            for judgement in self._judgements:
                source = Source(judgement.checker.name, final=True)
                if judgement.judged and not shown_whole.issuperset(judgement.judged.findings):
                    self._remember(judgement, source, await past.of_commit(judgement, baseline, changed, env))
                self._enter(judgement, source, Span(0, tick()), deleted)
        present = list(filter(os.path.isfile, filter(self._project.disk.tree.exists, changed)))
        gaps = await anyio.to_thread.run_sync(self._gaps, present)
        self._result.notes += await anyio.to_thread.run_sync(coverage.unbuilt, present, self._judgements)
        is_hidden = any(each.judged and each.judged.verdict.hidden for each in self._judgements)
        is_explained = any(map(is_wanted, self._ledger.new))
        for backend in await self._routes(changed, changed if is_hidden and not is_explained else list(gaps)):
            changes = {path: state_of(path) for path in changed}
            own = {path: each for path, each in changes.items() if file_events.cares(backend, path, each)}
            await self._ask(backend, baseline, methodcaller("note", own))
        return self._say(gaps | self._hidden(self._list(bool, is_wanted), present))

    # The verdicts

    async def _judge(self, concerns: Callable[[Judgement], bool]) -> None:
        accounts = [each for each in self._project.accounts(self._detected) if concerns(each.judgement)]
        self._judgements = [account.judgement for account in accounts]
        for judgement in self._judgements:
            await judgement.compare()
            judgement.require(final=True)
            if judgement.judged is None:
                judgement.required = tick()
        await self._project.passes.verdicts.wait(accounts, self._client.env, entered=False)
        failed = (each for each in self._judgements if each.failure)
        self._result.failures += dict.fromkeys(f"{each.checker.name}: {each.failure}" for each in failed)

    def _remember(self, judgement: Judgement, source: Source, before: Judged | None) -> None:
        for path, found in before.findings.items() if before else ():
            self._ledger.remember(source, path, found)
        is_whole_now = judgement.judged and not judgement.judged.verdict.hidden
        if before is None or (before.verdict.hidden and is_whole_now):
            name = judgement.checker.name
            self._result.notes.append(f"{name} could not judge the earlier state, so errors may be older.")

    def _enter(self, judgement: Judgement, source: Source, span: Span, deleted: Collection[str] = ()) -> None:
        if now := judgement.judged:
            self._sources.append(source)
            self._checked |= now.verdict.checked
            for path in [*now.findings, *(set(self._ledger.files(source)) - now.findings.keys())]:
                self._ledger.record(source, path, now.findings.get(path, []), span, deleted)

    def _is_open(self, path: str) -> bool:
        """Whether a server may have something to add to the verdicts."""
        is_linted = any(part.servers and not part.checker for part in self._detected.holders(path))
        unjudged = (each for each in self._detected.asked if each.name not in self._judged_servers)
        is_linted = is_linted or any(self._detected.uses(each, path, navigation=False) for each in unjudged)
        return is_linted or self._least > _WARNING or not any(each.clears(path) for each in self._judgements)

    # The servers

    @cached_property
    def _judged_servers(self) -> set[str]:
        """Those that a checker stands behind."""
        return {name for part in self._detected.parts if part.checker for name in part.servers}

    async def _routes(self, paths: list[str], open_paths: list[str]) -> dict[DiskBackend, list[str]]:
        """A server that a checker stands behind is asked only for hints, or about the `open_paths`."""
        route = partial(self._project.route, self._client, navigation=False)
        spared = self._judged_servers if self._least <= _WARNING else set()
        others = [server.name for server in self._detected.servers if server.name not in spared]
        return await route([*paths, *open_paths], spared) | await route(open_paths, others)

    async def _ask(
        self, backend: DiskBackend, baseline: Baseline | None, give: Callable[[QuickPass], None]
    ) -> None:
        result, start = self._result, self._project.engine.start
        analyzer_for = registry.support_for(backend.server).analyzer
        quick = QuickPass(backend, baseline, self._ledger, start, analyzer_for, max(_WARNING, self._least))
        result.notes += backend.launch.skipped()
        result.remaining = lambda: quick.remaining
        self._sources.append(quick.source)
        give(quick)
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(quick.close)
            if baseline:
                backend.listeners.append(quick.note)
                cleanup.callback(backend.listeners.remove, quick.note)
            await quick.run()
            result.notes += filter(None, [quick.coverage])
        self._checked.update(self._ledger.checked(quick.source))
        result.failures += filter(None, [quick.failure])
        self._say(quick.files.failures)

    # The answer

    def _list(self, is_counted: Callable[[str], bool], is_wanted: Callable[[Finding], bool]) -> list[Finding]:
        listed: dict[object, Finding] = {}
        for source in self._sources:
            for path in self._ledger.files(source):
                is_cleared = source.name in self._judged_servers and any(
                    j.clears(path) for j in self._judgements
                )
                for found in filter(is_wanted, self._ledger.current(source, path)):
                    is_refuted = is_cleared and found.severity <= _WARNING
                    if source.final or (
                        not is_refuted and self._detected.admits(source.name, path, found.item)
                    ):
                        listed[path, identity(found.item)] = found
        for path in filter(is_counted, self._checked):
            self._result.files.setdefault(path, [])
        for found in dict.fromkeys(listed.values()):
            found.certain = True  # nothing is claimed here about what is new
            self._result.files.setdefault(found.path, []).append(found)
        return list(listed.values())

    def _gaps(self, paths: Iterable[str]) -> dict[str, str]:
        causes = ((path, coverage.gap(path, self._detected, self._judgements)) for path in paths)
        return {path: cause for path, cause in causes if cause}

    def _hidden(self, listed: list[Finding], paths: list[str]) -> dict[str, str]:
        """Where a checker stopped early, the answer must not look clean."""
        gaps: dict[str, str] = {}
        for judgement in self._judgements:
            if judgement.judged and (cause := coverage.stopped_early(judgement)):
                if any(found.severity == 1 for found in listed):
                    self._result.notes.append(cause)
                else:
                    hidden = judgement.judged.verdict.hidden
                    gaps |= {path: cause for path in paths if any(inside(path, each) for each in hidden)}
        return gaps

    def _nothing_for(self, path: str) -> str:
        if os.path.isdir(path) and self._judgements:
            return "the project includes no file there."
        enabled = ", ".join(server.name for server in self._detected.servers)
        return f"nothing for the enabled servers ({enabled}). {self._project.enable_hint(path)}"

    def _say(self, causes: dict[str, str]) -> None:
        root = self._result.root
        self._result.failures += coverage.sentences(
            {report.relative(p, root): why for p, why in causes.items()}
        )
