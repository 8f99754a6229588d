"""The tools that read code."""

import re
from dataclasses import replace

from lsprotocol import types

from pull2push.agent import report
from pull2push.core.settings import section
from pull2push.engine import registry
from pull2push.home import UserError
from pull2push.mcp import leftovers, places, render, uses
from pull2push.mcp.call import ENCODING, Call, converter
from pull2push.mcp.places import Place
from pull2push.mcp.render import Spot
from pull2push.wire import text as texts

_SOURCE_DEFINITION = "custom/textDocument/sourceDefinition"


async def definition(call: Call) -> str:
    kind = call.given["kind"]
    own = {"type": types.TEXT_DOCUMENT_TYPE_DEFINITION, "implementation": types.TEXT_DOCUMENT_IMPLEMENTATION}
    method = own.get(kind, types.TEXT_DOCUMENT_DEFINITION)
    place = await places.locate(call, method)
    capabilities = place.backend.capabilities
    # For a server that does not tell these from definitions, they are the same.
    if kind == "declaration" and capabilities.supports(types.TEXT_DOCUMENT_DECLARATION):
        method = types.TEXT_DOCUMENT_DECLARATION
    elif kind == "source" and section(capabilities.static, "experimental.customSourceDefinitionProvider"):
        method = _SOURCE_DEFINITION
    noun = f"{kind} definition" if kind in ("type", "source") else kind
    return render.listing(call, noun, await _targets(call, place, method))


async def _targets(call: Call, place: Place, method: str) -> list[Spot]:
    params = place.params(types.TextDocumentPositionParams)
    return render.spots(await call.ask(place.backend, method, params, like=types.TEXT_DOCUMENT_DEFINITION))


async def references(call: Call) -> str:
    place = await places.locate(call, types.TEXT_DOCUMENT_REFERENCES)
    found = await uses.find(call, place)
    listing = render.listing(call, "reference", sorted(found.certain))
    return "\n".join([listing, *leftovers.listing(call, found.possible, "that no server confirms")])


async def call_hierarchy(call: Call) -> str:
    place = await places.locate(call, types.TEXT_DOCUMENT_PREPARE_CALL_HIERARCHY)
    params = place.params(types.CallHierarchyPrepareParams)
    items = await call.ask(place.backend, types.TEXT_DOCUMENT_PREPARE_CALL_HIERARCHY, params)
    if not items:
        raise UserError(f"there is no function at {render.line(call, place.at)}\nTry `references`.")
    parts = []
    if call.given["direction"] != "outgoing":
        asked = types.CallHierarchyIncomingCallsParams(items[0])
        callers = await call.ask(place.backend, types.CALL_HIERARCHY_INCOMING_CALLS, asked) or ()
        sites = [
            render.spot(each.from_.uri, span, f"in {call.workspace.shown(each.from_.name)}")
            for each in callers
            for span in each.from_ranges or [each.from_.selection_range]
        ]
        parts.append(render.listing(call, "incoming call", sorted(sites)))
    if call.given["direction"] != "incoming":
        outgoing = types.CallHierarchyOutgoingCallsParams(items[0])
        called = await call.ask(place.backend, types.CALL_HIERARCHY_OUTGOING_CALLS, outgoing) or ()
        parts.append(render.listing(call, "outgoing call", [_item(each.to) for each in called]))
    return "\n".join(parts)


def _item(item: types.CallHierarchyItem | types.TypeHierarchyItem) -> Spot:
    return render.spot(item.uri, item.selection_range, f"{places.kind_name(item.kind)} {item.name}")


async def type_hierarchy(call: Call) -> str:
    place = await places.locate(call, None)
    direction, parts = call.given["direction"], []
    found: list[Spot] | None
    for side in ("supertypes", "subtypes") if direction == "both" else (direction,):
        if place.backend.capabilities.supports(types.TEXT_DOCUMENT_PREPARE_TYPE_HIERARCHY):
            found = await _relatives(call, place, side)
        else:
            found = await _derived_relatives(call, place, side)
        parts.append(
            f"{place.backend.server.name} cannot list {side}."
            if found is None
            else render.listing(call, side[:-1], found)
        )
    return "\n".join(parts)


