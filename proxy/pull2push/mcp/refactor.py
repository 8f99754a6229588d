"""The tools that change code."""

import os
import re
from collections import Counter
from itertools import pairwise

import anyio
import anyio.to_thread
from lsprotocol import types

from pull2push.agent import report
from pull2push.backend.disk_backend import DiskBackend
from pull2push.config.load import load
from pull2push.core.settings import section
from pull2push.disk import files
from pull2push.disk.ignore import installed
from pull2push.home import UserError
from pull2push.mcp import leftovers, mentions, moving, places, render, uses, writing
from pull2push.mcp.call import ENCODING, Call, converter, typed
from pull2push.mcp.patch import Patch
from pull2push.mcp.places import Place
from pull2push.wire import text as texts
from pull2push.wire.messages import Json

# Servers write whatever they are given. This allows for `r#type`, `'a`, `@name`, `--x` and `empty?`.
_NAME = re.compile(r"(?!\d)(?:r#|['@#]|@@)?[^\s\x00-#%-,./:-@\[-^`{-\x9f]+[?!=]?")
# A command's edits are known only once it has run. Those of other kinds may do more than ask for edits.
_PREVIEWED = ("quickfix", "refactor", "source.organizeImports", "source.fixAll")

Offer = tuple[DiskBackend, types.CodeAction]


async def rename(call: Call) -> str:
    name = call.given["new_name"]
    if not _NAME.fullmatch(name):
        raise UserError(f"{name!r} is not a name. Give `new_name` without spaces, quotes or punctuation.")
    place = await _declaration(call, await places.locate(call, types.TEXT_DOCUMENT_RENAME))
    patch, project = writing.new_patch(call), await call.project(place.at.path)
    is_generated = call.generated(project, await call.own_files(project))
    if not is_generated(place.at.path):
        patch.spares = is_generated
    params = place.params(types.RenameParams, new_name=name)
    patch.add(await call.ask(place.backend, types.TEXT_DOCUMENT_RENAME, params))
    # To rename a module, rust-analyzer only moves its file, and counts on being asked for the rest.
    if patch.moves and not patch.edited and place.backend.capabilities.supports(moving.WILL_RENAME):
        await moving.update_importers(call, place.backend, patch)
    if not patch.paths:
        raise UserError(f"nothing was renamed: the server has no edits for {render.line(call, place.at)}")
    found = await uses.find(call, place)
    for use in found.missed:
        if use.at.path not in patch.edited and use.backend.capabilities.supports(types.TEXT_DOCUMENT_RENAME):
            await _rename_from(call, patch, place, use)
    doubtful = [*sorted(found.added), *found.possible]
    left = await anyio.to_thread.run_sync(
        mentions.remaining, uses.word_at(call, place.at), doubtful, patch.texts()
    )
    return await leftovers.finish(call, patch, "name", left)


async def _rename_from(call: Call, patch: Patch, declaration: Place, use: Place) -> None:
    """Add the edits of a server that has found a further use, as it has that file's project loaded."""
    backend, home = use.backend, declaration.at
    can_open = os.path.splitext(home.path)[1].lower() in backend.server.language_ids
    backend.show(use.at.path)
    # Asked at the declaration, gopls sees only that module. Asked at a use, TypeScript makes an alias.
    for place in [Place(backend, home), use] if can_open and backend.show(home.path) else [use]:
        params, trial = (
            place.params(types.RenameParams, new_name=call.given["new_name"]),
            writing.new_patch(call),
        )
        try:
            trial.add(edit := await call.ask(backend, types.TEXT_DOCUMENT_RENAME, params))
        except UserError:
            continue  # the use is named as one that is left
        if home.path in trial.edited:
            patch.add_more(edit)
        if use.at.path in patch.edited:
            return


async def _declaration(call: Call, place: Place) -> Place:
    """Renamed where it is imported, a symbol would only get an alias in that file."""
    found = await places.definitions(call, place)
    if len({at.path for at in found}) != 1 or found[0].path == place.at.path:
        return place
    home = found[0]
    if installed(home.path) or not call.workspace.holds(files.real(home.path)):
        return place
    if uses.word_at(call, home) != uses.word_at(call, place.at):
        return place
    place.backend.show(home.path)
    return Place(place.backend, home)


def _lines(call: Call, path: str) -> types.Range:
    """The lines that the call names, or the whole file."""
    first, last = (places.line_number(call, path, key) for key in ("line", "end_line"))
    lines = call.lines(path)
    last = last if last is not None else first if first is not None else len(lines) - 1
    if last < (first or 0):
        raise UserError("`end_line` is before `line`.")
    start = texts.width(lines[first], ENCODING) - texts.width(lines[first].lstrip(), ENCODING) if first else 0
    return types.Range(
        types.Position(first or 0, start), types.Position(last, texts.width(lines[last], ENCODING))
    )


