"""TypeScript's configuration files."""

import os

from pull2push.wire.messages import Json

_START = {"line": 0, "character": 0}


def is_project(path: str) -> bool:
    return os.path.basename(path) in ("tsconfig.json", "jsconfig.json")


def mistake(config: str, file: str, item: Json) -> Json:
    """A diagnostic as one of the project `config`, though it may lie in a `file` that this extends."""
    if file == config:
        return item
    start, name = item["range"]["start"], os.path.relpath(file, os.path.dirname(config)).replace(os.sep, "/")
    # On a line of its own, the place does not make a mistake new when it moves.
    message = f"{item['message']}\n  In {name}:{start['line'] + 1}:{start['character'] + 1}."
    return item | {"range": {"start": _START, "end": _START}, "message": message}
