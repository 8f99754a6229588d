"""Running a tool by name: its arguments are checked, and every outcome becomes text."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from pull2push.config.structure import unknown
from pull2push.home import UserError, log_file
from pull2push.mcp import catalog, extensions, moving, navigate, refactor, render, state
from pull2push.mcp.call import Call
from pull2push.mcp.workspace import Workspace
from pull2push.transport.log import log
from pull2push.wire.messages import Json, RpcError

_MAX_STRING, _MAX_ITEMS = 4096, 1000
_KINDS = {
    "string": (str, "a string"),
    "integer": (int, "a whole number"),
    "boolean": (bool, "true or false"),
    "array": (list, "a list of strings"),
}
_TOOLS = {tool["name"]: tool for tool in catalog.TOOLS}
_HANDLERS: dict[str, Callable[[Call], Awaitable[str]]] = {
    "diagnostics": state.diagnostics,
    "definition": navigate.definition,
    "references": navigate.references,
    "call_hierarchy": navigate.call_hierarchy,
    "type_hierarchy": navigate.type_hierarchy,
    "hover": navigate.hover,
    "symbols": navigate.symbols,
    "rename": refactor.rename,
    "rename_file": moving.rename_file,
    "code_actions": refactor.code_actions,
    "format": refactor.format_file,
    "status": state.status,
    "workspace_folders": state.workspace_folders,
}


async def run(workspace: Workspace, name: str, arguments: Json) -> tuple[str, bool]:
    """The answer, and whether it is a failure. Codex shows no such flag, so the text says it too.

    Raises UserError for an unknown tool, which to MCP is an error of the protocol.
    """
    tool, handler = _find(workspace, name)
    call = Call(workspace)
    try:
        call.given = _checked(tool["inputSchema"], arguments)
        text, failed = await handler(call), False
    except (UserError, RpcError) as error:
        text, failed = f"error: {render.block(str(error))}", True
    except Exception as error:
        log.error("internal error", cause=repr(error), exc_info=True)
        text, failed = f"error: internal error {error!r}; see {log_file()}", True
    finally:
        call.close()
    return "\n".join([text, *map(render.block, call.notes)]).encode(errors="replace").decode(), failed


def _find(workspace: Workspace, name: str) -> tuple[Json, Callable[[Call], Awaitable[str]]]:
    if name in _TOOLS:
        return _TOOLS[name], _HANDLERS[name]
    offered = catalog.extensions(workspace)
    if name not in offered:
        raise UserError(unknown("tool", name, [*_TOOLS, *offered]))
    tool = catalog.extension_tool(name, offered[name][1])
    return tool, partial(extensions.run, tool, *offered[name])


def _checked(schema: Json, arguments: Json) -> Json:
    inputs = schema["properties"]
    # Models fill the arguments that they do not need with null or an empty value.
    given = {key: value for key, value in arguments.items() if value not in (None, "", [])}
    # To JSON Schema, 3.0 is an integer.
    given |= {key: int(value) for key, value in given.items() if type(value) is float and value.is_integer()}
    for key, value in given.items():
        if key not in inputs:
            raise UserError(unknown("argument", key, inputs) if inputs else "this tool takes no arguments.")
        _check(key, value, inputs[key])
    if missing := [key for key in schema.get("required", ()) if key not in given]:
        raise UserError(f"give `{missing[0]}`.")
    return {key: spec["default"] for key, spec in inputs.items() if "default" in spec} | given


def _check(key: str, value: Any, spec: Json) -> None:
    kind, words = _KINDS[spec["type"]]
    if type(value) is not kind:
        raise UserError(f"`{key}` must be {words}.")
    if isinstance(value, list):
        if len(value) > _MAX_ITEMS:
            raise UserError(f"`{key}` has more than the limit of {_MAX_ITEMS} items. Name their folder.")
        for item in value:
            _check(f"{key}[]", item, spec["items"])
    elif isinstance(value, str):
        if len(value) > _MAX_STRING or "\0" in value:
            raise UserError(f"`{key}` must have at most {_MAX_STRING} characters, and no NUL.")
        if value not in spec.get("enum", [value]):
            raise UserError(unknown(key, value, spec["enum"]))
    elif type(value) is int and not 1 <= value <= spec.get("maximum", value):
        raise UserError(f"`{key}` counts from 1" + (f" to {spec['maximum']}." if "maximum" in spec else "."))
