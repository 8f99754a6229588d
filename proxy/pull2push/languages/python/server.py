"""Python's servers: they get the environment that their checker gets, and ty needs no install."""

import ast
import os
import re
import warnings
from collections.abc import Iterator, Mapping

from pull2push.backend.dialect import Dialect
from pull2push.config import launch
from pull2push.config.presets import PRESETS
from pull2push.config.server import Server
from pull2push.home import UserError
from pull2push.languages.python import environment
from pull2push.languages.support import Support
from pull2push.wire.messages import Json

_UNRESOLVED = ("reportMissingImports", "reportMissingModuleSource", "reportMissingTypeStubs")
_IMPORTED = re.compile(r'"(\w+)')
# With these, ty and pyrefly list every folder that they looked in.
_NOT_FOUND = ("import-not-found", "unresolved-import", "missing-import")


def private_ty() -> str:
    """The one that pull2push is installed with."""
    from ty import find_ty_bin

    try:
        return find_ty_bin()
    except FileNotFoundError:
        raise UserError("pull2push's own ty is missing. Install pull2push again.") from None


class _Dialect(Dialect):
    knows_names = True
    missing_module_codes = (
        *_NOT_FOUND,
        "reportMissingImports",
        "reportAttributeAccessIssue",
        "missing-module-member",
    )

    def resolve(
        self, server: Server, root: str, env: Mapping[str, str], *, trusted: bool
    ) -> tuple[str, ...] | None:
        env = {**env, **self.variables(root, env, trusted=trusted)}
        # Not `==`: the same words, typed by the user, mean the `ty` on PATH.
        if server.command is PRESETS["ty"].command and not launch.find("ty", root, env, trusted=trusted):
            launch.require_startable(server, root, trusted=trusted)
            return private_ty(), *server.command[1:]
        return launch.resolve(server, root, env, trusted=trusted)

    def variables(self, root: str, env: Mapping[str, str], *, trusted: bool) -> Mapping[str, str]:
        found = environment.find(root, env)
        return found.variables(env, trusted=trusted) if found else {}

    def sift(self, path: str, items: list[Json], env: Mapping[str, str], *, trusted: bool) -> list[Json]:
        if not trusted and any(item.get("code") in _UNRESOLVED for item in items):
            items = _without_installed(items, environment.find(os.path.dirname(path), env))
        return [
            item | {"message": item["message"].partition("\n")[0]} if item.get("code") in _NOT_FOUND else item
            for item in items
        ]

    def changed_names(self, path: str, earlier: str | None, text: str | None) -> set[str] | None:
        if earlier is None or text is None:
            return None
        if earlier == text:
            return set()
        try:
            with warnings.catch_warnings(action="ignore"):
                before, after = (set(_definitions(ast.parse(each).body)) for each in (earlier, text))
        except (SyntaxError, ValueError, RecursionError):
            return None
        return {name for name, _ in before ^ after}


def _without_installed(items: list[Json], found: environment.Environment | None) -> list[Json]:
    """pyright learns what is installed from an interpreter, and without trust that is not the project's."""

    def is_installed(item: Json) -> bool:
        name = _IMPORTED.search(item["message"]) if item.get("code") in _UNRESOLVED else None
        return bool(found and name and found.has(name[1]))

    kept = [item for item in items if not is_installed(item)]
    # All that came from such a package then has no type.
    return [i for i in kept if len(kept) == len(items) or not str(i.get("code")).startswith("reportUnknown")]


def _definitions(body: list[ast.stmt], owner: str = "") -> Iterator[tuple[str, str]]:
    """Each name that these statements define, with a text that changes when what it means to others may."""
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from _definitions(node.body, node.name)
            node.body = []
            yield node.name, ast.dump(node)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            is_special = owner and node.name.startswith("__")
            for inner in ast.walk(node) if is_special else ():
                if isinstance(inner, ast.Attribute) and isinstance(inner.ctx, ast.Store):
                    yield inner.attr, owner
            node.body = [] if node.returns else node.body  # or its type is inferred from that
            yield owner if is_special else node.name, owner + ast.dump(node)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            module = getattr(node, "module", "")
            yield from ((alias.asname or alias.name, f"{module}.{alias.name}") for alias in node.names)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            stored = (each for each in ast.walk(node) if isinstance(getattr(each, "ctx", None), ast.Store))
            # The fields of a dataclass are the parameters of its class.
            names = {each.id for each in stored if isinstance(each, ast.Name)} | {owner} - {""}
            yield from ((name, owner + ast.dump(node)) for name in names)
        elif isinstance(node, ast.If | ast.Try):
            yield from _definitions([*node.body, *node.orelse], owner)


SUPPORT = Support(_Dialect())
