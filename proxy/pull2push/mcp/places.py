"""From the place that a call names to a position: by a symbol's name, or by line and column."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeVar

from lsprotocol import types

from pull2push.backend.disk_backend import DiskBackend
from pull2push.disk import files
from pull2push.disk.ignore import installed
from pull2push.home import UserError
from pull2push.mcp import render
from pull2push.mcp.call import ENCODING, Call
from pull2push.mcp.render import Spot
from pull2push.wire import text as texts
from pull2push.wire.uris import to_key, to_uri

T = TypeVar("T")
_MAX_CANDIDATES = 30
_NOWHERE = types.Range(types.Position(0, 0), types.Position(0, 0))


@dataclass(frozen=True)
class Place:
    backend: DiskBackend
    at: Spot

    @property
    def position(self) -> types.Position:
        return types.Position(self.at.line, self.at.character)

    def params(self, shape: type[T], **more: object) -> T:
        return shape(**{"text_document": document(self.at.path), "position": self.position, **more})


@dataclass(frozen=True)
class Symbol:
    name: str
    kind: str
    # The names of what it lies in, the outermost first.
    parents: tuple[str, ...]
    at: Spot

    @property
    def spot(self) -> Spot:
        return replace(self.at, label=f"{self.kind} {'.'.join([*self.parents, self.name])}")

    def is_named(self, name: str) -> bool:
        wanted = _parts(name)
        return _parts(".".join([*self.parents, self.name]))[-len(wanted) :] == wanted

    def is_member_of(self, name: str) -> bool:
        return _parts(".".join([*self.parents, self.name]))[-2:-1] == _parts(name)[-1:]


def document(path: str) -> types.TextDocumentIdentifier:
    return types.TextDocumentIdentifier(to_uri(path))


async def locate(call: Call, method: str | None, server: str | None = None) -> Place:
    """The place that the call names, in the first backend that can do this there."""
    name, line, column = (call.given.get(key) for key in ("symbol", "line", "column"))
    if "file" in call.given and (name or (line and column)):
        path = call.file()
        backend = (await call.backends(path, method, server))[0]
        return Place(backend, await in_file(call, backend, path))
    if not name or line:
        raise UserError("name a place: `file` and `symbol`, `symbol` alone, or `file`, `line` and `column`.")
    found = await search(call, _parts(name)[-1])
    named = [(backend, each) for backend, each in found if each.is_named(name)]
    named = [pair for pair in named if not installed(pair[1].at.path)] or named
    if not named:
        similar = render.listing(call, "similar name", [each.spot for _, each in found[:10]])
        raise UserError(f"no symbol is named {name!r}. For a local or imported one, give `file`. {similar}")
    at = await _single(call, [Place(backend, _on_name(call, each)) for backend, each in named])
    return Place((await call.backends(files.real(at.path), method, server))[0], at)


async def in_file(call: Call, backend: DiskBackend, path: str) -> Spot:
    name, column = call.given.get("symbol"), call.given.get("column")
    line = line_number(call, path, "line")
    if line is not None and column:
        text = call.lines(path)[line]
        if column > len(text) + 1:
            raise UserError(f"line {line + 1} has only {len(text)} characters: {text[:200]}")
        at = Spot(path, line, texts.width(text[: column - 1], ENCODING))
        uses = list(_uses(call, path, name, [line])) if name else [at]
        if uses:
            return min(uses, key=lambda use: (use > at, abs(use.character - at.character)))
    assert name
    found: list[Spot] = []
    if line is None and backend.capabilities.supports(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL):
        found = [_on_name(call, each) for each in await outline(call, backend, path) if each.is_named(name)]
    everywhere = range(len(call.lines(path)))
    found = found or list(
        islice(_uses(call, path, name, everywhere if line is None else [line]), _MAX_CANDIDATES)
    )
    if not found:
        where = call.workspace.shown(path) + ("" if line is None else f" on line {line + 1}")
        others = dict.fromkeys(str(use.line + 1) for use in islice(_uses(call, path, name, everywhere), 10))
        hint = f"It is on line {', '.join(others)}." if others else "Call `symbols` for the file's outline."
        raise UserError(f"{name!r} is not in {where}. {hint}")
    # A module is often named after what it exports.
    found = [at for at in found if not _is_in_a_path(call, at)] or found
    return await _single(call, [Place(backend, at) for at in found])


def _is_in_a_path(call: Call, at: Spot) -> bool:
    line, column = render.source(call, at)
    return line[:column].endswith(("/", '"', "'"))


def line_number(call: Call, path: str, key: str) -> int | None:
    """An argument that names a line, counted from 0."""
    if key not in call.given:
        return None
    if call.given[key] > len(call.lines(path)):
        raise UserError(f"{call.workspace.shown(path)} has only {len(call.lines(path))} lines.")
    return int(call.given[key]) - 1


async def definitions(call: Call, place: Place) -> list[Spot]:
    if not place.backend.capabilities.supports(types.TEXT_DOCUMENT_DEFINITION):
        return []
    place.backend.show(place.at.path)
    params = place.params(types.DefinitionParams)
    return render.spots(await call.ask(place.backend, types.TEXT_DOCUMENT_DEFINITION, params))


async def _single(call: Call, candidates: Sequence[Place]) -> Spot:
    """Overloads and repeated uses are one symbol, and a word in a comment is none."""
    if len(candidates) == 1:
        return candidates[0].at
    distinct: list[Spot] = []
    seen: set[Spot] = set()
    for place in candidates[:_MAX_CANDIDATES]:
        targets = await definitions(call, place)
        if (targets or place.at.label) and seen.isdisjoint([place.at, *targets]):
            distinct.append(place.at)
        seen.update([place.at, *targets])
    distinct = distinct or [place.at for place in candidates]
    if len(distinct) > 1:
        listing = render.listing(call, "candidate", distinct)
        raise UserError(
            f"{call.given['symbol']!r} is ambiguous. Add `file` and `line`, or `column`. {listing}"
        )
    return distinct[0]


async def outline(call: Call, backend: DiskBackend, path: str) -> list[Symbol]:
    def flat(
        items: Sequence[types.DocumentSymbol | types.SymbolInformation], *parents: str
    ) -> Iterator[Symbol]:
        for item in items:
            if isinstance(item, types.DocumentSymbol):
                yield Symbol(
                    item.name, kind_name(item.kind), parents, render.spot(path, item.selection_range)
                )
                yield from flat(item.children or (), *parents, item.name)
            else:
                yield _symbol(item)

    backend.show(path)
    params = types.DocumentSymbolParams(document(path))
    found = await call.ask(backend, types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, params)
    return sorted(flat(found or ()), key=lambda each: each.at)


async def search(call: Call, query: str) -> list[tuple[DiskBackend, Symbol]]:
    found = [
        (backend, _symbol(item))
        for backend in await call.everywhere(types.WORKSPACE_SYMBOL)
        for item in await call.ask(backend, types.WORKSPACE_SYMBOL, types.WorkspaceSymbolParams(query)) or ()
    ]
    shown = set(render.visible(call, [each.at for _, each in found]))
    return [pair for pair in found if pair[1].at in shown]


def kind_name(kind: types.SymbolKind) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", " ", kind.name).lower()


def _symbol(item: types.SymbolInformation | types.WorkspaceSymbol) -> Symbol:
    span = item.location.range if isinstance(item.location, types.Location) else _NOWHERE
    parents = (item.container_name,) if item.container_name else ()
    return Symbol(item.name, kind_name(item.kind), parents, render.spot(to_key(item.location.uri), span))


def _parts(name: str) -> list[str]:
    """Servers spell a member as `A.m`, `A::m`, `(*A).m` or `m()`."""
    return re.findall(r"[^.:()*/\s]+", name) or [name]


def _uses(call: Call, path: str, name: str, numbers: Sequence[int]) -> Iterator[Spot]:
    *outer, last = map(re.escape, _parts(name))
    # Without a line to go by, `A.m` must not be taken for another type's `m`.
    before = rf"{outer[-1]}\W{{1,2}}" if outer and len(numbers) > 1 else ""
    word, lines = re.compile(rf"(?<![\w$]){before}({last})(?![\w$])"), call.lines(path)
    for number in numbers:
        for found in word.finditer(lines[number]):
            yield Spot(path, number, texts.width(lines[number][: found.start(1)], ENCODING))


def _on_name(call: Call, symbol: Symbol) -> Spot:
    """Some servers give the start of the whole declaration."""
    at = symbol.spot
    uses = _uses(call, at.path, _parts(symbol.name)[-1], range(at.line, len(call.lines(at.path))))
    return replace(next((use for use in uses if use >= at), at), label=at.label)
