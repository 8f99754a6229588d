"""Which file a link leads to, before a move or after it.

This knows relative names, the aliases of `tsconfig.json` and `package.json`, the packages of a workspace,
and addresses that start at a site's root. It claims only files that exist.
"""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from typing import Any

from pull2push.config.roots import upward
from pull2push.core.globs import matches
from pull2push.core.settings import section
from pull2push.disk import files
from pull2push.disk.ignore import installed
from pull2push.languages.typescript import tsconfig
from pull2push.languages.typescript.links import CONFIGS, MANIFEST, Kind, json_value
from pull2push.wire.uris import inside

# Each extension that a name may leave out, in the order in which they are tried, and what it compiles to.
_MODULES = {
    ".ts": ".js", ".tsx": ".js", ".d.ts": ".js", ".mts": ".mjs", ".d.mts": ".mjs", ".cts": ".cjs",
    ".d.cts": ".cjs", ".js": "", ".jsx": "", ".mjs": "", ".json": "", ".vue": "",
}  # fmt: skip
_STYLES = (".scss", ".sass", ".css", ".less")
_SERVED_AT_ROOT = ("public", "static", "")


class Style(Enum):
    """How much of a file's name a link spells out."""

    COMPILED = auto()  # a.js for a.ts
    WHOLE = auto()
    BARE = auto()  # a for a.ts
    FOLDER = auto()  # a for a/index.ts


@dataclass(frozen=True)
class Base:
    """Names that start with `prefix` stand for paths that start with `path`."""

    prefix: str
    path: str
    # Whether the prefix is all of the name.
    exact: bool = False

    def expand(self, name: str) -> str | None:
        fits = name == self.prefix if self.exact else name.startswith(self.prefix)
        return os.path.normpath(self.path + name[len(self.prefix) :]) if fits else None


@dataclass(frozen=True)
class Target:
    path: str
    style: Style
    # None for a relative name.
    base: Base | None


def moved(path: str, old: str, new: str) -> str:
    return new + path[len(old) :] if inside(old, path) else path


def spelled(path: str, style: Style, kind: Kind) -> str:
    """A file's path in this style, as far as the file allows."""
    suffixes = _STYLES if kind is Kind.STYLE else _MODULES
    suffix = max((each for each in suffixes if path.endswith(each)), key=len, default="")
    folder, stem = os.path.split(path.removesuffix(suffix))
    if style is Style.WHOLE or not suffix:
        return path
    if style is Style.COMPILED:
        return os.path.join(folder, stem + (_MODULES.get(suffix) or suffix))
    stem = stem.removeprefix("_") if kind is Kind.STYLE else stem
    return folder if style is Style.FOLDER and stem == "index" else os.path.join(folder, stem)


