"""The linters and the further languages of served.toml: each gets its server, or says why it has none."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pull2push.config import launch
from pull2push.core.settings import section
from pull2push.home import UserError
from pull2push.impact.manifests import toml
from pull2push.impact.parts import Part, Survey
from pull2push.wire.uris import inside


@dataclass(frozen=True)
class _Kind:
    manifests: Sequence[str]
    name: str = ""
    sources: Sequence[str] = ()
    server: str = ""
    # Of a linter: its table in pyproject.toml, and its program, if that is not the server's.
    table: str = ""
    program: str = ""
    # Files of which its server needs one, and what makes one.
    needs: Sequence[str] = ()
    mend: str = ""
    # What checks a language that has no server here.
    command: str = ""


_TABLES = toml(os.path.join(os.path.dirname(__file__), "served.toml"))
_LINTERS, _LANGUAGES = ([_Kind(**table) for table in _TABLES[key]] for key in ("linter", "language"))
MARKERS = ("pyproject.toml", *(name for kind in (*_LINTERS, *_LANGUAGES) for name in kind.manifests))


def detect(survey: Survey) -> Iterator[Part]:
    for kind in _LINTERS:
        for part in _parts(survey, kind):
            # One that cannot run is no gap: it never stood for the file being right.
            if not _refusal(survey, kind, part.folder):
                yield replace(part, servers=(kind.server,))
    for kind in _LANGUAGES:
        for part in _parts(survey, kind):
            gap = "" if kind.server in survey.config.enabled else _gap(survey, kind, part.folder)
            yield replace(part, gap=gap) if gap else replace(part, servers=(kind.server,))


def _parts(survey: Survey, kind: _Kind) -> Iterator[Part]:
    """One for each outermost folder that has both a manifest and sources."""
    sources = tuple(kind.sources) or survey.config.servers[kind.server].files
    manifests = survey.files(*kind.manifests)
    if kind.table:
        manifests += [p for p in survey.files("pyproject.toml") if section(toml(p), kind.table) is not None]
    folders: list[str] = []
    for manifest in sorted(manifests, key=lambda path: path.count(os.sep)):
        folder = os.path.dirname(manifest)
        folder = os.path.dirname(folder) if folder.endswith(".xcodeproj") else folder
        if not any(inside(each, folder) for each in folders) and survey.files(*sources, below=folder):
            folders.append(folder)
            yield Part(kind.name or kind.server, folder, survey.shown(manifest), sources)


def _gap(survey: Survey, kind: _Kind, folder: str) -> str:
    if not kind.server:
        remedy = f"Run `{kind.command}`, or name that in a [checkers.NAME] table of pull2push.toml."
        return f"pull2push has no checker for {kind.name}. {remedy}"
    is_ready = not kind.needs or any(os.path.isfile(os.path.join(folder, name)) for name in kind.needs)
    return _refusal(survey, kind, folder) if is_ready else kind.mend


def _refusal(survey: Survey, kind: _Kind, folder: str) -> str:
    """Why its server cannot be started."""
    server = survey.config.servers[kind.server]
    server = replace(server, command=(kind.program,)) if kind.program else server
    try:
        launch.resolve(replace(server, runs_project_code=False), folder, survey.env, trusted=survey.trusted)
        launch.require_startable(server, folder, trusted=survey.trusted)
    except UserError as error:
        return str(error)
    return ""
