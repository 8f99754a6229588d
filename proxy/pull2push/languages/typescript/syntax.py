"""Reading TypeScript and JavaScript with tree-sitter. Imported only where a file must be read."""

from dataclasses import dataclass
from functools import cache

import tree_sitter_typescript
from tree_sitter import Language, Parser, Query, QueryCursor, Tree

_SPECIFIERS = """
(import_statement source: (string) @name)
(export_statement source: (string) @name)
(import_require_clause source: (string) @name)
(module name: (string) @name)
(call_expression function: (import) arguments: (arguments . (comment)* . [(string) (template_string)] @name))
(call_expression
    function: (identifier) @callee
    arguments: (arguments . [(string) (template_string)] @name)
    (#eq? @callee "require"))
"""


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
    # `<T>value` is a cast in a `.ts` file, and JSX in all others.
    jsx = not path.lower().endswith((".ts", ".mts", ".cts"))
    return Parser(_language(jsx)).parse(text.encode(errors="replace"))


def specifiers(path: str, text: str) -> list[Specifier]:
    """Every string that names a module, in the order of the text."""
    tree = parse(path, text)
    nodes = QueryCursor(_query(tree.language, _SPECIFIERS)).captures(tree.root_node).get("name", [])
    found = {Specifier((n.text or b"")[1:-1].decode(), n.start_byte + 1, n.end_byte - 1) for n in nodes}
    return sorted(found, key=lambda each: each.start)
