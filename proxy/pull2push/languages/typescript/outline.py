"""A file's emitted declarations, and which of its names a change alters.

Equal text is not enough to stop at: `export type B = A[]` stays the same when `A` changes. So each
statement is read for the names that it declares and uses, and a change spreads along those.
"""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Set
from functools import cached_property

from tree_sitter import Node

from pull2push.languages.typescript import syntax
from pull2push.languages.typescript.imports import EVERYTHING, Binding, bindings

# Among the changed names: something changed that files use without importing it.
GLOBAL = "(global)"

_USES = """
[(identifier) (type_identifier)] @word
[(nested_type_identifier) (nested_identifier) (member_expression)] @qualified
"""
_WRAPPERS = ("ambient_declaration", "expression_statement", "lexical_declaration", "variable_declaration")


class Outline:
    def __init__(self, declarations: str) -> None:
        self._tree = syntax.parse(".d.ts", _without_comments(declarations))
        nodes = self._tree.root_node.named_children
        is_module = any(node.type in ("import_statement", "export_statement") for node in nodes)
        # For each name, the statements that declare it. Their order matters, as that of overloads does.
        self._declared: dict[str, list[object]] = {}
        # Each binding, with its module or else None, and whether it is exported.
        self._bindings: list[tuple[Binding, str | None, bool]] = []
        # Where each statement starts, and its names. A clause has none, as its names do not share its uses.
        self._starts = [node.start_byte for node in nodes]
        self._names = [self._read(node, is_module=is_module) for node in nodes]

    def _read(self, statement: Node, *, is_module: bool) -> list[str]:
        if statement.type in ("import_statement", "export_statement") and not _declaration(statement):
            clause = next((c for c in statement.children if c.type == "import_require_clause"), statement)
            module = syntax.text(clause.child_by_field_name("source"))[1:-1] or None
            is_typed = any(child.type == "type" for child in statement.children)
            for binding in bindings(statement):
                self._bindings.append((binding, module, statement.type == "export_statement"))
                self._declared.setdefault(binding.ours, []).append((binding.theirs, module, is_typed))
            return []
        names = [*_names(statement), *(() if is_module else [GLOBAL])]
        lines = "".join(map(str.strip, syntax.text(statement).split("\n")))
        for name in names:
            self._declared.setdefault(name, []).append(lines)
        return names

    @cached_property
    def _users(self) -> dict[str, list[str]]:
        """For each use, the names that have it. `A.b` counts as "A." and "A.b", and a bare `A` as "A"."""
        found, users = syntax.captures(self._tree, _USES), dict[str, list[str]]()
        uses, edges = list[tuple[int, str]](), set[int]()
        for node in found.get("qualified", ()):
            edges.update((node.start_byte, node.end_byte))
            owner, _, member = syntax.text(node).rpartition(".")
            owner = "import" if "import(" in owner else owner
            uses += [(node.start_byte, f"{owner}."), (node.start_byte, f"{owner}.{member}")]
        words = (w for w in found.get("word", ()) if w.start_byte not in edges and w.end_byte not in edges)
        uses += [(word.start_byte, syntax.text(word)) for word in words]
        for number, use in {(bisect_right(self._starts, start) - 1, use) for start, use in uses}:
            users.setdefault(use, []).extend(self._names[number])
        for binding, module, _ in self._bindings:
            if module is None:
                users.setdefault(binding.theirs, []).append(binding.ours)
        return users

    def changed(self, before: "Outline", incoming: Mapping[str, Set[str]], anywhere: Set[str]) -> set[str]:
        """The names that may mean something else now.

        `incoming` has the changed exports of the file's imports, and `anywhere` those of all modules:
        an inferred type can name a module that the source does not.
        """
        now, then = self._declared, before._declared
        changed = {name for name in now.keys() | then.keys() if now.get(name) != then.get(name)}
        uses = [f"import.{name}" for name in anywhere] if incoming else []
        passed, imported = set[str](), set[str]()
        for (theirs, ours), module, is_exported in self._bindings:
            if not is_exported:
                imported.add(ours)
            if not (names := incoming.get(module or "")):
                continue
            if ours == EVERYTHING:
                passed |= names - {"default"}
            elif theirs in names or EVERYTHING in names or (theirs == EVERYTHING and is_exported):
                changed.add(ours)
            elif theirs == EVERYTHING:
                uses += [ours, *(f"{ours}.{name}" for name in names)]
        uses += [use for name in changed for use in (name, f"{name}.")]
        while uses:
            for name in set(self._users.get(uses.pop(), ())) - changed:
                changed.add(name)
                uses += [name, f"{name}."]
        exported = {binding.ours for binding, _, is_exported in self._bindings if is_exported}
        return (changed - (imported - exported)) | passed


def _without_comments(declarations: str) -> str:
    if "/*" not in declarations and "//" not in declarations:
        return declarations
    comments = syntax.captures(syntax.parse(".d.ts", declarations), "(comment) @comment").get("comment", ())
    data, parts, start = declarations.encode(errors="replace"), [], 0
    for first, last in sorted(comment.byte_range for comment in comments):
        parts.append(data[start:first])
        start = last
    return b"".join([*parts, data[start:]]).decode(errors="replace")


def _declaration(statement: Node) -> bool:
    """Whether an import or export statement is something else than a clause."""
    marks = (child.type in ("default", "=", "namespace") for child in statement.children)
    return any(marks) or statement.child_by_field_name("declaration") is not None


def _names(node: Node) -> Iterator[str]:
    kinds = {child.type for child in node.children}
    name = node.child_by_field_name("name")
    if node.type == "export_statement":
        if declaration := node.child_by_field_name("declaration"):
            yield from _names(declaration)
        if "default" in kinds:
            yield "default"
        elif not declaration:
            yield EVERYTHING if "=" in kinds else GLOBAL
    elif "global" in kinds or (name and name.type == "string"):
        yield GLOBAL
    elif node.type in _WRAPPERS:
        for child in node.named_children:
            yield from _names(child)
    elif name or node.type == "import_alias":
        yield syntax.text(name or node.named_child(0)).partition(".")[0]
    else:  # what is not understood stands for the whole module
        yield EVERYTHING
