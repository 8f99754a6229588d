"""Which configuration folders, of which programs, a command is about."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pull2push.home import UserError
from pull2push.install.installer import Installer
from pull2push.install.record import Record

Kind = type[Installer]


def choose(
    kinds: Mapping[str, Kind],
    env: Mapping[str, str],
    record: Record,
    named: Sequence[str] = (),
    every: bool = False,
    only: Sequence[str] = (),
) -> list[Installer]:
    """A program that is not on PATH is left out, unless it was asked for or has been set up."""
    if wrong := [name for name in only if name not in kinds]:
        raise UserError(f"--only: setup knows no {wrong[0]!r}. It knows {', '.join(kinds)}.")
    allowed = [kinds[name] for name in only or kinds]
    known = {
        Path(folder): kinds[home.program] for folder, home in record.homes.items() if home.program in kinds
    }
    folders = (Path(name).expanduser().resolve() for name in named)
    asked = [pair for folder in folders for pair in _named(folder, list(kinds.values()), known, allowed)]
    found = [(kind, kind.adapter.home(env)) for kind in allowed if every or not named]
    if every:
        found += [(kind, folder) for folder, kind in known.items()]
        for kind in allowed:
            similar = sorted(Path.home().glob(f".{kind.program}*"))
            found += [(kind, path.resolve()) for path in similar if _is_marked(path, kind)]
    homes = {(kind, folder): kind(folder, env) for kind, folder in [*asked, *found] if kind in allowed}
    return [h for pair, h in homes.items() if h.executable or only or pair in asked or h.folder in known]


def _is_marked(folder: Path, kind: Kind) -> bool:
    return any((folder / marker).is_file() for marker in kind.markers)


def _named(
    folder: Path, kinds: list[Kind], known: Mapping[Path, Kind], allowed: list[Kind]
) -> list[tuple[Kind, Path]]:
    if folder in known:
        return [(known[folder], folder)]
    if not folder.is_dir():
        raise UserError(f"--home: {folder} is not a folder.")
    usual = [(kind, (folder / kind.adapter.usual_home).resolve()) for kind in kinds]
    if inside := [(kind, path) for kind, path in usual if path.is_dir()]:
        return inside
    # Several programs have a `settings.json`, so a name that is exactly one's own counts for more.
    exact = [kind for kind in kinds if folder.match(kind.adapter.usual_home)]
    marked = [kind for kind in kinds if _is_marked(folder, kind)]
    by_name = [kind for kind in kinds if kind.markers and kind.program in folder.name.lower()]
    unmarkable = [kind for kind in allowed if len(allowed) == 1 and not kind.markers]
    for candidates in (unmarkable, exact, marked, allowed, by_name):
        if len(candidates) == 1:
            return [(candidates[0], folder)]
    raise UserError(f"--home: cannot tell whose folder {folder} is. Add --only NAME.")
