"""Keeping network clients, and what they are told, inside the folders given on the command line."""

import os
import re
from collections.abc import Sequence
from typing import Any

from pull2push.disk import files
from pull2push.wire.uris import inside, to_key

# These hold source text or prose, in which a path means nothing.
_TEXTS = frozenset({"text", "newText", "insertText", "message", "value", "contents", "query", "label"})
_EDITS = frozenset({"changes", "documentChanges"})


class AllowedRoots:
    def __init__(self, folders: Sequence[str]) -> None:
        self.folders = [files.real(folder) for folder in folders]

    def admits(self, path: str) -> bool:
        if "\0" in path or not os.path.isabs(path):
            return False
        real = files.real(path)
        return any(inside(folder, real) for folder in self.folders)

    def admits_uri(self, uri: str) -> bool:
        # Servers differ on `..` after a link, on backslashes, and on where a path ends.
        path = to_key(uri)
        unclear = re.search(r"[?#]", uri) or ".." in path.split(os.sep) or "\\" in path.replace(os.sep, "/")
        return not unclear and self.admits(path)

    def trespasses(self, value: Any, key: str = "") -> bool:
        """Whether any part of a JSON value names a place outside."""
        if isinstance(value, dict):
            return any(self.trespasses(name) or self.trespasses(item, name) for name, item in value.items())
        if isinstance(value, list):
            return any(self.trespasses(item, key) for item in value)
        if not isinstance(value, str) or key in _TEXTS:
            return False
        is_path = os.path.isabs(value) and key.lower().endswith(("path", "file", "filename"))
        names = is_path or key.lower().endswith("uri") or value[:5].lower() == "file:"
        return names and not self.admits_uri(value)

    def pruned(self, value: Any) -> Any:
        """Without the list items that trespass. An edit is left whole, as a part of one would break code."""
        if isinstance(value, dict):
            return {key: item if key in _EDITS else self.pruned(item) for key, item in value.items()}
        if isinstance(value, list):
            return [item for item in map(self.pruned, value) if not self.trespasses(item)]
        return value
