import hashlib
import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from pull2push.config import trust
from pull2push.config.load import load
from tests.support import projects
from tests.support.projects import write

project, cli = projects.project, projects.cli

TEXT = """
enable = ["mine"]
severity = "error"
[servers.mine]
command = ["./mine"]
files = ["*.x"]
[servers.eslint]
files = ["*.vue"]
env = { NODE_OPTIONS = "--require ./x" }
runs_project_code = false
"""


@pytest.fixture
def worktree(project):
    def git(*words):
        env = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        subprocess.run(["git", *who, *words], cwd=project, env=env, check=True, capture_output=True)

    write(project / "pull2push.toml", TEXT)
    git("init")
    git("add", ".")
    git("commit", "-m", "first")
    git("worktree", "add", "../tree")
    return project.parent / "tree"


def test_only_the_safe_keys_apply_until_the_project_is_trusted(project, cli):
    write(project / "pull2push.toml", TEXT)
    config = load(str(project))
    eslint = config.servers["eslint"]
    assert (eslint.files, eslint.env, eslint.runs_project_code) == (("*.vue",), {}, True)
    assert (config.enabled, config.severity, config.errors) == (("eslint",), 1, ())
    assert "mine" not in config.servers
    assert config.servers["ty"].initialization_options["untrustedWorkspace"]
    [notice] = config.notices
    assert "servers.mine.command" in notice
    assert "pull2push trust" in notice

    assert 'servers.eslint.env.NODE_OPTIONS = "--require ./x"' in cli("trust")[1]
    config = load(str(project))
    assert (config.trusted, config.notices, config.enabled) == (True, (), ("mine", "eslint"))
    assert config.servers["mine"].command == ("./mine",)
    assert "untrustedWorkspace" not in config.servers["ty"].initialization_options

    assert "no longer trusted" in cli("trust", "--revoke")[1]
    assert "mine" not in load(str(project)).servers
    assert "was not trusted" in cli("trust", "--revoke")[1]


@pytest.mark.parametrize(
    ("text", "stays"),
    [
        (TEXT.replace("\n", "  # a comment\r\n"), True),
        (TEXT.replace("error", "hint").replace("*.x", "*.y"), True),
        (TEXT.replace("./mine", "./other"), False),
        (TEXT + "root = '..'", False),
        ("", False),
    ],
)
def test_trust_lapses_when_the_entries_change(project, cli, text, stays):
    write(project / "pull2push.toml", TEXT)
    cli("trust")
    write(project / "pull2push.toml", text)
    config = load(str(project))
    assert config.trusted == stays
    assert any("changed after" in notice for notice in config.notices) != stays


def test_a_file_with_a_mistake_cannot_be_trusted_and_does_not_block_a_revoke(project, cli):
    write(project / "pull2push.toml", TEXT)
    cli("trust")
    write(project / "pull2push.toml", TEXT + "oops")
    assert "mine" in load(str(project)).servers
    assert cli("trust")[0] == 2
    cli("trust", "--revoke")
    assert "mine" not in load(str(project)).servers


def test_worktrees_share_trust_while_their_entries_agree(project, worktree, cli):
    cli("trust")
    assert load(str(worktree)).trusted
    write(worktree / "pull2push.toml", TEXT.replace("./mine", "./other"))
    assert not load(str(worktree)).trusted
    cli("trust", worktree)
    assert load(str(worktree)).trusted and load(str(project)).trusted
    cli("trust", "--revoke")
    assert not load(str(worktree)).trusted


