"""Each project's files and mistakes, from the compiler's command line, which needs no API and no socket."""

import os
import re
import subprocess
from dataclasses import dataclass

import anyio

from pull2push.backend.backend import Backend
from pull2push.disk import files
from pull2push.disk.tree import Tree
from pull2push.home import UserError
from pull2push.languages.typescript import settings
from pull2push.transport.process import NO_WINDOW
from pull2push.wire.messages import Json

_SECONDS = 120
# A project's own options must not make it write files, or print other things among the names.
_ONLY_NAMES = ("--listFilesOnly", "--generateTrace", "null", "--pprofDir", "null", "--explainFiles", "false")
_ERROR = re.compile(r"^(?:(\S.*)\((\d+),(\d+)\): )?error TS(\d+): (.*(?:\n .*)*)", re.MULTILINE)
_IN_BUILD = re.compile(r"^ +\* (.+)$", re.MULTILINE)


@dataclass
class Listed:
    files: frozenset[str]
    mistakes: list[Json]
    # False after a syntax error in a source file, as the compiler then leaves some mistakes out.
    whole: bool


def can_list(backend: Backend) -> bool:
    """A script that wraps the server may take no other arguments."""
    return "--lsp" in backend.command


def refers(path: str) -> bool:
    """Whether this is a project that may refer to others."""
    return settings.is_project(path) and "references" in (files.read(path) or "")


async def projects(backend: Backend, tree: Tree) -> dict[str, Listed]:
    """By configuration file: those in the tree, and those that they refer to. Raises UserError."""
    configs, referred = list(tree.files(settings.is_project)), set[str]()
    for config in configs:
        if config not in referred and refers(config):
            output = await _run(backend, "--build", config, "--dry", "--verbose")
            referred.update(_absolute(backend, name) for name in _IN_BUILD.findall(output))
    wanted = sorted(filter(os.path.isfile, referred.union(configs)))
    return {config: await _project(backend, config) for config in wanted}


async def _project(backend: Backend, config: str) -> Listed:
    output = await _run(backend, "--project", config, *_ONLY_NAMES)
    names = frozenset(map(os.path.normpath, filter(os.path.isabs, _ERROR.sub("", output).split("\n"))))
    listed = Listed(names, [], whole=True)
    for name, line, column, code, message in _ERROR.findall(output):
        file = _absolute(backend, name) if name else config
        if file in names:  # a pull gives it
            listed.whole = False
            continue
        at = {"line": int(line or 1) - 1, "character": int(column or 1) - 1}
        item = {"range": {"start": at, "end": at}, "code": int(code), "source": "ts", "message": message}
        listed.mistakes.append(settings.mistake(config, file, item | {"severity": 1}))
    return listed


def _absolute(backend: Backend, name: str) -> str:
    return os.path.normpath(os.path.join(backend.launch.cwd, name))


async def _run(backend: Backend, *arguments: str) -> str:
    launch = backend.launch
    command = [*backend.command[: backend.command.index("--lsp")], *arguments, "--pretty", "false"]
    try:
        with anyio.fail_after(_SECONDS):
            done = await anyio.run_process(
                command, cwd=launch.cwd, env=launch.environment(), stdin=subprocess.DEVNULL,
                check=False, creationflags=NO_WINDOW,
            )  # fmt: skip
    except OSError as error:
        raise UserError(f"`{' '.join(command)}` failed: {error!r}") from None
    output = done.stdout.decode(errors="replace").replace("\r\n", "\n")
    if done.returncode and not _ERROR.search(output):
        said = done.stderr.decode(errors="replace").strip()[-600:]
        raise UserError(f"`{' '.join(command)}` exited with code {done.returncode}: {said}")
    return output
