"""Which configuration folders, of which clients, a command is about."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pull2push.clients.claude.install import Claude
from pull2push.clients.codex.install import Codex
from pull2push.home import UserError
from pull2push.install.marketplace import Client
from pull2push.install.record import Record

KINDS: dict[str, type[Client]] = {kind.program: kind for kind in (Claude, Codex)}


def choose(
    env: Mapping[str, str],
    record: Record,
    named: Sequence[str] = (),
    every: bool = False,
    only: str | None = None,
) -> list[Client]:
    """A client that is not on PATH is left out, unless it was asked for or has been set up."""
    kinds = [KINDS[only]] if only else list(KINDS.values())
    known = {Path(folder): KINDS[home.program] for folder, home in record.homes.items()}
    asked = [pair for name in named for pair in _named(Path(name).expanduser().resolve(), known, only)]
    found = [(kind, kind.default_folder(env)) for kind in kinds if every or not named]
    if every:
        found += [(kind, folder) for folder, kind in known.items()]
        for kind in kinds:
            similar = sorted(Path.home().glob(f".{kind.program}*"))
            found += [(kind, path.resolve()) for path in similar if _is_marked(path, kind)]
    clients = {pair: pair[0](pair[1], env) for pair in [*asked, *found] if pair[0] in kinds}
    return [c for pair, c in clients.items() if c.executable or only or pair in asked or c.folder in known]


def _is_marked(folder: Path, kind: type[Client]) -> bool:
    return any((folder / marker).is_file() for marker in kind.markers)


def _named(
    folder: Path, known: Mapping[Path, type[Client]], only: str | None
) -> list[tuple[type[Client], Path]]:
    if folder in known:
        return [(known[folder], folder)]
    if not folder.is_dir():
        raise UserError(f"--home: {folder} is not a folder.")
    inside = [(kind, (folder / f".{name}").resolve()) for name, kind in KINDS.items()]
    if inside := [(kind, path) for kind, path in inside if path.is_dir()]:
        return inside
    marked = [kind for kind in KINDS.values() if _is_marked(folder, kind)]
    by_name = [kind for name, kind in KINDS.items() if name in folder.name.lower()]
    for kinds in (marked, [KINDS[only]] if only else [], by_name):
        if len(kinds) == 1:
            return [(kinds[0], folder)]
    raise UserError(f"--home: cannot tell whose folder {folder} is. Add --claude-only or --codex-only.")
