"""A server's own requests and commands, run from their tables in `extensions.toml` or the configuration."""

from collections.abc import Iterator
from string import Template
from typing import Any

from lsprotocol import types

from pull2push.home import UserError
from pull2push.mcp import places, render, writing
from pull2push.mcp.call import Call, converter
from pull2push.wire.messages import Json
from pull2push.wire.uris import to_key, to_uri


async def run(tool: Json, server: str, table: Json, call: Call) -> str:
    values = {name: call.given[name] for name in table.get("inputs", ())}
    allowed = call.workspace.allowed
    if allowed and allowed.trespasses(values):
        raise UserError("an argument lies outside the folders that this server was started with.")
    if "symbol" in tool["inputSchema"]["properties"]:
        place = await places.locate(call, None, server)
        backend, position = place.backend, converter.unstructure(place.position)
        span = {"start": position, "end": position | {"character": position["character"] + 1}}
        values |= {"uri": to_uri(place.at.path), "position": position, "range": span}
    elif "file" in call.given:
        backend = (await call.backends(path := call.file(), None, server))[0]
        values["uri"] = to_uri(path)
    else:
        backend, *others = await call.everywhere(None, server)
        if others:
            raise UserError(f"{server} has several roots here. Give a `file` of the one that you mean.")
    effect = table.get("effect", "runs")
    if effect == "runs" or table.get("network"):
        writing.require_trust(backend, tool["name"])
    method = table.get("method") or types.WORKSPACE_EXECUTE_COMMAND
    params = _filled(table.get("params"), values | {"root": to_uri(backend.launch.root)})
    if not table.get("method"):
        arguments = params if isinstance(params, list) else [] if params is None else [params]
        params = types.ExecuteCommandParams(table["command"], arguments)
    if effect == "edits":
        await writing.gather(call, backend, patch := writing.new_patch(call), method, params)
        return await writing.finish(call, patch) if patch.paths else "It gave no edits."
    result = await call.request(backend, method, params)
    if allowed and allowed.trespasses(result := allowed.pruned(result)):
        raise UserError("the answer lies outside the folders that this server was started with.")
    nothing = "Nothing found." if effect == "reads" else "Done."
    return render.block("\n".join(_lines(call, result))) or nothing


def _filled(template: Any, values: Json) -> Any:
    if isinstance(template, dict):
        return {key: _filled(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [_filled(item, values) for item in template]
    if not isinstance(template, str):
        return template
    whole = template.startswith("$") and template[1:] in values
    return values[template[1:]] if whole else Template(template).safe_substitute(values)


def _lines(call: Call, value: Any) -> Iterator[str]:
    """JSON as an indented outline, with paths for URIs and positions counted from 1."""
    if isinstance(value, dict) and isinstance(start := value.get("start"), dict) and "character" in start:
        yield f"{start['line'] + 1}:{start['character'] + 1}"
    elif isinstance(value, dict):
        for key, item in value.items():
            lines = list(_lines(call, item))
            if len(lines) == 1 and not isinstance(item, list):
                yield f"{key}: {lines[0]}"
            elif lines:
                yield from (f"{key}:", *(f"  {line}" for line in lines))
    elif isinstance(value, list):
        for item in value:
            yield from (f"{'  ' if number else '- '}{line}" for number, line in enumerate(_lines(call, item)))
    elif isinstance(value, str) and value.startswith("file:"):
        yield call.workspace.shown(to_key(value))
    elif value not in (None, ""):
        yield from str(value).rstrip().split("\n")
