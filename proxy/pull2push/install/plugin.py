"""One program's copy of the plugin, made to start this installation."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pull2push import __version__
from pull2push.config.write import replace
from pull2push.home import folder
from pull2push.install import bundled
from pull2push.install.installer import encoded

_MARKETPLACE = ".claude-plugin/marketplace.json"  # Codex reads this one too.


def location(program: str) -> Path:
    # A copy for each client: Codex revokes its approval when any file changes, even one for Claude Code.
    return Path(folder("data"), f"plugin-{program}")


@dataclass(frozen=True)
class Plugin:
    folder: Path
    version: str
    files: dict[str, bytes]

    @classmethod
    def of(cls, program: str, files: dict[str, bytes]) -> "Plugin":
        # Clients cache a plugin by its version, so the version must change whenever the content does.
        version = f"{__version__}+{hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()[:8]}"
        name = f".{program}-plugin/plugin.json"
        manifests = {name: template(name) | {"version": version}, _MARKETPLACE: template(_MARKETPLACE)}
        return cls(location(program), version, files | {n: encoded(each) for n, each in manifests.items()})

    def is_written(self) -> bool:
        return contents(self.folder) == self.files

    def write(self) -> None:
        # File by file, as Codex refuses to list any plugin while a marketplace's folder is missing.
        for name, content in self.files.items():
            replace(str(self.folder / name), content)
        for name in contents(self.folder).keys() - self.files.keys():
            (self.folder / name).unlink()


def template(name: str) -> Any:
    return json.loads((bundled.PLUGIN / name).read_bytes())


def start_with(command: list[str], entry: dict[str, Any]) -> None:
    entry.update(command=command[0], args=[*command[1:], *entry["args"]])


def handlers(hooks: dict[str, Any]) -> list[dict[str, Any]]:
    return [handler for groups in hooks["hooks"].values() for group in groups for handler in group["hooks"]]


def contents(root: Path) -> dict[str, bytes]:
    return {p.relative_to(root).as_posix(): p.read_bytes() for p in root.rglob("*") if p.is_file()}
