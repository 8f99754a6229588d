"""Finding a repository's Cargo workspaces."""

import glob
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pull2push.config.roots import upward
from pull2push.impact.manifests import globs_below, is_altered, nested, toml
from pull2push.impact.parts import Part, Survey
from pull2push.languages.rust.cargo import UNBUILT, Cargo
from pull2push.wire.uris import inside

MARKERS = ("Cargo.toml", "Cargo.lock")
_SERVER = "rust-analyzer"


def detect(survey: Survey) -> Iterator[Part]:
    manifests = {os.path.dirname(path): toml(path) for path in survey.files("Cargo.toml")}
    roots = [folder for folder in manifests if not _is_member(folder, manifests)]
    for folder in roots:
        others = nested(folder, roots)
        below = (each for each in manifests if inside(folder, each))
        members = [each for each in below if not any(inside(other, each) for other in others)]
        used = list(members)
        for each in used:  # it grows by what each one depends on by path
            used += [
                other for other in _paths(each, manifests[each]) if other in manifests and other not in used
            ]
        inputs = (*globs_below(survey, used, "Cargo.{toml,lock}"), "**/.cargo/config.toml", "rust-toolchain*")
        inputs += globs_below(survey, used[len(members) :], "*.rs")
        excludes = globs_below(survey, [*others, os.path.join(folder, "target")])
        paths = tuple(os.path.join(each, "Cargo.toml") for each in used)
        part = Part("Rust", folder, survey.shown(paths[0]), ("*.rs",), inputs, excludes=excludes)
        yield _judged(survey, replace(part, manifest=paths[0]), paths)


def _judged(survey: Survey, part: Part, manifests: tuple[str, ...]) -> Part:
    is_asked, program = _SERVER in survey.config.enabled, survey.trusted and survey.find("cargo", part.folder)
    if is_asked and (is_altered(survey, _SERVER) or not program):
        return replace(part, servers=(_SERVER,))
    if not survey.trusted:
        return replace(part, gap=survey.needs_trust("cargo check"))
    if not program:
        return replace(part, gap="`cargo` is not on PATH. Install it from https://rustup.rs.")
    part = replace(part, checker=Cargo(program, part.folder, manifests), gap=UNBUILT)
    if is_asked:
        return replace(part, servers=(_SERVER,))
    # The server is no quicker, as its answer is complete only once its own `cargo check` has ended.
    return replace(part, navigators=(_SERVER,)) if _is_installed(survey, part.folder) else part


def _is_member(folder: str, manifests: dict[str, dict[str, Any]]) -> bool:
    """Whether a workspace further up builds it."""
    around = (each for each in upward(folder) if isinstance(manifests.get(each, {}).get("workspace"), dict))
    if (root := next(around, folder)) == folder:
        return False
    excluded = manifests[root]["workspace"].get("exclude")
    names = excluded if isinstance(excluded, list) else ()
    return not any(inside(os.path.normpath(os.path.join(root, str(name))), folder) for name in names)


def _paths(folder: str, table: dict[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _paths(folder, value)
        elif key == "path":
            yield os.path.normpath(os.path.join(folder, str(value)))


def _is_installed(survey: Survey, folder: str) -> bool:
    """rustup puts a stand-in on PATH, whether or not a toolchain has the server."""
    server, rustup = survey.find(_SERVER, folder), survey.find("rustup", folder)
    if not (server and rustup and os.path.samefile(server, rustup)):
        return bool(server)
    home = survey.env.get("RUSTUP_HOME") or os.path.join(
        survey.env.get("HOME") or os.path.expanduser("~"), ".rustup"
    )
    return bool(glob.glob(os.path.join(glob.escape(home), "toolchains", "*", "bin", f"{_SERVER}*")))
