"""Which program to start, and with which environment, given the user's trust in the project.

Start what `find` or `resolve` gives with the variables from `confined`: both are needed to keep an
untrusted project's code from running. `env` is always the client's environment.
"""

import os
import sys
from collections.abc import Iterator, Mapping

from pull2push.config.presets import PRESETS, preset_of
from pull2push.config.roots import is_shared, project_root, upward
from pull2push.config.server import Server
from pull2push.config.trust import hint
from pull2push.home import UserError
from pull2push.wire.uris import inside

_WINDOWS = sys.platform == "win32"
_SCRIPTS = "Scripts" if _WINDOWS else "bin"
_OWN_FOLDERS = (("node_modules", ".bin"), (".venv", _SCRIPTS), ("venv", _SCRIPTS))
_WHILE_UNTRUSTED = {
    "GOTOOLCHAIN": "local",  # or go.mod chooses a toolchain to fetch and run
    "PYTHONSAFEPATH": "1",  # or Python imports from the working folder
    "NODEFAULTCURRENTDIRECTORYINEXEPATH": "1",  # or Windows looks there for programs
}


def find(program: str, root: str, env: Mapping[str, str], *, trusted: bool) -> str | None:
    """The executable of this name for work in `root`. Every program is found here, so trust always holds."""
    project = project_root(root)
    found = _candidates(program, root, project, env)
    return next((path for path in found if trusted or not _belongs(path, project)), None)


def require_startable(server: Server, root: str, *, trusted: bool) -> None:
    if server.runs_project_code and not trusted:
        cause = "runs a project's own code, so it was not started"
        raise UserError(f"{server.name} {cause}. {hint(project_root(root))}")
    if not server.command:
        raise UserError(f"{server.name} is no longer configured, or its project is no longer trusted.")
    if server.root is not None and not os.path.isdir(root):
        raise UserError(f"servers.{server.name}.root: there is no folder {root}. Mend pull2push.toml.")


def resolve(server: Server, root: str, env: Mapping[str, str], *, trusted: bool) -> tuple[str, ...]:
    """The server's command, with its executable made absolute."""
    require_startable(server, root, trusted=trusted)
    project, env = project_root(root), {**env, **server.env}
    program, *arguments = server.command
    if found := find(program, root, env, trusted=trusted):
        return (found, *arguments)
    install = (
        f"Install it: {server.install_hint}" if server.install_hint else "Install it, or mend the command"
    )
    if candidates := _candidates(program, root, project, env):
        raise UserError(
            f"{server.name} was not started, as {candidates[0]} belongs to the project. {hint(project)}"
        )
    place = "is not an executable file" if os.path.dirname(program) else "is not on PATH"
    spaces = " Each argument must be a string of its own." if " " in program and not arguments else ""
    raise UserError(f"{server.name} cannot be started: {program!r} {place}. {install}.{spaces}")


def environment(server: Server, root: str, env: Mapping[str, str], *, trusted: bool) -> dict[str, str]:
    return confined(root, env, server.env, trusted=trusted)


def confined(
    root: str, env: Mapping[str, str], more: Mapping[str, str] | None = None, *, trusted: bool
) -> dict[str, str]:
    """The whole environment for a process. It finds `node`, `python` or `go` by this PATH."""
    project = project_root(root)
    result = {**env, **({} if trusted else _WHILE_UNTRUSTED), **(more or {})}
    folders = result.get("PATH", os.defpath).split(os.pathsep)
    if not trusted:
        folders = [folder for folder in folders if os.path.isabs(folder) and not _belongs(folder, project)]
    elif not (env.get("VIRTUAL_ENV") or env.get("CONDA_PREFIX")):
        folders = [*_own_folders(root), *folders]
    # An empty PATH would mean the working folder.
    return {**result, "PATH": os.pathsep.join(folders) or os.defpath.removeprefix(".;")}


def skipped(server: Server, root: str, env: Mapping[str, str]) -> str | None:
    """For an untrusted project: a notice if it has an executable that trust would bring into use."""
    project = project_root(root)
    try:
        resolve(server, root, env, trusted=False)
    except UserError:  # it does not run at all, and that error says why
        return None
    found = _candidates(server.command[0], root, project, {**env, **server.env})[:1]
    # It learns what is installed by running the interpreter.
    if preset_of(server.command) is PRESETS["pyright"]:
        found += _candidates("python", root, project, env)[:1]
    own = next((path for path in found if _belongs(path, project)), None)
    return own and runs_without(server, own, root)


def runs_without(server: Server, own: str, root: str) -> str:
    return f"{server.name} runs without the project's own {own}. {hint(project_root(root))}"


def _candidates(program: str, root: str, project: str, env: Mapping[str, str]) -> list[str]:
    """Every executable that the name could mean, the best first."""
    program = os.path.expanduser(program)
    if os.path.dirname(program):
        folders = [project, root]
    else:
        folders = [*_own_folders(root), *env.get("PATH", os.defpath).split(os.pathsep)]
    paths = (os.path.normpath(os.path.join(root, folder, program)) for folder in folders)
    return [found for path in paths if (found := executable(path, env))]


def executable(path: str, env: Mapping[str, str]) -> str | None:
    # Not shutil.which: on Windows that looks in this process's working folder first.
    spellings = [path]
    if _WINDOWS:
        suffixes = tuple(env.get("PATHEXT", ".COM;.EXE;.BAT;.CMD").lower().strip(";").split(";"))
        spellings = [path] if path.lower().endswith(suffixes) else [path + suffix for suffix in suffixes]
    return next((each for each in spellings if os.path.isfile(each) and os.access(each, os.X_OK)), None)


def _belongs(path: str, project: str) -> bool:
    """Whether the project supplies this path, or a link on the way to it."""
    if is_shared(project):
        return False
    real = os.path.realpath(project)
    return any(inside(real, os.path.realpath(step)) for step in upward(os.path.normpath(path)))


def project_folders(root: str) -> Iterator[str]:
    """From `root` up to the top of its project."""
    project = project_root(root)
    return (folder for folder in upward(root) if inside(project, folder) and not is_shared(folder))


def _own_folders(root: str) -> Iterator[str]:
    paths = (os.path.join(each, *parts) for each in project_folders(root) for parts in _OWN_FOLDERS)
    return filter(os.path.isdir, paths)
