"""One state of a TypeScript process's projects, which goes on answering after the disk has changed."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import anyio.to_thread

from pull2push.core.findings import Finding, finding
from pull2push.disk import files
from pull2push.languages.typescript import settings
from pull2push.languages.typescript.api import FAILURES, Api, ProjectInfo, Taken
from pull2push.languages.typescript.outline import Outline
from pull2push.wire.messages import Json
from pull2push.wire.uris import inside

_MODES = (99, 1, 0)  # as an ES module, as CommonJS, and with no mode
_SEVERITIES = {1: 1, 0: 2}  # the compiler's categories are warning, error, suggestion and message
_DECLARATIONS = re.compile(r"(.*)\.d\.([cm]?)ts")
_CHUNK, _LONG = 500, 200_000

Import = tuple[str, str]  # a file and one of its specifiers


@dataclass(eq=False)
class Snapshot:
    api: Api
    id: int
    projects: dict[str, ProjectInfo]  # by configuration file, the deepest first
    members: dict[str, frozenset[str]]
    holders: int = 1
    # Two with the same number saw the same disk.
    state: int = 0
    # The projects that still have earlier texts of files which they get by reference.
    lagging: frozenset[str] = frozenset()

    @classmethod
    async def of(cls, api: Api, taken: Taken, base: "Snapshot | None", *, relist: bool) -> "Snapshot":
        """`taken` has what differs from `base`. Without `relist`, no project has gained or lost a file."""
        fresh = {os.path.normpath(p.config_file_name): p for p in taken.projects if p.config_file_name}
        removed = set((taken.changes.removed_projects or ()) if taken.changes else ())
        known, listed = (base.projects, base.members) if base else ({}, {})
        projects = {config: project for config, project in known.items() if project.id not in removed} | fresh
        projects = dict(sorted(projects.items(), key=lambda item: -item[0].count(os.sep)))
        members = {config: listed.get(config, frozenset()) for config in projects}
        for config, project in fresh.items():
            if relist or config not in listed:
                names = frozenset(await api.names(taken.snapshot, project.handle))
                if names != members[config]:  # so that an unchanged set is known by its identity
                    members[config] = names
        return cls(api, taken.snapshot, projects, members)

    def hold(self) -> "Snapshot":
        self.holders += 1
        return self

    def release(self) -> None:
        self.holders -= 1
        if not self.holders:
            self.api.release(self.id)

    def containing(self, path: str) -> list[str]:
        return [config for config, names in self.members.items() if path in names]

    def has(self, path: str) -> bool:
        return any(path in names for names in self.members.values())

    def home(self, path: str) -> str | None:
        """The project that a file is checked in: the nearest above it that does not get it by reference."""
        configs = self.containing(path)
        above = [config for config in configs if inside(os.path.dirname(config), path)] or configs
        own = (config for config in above if self.projects[config].references().isdisjoint(configs))
        return next(own, above[0] if above else None)

    def _options(self, config: str) -> Json:
        return self.projects[config].parsed_command_line.options

    def _address(self, config: str) -> Json:
        return {"snapshot": self.id, "project": self.projects[config].handle}

    async def _ask(self, method: str, config: str, path: str | None = None) -> Any:
        return await self.api.link.call(method, self._address(config) | ({"files": [path]} if path else {}))

    # Imports

    async def resolve(self, wanted: Sequence[Import]) -> dict[Import, str | None]:
        """The files that these imports lead to."""
        found: dict[Import, str | None] = dict.fromkeys(wanted)
        for start in range(0, len(wanted), _CHUNK):
            chunk = wanted[start : start + _CHUNK]
            homes = {path: self.home(path) for path in {path for path, _ in chunk}}
            left = [(path, name, config) for path, name in chunk if (config := homes[path])]
            for mode in _MODES:
                params = [self._address(c) | {"file": p, "moduleName": n, "mode": mode} for p, n, c in left]
                results = await self.api.batch("getResolvedModule", params)
                for (path, name, config), result in zip(left, results, strict=True):
                    if target := (result or {}).get("resolvedFileName"):
                        found[path, name] = sys.intern(self._source(os.path.normpath(target), config))
                left = [item for item in left if not found[item[:2]]]
        return found

    def _source(self, target: str, config: str) -> str:
        """An import of a referenced project's output is served from the source that would build it."""
        names = self.members[config]
        if target in names:
            return target
        return next((path for path in self._built_from(os.path.realpath(target)) if path in names), target)

    def _built_from(self, output: str) -> Iterator[str]:
        if found := _DECLARATIONS.fullmatch(output):
            stem, flavour = found.groups()
            moved = [source + stem[len(out) :] for out, source in self._outputs if stem.startswith(out)]
            for each in (*moved, stem):
                yield from (f"{each}.{flavour}{suffix}" for suffix in ("ts", "tsx", "js", "jsx"))

    @cached_property
    def _outputs(self) -> list[tuple[str, str]]:
        """Each folder that declarations are written to, and the folder whose shape it has."""
        pairs = []
        for config in self.projects:
            options = self._options(config)
            if out := options.get("declarationDir") or options.get("outDir"):
                source = options.get("rootDir") or os.path.dirname(config)
                pairs.append((os.path.normpath(out) + os.sep, os.path.normpath(source) + os.sep))
        return pairs

    # Declarations and diagnostics

    async def outline(self, path: str) -> Outline | None:
        """None where the emitted declarations do not tell all that other files can see."""
        config = self.home(path)
        if config is None or path.endswith(".json"):
            return None
        if self._options(config).get("stripInternal") and "@internal" in (files.read(path) or "@internal"):
            return None
        try:
            emitted = await self._ask("getDeclarationEmit", config, path)
            outputs = [] if emitted["emitSkipped"] or emitted["diagnostics"] else emitted["outputFiles"]
            text = next((each["text"] for each in outputs if not each["fileName"].endswith(".map")), None)
        except FAILURES:
            return None
        if text is not None and len(text) > _LONG:  # reading it here would hold up every other client
            return await anyio.to_thread.run_sync(Outline, text)
        return None if text is None else Outline(text)

    async def findings(self, path: str, *, hints: bool = False) -> list[Finding] | None:
        """The errors of a source or configuration file, or None if no project has it."""
        if path in self.projects:
            return await self._configuration(path)
        if config := self.home(path):
            emits = any(map(self._options(config).get, ("declaration", "composite")))
            kinds = ["Syntactic", "Semantic"] + ["Declaration"] * emits + ["Suggestion"] * hints
            found = [
                d for kind in kinds for d in await self._ask(f"get{kind}Diagnostics", config, path) or ()
            ]
            return [finding(path, _item(each), _source_line(each)) for each in found]
        return None

    async def _configuration(self, config: str) -> list[Finding]:
        """The server pushes these only while one of the project's files is open."""
        found = list(await self._ask("getConfigFileParsingDiagnostics", config) or ())
        found += await self._ask("getProgramDiagnostics", config) or ()
        result = []
        for each in {(each["code"], each["text"], each["pos"]): each for each in found}.values():
            if not self.has(file := os.path.normpath(each.get("fileName") or config)):
                line = _source_line(each) if file == config else ""
                result.append(finding(config, settings.mistake(config, file, _item(each)), line))
        return result


def _item(diagnostic: Json) -> Json:
    start = diagnostic.get("startPosition") or {"line": 0, "character": 0}
    return {
        "range": {"start": start, "end": diagnostic.get("endPosition") or start},
        "severity": _SEVERITIES.get(diagnostic["category"], 4),
        "code": diagnostic["code"],
        "source": "ts",
        "message": diagnostic["text"],
    }


def _source_line(diagnostic: Json) -> str:
    lines = diagnostic.get("sourceLines")
    return str(lines[0]["text"]).rstrip("\r\n") if lines else ""
