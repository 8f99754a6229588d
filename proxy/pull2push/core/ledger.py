"""The findings of a project, from both passes. One keeps its identity for as long as it lasts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pull2push.core.findings import Finding, Source
from pull2push.core.pairing import likeness, pair, worded_alike

# What one source last said of one file: each finding as it was seen then, and the lasting one that it is.
_View = dict[Finding, Finding]


@dataclass(frozen=True)
class Span:
    """The changes between two looks at a file. See the fields of `Finding`."""

    since: int
    born: int
    certain: bool = True


class Ledger:
    """Where the passes disagree the verdict wins. It takes a server's word only that a finding is new."""

    def __init__(self) -> None:
        self._views: dict[Source, dict[str, _View]] = {}
        # For each source, the moment of the state that it last spoke of.
        self._looked: dict[Source, int] = {}
        # Those that a change caused, and that have not gone.
        self.new: dict[Finding, None] = {}
        # Those that have gone by a server's word, and that the last verdict had.
        self.disputed: set[Finding] = set()

    def knows(self, source: Source, path: str) -> bool:
        return path in self._views.get(source, ())

    def checked(self, source: Source) -> list[str]:
        return list(self._views.get(source, ()))

    def files(self, source: Source) -> list[str]:
        """Those in which it last saw something."""
        return [path for path, view in self._views.get(source, {}).items() if view]

    def current(self, source: Source, path: str) -> list[Finding]:
        return [found for found in self._view(source, path).values() if not found.gone]

    def remember(self, source: Source, path: str, past: Iterable[Finding]) -> None:
        """Note what a file had before any change that is followed."""
        self._views.setdefault(source, {})[path] = {seen: seen.lasting(source) for seen in past}

    def explains(self, source: Source, path: str, now: Sequence[Finding]) -> bool:
        """Whether it is already known of each of these whether it is old or new."""
        view = self._view(source, path)
        own = {seen: view[old] for seen, old in pair(list(view), now).items()}
        known = (self._from_others(source, path, now) | own).values()
        return sum(found.judged or (found.born > 0 and found.certain) for found in known) == len(now)

    def record(
        self,
        source: Source,
        path: str,
        now: Sequence[Finding],
        span: Span,
        deleted: Iterable[str] = (),
        *,
        whole: bool = True,
    ) -> list[Finding]:
        """Returns those that came or went. The file may be one of the `deleted`, moved: record those last.

        Unless the answer is `whole`, the old findings that it lacks are kept, so as not to return as new.
        """
        self._looked[source] = span.born
        earlier = self._view(source, path)
        before = earlier or (self._moved_from(source, deleted, now[0]) if now else {})
        own = {seen: before[old] for seen, old in pair(list(before), now).items()}
        others = self._from_others(source, path, now)
        if span.certain and not source.final:
            # What a change has put in the place of a verdict's finding is not that one in a server's words.
            overtaken = [seen for seen, f in others.items() if seen not in own and 0 < f.born < span.born]
            for seen in overtaken:
                if not worded_alike(seen, others[seen]):
                    del others[seen]
        view, moved, merged = _View(), list[Finding](), dict[Finding, Finding]()
        for seen in now:
            found = self._same(source, own.get(seen), others.get(seen), merged) or seen.lasting()
            is_unsettled = not (found.born and found.certain) and not found.judged
            if not found.sources or (source.final and is_unsettled):
                found.since, found.born, found.certain = span.since, span.born, span.certain
                moved.append(found)
            view[seen] = found
            self._hold(source, found, seen)
        if not whole:
            kept = set(view.values())
            view |= {seen: old for seen, old in earlier.items() if not (old.born or old in kept)}
        self._replace(merged)
        self._views.setdefault(source, {})[path] = view
        lost = [found for found in set(earlier.values()).difference(view.values()) if found.path == path]
        for found in lost:
            self._release(source, found)
        return moved + lost

    def forget(self, source: Source, paths: Iterable[str] | None = None) -> None:
        """Drop what it said of these files, or of all."""
        views = self._views.get(source, {})
        for path in list(views if paths is None else paths):
            for found in views.pop(path, {}).values():
                if found.path == path:  # or it moved with its file
                    self._release(source, found)
        if paths is None:
            self._views.pop(source, None)
            self._looked.pop(source, None)

    def doubt(self, found: Finding, span: Span) -> None:
        """Take one that seemed old for one that may be new."""
        found.since, found.born, found.certain = span.since, span.born, False
        self.new[found] = None

    def take_for_old(self, found: Finding) -> None:
        found.born = 0
        self.new.pop(found, None)

    def uphold(self, found: Finding) -> None:
        """Bring back a disputed one, as nothing has changed since its verdict."""
        self.disputed.remove(found)
        found.gone = False
        if found.born:
            self.new[found] = None

    def refute(self, found: Finding) -> None:
        found.gone = found.refuted = True
        self.new.pop(found, None)

    def _view(self, source: Source, path: str) -> _View:
        return self._views.get(source, {}).get(path, {})

    def _moved_from(self, source: Source, deleted: Iterable[str], found: Finding) -> _View:
        views = (self._view(source, path) for path in deleted)
        unclaimed = [view for view in views if view and all(s.path == each.path for s, each in view.items())]
        scores = [likeness(next(iter(view)), found) for view in unclaimed]
        return unclaimed[scores.index(max(scores))] if max(scores, default=0) >= 0.5 else {}

    def _from_others(self, source: Source, path: str, now: Sequence[Finding]) -> dict[Finding, Finding]:
        """The lasting findings that other sources have for these, a verdict's before a server's."""
        known: dict[Finding, Finding] = {}
        for other in sorted(self._views, key=lambda each: not each.final) if now else ():
            if other is source or not (view := self._view(other, path)):
                continue
            # Of one that this source has seen, its own view says whether it is still there.
            taken = {*known.values(), *self._view(source, path).values()}
            living = [seen for seen, found in view.items() if not (found.gone or found in taken)]
            rest = [seen for seen in now if seen not in known]
            known |= {seen: view[old] for seen, old in pair(living, rest, loosely=True).items()}
        return known

    def _same(
        self, source: Source, own: Finding | None, other: Finding | None, merged: dict[Finding, Finding]
    ) -> Finding | None:
        """Which one goes on, of those that this source and another had. The other is added to `merged`."""
        if own and own.gone and other is None:
            # A verdict overrules a server that thought it mended. A refuted one must not come back as new.
            return own if source.final or own.refuted else None
        if own is None or other is None or own is other:
            return own or other
        if own.gone or (other.judged and not own.judged):
            own, other = other, own
        if not other.judged:
            self._merge(other, own)
            merged[other] = own
        return own

    def _merge(self, twin: Finding, found: Finding) -> None:
        twin.refuted, twin.gone = not (twin.gone or found.born), True
        self.new.pop(twin, None)
        found.sources |= twin.sources

    def _replace(self, merged: dict[Finding, Finding]) -> None:
        for source, path in {(source, twin.path) for twin in merged for source in twin.sources}:
            view = self._view(source, path)
            view.update({seen: merged[found] for seen, found in view.items() if found in merged})

    def _hold(self, source: Source, found: Finding, seen: Finding) -> None:
        if (found.place, found.kind[2]) == (seen.place, seen.kind[2]):
            # A server marks where an error ends, which a checker's word for the same place does not.
            stays = source.final and not all(each.final for each in found.sources)
        else:  # a server that is late does not reword a verdict
            verdicts = (self._looked.get(each, 0) for each in found.sources if each.final)
            stays = not source.final and max(verdicts, default=0) > self._looked[source]
        if not stays:
            found.move_to(seen)
        found.sources.add(source)
        self.disputed.discard(found)
        found.gone = found.refuted = found.refuted and not source.final
        if found.born and not found.gone:
            self.new[found] = None

    def _release(self, source: Source, found: Finding) -> None:
        found.sources.discard(source)
        # Another project of the file may still have it, or another server.
        if not any(other.final == source.final for other in found.sources):
            found.gone = True
            self.new.pop(found, None)
            (self.disputed.add if found.judged else self.disputed.discard)(found)
