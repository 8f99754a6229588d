"""Reading TypeScript and JavaScript with tree-sitter. Imported only where a file must be read."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import tree_sitter_typescript
from tree_sitter import Language, Node, Parser, Query, QueryCursor, Tree

_SOURCES = """
(import_statement source: (string) @name) @holder
(import_statement (import_require_clause source: (string) @name)) @holder
(export_statement source: (string) @name) @holder
(module name: (string) @name) @holder
(call_expression function: (import) arguments: (arguments [(string) (template_string)] @name)) @holder
(call_expression
    function: (identifier) @callee
    arguments: (arguments . [(string) (template_string)] @name)
    (#eq? @callee "require")) @holder
"""
_CHUNK, _SECONDS = 1 << 14, 10


@dataclass(frozen=True)
class Specifier:
    name: str
    # Where the name stands between its quotes, in bytes of UTF-8.
    start: int
    end: int


@cache
def _language(jsx: bool) -> Language:
    return Language(
        tree_sitter_typescript.language_tsx() if jsx else tree_sitter_typescript.language_typescript()
    )


@cache
def _query(language: Language, source: str) -> Query:
    return Query(language, source)


def parse(path: str, text: str) -> Tree:
    """Of a text that takes too long, only the start."""
    data, deadline = text.encode(errors="replace"), time.thread_time() + _SECONDS
    parsing = True

    # The parser keeps the interpreter's lock, so other threads can run only when it asks for more.
    def read(start: int, _: object) -> bytes:
        return b"" if parsing and time.thread_time() > deadline else data[start : start + _CHUNK]

    # `<T>value` is a cast in a `.ts` file, and JSX in all others.
    jsx = not path.lower().endswith((".ts", ".mts", ".cts"))
    tree = Parser(_language(jsx)).parse(read if len(data) > _CHUNK else data)
    parsing = False
    return tree


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def captures(tree: Tree, query: str) -> dict[str, list[Node]]:
    return QueryCursor(_query(tree.language, query)).captures(tree.root_node)


def sources(tree: Tree) -> Iterator[tuple[Node, Node]]:
    """Every string that names a module, with the statement or call that holds it."""
    for _, found in QueryCursor(_query(tree.language, _SOURCES)).matches(tree.root_node):
        yield found["name"][0], found["holder"][0]


def specifiers(path: str, source: str) -> list[Specifier]:
    """The same strings, in the order of the text."""
    nodes = (node for node, _ in sources(parse(path, source)))
    found = {Specifier(text(node)[1:-1], node.start_byte + 1, node.end_byte - 1) for node in nodes}
    return sorted(found, key=lambda each: each.start)
