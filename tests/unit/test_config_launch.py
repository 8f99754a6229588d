import os
import platform
import sys
from dataclasses import replace

import pytest

from pull2push.config.launch import environment, resolve, skipped
from pull2push.config.presets import PRESETS
from pull2push.home import UserError
from pull2push.languages.typescript import compiler
from tests.support import projects
from tests.support.projects import program, write

project = projects.project

TY, TYPESCRIPT = PRESETS["ty"], PRESETS["typescript"]
VENV = ".venv/Scripts" if sys.platform == "win32" else ".venv/bin"
NATIVE = f"typescript-{sys.platform}-{'arm64' if platform.machine().lower()[:2] in ('aa', 'ar') else 'x64'}"


def path(*folders):
    return {"PATH": os.pathsep.join(map(str, folders))}


def test_a_fixed_root_that_is_missing_is_named(project):
    with pytest.raises(UserError, match=r"servers\.typescript\.root: there is no folder"):
        compiler.resolve(replace(TYPESCRIPT, root="ap"), str(project / "ap"), {}, trusted=True)


def test_the_projects_own_executable_needs_trust(project):
    own, installed = program(project / VENV / "ty"), program(project.parent / "bin/ty")
    write(project / "sub/pyproject.toml")
    root, env = str(project / "sub"), path(project.parent / "bin")
    assert resolve(TY, root, env, trusted=True) == (own, "server")
    assert resolve(TY, root, env, trusted=False) == (installed, "server")
    assert own in skipped(TY, root, env)
    assert skipped(PRESETS["ruff"], root, env) is None


@pytest.mark.parametrize("way", ["absolute", "relative", "empty", "linked folder", "linked file", "command"])
def test_no_way_leads_into_an_untrusted_project(project, way):
    own = program(project / "tools/ty")
    program(project / "ty")
    (project.parent / "link").symlink_to(project / "tools", target_is_directory=True)
    (project.parent / os.path.basename(own)).symlink_to(own)
    folders = {
        "absolute": project / "tools",
        "relative": "tools",
        "linked folder": project.parent / "link",
        "linked file": project.parent,
    }
    server = replace(TY, command=("tools/ty",)) if way == "command" else TY
    env = path(folders.get(way, ""))
    with pytest.raises(UserError, match=r"belongs to the project.*pull2push trust"):
        resolve(server, str(project), env, trusted=False)
    assert os.path.isabs(resolve(server, str(project), env, trusted=True)[0])


def test_the_servers_own_children_cannot_come_from_an_untrusted_project(project):
    python = program(project / VENV / "python")
    env = path(project / VENV, ".", "", project.parent)
    confined = environment(PRESETS["gopls"], str(project), env, trusted=False)
    assert (confined["PATH"], confined["GOTOOLCHAIN"]) == (str(project.parent), "local")
    program(project.parent / "pyright-langserver")
    assert python in skipped(PRESETS["pyright"], str(project), env)


def test_a_trusted_projects_environment_comes_first(project):
    program(project / VENV / "python")
    found = environment(replace(TY, env={"A": "b"}), str(project), path(project.parent), trusted=True)
    assert found == {**path(project / VENV, project.parent), "A": "b"}


def test_a_server_that_runs_project_code_needs_trust(project):
    installed = program(project.parent / "bin/rust-analyzer")
    arguments = (PRESETS["rust-analyzer"], str(project), path(project.parent / "bin"))
    assert resolve(*arguments, trusted=True) == (installed,)
    with pytest.raises(UserError, match="pull2push trust"):
        resolve(*arguments, trusted=False)


def test_a_missing_server_gives_its_install_hint(project):
    with pytest.raises(UserError, match="uv tool install ty"):
        resolve(TY, str(project), {"PATH": ""}, trusted=True)


def test_a_loose_file_in_the_home_folder_can_use_the_users_programs(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    installed = program(tmp_path / ".local/bin/ty")
    assert resolve(TY, str(tmp_path), path(tmp_path / ".local/bin"), trusted=False)[0] == installed


@pytest.mark.parametrize("layout", ["node_modules", "node_modules/.pnpm/typescript@7.1.2/node_modules"])
def test_the_projects_typescript_needs_trust(project, layout):
    assert compiler.resolve(TYPESCRIPT, str(project), {}, trusted=True) is None
    own = program(project / layout / "@typescript" / NATIVE / "lib/tsc")
    write(project / layout / "typescript/package.json")
    if ".pnpm" in layout:
        (project / "node_modules/typescript").symlink_to(project / layout / "typescript", True)
    assert compiler.resolve(TYPESCRIPT, str(project), {}, trusted=True) == (own, *TYPESCRIPT.command[1:])
    assert compiler.resolve(TYPESCRIPT, str(project), {}, trusted=False) is None
    assert own in compiler.skipped(TYPESCRIPT, str(project), {})


def test_the_chosen_typescript_comes_first(project):
    program(project / "node_modules/@typescript" / NATIVE / "lib/tsc")
    env = {"PULL2PUSH_TSC": program(project.parent / "tsc")}
    assert compiler.resolve(TYPESCRIPT, str(project), env, trusted=True)[0] == env["PULL2PUSH_TSC"]
    assert compiler.skipped(TYPESCRIPT, str(project), env) is None
    with pytest.raises(UserError, match="PULL2PUSH_TSC"):
        compiler.resolve(TYPESCRIPT, str(project), {"PULL2PUSH_TSC": str(project)}, trusted=True)
