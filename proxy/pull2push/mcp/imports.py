"""Keeping TypeScript's imports whole when files move.

The server leaves out the imports of a module that some file augments. The import graph supplies those,
and the compiler then confirms that every import leads where it did.
"""

import os
import re
from collections.abc import Callable

from pull2push.disk import files
from pull2push.home import UserError
from pull2push.languages.typescript.imports import specifiers
from pull2push.languages.typescript.program import Program
from pull2push.languages.typescript.snapshot import Import
from pull2push.mcp.plan import Plan
from pull2push.wire.uris import inside

_EXTENSION = re.compile(r"(\.d)?\.([cm]?[jt]sx?|json)$")
_IMPORT = re.compile(r"""(\b(?:from|import|require|module)\s*\(?\s*["'`])([^"'`\n]+)""")
_MAX_NAMED = 10


async def mend(program: Program, plan: Plan, moved: list[str], shown: Callable[[str], str]) -> None:
    """Complete a plan that moves these source files. Raises UserError if an import would still break."""
    now = (await program.current()).hold()
    try:
        await program.complete()
        wanted = [each for path in moved for each in program.graph.importers(path)]
        wanted += [(path, name) for path in moved for name in specifiers(files.read(path) or "")]
        targets = {each: target for each, target in (await now.resolve(wanted)).items() if target}
        importers = dict.fromkeys(path for path, _ in targets)
        for path in importers:
            _respell(plan, path, targets)
        texts: dict[str, str | None] = dict.fromkeys(moved)
        texts |= {plan.destination(path): plan.seen(path) for path in (*plan.edited, *moved)}
        then = await program.rewound(now, texts)
        try:
            asked = [(plan.destination(p), n) for p in importers for n in specifiers(plan.seen(p) or "")]
            reached = {(path, target) for (path, _), target in (await then.resolve(asked)).items()}
            broken = [
                f"{shown(path)} imports {name!r}"
                for (path, name), target in targets.items()
                if then.home(plan.destination(path))
                and (plan.destination(path), plan.destination(target)) not in reached
            ]
        finally:
            then.release()
    finally:
        now.release()
    if broken:
        raise UserError(
            f"nothing was moved: {len(broken)} of the imports cannot be updated. Move it yourself, mend them "
            "or what maps their names, and call `diagnostics`.\n" + "\n".join(broken[:_MAX_NAMED])
        )


def _respell(plan: Plan, path: str, targets: dict[Import, str]) -> None:
    """Mend the imports that the server's edit left as they were."""
    earlier = (found[2] for found in _IMPORT.finditer(files.read(path) or ""))

    def replacement(found: re.Match[str]) -> str:
        name, importer = found[2], plan.destination(path)
        if name != next(earlier, None) or (target := targets.get((path, name))) is None:
            return found[0]
        new = respelled(name, importer, target, plan.destination(target))
        return found[0] if new == respelled(name, path, target, target) else found[1] + new

    text = plan.text(path) or ""
    if (new := _IMPORT.sub(replacement, text)) != text:
        plan.set_text(path, new)


def respelled(name: str, importer: str, old: str, new: str) -> str:
    """A specifier in the same style, for a target that moves from `old` to `new`."""
    bare, old, new = (_EXTENSION.sub("", each) for each in (name, old, new))
    extension = name[len(bare) :]
    if os.path.basename(old) == "index" and not bare.endswith("/index"):  # it names the folder
        old, new = os.path.dirname(old), new.removesuffix(f"{os.sep}index")
    if name.startswith("."):
        relative = os.path.relpath(new, os.path.dirname(importer)).replace(os.sep, "/")
        return (relative if relative.split("/")[0] in (".", "..") else f"./{relative}") + extension
    # An alias stands for a folder: the one left once the parts that it shares with the path are taken off.
    parts = bare.split("/")
    while len(parts) > 1 and parts[-1] == os.path.basename(old):
        parts, old = parts[:-1], os.path.dirname(old)
    if not inside(old, new) or old == new:
        return name
    return "/".join([*parts, *os.path.relpath(new, old).split(os.sep)]) + extension
