"""Which TypeScript is started: the one that the user chose, the project's own, or a private copy."""

import glob
import json
import os
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import anyio

from pull2push.backend import private
from pull2push.config import launch
from pull2push.config.presets import PRESETS
from pull2push.config.server import Server
from pull2push.core.settings import section
from pull2push.disk import files
from pull2push.home import UserError
from pull2push.impact.checker import Run
from pull2push.impact.parts import Survey

VERSION = "7.1.2"
_NODE_ARCHITECTURES = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64", "armv7l": "arm"}
_OVERRIDE = "or set PULL2PUSH_TSC to a native TypeScript 7 executable."
_VERSION = re.compile(r"\d+\.\d+\.\d+(-[\w.]+)?")
# The first version that can keep its state without writing output.
_OLDEST = 4
_DEPENDENCIES = ("devDependencies", "dependencies")


@dataclass(frozen=True)
class Compiler:
    """The compiler that judges a project. With no `words`, it is a private copy of its version."""

    name: str
    version: str
    # For a person: whose it is.
    origin: str = ""
    words: tuple[str, ...] = ()

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])

    @classmethod
    def of(cls, survey: Survey, folder: str) -> "Compiler":
        server, version = survey.config.servers["typescript"], wanted(folder) or VERSION
        private = cls(f"tsc {version}", version, f"a private copy of TypeScript {version}")
        if private.major < 7:
            script = next((os.path.join(each, "lib", "tsc.js") for each in _packages(folder)), None)
            node = survey.trusted and script and survey.find("node", folder)
            words: tuple[str | None, ...] = (node or None, script)
        elif not is_default(server):
            return cls(
                "tsc",
                version,
                "the compiler in pull2push.toml",
                server.command[: server.command.index("--lsp")],
            )
        elif survey.env.get("PULL2PUSH_TSC"):
            return cls("tsc", version, "the compiler in PULL2PUSH_TSC")
        else:
            words = (own(folder) if survey.trusted else None,)
        if not all(words):
            return private
        return cls(private.name, version, f"the project's TypeScript {version}", tuple(filter(None, words)))

    async def command(self, run: Run) -> tuple[str, ...]:
        """Raises UserError."""
        if self.major < _OLDEST:
            raise UserError(
                f"TypeScript {self.version} is too old to be run from here. Run `npx tsc --noEmit`"
            )
        if self.words:
            found = launch.find(self.words[0], run.project, run.env, trusted=run.trusted)
            return found or self.words[0], *self.words[1:]
        if self.major >= 7:
            return (
                chosen(run.env)
                or installed(self.version)
                or await private_copy(run.project, run.env, self.version),
            )
        if not (node := launch.find("node", run.project, run.env, trusted=run.trusted)):
            raise UserError(f"TypeScript {self.version} needs Node.js, which is not on PATH. Install it")
        prefix = await _install(self.version, run.project, run.env)
        return node, os.path.join(prefix, "node_modules", "typescript", "lib", "tsc.js")


def wanted(folder: str) -> str | None:
    """The version of TypeScript that a folder has installed or, failing that, has locked or asks for."""
    named = [_json(os.path.join(package, "package.json"), "version") for package in _packages(folder)]
    for each in () if named else launch.project_folders(folder):
        locked = _json(os.path.join(each, "package-lock.json"), "packages")
        named.append(
            locked.get("node_modules/typescript", {}).get("version") if isinstance(locked, dict) else None
        )
        named += (_json(os.path.join(each, "package.json"), f"{kind}.typescript") for kind in _DEPENDENCIES)
    found = (_VERSION.search(name) for name in named if isinstance(name, str))
    return next((each[0] for each in found if each), None)


def _packages(folder: str) -> Iterator[str]:
    paths = (os.path.join(each, "node_modules", "typescript") for each in launch.project_folders(folder))
    return filter(os.path.isdir, paths)


def _json(path: str, key: str) -> Any:
    try:
        return section(json.loads(files.read(path) or ""), key)
    except (ValueError, RecursionError):
        return None


def can_judge(server: Server) -> bool:
    """A script that wraps the server may take no other arguments."""
    return "--lsp" in server.command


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


def installed(version: str = VERSION) -> str | None:
    """The native executable of a private copy."""
    name = "tsc.exe" if sys.platform == "win32" else "tsc"
    prefix = glob.escape(private.place(f"typescript-{version}"))
    return next(iter(glob.glob(os.path.join(prefix, "node_modules", "@typescript", "*", "lib", name))), None)


async def private_copy(root: str, env: Mapping[str, str], version: str = VERSION) -> str:
    """The native executable, after installing it if need be."""
    prefix = await _install(version, root, env)
    if found := installed(version):
        return found
    raise UserError(f"{prefix} has no build of TypeScript for this platform. Delete it, {_OVERRIDE}")


async def _install(version: str, root: str, env: Mapping[str, str]) -> str:
    try:
        return await private.install(f"typescript-{version}", (f"typescript@{version}",), root, env)
    except UserError as error:
        otherwise = _OVERRIDE if version == VERSION else "or run `pull2push trust` to use the project's own."
        raise UserError(f"Could not install TypeScript {version}: {error}, {otherwise}") from None


def install(env: Mapping[str, str]) -> str:
    """The same for a command that has no event loop."""
    return anyio.run(private_copy, os.getcwd(), env)
