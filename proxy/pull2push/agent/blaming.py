"""Whose each finding is, from the project's journal and the times at which agents were at work."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import takewhile

from pull2push.backend import file_events
from pull2push.backend.backend import Backend
from pull2push.core.authorship import Author, Blame, Suspects
from pull2push.core.findings import Finding
from pull2push.core.order import tick
from pull2push.disk import files
from pull2push.disk.changes import CHANGED, Change
from pull2push.disk.ignore import installed
from pull2push.engine.project import Project
from pull2push.impact.account import Account
from pull2push.transport.threads import aside

# Other files know these by their folder's name.
_NAMELESS = ("index", "__init__", "mod")
_WORD = re.compile(r"[\w-]+")


@dataclass(frozen=True)
class _Span:
    """The changes that may have caused a finding."""

    project: Project
    since: int
    born: int
    # The checkers and servers that have the finding.
    accounts: tuple[Account, ...]
    backends: tuple[Backend, ...]

    def reads(self, path: str) -> bool:
        return (
            installed(path)
            or any(account.judgement.may_be_changed_by(path) for account in self.accounts)
            or any(file_events.cares(backend, path, Change(CHANGED)) for backend in self.backends)
        )


class Blaming:
    def __init__(self, author: Author, everyone: Callable[[], Sequence[Author]]) -> None:
        self._author, self._everyone = author, everyone
        self._known: dict[tuple[Finding, int], Blame] = {}

    def reconsider(self) -> None:
        """An edit tool's word on a file can come after another step has seen the change."""
        self._known = {}

    async def of(self, findings: Iterable[Finding], projects: Sequence[Project]) -> dict[Finding, Blame]:
        keys = [(found, found.born) for found in findings]
        known = {key: self._known[key] for key in keys if key in self._known}
        spans = _spans([key[0] for key in keys if key not in known], projects)
        changes = {span: self._changes(span) for span in set(spans.values())}
        if spans:
            size = len(spans) + sum(map(len, changes.values()))
            known |= await aside(self._decide, spans, changes, self._everyone(), size=size)
        self._known = known
        return {found: blame for (found, _), blame in known.items()}

    def changed(self, projects: Sequence[Project], since: int) -> set[str]:
        """The files and packages that the agent itself has changed after that moment."""
        everyone = self._everyone()
        changes = (change for project in projects for change in project.journal.between(since, tick()))
        return {path for moment, path in changes if self._author.made(moment, path, everyone)}

    def _changes(self, span: _Span) -> list[tuple[int, str]]:
        """Ignored files change all the time under a dev server, so only those count that the agent edited."""
        journal = span.project.journal
        ignored = ((moment, path) for path, (_, moment) in reversed(journal.ignored.items()))
        recent = takewhile(lambda change: change[0] > span.since, ignored)
        edited = [change for change in recent if change[0] <= span.born and self._author.named(*change)]
        return journal.between(span.since, span.born) + edited

    def _decide(
        self,
        spans: dict[Finding, _Span],
        changes: dict[_Span, list[tuple[int, str]]],
        everyone: Sequence[Author],
    ) -> dict[tuple[Finding, int], Blame]:
        author = self._author

        @cache
        def suspects(span: _Span) -> Suspects:
            read = ((moment, path) for moment, path in changes[span] if span.reads(path))
            return Suspects(read, author, everyone) or Suspects(changes[span], author, everyone)

        @lru_cache(maxsize=1)
        def words(path: str) -> set[str]:
            return set(_WORD.findall(files.read(path) or ""))

        @cache
        def blame(span: _Span, path: str) -> Blame:
            if suspects(span):
                return suspects(span).blame(path, lambda other: _module_name(other) in words(path))
            # It came from a generated file, or from one that only the checker saw change.
            return Blame.OWN if author.ran_between(span.since, span.born) else Blame.OTHER

        return {(found, span.born): blame(span, found.path) for found, span in spans.items()}


def _spans(findings: Sequence[Finding], projects: Sequence[Project]) -> dict[Finding, _Span]:
    spans = {}
    for project in projects if findings else ():
        passes = project.passes
        for found in (found for found in findings if found in passes.ledger.new):
            accounts = (account for account in passes.verdicts.accounts.values() if account.holds(found))
            backends = (quick.backend for quick in passes.quick.values() if quick.source in found.sources)
            spans[found] = _Span(project, found.since, found.born, (*accounts,), (*backends,))
    return spans


def _module_name(path: str) -> str:
    name = os.path.basename(path).partition(".")[0]
    return os.path.basename(os.path.dirname(path)) if name in _NAMELESS else name