async def _relatives(call: Call, place: Place, side: str) -> list[Spot]:
    params = place.params(types.TypeHierarchyPrepareParams)
    items = await call.ask(place.backend, types.TEXT_DOCUMENT_PREPARE_TYPE_HIERARCHY, params)
    if not items:
        raise UserError(f"there is no class or interface at {render.line(call, place.at)}")
    found = await call.ask(
        place.backend, f"typeHierarchy/{side}", types.TypeHierarchySubtypesParams(items[0])
    )
    return [_item(each) for each in found or ()]


async def _derived_relatives(call: Call, place: Place, side: str) -> list[Spot] | None:
    """For a server without type hierarchies. None if there is no other way."""
    backend, own = place.backend, await places.definitions(call, place)
    if side == "subtypes":
        if not backend.capabilities.supports(types.TEXT_DOCUMENT_IMPLEMENTATION):
            return None
        found = await _targets(call, place, types.TEXT_DOCUMENT_IMPLEMENTATION)
        return [at for at in found if at not in own]
    names = []
    for at in render.visible(call, own):
        lines = call.lines(at.path)
        text = "\n".join(lines)
        start = sum(len(line) + 1 for line in lines[: at.line]) + render.source(call, at)[1]
        offsets = registry.support_for(backend.server).tools().supertypes(at.path, text, start)
        if offsets is None:
            return None
        names += [Spot(at.path, **texts.end(text[:offset], ENCODING)) for offset in offsets]
    return [at for name in names for at in await places.definitions(call, Place(backend, name))]


async def hover(call: Call) -> str:
    place = await places.locate(call, types.TEXT_DOCUMENT_HOVER)
    params = converter.unstructure(place.params(types.HoverParams))
    tools = registry.support_for(place.backend.server).tools()
    expands = call.given.get("members") and tools.expanding_hover()
    params |= expands or {}
    found: types.Hover | None = await call.ask(place.backend, types.TEXT_DOCUMENT_HOVER, params)
    contents = found.contents if found else []
    pieces = contents if isinstance(contents, list | tuple) else [contents]
    parts = [render.block("\n".join(getattr(piece, "value", str(piece)) for piece in pieces))]
    if call.given.get("signature") or not parts[0]:
        parts.append(await _signatures(call, place))
    if call.given.get("members") and not expands:
        parts.append(await _members(call, place))
    return "\n".join(
        [render.line(call, place.at), *(list(filter(None, parts)) or ["Nothing is known here."])]
    )


async def _signatures(call: Call, place: Place) -> str:
    if not place.backend.capabilities.supports(types.TEXT_DOCUMENT_SIGNATURE_HELP):
        return ""
    line, column = render.source(call, place.at)
    if opening := re.match(r"[\w$]+\(", line[column:]):  # help is given inside the brackets
        inside = texts.width(line[: column + opening.end()], ENCODING)
        place = replace(place, at=replace(place.at, character=inside))
    params = place.params(types.SignatureHelpParams)
    found: types.SignatureHelp | None = await call.ask(
        place.backend, types.TEXT_DOCUMENT_SIGNATURE_HELP, params
    )
    labels = [each.label for each in found.signatures] if found else []
    return render.block("\n".join([f"{report.count(len(labels), 'signature')}:", *labels])) if labels else ""


async def _members(call: Call, place: Place) -> str:
    backend, method = place.backend, types.TEXT_DOCUMENT_TYPE_DEFINITION
    homes = await _targets(call, place, method) if backend.capabilities.supports(method) else []
    members = []
    for home in render.visible(call, homes or await places.definitions(call, place))[:1]:
        known = await places.outline(call, backend, home.path)
        for owner in [each for each in known if each.at.line == home.line][:1]:
            members = [each.spot for each in known if each.is_member_of(owner.name)]
    return render.listing(call, "member", members)


async def symbols(call: Call) -> str:
    query = call.given.get("query", "")
    if "file" in call.given:
        path = call.file()
        backend = (await call.backends(path, types.TEXT_DOCUMENT_DOCUMENT_SYMBOL))[0]
        found = [
            each for each in await places.outline(call, backend, path) if query.lower() in each.name.lower()
        ]
        # If not all fit, the outer ones are kept.
        if len(found) > call.given["limit"]:
            found.sort(key=lambda each: len(each.parents))
    elif query:
        found = [each for _, each in await places.search(call, query)]
        found.sort(key=lambda each: not each.is_named(query))
    else:
        raise UserError("give `file` for an outline, or `query` to search the workspace.")
    return render.listing(call, "symbol", [each.spot for each in found])
