"""The file extensions that a Claude Code plugin claims for its language servers."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def claimed(name: str, root: Path, marketplace: Path | None) -> dict[str, str]:
    """Extension to language, from `.lsp.json`, the plugin's manifest and its entry in the marketplace."""
    manifests = [_object(root / ".claude-plugin" / "plugin.json")]
    if marketplace:
        # A marketplace that was added by URL is one file.
        catalogue = (
            marketplace if marketplace.is_file() else marketplace / ".claude-plugin" / "marketplace.json"
        )
        entries = _object(catalogue).get("plugins") or []
        manifests += [entry for entry in entries if isinstance(entry, dict) and entry.get("name") == name]
    declared = [".lsp.json", *(manifest.get("lspServers") for manifest in manifests)]
    maps = (server.get("extensionToLanguage") for server in _servers(declared, root))
    return {key.lower(): str(ids[key]) for ids in maps if isinstance(ids, dict) for key in ids}


def _servers(declared: Any, root: Path) -> Iterator[dict[str, Any]]:
    """`lspServers` is a table of servers, the path of a file with one, or a list of either."""
    if isinstance(declared, str):
        yield from _servers(_object(root / declared), root)
    elif isinstance(declared, list):
        for item in declared:
            yield from _servers(item, root)
    elif isinstance(declared, dict):
        yield from (server for server in declared.values() if isinstance(server, dict))


def _object(path: Path) -> dict[str, Any]:
    """Claude Code starts no server from a file that it cannot read, so such a file claims nothing."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}
