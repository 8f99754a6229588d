"""Whether a changed source file has been checked and, if not, why. Every interface asks here."""

import os
from collections.abc import Iterable, Sequence

from pull2push.backend.client import selects
from pull2push.engine.detection import Detected
from pull2push.impact.judgement import Judgement

_MAX_NAMED = 3


def gap(path: str, detected: Detected, judgements: Sequence[Judgement]) -> str | None:
    """Why nothing has checked this file. A checker that is running or has failed is said otherwise."""
    verdicts = [each.judged.verdict for each in judgements if each.judged]
    if any(path in verdict.checked and path not in verdict.unchecked for verdict in verdicts):
        return None
    if cause := next((verdict.unchecked[path] for verdict in verdicts if path in verdict.unchecked), None):
        return cause
    if any(each.failure and each.bears_on(path) for each in judgements):
        return None
    parts = (part for part in detected.holders(path) if part.gap)
    part = next(parts, None)
    return part.gap if part and not selects(part.loose, detected.root, path) else None


def unbuilt(paths: Iterable[str], judgements: Sequence[Judgement]) -> list[str]:
    """A sentence for each changed package whose users see only its built output."""
    paths, notes = list(paths) if len(judgements) > 1 else [], list[str]()
    for package in judgements:
        path = next(
            (path for path in paths if package.part.holds(package.root, path) and package.clears(path)), ""
        )
        users = {each.part.folder for each in judgements if path and each.uses_output_of(package, path)}
        if users:
            named = _listed(_shown(folder, package.root) for folder in users)
            built = _shown(package.part.folder, package.root)
            notes.append(
                f"{built} is used through its built output by {named}: not checked until it is built."
            )
    return notes


def stopped_early(judgement: Judgement) -> str | None:
    """Why the checker left errors unsaid, if it did."""
    judged = judgement.judged
    if not (judged and judged.verdict.hidden):
        return None
    if not judged.findings:
        return f"{judgement.checker.name} stops at an error in what this imports. Mend that first."
    first = min(found.place for each in judged.findings.values() for found in each)
    place = f"{_shown(first[0], judgement.root)}:{first[1] + 1}"
    return f"{judgement.checker.name} stops at the error in {place}, which can hide others."


def sentences(causes: dict[str, str]) -> list[str]:
    """From the cause for each file, as it is shown: one for each cause, naming its first files."""
    by_cause: dict[str, list[str]] = {}
    for path, cause in causes.items():
        by_cause.setdefault(cause, []).append(path)
    return [f"{_listed(paths)}: {cause}" for cause, paths in by_cause.items()]


def _shown(path: str, root: str) -> str:
    return os.path.relpath(path, root).replace(os.sep, "/") if path != root else "the top folder"


def _listed(paths: Iterable[str]) -> str:
    paths = sorted(paths)
    more = f" and {len(paths) - _MAX_NAMED} more" if len(paths) > _MAX_NAMED else ""
    return ", ".join(paths[:_MAX_NAMED]) + more
