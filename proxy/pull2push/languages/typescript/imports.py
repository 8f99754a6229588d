"""What a source file imports, read from its text. Every doubt is settled toward "it may be affected"."""

import re
from collections.abc import Set

# A set of exported names that holds this stands for all of them.
EVERYTHING = "*"

_GAP = r"(?:\s|/\*.*?\*/|//[^\n]*\n)*"
_SPECIFIER = re.compile(rf"""(?:from|import|require|module){_GAP}\(?{_GAP}["'`]([^"'`\n]{{1,500}})["'`]""")
_REFERENCE = re.compile(r"^///\s*<reference.*", re.MULTILINE)
_MODULE = re.compile(r"^(?:import\s*[\w{*\"']|export[\s{*])", re.MULTILINE)
_AUGMENTS = re.compile(r"declare\s+(?:global|module)\b|export\s+as\s+namespace")
_BLOCK_COMMENT = re.compile(r"^[ \t]*/\*.*?\*/", re.MULTILINE | re.DOTALL)
_INDEXED = re.compile(r"""\[["'`]([\w$]+)["'`]\]""")
_CLAUSE = re.compile(r"(?:\}|import\s+(?:type\s+)?(?:\*\s*as\s+([\w$]+)|[\w$]+))\s*from\s*\Z")


def specifiers(text: str) -> frozenset[str]:
    """Every string that may name a module, and each `/// <reference>` line whole."""
    references = _REFERENCE.findall(text) if "///" in text else []
    return frozenset([*_SPECIFIER.findall(text), *references])


def indexed(text: str) -> set[str]:
    """The names that it writes as `object["name"]`."""
    return set(_INDEXED.findall(text))


def json_names(text: str) -> list[str]:
    """The names, without folders, of the JSON files that it imports."""
    found = specifiers(text) if ".json" in text else ()
    return [name.rpartition("/")[2] for name in found if name.endswith(".json")]


def is_ambient(text: str) -> bool:
    """Whether the file may declare something that others use without importing it."""
    if _AUGMENTS.search(text):
        return True
    found = _MODULE.search(text)
    while found and text.rfind("/*", 0, found.start()) > text.rfind("*/", 0, found.start()):
        end = text.find("*/", found.start())  # that one was in a comment
        found = _MODULE.search(text, end) if end > 0 else None
    return not found


def uses(text: str, specifier: str, names: Set[str], *, javascript: bool) -> bool:
    """Whether a change to these exports of the module that `specifier` names can matter to this file."""
    if EVERYTHING in names or "default" in names or len(names) > 200:
        return True
    code = text if javascript else _BLOCK_COMMENT.sub("", text)  # JavaScript keeps its types in comments
    if any(name in code and _word(name).search(code) for name in names):
        return True
    for found in re.finditer(rf"""["'`]{re.escape(specifier)}["'`]""", code):
        clause = _CLAUSE.search(code, max(0, found.start() - 200), found.start())
        if not clause:  # export *, import(), require() and whatever else takes the module whole
            return True
        # A namespace is taken whole wherever its name is not followed by a member's, apart from the import.
        if clause[1] and len(_word(clause[1], r"(?!\s*\.\s*[\w$])").findall(code)) > 1:
            return True
    return False


def _word(name: str, after: str = "") -> re.Pattern[str]:
    word = re.escape(name)
    # The word comes first, so that the search can skip to it.
    return re.compile(rf"{word}(?<![\w$]{word})(?![\w$]){after}")
