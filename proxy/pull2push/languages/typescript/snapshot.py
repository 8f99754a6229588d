"""One state of a TypeScript process's projects, which goes on answering after the disk has changed."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cache, cached_property

import anyio.to_thread

from pull2push.languages.typescript.api import Api, Call, ProjectInfo, Taken, file_names
from pull2push.wire.messages import Json
from pull2push.wire.uris import inside

_MODES = (99, 1, 0)  # as an ES module, as CommonJS, and with no mode
_CHUNK = 200
_NO_FILES = frozenset[str]()

Import = tuple[str, str]  # a file and one of its specifiers


@dataclass(frozen=True)
class Project:
    info: ProjectInfo
    members: frozenset[str]
    # The hash of the server's list of those, which spares decoding the same list again.
    digest: int

    @property
    def options(self) -> Json:
        return self.info.parsed_command_line.options

    @cached_property
    def references(self) -> set[str]:
        """The configuration files of the projects that it refers to."""
        paths = (os.path.normpath(r["path"]) for r in self.info.parsed_command_line.project_references or ())
        return {path if path.endswith(".json") else os.path.join(path, "tsconfig.json") for path in paths}


@dataclass(eq=False)
class Snapshot:
    api: Api
    id: int
    # By configuration file.
    projects: dict[str, Project]
    # For each file, the projects that have it. Snapshots share this for as long as it holds.
    _holding: Mapping[str, tuple[str, ...]]
    # The projects that still have earlier texts of files which are at home in others.
    lagging: Set[str] = frozenset()
    # Two with the same number saw the same disk.
    state: int = 0
    _holders: int = 1

    @classmethod
    async def of(
        cls, api: Api, taken: Taken, base: "Snapshot | None", lagging: Set[str] = frozenset()
    ) -> "Snapshot":
        """`taken` has what differs from `base`."""
        known, holding = (base.projects, base._holding) if base else ({}, {})
        removed = set((taken.changes.removed_projects or ()) if taken.changes else ())
        projects = {config: project for config, project in known.items() if project.info.id not in removed}
        for info in taken.projects:
            if info.config_file_name and (config := os.path.normpath(info.config_file_name)) not in lagging:
                listing, old = await api.listing(taken.snapshot, info.handle), known.get(config)
                digest = hash(listing)
                members = old.members if old and old.digest == digest else frozenset(file_names(listing))
                projects[config] = Project(info, members, digest)
        if any(_members(known, config) is not _members(projects, config) for config in {*known, *projects}):
            holding = await anyio.to_thread.run_sync(_holding_after, holding, known, projects)
        return cls(api, taken.snapshot, projects, holding, lagging)

    def hold(self) -> "Snapshot":
        self._holders += 1
        return self

    def release(self) -> None:
        self._holders -= 1
        if not self._holders:
            self.api.release(self.id)

    def containing(self, path: str) -> Sequence[str]:
        return self._holding.get(path, ())

    def homes(self, path: str) -> tuple[str, ...]:
        """The projects that judge a file: those nearest above it that do not get it by reference."""
        configs = self.containing(path)
        if len(configs) > 1:
            configs = [c for c in configs if self.projects[c].references.isdisjoint(configs)] or configs
            above = [folder for folder in map(os.path.dirname, configs) if inside(folder, path)]
            configs = [c for c in configs if not above or os.path.dirname(c) == max(above, key=len)]
            # Beside `tsconfig.json`, one such as `tsconfig.build.json` would only say the same again.
            configs = [c for c in configs if os.path.basename(c) == "tsconfig.json"] or configs
        return tuple(sorted(configs))

    def address(self, config: str) -> Json:
        return {"snapshot": self.id, "project": self.projects[config].info.handle}

    def emit(self, paths: Iterable[str]) -> Call:
        """Ask for the declarations of those of these files that a project has. See `declarations`."""
        groups: dict[str, list[str]] = {}
        for path in paths:
            for config in () if path.endswith(".json") else self.homes(path)[:1]:
                groups.setdefault(config, []).append(path)
        params = (self.address(config) | {"files": group} for config, group in groups.items())
        return self.api.batch(("getDeclarationEmit", each) for each in params)

    async def resolve(self, wanted: Sequence[Import]) -> dict[Import, str | None]:
        """The files that these imports lead to."""
        found: dict[Import, str | None] = dict.fromkeys(wanted)
        source = cache(self._source)
        for start in range(0, len(wanted), _CHUNK):
            chunk = wanted[start : start + _CHUNK]
            homes = {path: self.homes(path) for path in {path for path, _ in chunk}}
            left = [(path, name, config) for path, name in chunk for config in homes[path][:1]]
            for mode in _MODES:
                params = (self.address(c) | {"file": p, "moduleName": n, "mode": mode} for p, n, c in left)
                results = await self.api.batch(("getResolvedModule", each) for each in params).results()
                for (path, name, config), result in zip(left, results, strict=True):
                    if target := (result or {}).get("resolvedFileName"):
                        found[path, name] = source(target, config)
                if not (left := [item for item in left if not found[item[:2]]]):
                    break
        return found

    def _source(self, target: str, config: str) -> str:
        """An import of a referenced project's output is served from the source that would build it."""
        names, target = self.projects[config].members, os.path.normpath(target)
        if target not in names:
            target = next(filter(names.__contains__, self._built_from(os.path.realpath(target))), target)
        return sys.intern(target)

    def _built_from(self, output: str) -> Iterator[str]:
        stem, _, suffix = output.rpartition(".d.")
        moved = [source + stem[len(out) :] for out, source in self._outputs if stem.startswith(out)]
        for each in (*moved, stem):
            yield from (f"{each}.{suffix.removesuffix('ts')}{end}" for end in ("ts", "tsx", "js", "jsx"))

    @cached_property
    def _outputs(self) -> list[tuple[str, str]]:
        """Each folder that declarations are written to, and the folder whose shape it has."""
        pairs = []
        for config, project in self.projects.items():
            if out := project.options.get("declarationDir") or project.options.get("outDir"):
                source = project.options.get("rootDir") or os.path.dirname(config)
                pairs.append((os.path.normpath(out) + os.sep, os.path.normpath(source) + os.sep))
        return pairs


def _members(projects: Mapping[str, Project], config: str) -> frozenset[str]:
    return projects[config].members if config in projects else _NO_FILES


def _holding_after(
    holding: Mapping[str, tuple[str, ...]], old: Mapping[str, Project], new: Mapping[str, Project]
) -> dict[str, tuple[str, ...]]:
    result = dict(holding)
    for config in {*old, *new}:
        before, now = _members(old, config), _members(new, config)
        for path in () if before is now else before ^ now:
            others = tuple(each for each in result.pop(path, ()) if each != config)
            if path in now or others:
                result[path] = (*others, config) if path in now else others
    return result


async def declarations(emit: Call) -> dict[str, str]:
    """By source file. JSON, declaration files and those whose types cannot be written down have none."""
    texts = {}
    for result in await emit.results():
        faulty = {each.get("fileName") for each in result.get("diagnostics") or ()}
        for each in result["outputFiles"] or ():
            if not (each["fileName"].endswith(".map") or each["sourceFileName"] in faulty):
                texts[os.path.normpath(each["sourceFileName"])] = each["text"]
    return texts
