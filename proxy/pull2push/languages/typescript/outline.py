"""A file's emitted declarations, and which of its exports a change alters.

Equal declaration text is not enough to stop a walk: `export type B = A[]` stays the same when `A` changes.
So each statement is read for the names that it declares and uses, and a change spreads along those.
"""

import re
from collections.abc import Mapping, Set
from dataclasses import dataclass, field

from pull2push.languages.typescript.imports import EVERYTHING

# Among the changed names: something changed that files use without importing it.
GLOBAL = "(global)"

_STRING = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`(?:[^`\\]|\\.)*`"""
_COMMENT = re.compile(rf"({_STRING}|/\*elided\*/|^///.*?$)|/\*.*?\*/|//[^\n]*", re.DOTALL | re.MULTILINE)
# The compiler's printer starts each top-level statement at the left margin.
_STATEMENT = re.compile(r"\n(?=(?:import|export|declare|interface|type|abstract|class)\b|///)")
_NAME = r"[\w$]+"
_FROM = re.compile(
    r"""(import|export)\s(?:type\s+(?!from\b))?\s*(.*?)\s*(?:\bfrom\s*["'](.*?)["'].*|;)\Z""", re.DOTALL
)
_CLAUSE = re.compile(rf"import\s+(?:type\s+)?(?:[{{*]|{_NAME}\s*(?:,|from\b))|export\s+(?:type\s+)?[{{*]")
_DECLARES = re.compile(
    r"(export\s+)?(default\s+)?(?:declare\s+)?(?:abstract\s+|async\s+|const\s+(?=enum\b))?"
    rf"(?:(function|class|interface|type|enum|namespace|import|(const|let|var))\b\*?\s*({_NAME})?)?"
)
_AMBIENT = re.compile(r"""declare\s+(?:global\b|module\s*["'])|export\s+as\s+namespace|import\s*["']|///""")
_BRACKETS = re.compile(r"\([^(){}\[\]]*\)|\{[^(){}\[\]]*\}|\[[^(){}\[\]]*\]")
# A name after one dot is a member; after three it is spread.
_USE = re.compile(
    rf"""(?:(?:import|require)\(["'](.*?)["'][^)]*\)|(?<![\w$])(?<![^.]\.)({_NAME}))(?:\.({_NAME}))?"""
)
_PRIVATE = re.compile(rf"\bprivate (?:{_NAME} )*({_NAME})")

# For each statement's fingerprint, the exports that it stands for.
Signature = Mapping[int, frozenset[str]]


@dataclass
class _Statement:
    text: str
    declares: tuple[str, ...] = ()
    exports: tuple[str, ...] = ()
    # What a clause binds: a module, or None for this file, and a name in it or EVERYTHING.
    source: tuple[str | None, str] | None = None
    fingerprint: int = 0
    _uses: set[tuple[str, str, str]] | None = field(default=None, repr=False)

    def uses(self) -> set[tuple[str, str, str]]:
        """Each (module, name, member) that it mentions. One of the first two is empty."""
        if self._uses is None:
            self._uses = set(_USE.findall(self.text))
        return self._uses


class Outline:
    def __init__(self, declarations: str) -> None:
        code = _COMMENT.sub(lambda found: found[1] or "", declarations)
        parts = filter(None, map(str.strip, _STATEMENT.split(code)))
        self._statements = [statement for part in parts for statement in _read(part)]
        is_module = bool(re.search(r"^(?:import|export)\b", code, re.MULTILINE))
        # The class members whose types are left out, and whether some type is written `import("...")`.
        self.private = frozenset(_PRIVATE.findall(code))
        self.imports_inline = "import(" in code
        seen: dict[tuple[str, ...], int] = {}
        for statement in self._statements:
            if not is_module:
                statement.exports = (GLOBAL,)
            # The order of overloads matters; that of unrelated statements does not.
            seen[statement.declares] = number = seen.get(statement.declares, 0) + bool(statement.declares)
            statement.fingerprint = hash((" ".join(statement.text.split()), number, statement.exports))
        # Local names are marked, so that a statement which is gone still says what it declared.
        self.signature: Signature = {
            statement.fingerprint: frozenset(
                [*statement.exports, *(f" {name}" for name in statement.declares)]
            )
            for statement in self._statements
        }
        if is_module:
            self.signature = {**self.signature, 0: frozenset([EVERYTHING, GLOBAL])}

    def changed(
        self, before: Signature | None, incoming: Mapping[str, Set[str]], anywhere: Set[str]
    ) -> set[str]:
        """The exports that may mean something else now.

        `incoming` has the changed exports of the file's imports, and `anywhere` those of all modules:
        an inferred type can name a module that the source does not.
        """
        if before is None:  # a new file has no past, and its being a module is no news
            before = {0: frozenset()} if 0 in self.signature else {}
        gone = {
            name
            for fingerprint, names in before.items()
            if fingerprint not in self.signature
            for name in names
        }
        if 0 in self.signature and 0 not in before:
            gone.add(EVERYTHING)
        exports = {name for name in gone if not name.startswith(" ")}
        local = {name[1:] for name in gone - exports}
        spaces: dict[str, Set[str]] = {}
        waiting = []
        for statement in self._statements:
            module, name = statement.source or (None, "")
            theirs = incoming.get(module, frozenset()) if module else frozenset()
            if statement.fingerprint not in before or "/*elided*/" in statement.text:
                exports.update(statement.exports)
                local.update(statement.declares)
            elif name == EVERYTHING and statement.exports == (EVERYTHING,):
                exports.update(theirs - {"default"})
            elif name == EVERYTHING and statement.declares:
                spaces[statement.declares[0]] = theirs
            elif not module:
                waiting.append(statement)
            elif _among("" if name == EVERYTHING else name, theirs):
                exports.update(statement.exports)
                local.update(statement.declares)

        def touched(module: str, name: str, member: str) -> bool:
            if module:
                return _among(member, anywhere) or _among(member, incoming.get(module, frozenset()))
            return name in local or _among(member, spaces.get(name, frozenset()))

        # Only what passes through an import can matter otherwise, and most edits have neither.
        while local or incoming or anywhere:
            hit = [statement for statement in waiting if any(touched(*use) for use in statement.uses())]
            if not hit:
                break
            for statement in hit:
                exports.update(statement.exports)
                local.update(statement.declares)
            done = set(map(id, hit))
            waiting = [statement for statement in waiting if id(statement) not in done]
        return exports


def _among(name: str, names: Set[str]) -> bool:
    """No name stands for the whole module."""
    return bool(names) and (not name or name in names or EVERYTHING in names)


def _read(text: str) -> list[_Statement]:
    if _AMBIENT.match(text):
        return [_Statement(text, exports=(GLOBAL,))]
    if _CLAUSE.match(text) and (clause := _FROM.match(text)):
        only_types = bool(re.match(r"\w+\s+type\b", text))
        return _bindings(clause[1] == "export", clause[2], clause[3], only_types=only_types)
    found = _DECLARES.match(text)
    assert found  # every part of the pattern is optional
    names = [found[5]] if found[5] else []
    if found[4] and "," in text:  # one statement can declare several variables
        flat, count = text, 1
        while count:
            flat, count = _BRACKETS.subn("", flat)
        names += re.findall(rf",\s*({_NAME})\s*[:=;]", flat)
    # What is not understood, `export =` for one, stands for the whole module.
    exports = ["default"] if found[2] else [EVERYTHING] if not names else names if found[1] else []
    return [_Statement(text, tuple(names), tuple(exports))]


def _bindings(exported: bool, clause: str, module: str | None, *, only_types: bool) -> list[_Statement]:
    """One statement for each name of an import or export clause."""
    head, _, named = clause.partition("{")
    heads = [part.split() for part in head.split(",") if part.strip()]
    pairs = [(EVERYTHING if words[0] == "*" else "default", words[-1]) for words in heads]
    for words in (part.split() for part in named.rstrip("} \n").split(",") if part.strip()):
        pairs.append((words[-3] if len(words) > 2 else words[-1], words[-1]))
    typed = re.findall(rf"\btype\s+({_NAME})", clause)
    result = []
    for theirs, ours in pairs:
        ours = EVERYTHING if ours[-1] in "\"'" else ours
        # Without a module the text is read for uses, so it holds no other name.
        text = f"{theirs} {int(only_types or theirs in typed)}" + (f" {ours} {module}" if module else "")
        source = module, "" if theirs[-1] in "\"'" else theirs
        result.append(
            _Statement(text, (), (ours,), source) if exported else _Statement(text, (ours,), (), source)
        )
    return result
