"""What to start for a server, and with which environment, given the user's trust in the project.

Start the command from `resolve` with the variables from `environment`: both are needed to keep an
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
_NODE_ARCHITECTURES = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64", "armv7l": "arm"}
_WHILE_UNTRUSTED = {
    "GOTOOLCHAIN": "local",  # or go.mod chooses a toolchain to fetch and run
    "PYTHONSAFEPATH": "1",  # or Python imports from the working folder
    "NODEFAULTCURRENTDIRECTORYINEXEPATH": "1",  # or Windows looks there for programs
}


def resolve(server: Server, root: str, env: Mapping[str, str], *, trusted: bool) -> tuple[str, ...] | None:
    """The command, with its executable made absolute. None stands for the private TypeScript."""
    project = project_root(root)
    if server.runs_project_code and not trusted:
        raise UserError(f"{server.name} runs a project's own code, so it was not started. {hint(project)}")
    if not server.command:
        raise UserError(f"{server.name} is no longer configured, or its project is no longer trusted.")
    if server.root is not None and not os.path.isdir(root):
        raise UserError(f"servers.{server.name}.root: there is no folder {root}. Mend pull2push.toml.")
    program, *arguments = server.command
    if _is_default_typescript(server):
        found = _chosen_typescript(env) or (_own_typescript(root, project) if trusted else None)
        return (found, *arguments) if found else None
    candidates = _candidates(server, root, project, env)
    if found := next((path for path in candidates if trusted or not _belongs(path, project)), None):
        return (found, *arguments)
    install = (
        f"Install it: {server.install_hint}" if server.install_hint else "Install it, or mend the command"
    )
    if candidates:
        raise UserError(
            f"{server.name} was not started, as {candidates[0]} belongs to the project. {hint(project)}"
        )
    place = "is not an executable file" if os.path.dirname(program) else "is not on PATH"
    spaces = " Each argument must be a string of its own." if " " in program and not arguments else ""
    raise UserError(f"{server.name} cannot be started: {program!r} {place}. {install}.{spaces}")


def environment(server: Server, root: str, env: Mapping[str, str], *, trusted: bool) -> dict[str, str]:
    """The whole environment for the server's process. Servers find `node`, `python` or `go` by its PATH."""
    project = project_root(root)
    result = {**env, **({} if trusted else _WHILE_UNTRUSTED), **server.env}
    folders = result.get("PATH", os.defpath).split(os.pathsep)
    if not trusted:
        folders = [folder for folder in folders if os.path.isabs(folder) and not _belongs(folder, project)]
    elif not (env.get("VIRTUAL_ENV") or env.get("CONDA_PREFIX")):
        folders = [*_own_folders(root, project), *folders]
    # An empty PATH would mean the working folder.
    return {**result, "PATH": os.pathsep.join(folders) or os.defpath.removeprefix(".;")}


def skipped(server: Server, root: str, env: Mapping[str, str]) -> str | None:
    """For an untrusted project: a notice if it has an executable that trust would bring into use."""
    project = project_root(root)
    try:
        resolve(server, root, env, trusted=False)
    except UserError:  # it does not run at all, and that error says why
        return None
    if _is_default_typescript(server):
        own = None if env.get("PULL2PUSH_TSC") else _own_typescript(root, project)
    else:
        found = _candidates(server, root, project, env)[:1]
        # It learns what is installed by running the interpreter.
        if preset_of(server.command) is PRESETS["pyright"]:
            found += _candidates(Server("python", ("python",)), root, project, env)[:1]
        own = next((path for path in found if _belongs(path, project)), None)
    return own and f"{server.name} runs without the project's own {own}. {hint(project)}"


def _candidates(server: Server, root: str, project: str, env: Mapping[str, str]) -> list[str]:
    """Every executable that the command could mean, the best first."""
    program = os.path.expanduser(server.command[0])
    if os.path.dirname(program):
        folders = [project, root]
    else:
        search = server.env.get("PATH", env.get("PATH", os.defpath))
        folders = [*_own_folders(root, project), *search.split(os.pathsep)]
    paths = (os.path.normpath(os.path.join(root, folder, program)) for folder in folders)
    return [found for path in paths if (found := _executable(path, env))]


def _executable(path: str, env: Mapping[str, str]) -> str | None:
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


def _project_folders(root: str, project: str) -> Iterator[str]:
    return (folder for folder in upward(root) if inside(project, folder) and not is_shared(folder))


def _own_folders(root: str, project: str) -> Iterator[str]:
    paths = (os.path.join(each, *parts) for each in _project_folders(root, project) for parts in _OWN_FOLDERS)
    return filter(os.path.isdir, paths)


def _is_default_typescript(server: Server) -> bool:
    # Not `==`: the same words, typed by the user, mean the `tsc` on PATH.
    return server.command is PRESETS["typescript"].command


def _chosen_typescript(env: Mapping[str, str]) -> str | None:
    if not (chosen := env.get("PULL2PUSH_TSC")):
        return None
    path = os.path.expanduser(chosen)
    if found := os.path.isabs(path) and _executable(path, env):
        return found
    raise UserError(
        f"PULL2PUSH_TSC is {chosen!r}, which is not the absolute path of an executable file. "
        "Point it at a native TypeScript 7, or unset it."
    )


def _own_typescript(root: str, project: str) -> str | None:
    import platform

    machine = platform.machine().lower()
    package = f"typescript-{sys.platform}-{_NODE_ARCHITECTURES.get(machine, machine)}"
    for folder in _project_folders(root, project):
        launcher = os.path.join(folder, "node_modules", "typescript")
        # npm puts the native package beside the launcher or inside it; pnpm beside where its link leads.
        places = (os.path.join(launcher, "node_modules"), os.path.dirname(os.path.realpath(launcher)))
        for place in places:
            if found := _executable(os.path.join(place, "@typescript", package, "lib", "tsc"), {}):
                return found
    return None
