"""Every use of a symbol in a repository, and the mentions of its name that no server can account for.

A server knows only the projects that it has loaded, and only its own kinds of file. So the text is
searched for the name, and each file's own server is asked where a mention leads. One that leads to the
symbol shows a server that has more to tell.
"""

import os
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import groupby

import anyio.to_thread
from lsprotocol import types

from pull2push.backend.client import selects
from pull2push.backend.disk_backend import DiskBackend
from pull2push.config.server import Server
from pull2push.disk import files
from pull2push.engine.project import Project
from pull2push.home import UserError
from pull2push.mcp import mentions, places, render
from pull2push.mcp.call import Call
from pull2push.mcp.places import Place
from pull2push.mcp.render import Spot

_WORD = re.compile(r"[\w$]+")
# A common word has thousands of mentions. Opening a file costs as much as several questions.
_MAX_QUESTIONS, _QUESTIONS_PER_OPEN = 400, 5
_FUNCTIONS = (types.SymbolKind.Function, types.SymbolKind.Method, types.SymbolKind.Constructor)


@dataclass
class Uses:
    certain: set[Spot] = field(default_factory=set)
    # Those in files that no server has read come first.
    possible: list[Spot] = field(default_factory=list)
    # Uses that the first answer lacked, each with the server that knows it.
    missed: list[Place] = field(default_factory=list)
    # All that those servers added to the first answer.
    added: set[Spot] = field(default_factory=set)


def word_at(call: Call, at: Spot) -> str:
    line, column = render.source(call, at)
    return next((each[0] for each in _WORD.finditer(line) if each.end() >= column), "")


async def find(call: Call, place: Place) -> Uses:
    uses = Uses(await _references(call, place))
    name, project = word_at(call, place.at), await call.project(place.at.path)
    homes = await places.definitions(call, place)
    own_files = await call.own_files(project)
    is_local = {at.path for at in uses.certain} <= {place.at.path} and await _is_local(call, place, homes)
    paths = [place.at.path] if is_local else own_files
    found = await anyio.to_thread.run_sync(mentions.of_name, name, paths) if name else []
    search = _Search(call, project, place, {place.at, *homes}, call.generated(project, own_files), uses)
    unread, unexplained = list[Spot](), list[Spot]()
    for path, spots in _by_file([at for at in found if at not in uses.certain]):
        servers = [each for each in project.servers_for(call.workspace.client, path) if search.is_akin(each)]
        if servers and search.questions >= _MAX_QUESTIONS:
            unexplained += spots
        elif not (backend := await search.backend_for(path, servers)):
            unread += spots
        elif backend.capabilities.supports(types.TEXT_DOCUMENT_DEFINITION):
            search.questions += _QUESTIONS_PER_OPEN
            unexplained += [at for at in spots if not await search.explains(Place(backend, at))]
        else:
            unexplained += spots
    uses.possible = [at for at in (*sorted(unread), *unexplained) if at not in uses.certain]
    return uses


def _by_file(spots: list[Spot]) -> list[tuple[str, list[Spot]]]:
    """One file of each folder first, so that every package has a turn before the questions run out."""
    earlier, ranked = Counter[str](), []
    for path, group in groupby(spots, key=lambda at: at.path):
        ranked.append((earlier[os.path.dirname(path)], path, list(group)))
        earlier[os.path.dirname(path)] += 1
    return [(path, group) for _, path, group in sorted(ranked)]


@dataclass
class _Search:
    call: Call
    project: Project
    symbol: Place
    # The places that a use of the symbol leads to.
    homes: set[Spot]
    is_generated: Callable[[str], bool]
    uses: Uses
    questions: int = 0
    _failed: set[DiskBackend] = field(default_factory=set)

    def is_akin(self, server: Server) -> bool:
        """Whether the symbol's file is one that this server's files can use."""
        home = self.symbol.at.path
        reads = selects((*server.files, *server.project_files), self.project.root, home)
        return server.crosses_files and (reads or os.path.splitext(home)[1].lower() in server.language_ids)

    async def backend_for(self, path: str, servers: list[Server]) -> DiskBackend | None:
        for server in servers:
            if (
                backend := self.project.backend(self.call.workspace.client, server, path)
            ) not in self._failed:
                try:
                    return (await self.call.able(self.project, [(backend, path)], None))[0]
                except UserError:
                    self._failed.add(backend)
        return None

    async def explains(self, mention: Place) -> bool:
        """Whether it is known to be a use of the symbol, or of another."""
        if mention.at in self.uses.certain or self.questions >= _MAX_QUESTIONS:
            return mention.at in self.uses.certain
        self.questions += 1
        try:
            targets = await places.definitions(self.call, mention)
            if self.homes.isdisjoint(targets):
                # A package that is used through its built output declares the symbol once more in there.
                return bool(targets) and not any(self.is_generated(files.real(at.path)) for at in targets)
            added = {mention.at, *await _references(self.call, mention)} - self.uses.certain
        except UserError:
            self.questions += _MAX_QUESTIONS // 4  # it may have taken a whole time limit
            return False
        self.uses.missed.append(mention)
        self.uses.added |= added
        self.uses.certain |= added
        return True


async def _references(call: Call, place: Place) -> set[Spot]:
    if not place.backend.capabilities.supports(types.TEXT_DOCUMENT_REFERENCES):
        return set()
    params = place.params(types.ReferenceParams, context=types.ReferenceContext(include_declaration=True))
    return set(render.spots(await call.ask(place.backend, types.TEXT_DOCUMENT_REFERENCES, params)))


async def _is_local(call: Call, place: Place, homes: list[Spot]) -> bool:
    """Whether it is declared inside a function, where no other file can name it."""
    if not place.backend.capabilities.supports(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL):
        return False
    homes = [at for at in homes if at.path == place.at.path]
    params = types.DocumentSymbolParams(places.document(place.at.path))
    symbols = list(await call.ask(place.backend, types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, params) or ())
    while homes and symbols:
        if isinstance(symbol := symbols.pop(), types.DocumentSymbol):
            position = Place(place.backend, homes[0]).position
            if symbol.kind in _FUNCTIONS and symbol.selection_range.end < position < symbol.range.end:
                return True
            symbols += symbol.children or ()
    return False
