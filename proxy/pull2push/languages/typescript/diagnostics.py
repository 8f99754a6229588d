"""Asking TypeScript's API for diagnostics, and putting them into LSP's form."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pull2push.languages.typescript.api import Api, Call
from pull2push.transport.threads import aside
from pull2push.wire.messages import Json

_SEVERITIES = {1: 1, 0: 2}  # the compiler's categories are warning, error, suggestion and message
_SYNTACTIC = "getSyntacticDiagnostics"
_HINT = 4
DECLARATION_FILES = (".d.ts", ".d.mts", ".d.cts")


class Diagnostic(NamedTuple):
    item: Json
    is_syntactic: bool


def requests(address: Json, options: Json, paths: Sequence[str], *, hints: bool) -> list[tuple[str, Json]]:
    """The calls that give what `tsc` reports for these files of one program."""
    methods = [_SYNTACTIC, "getSemanticDiagnostics"]
    if options.get("declaration") or options.get("composite"):
        methods.append("getDeclarationDiagnostics")
    if hints:
        methods.append("getSuggestionDiagnostics")
    return [(method, address | {"files": paths}) for method in methods]


async def by_file(
    call: Call, calls: Sequence[tuple[str, Json]], paths: Iterable[str]
) -> dict[str, list[Diagnostic]]:
    """The answer to a batch of `requests`. What two projects say alike is given once."""
    results = [result or [] for result in await call.results()]
    return await aside(_by_file, results, calls, paths, size=sum(map(len, results)))


def _by_file(
    results: Sequence[list[Json]], calls: Sequence[tuple[str, Json]], paths: Iterable[str]
) -> dict[str, list[Diagnostic]]:
    found: dict[str, dict[object, Diagnostic]] = {path: {} for path in paths}
    for (method, _), result in zip(calls, results, strict=True):
        for each in result:
            if (same_file := found.get(os.path.normpath(each.get("fileName") or ""))) is not None:
                diagnostic = _read(each, is_syntactic=method == _SYNTACTIC)
                same_file.setdefault((each["pos"], each["code"], diagnostic.item["message"]), diagnostic)
    return {path: list(each.values()) for path, each in found.items()}


async def syntax_errors(api: Api, texts: Mapping[str, str]) -> dict[str, list[Diagnostic]]:
    """For files that no project includes. Any other error may come from the lack of settings."""
    found: dict[str, list[Diagnostic]] = {path: [] for path in texts}
    for path, text in texts.items():
        # Declaration files and JSON cannot be transpiled, and Flow has a syntax of its own.
        if not (path.endswith((*DECLARATION_FILES, ".json")) or "@flow" in text):
            params = {"input": text, "options": {"fileName": path, "reportDiagnostics": True}}
            result = await api.send("transpileModule", params).result()
            placed = (each for each in result.get("diagnostics") or () if each.get("fileName"))
            found[path] = [_read(each, is_syntactic=True) for each in placed]
    return found


def _read(diagnostic: Json, *, is_syntactic: bool) -> Diagnostic:
    start = diagnostic.get("startPosition") or {"line": 0, "character": 0}
    item = {
        "range": {"start": start, "end": diagnostic.get("endPosition") or start},
        "severity": _SEVERITIES.get(diagnostic["category"], _HINT),
        "code": diagnostic["code"],
        "source": "ts",
        "message": "\n".join(_chain(diagnostic, "")),
    }
    return Diagnostic(item, is_syntactic)


def _chain(diagnostic: Json, indent: str) -> Iterator[str]:
    yield indent + diagnostic["text"]
    for cause in diagnostic.get("messageChain") or ():
        yield from _chain(cause, indent + "  ")
