"""What a source file takes from each module that it imports."""

import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from pull2push.languages.typescript import syntax

# A set of exported names that holds this stands for all of them.
EVERYTHING = "*"

_JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs")
_QUOTED = re.compile(r"""(?=["']([^"'\n]+)["'])""")


class Binding(NamedTuple):
    """One name of an import or export clause. `export *` has EVERYTHING for both."""

    theirs: str
    ours: str


def taken(path: str, text: str) -> dict[str, tuple[str, ...]]:
    """By specifier, the exports that can matter to this file. It errs toward more."""
    tree, found = syntax.parse(path, text), dict[str, set[str]]()
    for source, statement in syntax.sources(tree):
        names = found.setdefault(syntax.text(source)[1:-1], set())
        for theirs, ours in list(bindings(statement)) or [Binding(EVERYTHING, EVERYTHING)]:
            is_namespace = theirs == EVERYTHING != ours and statement.type == "import_statement"
            names.update((_members(ours, text) if is_namespace else None) or [theirs])
    if path.lower().endswith(_JAVASCRIPT) and "import" in text:
        # JSDoc has imports too. Any quoted text may be one, as the compiler resolves only those that are.
        comments = map(syntax.text, syntax.captures(tree, "(comment) @comment").get("comment", ()))
        for name in _QUOTED.findall(" ".join(comment for comment in comments if "import" in comment)):
            found[name] = {EVERYTHING}
    return {sys.intern(name): tuple(map(sys.intern, names)) for name, names in found.items()}


def _members(namespace: str, text: str) -> list[str]:
    """Every word that follows the name and a dot, be it in code or not."""
    return re.findall(rf"{re.escape(namespace)}\s*\.\s*([\w$]+)", text)


def bindings(statement: Node) -> Iterator[Binding]:
    for node in statement.children:
        if node.type in ("import_clause", "named_imports", "export_clause"):
            yield from bindings(node)
        elif node.type in ("import_specifier", "export_specifier"):
            name, alias = node.child_by_field_name("name"), node.child_by_field_name("alias")
            yield Binding(syntax.text(name).strip("\"'"), syntax.text(alias or name).strip("\"'"))
        elif node.type in ("namespace_import", "namespace_export", "import_require_clause"):
            yield Binding(EVERYTHING, syntax.text(node.named_child(0)))
        elif node.type == "identifier" and statement.type == "import_clause":
            yield Binding("default", syntax.text(node))
        elif node.type == "*":
            yield Binding(EVERYTHING, EVERYTHING)