async def code_actions(call: Call) -> str:
    path, kind, title = call.file(), call.given.get("kind"), call.given.get("title")
    offers: list[Offer] = []
    for backend in await call.backends(path, types.TEXT_DOCUMENT_CODE_ACTION):
        offers += [(backend, action) for action in await _actions(call, backend, path)]
    named = [offer for offer in offers if offer[1].title == title]
    chosen = named or [offer for offer in offers if (title or "").lower() in offer[1].title.lower()]
    if len(chosen) == 1 and (title or kind):
        return await _act(call, *chosen[0])
    lines = [
        report.plain(f"[{action.kind or 'action'}] {action.title}")[:200] for _, action in chosen or offers
    ]
    listing = render.block("\n".join([f"{report.count(len(lines), 'action')}; choose by `title`:", *lines]))
    if named:
        raise UserError(f"several actions are titled {title!r}. Add `line` or `kind`. {listing}")
    if title or call.given.get("apply"):
        raise UserError(f"nothing was written: no single action was chosen. {listing}")
    return listing if offers else "No actions found." + " Leave out `kind` to see every kind." * bool(kind)


async def _actions(call: Call, backend: DiskBackend, path: str) -> list[types.CodeAction]:
    span, kind = _lines(call, path), call.given.get("kind")
    if "symbol" in call.given or {"line", "column"} <= call.given.keys():
        start = Place(backend, await places.in_file(call, backend, path)).position
        span = types.Range(start, span.end if "end_line" in call.given else start)
    outcome: list[Json] | str = "they did not come in time"
    with anyio.move_on_after(load(backend.launch.project).cold_budget_seconds):
        outcome = (await backend.diagnose([path]))[path]
    if isinstance(outcome, str):
        call.note(f"Partial: fixes need the file's diagnostics, and {outcome}.")
        outcome = []
    spans = [(typed(item["range"], types.Range), item) for item in outcome]
    near = [item for own, item in spans if own.start <= span.end and span.start <= own.end]
    # TypeScript 7 offers source actions only to those who ask for them.
    filters: list[Json] = [{"only": [kind]}] if kind else [{}, {"only": ["source"]}]
    actions: dict[str, types.CodeAction] = {}
    for only in filters:
        params = converter.unstructure(
            types.CodeActionParams(places.document(path), span, types.CodeActionContext([]))
        )
        # Diagnostics go back as they came: lsprotocol would drop what it does not know of them.
        params["context"] = {"diagnostics": near, **only}
        for item in await call.request(backend, types.TEXT_DOCUMENT_CODE_ACTION, params) or ():
            item = {"title": item["title"], "command": item} if isinstance(item.get("command"), str) else item
            action = typed(item | {"diagnostics": None}, types.CodeAction)
            if not action.disabled and f"{action.kind}.".startswith(f"{kind}." if kind else ""):
                actions.setdefault(repr((action.title, action.edit, action.command)), action)
    return list(actions.values())


async def _act(call: Call, backend: DiskBackend, action: types.CodeAction) -> str:
    patch = writing.new_patch(call)
    resolves = section(backend.capabilities.static, "codeActionProvider.resolveProvider")
    if resolves and action.edit is None and action.data is not None:
        action = await call.ask(backend, types.CODE_ACTION_RESOLVE, action)
    patch.add(action.edit)
    # Beside an edit, a command is for an editor: it moves the cursor, or counts the use.
    if action.command and not patch.paths:
        writing.require_trust(backend, f"{action.title!r} is a command of {backend.server.name}, which")
        if not (call.given.get("apply") or (action.kind or "").startswith(_PREVIEWED)):
            return report.plain(f"{action.title!r} is a command with no diff to show. `apply: true` runs it.")
        params = types.ExecuteCommandParams(action.command.command, action.command.arguments)
        await writing.gather(call, backend, patch, types.WORKSPACE_EXECUTE_COMMAND, params)
    return (
        await writing.finish(call, patch) if patch.paths else report.plain(f"{action.title!r} gave no edits.")
    )


async def format_file(call: Call) -> str:
    path, ranged = call.file(), "line" in call.given or "end_line" in call.given
    method = types.TEXT_DOCUMENT_RANGE_FORMATTING if ranged else types.TEXT_DOCUMENT_FORMATTING
    backend = (await call.backends(path, method))[0]
    document, options = places.document(path), _indentation(call.lines(path))
    params: object = types.DocumentFormattingParams(document, options)
    if ranged:
        params = types.DocumentRangeFormattingParams(document, _lines(call, path), options)
    patch = writing.new_patch(call)
    patch.edit(path, await call.ask(backend, method, params) or ())
    return await writing.finish(call, patch) if patch.paths else "The formatter changes nothing."


def _indentation(lines: list[str]) -> types.FormattingOptions:
    """The protocol demands one, and a server with no settings of its own follows it. So it is the file's."""
    depths = [len(line) - len(line.lstrip(" ")) for line in lines if line.strip()]
    steps = Counter(after - before for before, after in pairwise(depths) if after - before in (2, 3, 4, 8))
    tabs = sum(line.startswith("\t") for line in lines) > sum(depth > 1 for depth in depths)
    return types.FormattingOptions(
        tab_size=max(steps, key=steps.__getitem__, default=4), insert_spaces=not tabs
    )
