"""Which TypeScript 7 is started: the one that the user chose, the project's own, or a private copy."""

import contextlib
import glob
import json
import os
import sys
from collections.abc import Mapping

import anyio

from pull2push.backend import private
from pull2push.config import launch
from pull2push.config.presets import PRESETS
from pull2push.config.server import Server
from pull2push.disk import files
from pull2push.home import UserError
from pull2push.wire.messages import BAD_SHAPE

VERSION = "7.1.2"
_NODE_ARCHITECTURES = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64", "armv7l": "arm"}
_OVERRIDE = "or set PULL2PUSH_TSC to a native TypeScript 7 executable."


def is_default(server: Server) -> bool:
    # Not `==`: the same words, typed by the user, mean the `tsc` on PATH.
    return server.command is PRESETS["typescript"].command


def resolve(server: Server, root: str, env: Mapping[str, str], *, trusted: bool) -> tuple[str, ...] | None:
    """None stands for the private copy."""
    if not is_default(server):
        return launch.resolve(server, root, env, trusted=trusted)
    launch.require_startable(server, root, trusted=trusted)
    found = chosen(env) or (own(root) if trusted else None)
    return (found, *server.command[1:]) if found else None


def skipped(server: Server, root: str, env: Mapping[str, str]) -> str | None:
    if not is_default(server):
        return launch.skipped(server, root, env)
    found = None if env.get("PULL2PUSH_TSC") else own(root)
    return found and launch.runs_without(server, found, root)


def chosen(env: Mapping[str, str]) -> str | None:
    if not (given := env.get("PULL2PUSH_TSC")):
        return None
    path = os.path.expanduser(given)
    if found := os.path.isabs(path) and launch.executable(path, env):
        return found
    raise UserError(
        f"PULL2PUSH_TSC is {given!r}, which is not the absolute path of an executable file. "
        "Point it at a native TypeScript 7, or unset it."
    )


def own(start: str) -> str | None:
    """The native executable that the project has installed for this folder."""
    import platform

    machine = platform.machine().lower()
    package = f"typescript-{sys.platform}-{_NODE_ARCHITECTURES.get(machine, machine)}"
    for folder in launch.project_folders(start):
        launcher = os.path.join(folder, "node_modules", "typescript")
        # npm puts the native package beside the launcher or inside it; pnpm beside where its link leads.
        places = (os.path.join(launcher, "node_modules"), os.path.dirname(os.path.realpath(launcher)))
        for place in places:
            if found := launch.executable(os.path.join(place, "@typescript", package, "lib", "tsc"), {}):
                return found
    return None


def wanted(folder: str) -> str | None:
    """The version of TypeScript that is installed for this folder."""
    for each in launch.project_folders(folder):
        with contextlib.suppress(*BAD_SHAPE):
            manifest = files.read(os.path.join(each, "node_modules", "typescript", "package.json"))
            return str(json.loads(manifest or "")["version"])
    return None


def installed(version: str = VERSION) -> str | None:
    """The native executable of a private copy."""
    name = "tsc.exe" if sys.platform == "win32" else "tsc"
    prefix = glob.escape(private.place(f"typescript-{version}"))
    return next(iter(glob.glob(os.path.join(prefix, "node_modules", "@typescript", "*", "lib", name))), None)


async def private_copy(root: str, env: Mapping[str, str], version: str = VERSION) -> str:
    """The native executable, after installing it if need be."""
    try:
        prefix = await private.install(f"typescript-{version}", (f"typescript@{version}",), root, env)
    except UserError as error:
        raise UserError(f"Could not install TypeScript {version}: {error}, {_OVERRIDE}") from None
    if found := installed(version):
        return found
    raise UserError(f"{prefix} has no build of TypeScript for this platform. Delete it, {_OVERRIDE}")


def install(env: Mapping[str, str]) -> str:
    """The same for a command that has no event loop."""
    return anyio.run(private_copy, os.getcwd(), env)
