"""The parts of a project for one client: those that the languages detect, and the servers asked for."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from pull2push.backend.client import Client, selects
from pull2push.config.load import Config, load
from pull2push.config.server import Server
from pull2push.disk.changes import CREATED, Change, Changes
from pull2push.disk.ignore import installed, is_cache
from pull2push.disk.tree import Tree
from pull2push.disk.watchers import Watcher
from pull2push.engine import registry
from pull2push.impact.parts import Part, Survey
from pull2push.wire.messages import Json
from pull2push.wire.uris import inside

# The verdict finds the errors in the rest.
_MAX_SIBLINGS = 3
_VARIABLES = ("PATH", "PULL2PUSH_TSC", "VIRTUAL_ENV", "CONDA_PREFIX")


@dataclass(frozen=True)
class Detected:
    root: str
    config: Config
    parts: Sequence[Part]
    # By `enable`, by a table or on the command line. Each serves the files for which no part names it.
    asked: Sequence[Server]
    # One file for each suffix that the project has.
    examples: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def servers(self) -> list[Server]:
        """All that may be used."""
        named = (name for part in self.parts for name in (*part.servers, *part.navigators))
        asked = {server.name: server for server in self.asked}
        return list((asked | {name: asked.get(name) or self.config.servers[name] for name in named}).values())

    def holders(self, path: str) -> list[Part]:
        """The parts that this is a source file of, the innermost first."""
        found = [part for part in self.parts if part.holds(self.root, path)]
        return sorted(found, key=lambda part: -len(part.folder))

    def deciders(self, server: str, path: str) -> list[Part]:
        """The innermost parts that say what this server is to the file."""
        naming = [part for part in self.holders(path) if server in part.server_names]
        return [part for part in naming if part.folder == naming[0].folder]

    @cached_property
    def _recent_deciders(self) -> Callable[[str, str], list[Part]]:
        """One file can have thousands of diagnostics."""
        return lru_cache(1)(self.deciders)

    def uses(self, server: Server, path: str, *, navigation: bool) -> bool:
        if not selects(server.files, self.root, path):
            return False
        if parts := self.deciders(server.name, path):
            return any(server.name in (*p.servers, *(p.navigators if navigation else ())) for p in parts)
        return any(server.name == each.name for each in self.asked)

    def configures(self, server: Server, path: str) -> bool:
        """Whether this is a setting of a server that has files to check here."""
        if not selects(server.project_files, self.root, path):
            return False
        naming = [part for part in self.parts if server.name in part.server_names]
        if naming:
            return any(server.name in part.servers for part in naming)
        return any(selects(server.files, self.root, name) for name in self.examples.values())

    def reaches(self, server: Server, path: str) -> bool:
        """Whether this is a source file that the server's own files may use, as components use scripts."""
        is_foreign = server.crosses_files and not selects(server.files, self.root, path)
        return is_foreign and any(server.name in p.servers and p.holds(self.root, path) for p in self.parts)

    def siblings(self, server: Server, path: str) -> list[Part]:
        """The other parts that use this source file, and may have their own process of this server."""
        serving = (part for part in self.parts if server.name in part.servers and server.root_markers)
        using = (part for part in serving if selects(part.inputs, self.root, path))
        return [part for part in using if not inside(part.folder, path)][:_MAX_SIBLINGS]

    def admits(self, server: str, path: str, item: Json) -> bool:
        """Whether a server's diagnostic may be shown before a checker has confirmed it."""
        parts = self._recent_deciders(server, path)
        return all(server in p.servers and (not p.checker or p.checker.admits(path, item)) for p in parts)

    def outdated_by(self, changes: Changes) -> bool:
        markers = tuple(glob for detector in registry.detectors() for glob in detector.MARKERS)
        for path, change in changes.items():
            if change.ignored and change.folder and installed(path) and not is_cache(path):
                return True
            if not change.ignored and (selects(markers, self.root, path) or self._is_stranger(path, change)):
                return True
        return False

    def _is_stranger(self, path: str, change: Change) -> bool:
        """Whether this may be the first source file of a part. A writer's temporary file is not."""
        suffix = os.path.splitext(path)[1]
        if not (change.kind == CREATED or change.maybe_new) or not suffix[1:].isalpha() or self.holders(path):
            return False
        servers = self.config.servers.values()
        return suffix not in self.examples or any(selects(each.files, self.root, path) for each in servers)


def key(client: Client) -> object:
    """Clients for which this is the same have the same parts."""
    return *map(client.env.get, _VARIABLES), tuple(client.names), tuple(client.command)


def detect(root: str, files: Iterable[str], client: Client, config: Config) -> Detected:
    """Blocks."""
    files, asked = list(files), client.servers(config)
    names = tuple(server.name for server in asked)
    is_typed = bool(client.names or client.command)
    in_force = replace(config, enabled=names, detects=False) if is_typed else config
    survey = Survey(root, files, client.env, in_force)
    parts = [] if client.command else [part for each in registry.detectors() for part in each.detect(survey)]
    if not in_force.detects:
        # A checker that the user described has no server to be enabled by.
        wanted = (p for p in parts if set(names) & set(p.server_names) or not (p.server_names or is_typed))
        kept = (p for p in wanted if p.server_names or p.checker or p.language in config.checkers)
        parts = [_limited(part, names) for part in kept]
    return Detected(root, config, parts, asked, {os.path.splitext(path)[1]: path for path in files})


def describe(root: str, env: Mapping[str, str]) -> list[Part]:
    """What an agent's hook would find, for a command that has no engine. Blocks."""
    tree = Tree(root, Watcher(), env)
    for _ in tree.build(float("inf")):
        pass
    return list(detect(root, tree.files(bool), Client("hook", 0, root, env), load(root)).parts)


def _limited(part: Part, names: Sequence[str]) -> Part:
    """With only the enabled servers. One that stands in for its own is taken at the user's word."""
    return replace(
        part,
        servers=tuple(name for name in part.servers if name in names),
        navigators=tuple(name for name in (*part.navigators, *part.stands_for) if name in names),
        stands_for=(),
    )