@pytest.mark.parametrize("forgery", ["copy", "link", "own record", "main"])
def test_a_forged_worktree_inherits_nothing(project, worktree, cli, forgery):
    cli("trust")
    forged = project.parent / "forged"
    write(forged / "pull2push.toml", TEXT)
    if forgery == "copy":
        shutil.copy(worktree / ".git", forged)
    elif forgery == "link":
        (forged / ".git").symlink_to(worktree / ".git")
    elif forgery == "main":
        (forged / ".git").symlink_to(project / ".git", target_is_directory=True)
    else:
        write(forged / ".git", "gitdir: x/worktrees/y")
        write(forged / "x/worktrees/y/gitdir", str(forged / ".git"))
        write(forged / "x/worktrees/y/commondir", str(project / ".git"))
    assert not load(str(forged)).trusted


def test_a_clone_inside_a_trusted_project_is_not_trusted(project, cli):
    cli("trust")
    write(project / "vendor/.git/HEAD")
    assert not load(str(project / "vendor")).trusted


@pytest.mark.parametrize("text", ["", "[]", '{"version": 1, "repositories": {"a": 1}}', '{"version": 2}'])
def test_a_store_that_cannot_be_read_trusts_nothing_and_is_kept(project, cli, text):
    store = project.parent / "home/trust.json"
    write(store, text)
    assert "no project is trusted" in load(str(project)).errors[0]
    assert cli("trust")[0] == cli("trust", "--revoke")[0] == 2
    assert store.read_text() == text


def test_grants_at_the_same_time_all_last(project):
    paths = [str(project / str(n)) for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda path: trust.grant(path, {}), paths))
    assert all(load(path).trusted for path in paths)


def test_what_is_shown_cannot_steer_the_terminal(project, cli):
    write(project / "pull2push.toml", 'servers.ty.command = ["a\\u001b[2K\\u202e"]')
    assert r'["a\u001b[2K\u202e"]' in cli("trust")[1]


def test_a_deleted_project_can_be_revoked_but_not_trusted(project, cli):
    gone = project.parent / "gone"
    cli("trust", write(gone / "go.mod"))
    shutil.rmtree(gone)
    assert cli("trust", gone)[0] == 2
    assert cli("trust", gone, "--revoke")[0] == 0
    assert not load(str(gone)).trusted


CHECKER = '[checkers.lint]\ncommand = ["./lint"]\nfiles = ["*.x"]\n'


def test_a_projects_checker_needs_trust_and_lapses_with_it(project, cli):
    write(project / "pull2push.toml", CHECKER)
    config = load(str(project))
    assert not config.checkers and "checkers.lint.command" in config.notices[0]
    assert 'checkers.lint.command = ["./lint"]' in cli("trust")[1]
    assert load(str(project)).checkers["lint"].command == ("./lint",)
    write(project / "pull2push.toml", CHECKER.replace("./lint", "./other"))
    assert not load(str(project)).checkers


@pytest.mark.parametrize(
    ("text", "entries"),
    [("", b"{}"), ('servers.ty.command = ["./ty"]', b'{"ty": {"command": ["./ty"]}}')],
)
def test_a_digest_of_the_first_release_stays_valid(project, text, entries):
    write(project / "pull2push.toml", text)
    checkouts = {str(project): hashlib.sha256(entries).hexdigest()}
    store = {"version": 1, "repositories": {trust.repository(str(project)): checkouts}}
    write(project.parent / "home/trust.json", json.dumps(store))
    assert load(str(project)).trusted


def test_an_agents_word_counts_for_its_repository_until_a_revoke(project, worktree, cli):
    write(project / "vendor/.git/HEAD")
    assert not load(str(project)).trusted
    trust.vouch(str(project))
    assert "mine" in load(str(project)).servers and load(str(worktree)).trusted
    assert not load(str(project / "vendor")).trusted
    assert not os.path.exists(trust.store_file())

    cli("trust", "--revoke")
    trust.vouch(str(project))
    assert not load(str(project)).trusted
    cli("trust")
    write(project / "pull2push.toml", CHECKER)
    assert load(str(project)).checkers


def test_an_agent_that_was_started_at_home_vouches_for_nothing():
    trust.vouch(os.path.expanduser("~"))
    assert not trust.is_vouched(os.path.expanduser("~"))
