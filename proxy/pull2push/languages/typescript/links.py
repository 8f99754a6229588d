"""The places where scripts, style sheets, pages, components and manifests name other files."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from html.parser import HTMLParser
from itertools import accumulate
from typing import Any

from tree_sitter import Node

from pull2push.core.globs import matches
from pull2push.languages.typescript import syntax

_SCRIPTS = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")
_STYLES = (".css", ".scss", ".sass", ".less", ".pcss")
_MARKUP = (".html", ".htm", ".vue", ".svelte", ".astro")
SUFFIXES = (*_SCRIPTS, *_STYLES, *_MARKUP)
MANIFEST = "package.json"
CONFIGS = ("tsconfig*.json", "jsconfig*.json")

# What bundlers, test runners and Angular resolve, and the compiler does not.
_BEYOND_IMPORTS = r"""
(call_expression
    function: (member_expression) @callee
    arguments: (arguments . (string) @module)
    (#match? @callee "^((jest|vi)\\.(((do)?(Un|un)?[Mm]ock|unstable_mockModule)|(require|import)(Actual|Mock))|(require|import\\.meta)\\.resolve)$"))
(call_expression
    function: (member_expression) @callee
    arguments: (arguments . [(string) @url (array (string) @url)])
    (#any-of? @callee "import.meta.glob" "require.context"))
(new_expression
    constructor: (identifier) @callee
    arguments: (arguments . [(string) (template_string)] @url . (member_expression) @base)
    (#eq? @callee "URL")
    (#eq? @base "import.meta.url"))
(pair
    key: (property_identifier) @key
    value: [(string) @entry (array (string) @entry)]
    (#any-of? @key "templateUrl" "styleUrl" "styleUrls"))
"""  # noqa: E501
# The keys of a manifest or a configuration under which every string is a path.
_PATH_KEYS = (
    *("main", "module", "browser", "types", "typings", "bin", "exports", "imports"),
    *("files", "include", "exclude", "extends", "references"),
    *(f"compilerOptions.{key}" for key in ("paths", "baseUrl", "rootDir", "rootDirs", "typeRoots")),
)


class Kind(Enum):
    # Without `./` it names a package or an alias. The extension may be left out.
    MODULE = auto()
    # Relative also without `./`, and percent-encoded.
    URL = auto()
    # A style sheet's import: relative also without `./`. Sass leaves out `_` and the extension.
    STYLE = auto()
    # A plain path of a file or folder, as in a manifest: relative also without `./`.
    ENTRY = auto()


@dataclass(frozen=True)
class Link:
    name: str
    # In characters.
    start: int
    kind: Kind


def is_manifest(path: str) -> bool:
    return matches((MANIFEST, *CONFIGS), path)


def links(path: str, text: str) -> list[Link]:
    """In the order of the text."""
    found: Iterable[Link] = ()
    if (name := path.lower()).endswith(_SCRIPTS):
        found = _in_script(path, text)
    elif name.endswith(_STYLES):
        found = _in_style(text)
    elif name.endswith(_MARKUP):
        found = _in_markup(name, text)
    elif is_manifest(name):
        found = _in_manifest(text)
    return sorted(set(map(_fixed_part, found)), key=lambda link: link.start)


def _fixed_part(link: Link) -> Link:
    """A glob or a template names the folder in which its matches lie."""
    name = link.name.removeprefix("!")
    wild = [name.index(sign) for sign in ("*", "${", "{") if sign in name]
    folder = name[: name.rfind("/", 0, min(wild)) + 1] if wild else name
    return Link(folder, link.start + len(link.name) - len(name), Kind.ENTRY if wild else link.kind)


def json_value(text: str) -> Any:
    """Of JSON that may have comments and trailing commas. None where it makes no sense."""

    def value(node: Node) -> Any:
        if node.type == "object":
            return {value(key): value(item) for key, item in _pairs(node) if key.type == "string"}
        if node.type == "array":
            return [value(item) for item in node.named_children if item.type != "comment"]
        try:
            return json.loads(node.text or b"")
        except ValueError:
            return None

    return next(map(value, _json_objects(text)), None)


def _json_objects(text: str) -> list[Node]:
    # In brackets it is an expression of the language.
    nodes = [syntax.parse(".ts", f"({text}\n)").root_node]
    for kind in ("expression_statement", "parenthesized_expression", "object"):
        nodes = [child for node in nodes for child in node.named_children if child.type == kind]
    return nodes


def _pairs(node: Node) -> Iterator[tuple[Node, Node]]:
    for pair in node.named_children:
        if (key := pair.child_by_field_name("key")) and (item := pair.child_by_field_name("value")):
            yield key, item


def _in_manifest(text: str) -> Iterator[Link]:
    def paths(node: Node, key: str) -> Iterator[Node]:
        if node.type == "string" and key in _PATH_KEYS:
            yield node
        for name, item in _pairs(node):
            inner = f"{key}.{syntax.text(name)[1:-1]}".removeprefix(".")
            yield from paths(item, key if key in _PATH_KEYS else inner)
        for item in node.named_children if node.type == "array" else ():
            yield from paths(item, key)

    data = text.encode(errors="replace")
    for node in (each for top in _json_objects(text) for each in paths(top, "")):
        # The bracket in front shifts each place by one.
        yield _link(data, node.start_byte, node.end_byte - 2, Kind.ENTRY)


def _in_script(path: str, text: str) -> Iterator[Link]:
    data = text.encode(errors="replace")
    yield from (_link(data, each.start, each.end, Kind.MODULE) for each in syntax.specifiers(path, text))
    captures = syntax.captures(syntax.parse(path, text), _BEYOND_IMPORTS)
    for name, kind in (("module", Kind.MODULE), ("url", Kind.URL), ("entry", Kind.ENTRY)):
        yield from (_link(data, n.start_byte + 1, n.end_byte - 1, kind) for n in captures.get(name, ()))


def _link(data: bytes, start: int, end: int, kind: Kind) -> Link:
    return Link(data[start:end].decode(), len(data[:start].decode()), kind)


def _line_starts(text: str) -> list[int]:
    return [0, *accumulate(len(line) + 1 for line in text.split("\n"))]


def _in_style(text: str) -> Iterator[Link]:
    import tinycss2  # only a move reads style sheets

    # The tokenizer would join CRLF into one character, which shifts its places.
    plain = text.replace("\r", " ").replace("\f", " ")
    starts = _line_starts(plain)

    def place(token: Any, kind: Kind) -> Iterator[Link]:
        begin = starts[token.source_line - 1] + token.source_column - 1
        inner = begin + 1
        if token.type == "url":
            inner = plain.find(token.value, begin + len("url("))
        if plain.startswith(token.value, inner):  # or else it has escapes
            yield Link(token.value, inner, kind)

    def walk(tokens: Iterable[Any]) -> Iterator[Link]:
        importing = False
        for token in tokens:
            if token.type == "at-keyword":
                importing = token.lower_value in ("import", "use", "forward", "reference", "config")
            elif token.type == "ident":  # as in CSS modules' `composes: a from "./a.css"`
                importing = token.lower_value == "from"
            elif token == ";":
                importing = False
            elif token.type == "url":
                yield from place(token, Kind.URL)
            elif token.type == "string" and importing:
                yield from place(token, Kind.STYLE)
            elif token.type == "function" and token.lower_name in ("url", "image-set"):
                strings = (each for each in token.arguments if each.type == "string")
                yield from (link for each in strings for link in place(each, Kind.URL))
            yield from walk(getattr(token, "content", None) or getattr(token, "arguments", ()))

    return walk(tinycss2.parse_component_value_list(plain, skip_comments=True))


def _in_markup(name: str, text: str) -> Iterator[Link]:
    if name.endswith(".astro") and text.lstrip().startswith("---"):
        start = text.index("---") + 3
        end = text.find("\n---", start)
        yield from _shifted(_in_script(".ts", text[start:end]), start)
        text = " " * end + text[end:]
    page = _Page(text)
    page.feed(text)
    page.close()
    yield from page.found


def _shifted(found: Iterable[Link], by: int) -> list[Link]:
    return [replace(link, start=link.start + by) for link in found]


class _Page(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self._starts = _line_starts(text)
        self._language = ""
        self.found: list[Link] = []

    def _here(self) -> int:
        line, column = self.getpos()
        return self._starts[line - 1] + column

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._language = dict(attrs).get("lang") or "js"
        source = self.get_starttag_text() or ""
        # The `href` of a link to a page is an address on the site, which a move does not change.
        names = ("src", "poster", *(("href", "xlink:href") if tag in ("link", "use", "image") else ()))
        for value in (value for name, value in attrs if value and name in names):
            # The parser does not say where an attribute stands.
            spellings = [f"{mark}{value}{mark}" for mark in "\"'"] + [f"={value}"]
            if once := next((each for each in spellings if source.count(each) == 1), None):
                self.found.append(Link(value, self._here() + source.index(once) + 1, Kind.URL))

    def handle_data(self, data: str) -> None:
        if self.cdata_elem == "script":
            # Astro's scripts are TypeScript with no `lang`, and its grammar reads JavaScript too.
            path = ".tsx" if self._language in ("tsx", "jsx") else ".ts"
            self.found += _shifted(_in_script(path, data), self._here())
        elif self.cdata_elem == "style":
            self.found += _shifted(_in_style(data), self._here())
