"""Finding a repository's Cargo workspaces."""

import glob
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pull2push.impact.parts import Part, Survey
from pull2push.languages.manifests import globs_below, is_altered, nested, toml
from pull2push.languages.rust.cargo import UNBUILT, Cargo
from pull2push.wire.uris import inside

MARKERS = ("Cargo.toml", "Cargo.lock")
_SERVER = "rust-analyzer"


def detect(survey: Survey) -> Iterator[Part]:
    manifests = {os.path.dirname(path): toml(path) for path in survey.files("Cargo.toml")}
    paths = {folder: [*_paths(folder, manifest)] for folder, manifest in manifests.items()}
    roots = [folder for folder in manifests if not _is_member(folder, manifests)]
    for folder in roots:
        others = nested(folder, roots)
        members = [
            each for each in manifests if inside(folder, each) and not any(inside(o, each) for o in others)
        ]
        used = list(members)
        for each in used:
            used += [other for other in paths[each] if other in manifests and other not in used]
        inputs = (*globs_below(survey, used, "Cargo.{toml,lock}"), "**/.cargo/config.toml", "rust-toolchain*")
        inputs += globs_below(survey, used[len(members) :], "*.rs")
        manifest = os.path.join(folder, "Cargo.toml")
        excludes = globs_below(survey, [*others, os.path.join(folder, "target")])
        part = Part(
            "Rust", folder, survey.shown(manifest), ("*.rs",), inputs, excludes=excludes, manifest=manifest
        )
        program = survey.trusted and survey.find("cargo", folder)
        if _SERVER in survey.config.enabled and (is_altered(survey, _SERVER) or not program):
            yield replace(part, servers=(_SERVER,))
        elif not survey.trusted:
            yield replace(part, gap=survey.needs_trust("cargo check"))
        elif program:
            checker = Cargo(program, folder, True, tuple(os.path.join(each, "Cargo.toml") for each in used))
            # Its server is no quicker, as that is complete only once its own `cargo check` has ended.
            servers = (_SERVER,) if _SERVER in survey.config.enabled else ()
            navigators = (_SERVER,) if not servers and _is_installed(survey, folder) else ()
            yield replace(part, checker=checker, servers=servers, navigators=navigators, gap=UNBUILT)
        else:
            yield replace(part, gap="`cargo` is not on PATH. Install it from https://rustup.rs.")


def _is_member(folder: str, manifests: dict[str, dict[str, Any]]) -> bool:
    """Whether a workspace further up builds it."""
    around = [each for each in manifests if inside(each, folder) and "workspace" in manifests[each]]
    if (
        not around
        or around[-1] == folder
        or not isinstance(workspace := manifests[around[-1]]["workspace"], dict)
    ):
        return False
    excluded = (
        os.path.normpath(os.path.join(around[-1], str(each))) for each in workspace.get("exclude", ())
    )
    return not any(inside(each, folder) for each in excluded)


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
