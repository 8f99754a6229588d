from dataclasses import replace

import pytest

from pull2push.config.presets import PRESETS
from pull2push.config.roots import project_root, server_root
from tests.support.projects import write


@pytest.mark.parametrize(
    ("files", "root"),
    [
        (["a/.git/HEAD", "a/b/package.json"], "a"),
        (["a/.git/HEAD", "a/b/.git"], "a/b"),
        (["a/package.json", "a/b/.git/HEAD"], "a/b"),
        (["a/package.json", "a/b/tsconfig.json"], "a"),
        ([], "a/b/c"),
    ],
)
def test_the_project_of_a_file_that_does_not_exist(tmp_path, files, root):
    for name in files:
        write(tmp_path / name)
    assert project_root(str(tmp_path / "a/b/c/gone.ts")) == str(tmp_path / root)


def test_a_submodule_is_part_of_its_parent_and_another_checkout_is_not(tmp_path):
    write(tmp_path / ".gitmodules", '[submodule "a"]\r\n\tpath = lib/a b \r\n[submodule "c"]\npath="c#"\n')
    write(tmp_path / "lib/a b/.gitmodules", '[submodule "inner"]\n\tpath = inner\n')
    for checkout in (".", "lib/a b", "lib/a b/inner", "c#", "lib/other"):
        write(tmp_path / checkout / ".git")
    for checkout in ("lib/a b", "lib/a b/inner", "c#"):
        assert project_root(str(tmp_path / checkout / "a.ts")) == str(tmp_path)
    assert project_root(str(tmp_path / "lib/other/a.ts")) == str(tmp_path / "lib/other")


@pytest.mark.parametrize("variables", [("HOME", "USERPROFILE"), ("TMPDIR",)])
def test_markers_in_a_shared_folder_do_not_count(tmp_path, monkeypatch, variables):
    for variable in variables:
        monkeypatch.setenv(variable, str(tmp_path))
    write(tmp_path / ".git/HEAD")
    write(tmp_path / "package.json")
    assert project_root(write(tmp_path / "notes/a.ts")) == str(tmp_path / "notes")


def test_a_folder_is_its_own_start_and_links_stay(tmp_path):
    write(tmp_path / "real/go.mod")
    (tmp_path / "link").symlink_to(tmp_path / "real", target_is_directory=True)
    assert project_root(str(tmp_path / "link")) == str(tmp_path / "link")


@pytest.mark.parametrize(
    ("name", "files", "root"),
    [
        ("typescript", {"p/a/tsconfig.json": ""}, "p"),
        ("gopls", {"p/go.mod": "", "p/a/go.mod": ""}, "p/a"),
        ("gopls", {"p/a/go.work": "", "p/a/b/go.mod": ""}, "p/a"),
        ("gopls", {"go.work": ""}, "p"),
        ("rust-analyzer", {"p/a/Cargo.toml": "\ufeff[workspace]\r\n", "p/a/b/Cargo.toml": ""}, "p/a"),
        ("rust-analyzer", {"p/a/Cargo.toml": "[package]", "p/a/b/Cargo.toml": ""}, "p/a/b"),
        ("roslyn", {"p/a/All.SLN": "", "p/a/b/b.csproj": ""}, "p/a"),
    ],
)
def test_the_root_of_a_server(tmp_path, name, files, root):
    for path, text in files.items():
        write(tmp_path / path, text)
    found = server_root(PRESETS[name], str(tmp_path / "p"), str(tmp_path / "p/a/b/c/file"))
    assert found == str(tmp_path / root)


def test_a_fixed_root_beats_markers_for_the_files_in_it(tmp_path):
    server, project = replace(PRESETS["gopls"], root="b/"), str(tmp_path)
    assert server_root(server, project, write(tmp_path / "b/c/go.mod")) == str(tmp_path / "b")
    assert server_root(server, project, write(tmp_path / "a/go.mod")) == str(tmp_path / "a")
