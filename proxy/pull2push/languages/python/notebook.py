"""From a place in a notebook's cell, which is what checkers name, to the place in the file."""

import json
import json.decoder
import json.scanner
from typing import Any

from pull2push.disk import files
from pull2push.wire import text as texts
from pull2push.wire.messages import BAD_SHAPE, Json

_scanning: Any = json.scanner, json.decoder  # their pure Python parts have no type stubs


class _Placed(str):
    # In the file's text, of its first character.
    offset: int


def _placed(text: str, start: int, strict: bool) -> tuple[_Placed, int]:
    value, end = _scanning[1].scanstring(text, start, strict)
    placed = _Placed(value)
    placed.offset = start
    return placed, end


class Notebook:
    def __init__(self, path: str) -> None:
        self._text = files.read(path) or ""
        decoder: Any = json.JSONDecoder()
        decoder.parse_string = _placed
        decoder.scan_once = _scanning[0].py_make_scanner(decoder)
        try:
            self._cells: list[Json] = list(decoder.decode(self._text)["cells"])
        except BAD_SHAPE:
            self._cells = []

    def number_of(self, index: int) -> int:
        """For an index among the code cells: the number among all cells, from 1."""
        numbers = [number for number, cell in enumerate(self._cells, 1) if cell.get("cell_type") == "code"]
        return numbers[index] if index < len(numbers) else 0

    def placed(self, item: Json, number: int) -> Json:
        """The diagnostic of this cell, moved to its line of the file."""
        start = item["range"]["start"]
        source = self._cells[number - 1].get("source") if 0 < number <= len(self._cells) else None
        at = {"line": 0, "character": 0}
        if source and isinstance(source, _Placed):  # the format allows one string for all lines
            at = texts.end(self._text[: source.offset], "utf-32")
        elif source:
            at = texts.end(self._text[: source[min(start["line"], len(source) - 1)].offset], "utf-32")
            at["character"] += start["character"]
        # On a line of its own, as the first line is what a finding is known by when cells move.
        message = f"{item['message']}\n(cell {number}, line {start['line'] + 1})"
        return item | {"range": {"start": at, "end": at}, "message": message}