class Layout:
    """The files on disk or, given a move and edited texts by their present paths, as they will be."""

    def __init__(self, move: tuple[str, str] | None = None, edited: Mapping[str, str] | None = None) -> None:
        self._move, self._edited = move, edited or {}
        self._json = cache(lambda path: json_value(self._text(path) or ""))
        self._aliases, self._exports = cache(self._read_aliases), cache(self._read_exports)

    def resolve(self, user: str, name: str, kind: Kind) -> Target | None:
        folder = os.path.dirname(user)
        starts: list[tuple[str | None, Base | None]] = []
        is_dotted = name.split("/")[0] in (".", "..")
        if is_dotted or (kind is not Kind.MODULE and not name.startswith("/")):
            starts.append((os.path.normpath(os.path.join(folder, name)), None))
        if not is_dotted and kind is not Kind.ENTRY:
            starts += [(base.expand(name), base) for base in self.bases(folder, name)]
        for start, base in starts:
            for path, style in _candidates(start, kind) if start else ():
                # `new URL("./src", import.meta.url)` names a folder.
                may_be_folder = kind in (Kind.URL, Kind.ENTRY) and base is None
                if (os.path.exists if may_be_folder else os.path.isfile)(self._present(path)):
                    return Target(path, style, base)
        return None

    def bases(self, folder: str, name: str) -> list[Base]:
        """Those that a name of this sort may start from, in the order in which they are tried."""
        if not name.startswith("/"):
            package = "/".join(name.split("/")[: 2 if name.startswith("@") else 1])
            return [*self._aliases(folder), *self._exports(folder, package)]
        site = self._package(folder)
        return [Base("/", os.path.join(site, each, "")) for each in _SERVED_AT_ROOT] if site else []

    def _present(self, path: str) -> str:
        """Where the file that will have this path is now. Empty if there will be none."""
        if not self._move:
            return path
        old, new = self._move
        return moved(path, new, old) if inside(new, path) else "" if inside(old, path) else path

    def _text(self, path: str) -> str | None:
        present = self._present(path)
        return self._edited.get(present) or files.read(present)

    def _package(self, folder: str) -> str | None:
        return next((each for each in upward(folder) if self._json(os.path.join(each, MANIFEST))), None)

    def _read_aliases(self, folder: str) -> list[Base]:
        found: list[Base] = []
        configs = next(filter(None, map(self._configs, upward(folder))), [])
        for config in (tsconfig.read(path, self._text) for path in configs):
            start = config.option_path("baseUrl")
            setters = (
                path for path, layer in config.layers.items() if section(layer, "compilerOptions.paths")
            )
            found += _mapped(config.options.get("paths"), start or os.path.dirname(next(setters, "")))
            found += [Base("", os.path.join(start, ""))] if start else []
        if package := self._package(folder):
            found += _mapped(section(self._json(os.path.join(package, MANIFEST)), "imports"), package)
        return sorted(dict.fromkeys(found), key=lambda base: (not base.exact, -len(base.prefix)))

    def _read_exports(self, folder: str, package: str) -> list[Base]:
        """For a package that is linked into `node_modules` from the workspace."""
        links = (
            os.path.join(each, "node_modules", package) for each in upward(self._present(folder) or folder)
        )
        home = next(map(os.path.realpath, filter(os.path.isdir, links)), None)
        if home is None or installed(home):
            return []
        home = moved(home, *self._move) if self._move else home
        manifest = self._json(os.path.join(home, MANIFEST))
        mains = [section(manifest, key) for key in ("types", "module", "main")]
        exports = section(manifest, "exports") or {".": [*mains, "."], "./*": "./*"}
        if not (isinstance(exports, dict) and all(key.startswith(".") for key in exports)):
            exports = {".": exports}
        return list(_mapped({package + key[1:]: places for key, places in exports.items()}, home))

    def _configs(self, folder: str) -> list[str]:
        present = self._present(folder)
        names = sorted(os.listdir(present)) if os.path.isdir(present) and os.access(present, os.R_OK) else []
        return [os.path.join(folder, name) for name in names if matches(CONFIGS, name)]


def _mapped(table: Any, folder: str) -> Iterator[Base]:
    for pattern, places in table.items() if isinstance(table, dict) else ():
        for place in _strings(places):
            if pattern.endswith("*") and "*" in place:
                yield Base(pattern[:-1], os.path.normpath(os.path.join(folder, place)).rpartition("*")[0])
            elif "*" not in pattern:
                yield Base(pattern, os.path.join(folder, place), exact=True)


def _strings(value: Any) -> Iterator[str]:
    """Those of a list of fallbacks, or of a table of conditions."""
    if isinstance(value, str):
        yield value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _strings(item)


def _candidates(path: str, kind: Kind) -> Iterator[tuple[str, Style]]:
    stem, suffix = os.path.splitext(path)
    if kind is Kind.MODULE:
        sources = (each for each, output in _MODULES.items() if output and output == suffix)
        yield from ((stem + each, Style.COMPILED) for each in sources if not each.startswith(".d."))
    yield path, Style.WHOLE
    for start, style in ((path, Style.BARE), (os.path.join(path, "index"), Style.FOLDER)):
        folder, name = os.path.split(start)
        if kind is Kind.STYLE:
            names = (mark + name + each for each in _STYLES for mark in ("", "_"))
            yield from ((os.path.join(folder, each), style) for each in names)
        elif kind is Kind.MODULE:
            yield from ((start + each, style) for each in _MODULES)
    if kind is Kind.MODULE:
        declared = (each for each, output in _MODULES.items() if each.startswith(".d.") and output == suffix)
        yield from ((stem + each, Style.COMPILED) for each in declared)
