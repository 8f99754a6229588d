"""One client's copy of the plugin, made to start this installation and to claim the enabled languages."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pull2push import __version__
from pull2push.config.presets import PRESETS
from pull2push.config.write import replace
from pull2push.home import folder
from pull2push.install import bundled, launcher

_MARKETPLACE = ".claude-plugin/marketplace.json"  # Codex reads this one too.


def location(program: str) -> Path:
    # A copy for each client: Codex revokes its approval when any file changes, even one for Claude Code.
    return Path(folder("data"), f"plugin-{program}")


@dataclass(frozen=True)
class Plugin:
    folder: Path
    version: str
    files: dict[str, bytes]

    def is_written(self) -> bool:
        return _contents(self.folder) == self.files

    def write(self) -> None:
        # File by file, as Codex refuses to list any plugin while a marketplace's folder is missing.
        for name, content in self.files.items():
            replace(str(self.folder / name), content)
        for name in _contents(self.folder).keys() - self.files.keys():
            (self.folder / name).unlink()


def for_claude(command: list[str], language_ids: dict[str, str]) -> Plugin:
    lsp, mcp, hooks = map(_document, (".lsp.json", ".mcp.json", "hooks/hooks.json"))
    for entry in (lsp["pull2push"], mcp["mcpServers"]["pull2push"]):
        _start_with(command, entry)
    for handler in _handlers(hooks):
        handler.update(command=command[0], args=[*command[1:], "hook"])
    lsp["pull2push"]["extensionToLanguage"] = language_ids
    files = {".mcp.json": _encoded(mcp), "hooks/hooks.json": _encoded(hooks)}
    return _versioned("claude", files | ({".lsp.json": _encoded(lsp)} if language_ids else {}))


def for_codex(command: list[str]) -> Plugin:
    mcp, hooks = map(_document, ("codex/mcp.json", "codex/hooks.json"))
    server = mcp["mcpServers"]["pull2push"]
    _start_with(command, server)
    # Hooks get the whole environment. With less of it, the MCP server would get a backend of its own.
    server["env_vars"] = sorted(set(server["env_vars"]).union(*(p.environment for p in PRESETS.values())))
    for handler in _handlers(hooks):
        handler["command"] = launcher.shell_line([*command, "hook"])
    files = {name: data for name, data in _contents(bundled.PLUGIN).items() if name.startswith("codex/")}
    return _versioned("codex", files | {"codex/mcp.json": _encoded(mcp), "codex/hooks.json": _encoded(hooks)})


def command_in(program: str, root: Path) -> list[str] | None:
    """The words by which the plugin in this folder starts pull2push. None if they cannot be read."""
    try:
        document = json.loads(
            (root / {"claude": ".mcp.json", "codex": "codex/mcp.json"}[program]).read_bytes()
        )
        server = document["mcpServers"]["pull2push"]
        return [str(word) for word in (server["command"], *server["args"][:-1])]
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _versioned(program: str, files: dict[str, bytes]) -> Plugin:
    # Clients cache a plugin by its version, so the version must change whenever the content does.
    version = f"{__version__}+{hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()[:8]}"
    manifest = f".{program}-plugin/plugin.json"
    manifests = {manifest: _document(manifest) | {"version": version}, _MARKETPLACE: _document(_MARKETPLACE)}
    return Plugin(location(program), version, files | {n: _encoded(d) for n, d in manifests.items()})


def _start_with(command: list[str], entry: dict[str, Any]) -> None:
    entry.update(command=command[0], args=[*command[1:], *entry["args"]])


def _handlers(hooks: dict[str, Any]) -> list[dict[str, Any]]:
    return [handler for groups in hooks["hooks"].values() for group in groups for handler in group["hooks"]]


def _document(name: str) -> Any:
    return json.loads((bundled.PLUGIN / name).read_bytes())


def _encoded(document: Any) -> bytes:
    return f"{json.dumps(document, indent=2)}\n".encode()


def _contents(root: Path) -> dict[str, bytes]:
    return {p.relative_to(root).as_posix(): p.read_bytes() for p in root.rglob("*") if p.is_file()}
