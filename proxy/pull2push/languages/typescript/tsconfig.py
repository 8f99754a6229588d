"""A `tsconfig.json` with all that it extends, read without the compiler."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from pull2push.config.roots import upward
from pull2push.core.globs import matches
from pull2push.disk import files
from pull2push.languages.typescript.links import json_value
from pull2push.wire.messages import Json
from pull2push.wire.uris import inside

_HERE = "${configDir}"
# These are read by other tools than the compiler.
_NOT_COMPILED = ("eslint", "typedoc", "lint")


@dataclass(frozen=True, eq=False)
class Tsconfig:
    path: str
    # By path, its own content and that of each file that it extends, the strongest first.
    layers: dict[str, Json]

    @property
    def folder(self) -> str:
        return os.path.dirname(self.path)

    @property
    def own(self) -> Json:
        return self.layers[self.path]

    @property
    def options(self) -> Json:
        """Its `compilerOptions` as they are written. A relative path in them starts at its own layer."""
        tables = (layer.get("compilerOptions") for layer in reversed(self.layers.values()))
        return {key: value for table in tables if isinstance(table, dict) for key, value in table.items()}

    @property
    def references(self) -> list[str]:
        listed = self.own.get("references")
        names = (
            (each.get("path") for each in listed if isinstance(each, dict))
            if isinstance(listed, list)
            else ()
        )
        paths = (os.path.normpath(os.path.join(self.folder, name)) for name in names if isinstance(name, str))
        return [path if path.endswith(".json") else os.path.join(path, "tsconfig.json") for path in paths]

    @property
    def has_no_files(self) -> bool:
        """As one that only refers to others."""
        files, include = self.paths("files"), self.paths("include")
        return (files, include) != (None, None) and not (files or include)

    def get(self, key: str) -> Any:
        """A top-level value, from the strongest layer that has it."""
        return next((layer[key] for layer in self.layers.values() if key in layer), None)

    def paths(self, key: str) -> list[str] | None:
        """A top-level list of paths or globs, made absolute."""
        for path, layer in self.layers.items():
            if isinstance(listed := layer.get(key), list):
                return [self._absolute(path, name) for name in listed if isinstance(name, str)]
        return None

    def option_path(self, name: str) -> str | None:
        for path, layer in self.layers.items():
            if isinstance(table := layer.get("compilerOptions"), dict) and name in table:
                return self._absolute(path, table[name]) if isinstance(table[name], str) else None
        return None

    def includes(self, path: str) -> bool:
        """By `files`, `include` and `exclude`, whatever the suffix. An import can bring in other files."""
        named, include = self.paths("files"), self.paths("include")
        if path in (named or ()):
            return True
        include = [self.folder] if include is None and named is None else include
        return _covers(include or [], path) and not _covers(self.paths("exclude") or [], path)

    def _absolute(self, layer: str, name: str) -> str:
        return os.path.normpath(os.path.join(os.path.dirname(layer), name.replace(_HERE, self.folder)))


def read(path: str, text_of: Callable[[str], str | None] = files.read) -> Tsconfig:
    """A file that is missing or makes no sense is empty. The compiler says what is wrong with it."""
    layers: dict[str, Json] = {}

    def add(file: str) -> None:
        content = json_value(text_of(file) or "")
        layers[file] = content if isinstance(content, dict) else {}
        extends = layers[file].get("extends")
        for name in reversed(extends if isinstance(extends, list) else [extends]):
            found = filter(text_of, _candidates(name, file)) if isinstance(name, str) else iter(())
            if (base := next(map(os.path.realpath, found), None)) and base not in layers:
                add(base)

    add(path)
    return Tsconfig(path, layers)


def is_named_so(path: str) -> bool:
    return path.endswith(".json") and os.path.basename(path).startswith(("tsconfig", "jsconfig"))


def projects(root: str, paths: Iterable[str]) -> dict[str, Tsconfig]:
    """The configurations that the compiler is run on, and not those that only others extend."""
    found = {path: read(path) for path in paths}
    unread = [path for config in found.values() for path in config.references]
    while unread:
        if (path := unread.pop()) not in found and inside(root, path) and os.path.isfile(path):
            found[path] = read(path)
            unread += found[path].references
    referred = {path for config in found.values() for path in config.references}
    extended = {path for config in found.values() for path in list(config.layers)[1:]}

    def is_project(config: Tsconfig) -> bool:
        name = os.path.basename(config.path)
        if config.path in referred or name == "tsconfig.json":
            return True
        if name == "jsconfig.json":
            return os.path.join(config.folder, "tsconfig.json") not in found
        says_what = any(key in config.own for key in ("include", "files", "exclude", "extends"))
        is_base = config.path in extended and ("base" in name or not {"include", "files"} & config.own.keys())
        return says_what and not is_base and not any(word in name for word in _NOT_COMPILED)

    return {path: config for path, config in found.items() if is_project(config)}


def _candidates(name: str, user: str) -> Iterator[str]:
    folder = os.path.dirname(user)
    is_path = name.startswith(".") or os.path.isabs(name)
    for start in [folder] if is_path else (os.path.join(each, "node_modules") for each in upward(folder)):
        path = os.path.join(start, name)
        yield from (path, f"{path}.json", os.path.join(path, "tsconfig.json"))


def _covers(patterns: list[str], path: str) -> bool:
    """Each is a glob with only `*` and `?`, and takes in what is below a folder that it matches."""
    plain = str.maketrans({"\\": "/", "[": "[[]", "{": "[{]", "}": "[}]"})
    globs = (pattern.translate(plain) + below for pattern in patterns for below in ("", "/**"))
    return matches(tuple(globs), path)
