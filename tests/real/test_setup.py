"""`setup` and `uninstall` on the real clients, in scratch homes."""

import json
import os
import shutil
import signal
import sys
import tomllib
from pathlib import Path

import pytest

from pull2push.clients.claude.install import Claude
from pull2push.clients.codex.install import Codex
from pull2push.config.write import replace
from pull2push.install.bundled import PLUGIN, SAMPLE
from pull2push.install.marketplace import Registration
from tests.support import claude, clients, codex

CLAUDE_SETTINGS = b'\xef\xbb\xbf{\r\n\t"own": "caf\xc3\xa9",\r\n\t"model": "opus"\r\n}\r\n'
CODEX_SETTINGS = b'# mine\r\nmodel = "gpt-5.5" # too\r\n\r\n[mcp_servers.own]\r\ncommand = "own"\r\n'
FIRST_RELEASE = Path(__file__).parents[2] / "fixtures" / "release-0.1"
TRUSTED_THEN = '[servers.own]\ncommand = ["own-server", "--stdio"]\nfiles = ["*.own"]\n'


@pytest.fixture
def home(tmp_path):
    home = clients.Home(tmp_path / "Zo\u00eb's home", claude.executable(), codex.executable())
    (home.claude / "settings.json").write_bytes(CLAUDE_SETTINGS)
    (home.codex / "config.toml").write_bytes(CODEX_SETTINGS)
    yield home
    pull2push(home, "stop")


def pull2push(home, *words, **options):
    return home.run(sys.executable, "-m", "pull2push", *words, **options)


def failures(home):
    """What doctor finds wrong, as (text, mend)."""
    result = pull2push(home, "doctor", "--json", check=False)
    found = [(c["text"], c["mend"]) for c in json.loads(result.stdout)["checks"] if c["status"] == "fail"]
    assert result.returncode == bool(found)
    return found


def assert_an_edits_error_reaches(home, client):
    project = shutil.copytree(SAMPLE, home.path / client.__name__)
    price = project / "src/price.ts"
    old = price.read_text().splitlines()[0]
    look = claude.read(price) if client is claude else codex.shell("cat src/price.ts")
    seen = client.run(home, project, [look, client.edit(price, old, old.replace(")", ", rate: number)"))])
    *steps, at_the_end = seen
    assert [text.count("Expected 2 arguments") for text in steps] == [0, 1]
    assert "your changes leave 1 error" in at_the_end


def settings(home):
    return (home.claude / "settings.json").read_bytes(), (home.codex / "config.toml").read_bytes()


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def registrations(home):
    return [Claude(home.claude, home.env).registration(), Codex(home.codex, home.env).registration()]


def enabled(home):
    plugins = json.loads(settings(home)[0])["enabledPlugins"]
    return {name.partition("@")[0] for name, on in plugins.items() if on}


def own_files(home):
    return [path.name for path in files(home.own) if path.suffix not in (".lock", ".log")]


def add_rivals(home, **extensions):
    """A plugin for each keyword. The name says where it declares its server; most use `.lsp.json`."""
    market, entries = home.path / "rivals", []
    for name, ids in extensions.items():
        servers = {"lspServers": {"server": {"command": "rival", "extensionToLanguage": ids}}}
        (market / name / ".claude-plugin").mkdir(parents=True)
        entries.append({"name": name, "source": f"./{name}"})
        if name == "entry":
            entries[-1] |= servers | {"strict": False}
        elif name == "manifest":
            (market / name / ".claude-plugin/plugin.json").write_text(json.dumps({"name": name} | servers))
        else:
            (market / name / ".lsp.json").write_text(json.dumps(servers["lspServers"]))
    (market / ".claude-plugin").mkdir()
    catalogue = {"name": "rivals", "owner": {"name": "test"}, "plugins": entries}
    (market / ".claude-plugin/marketplace.json").write_text(json.dumps(catalogue))
    home.run("claude", "plugin", "marketplace", "add", market)
    for name in extensions:
        scope = "project" if name == "project" else "user"
        home.run("claude", "plugin", "install", f"{name}@rivals", "--scope", scope, cwd=market)


def test_nothing_changes_without_a_yes(home):
    before = files(home.path)
    assert "install the plugin" in pull2push(home, "setup", "--dry-run").stdout
    assert pull2push(home, "setup", input="n\n", check=False).returncode == 1
    assert "Add -y" in pull2push(home, "setup", check=False).stderr
    assert files(home.path) == before


def test_setup_an_edit_doctor_and_uninstall(home):
    assert pull2push(home, "doctor").stdout.count("Not set up") == 2
    pull2push(home, "setup", "-y")
    [(_, mend)] = failures(home)
    assert "/hooks" in mend
    codex.approve_hooks(home)
    for client in (claude, codex):
        assert_an_edits_error_reaches(home, client)
    assert "Its 6 hooks are approved" in pull2push(home, "doctor").stdout
    pull2push(home, "uninstall", "-y")
    assert settings(home) == (CLAUDE_SETTINGS, CODEX_SETTINGS)
    assert "No hub is running" in pull2push(home, "status").stdout
    assert own_files(home) == []


@pytest.mark.large
def test_doctor_finds_a_stale_or_silenced_plugin_and_its_mends_work(home):
    pull2push(home, "setup", "-y")
    codex.approve_hooks(home)
    (home.own / "pull2push.toml").write_text('servers.typescript.language_ids = { ".es6" = "javascript" }')
    home.run("codex", "features", "disable", "hooks")
    stale, off = failures(home)
    assert "out of date" in stale[0]
    assert "hooks are turned off" in off[0]
    for _, mend in (stale, off):
        home.run(*mend.split(), input="y\n")
    silenced = json.loads(settings(home)[0]) | {"disableAllHooks": True, "env": {"TSGO_PULL_TO_PUSH": "0"}}
    (home.claude / "settings.json").write_text(json.dumps(silenced))
    hooks, passthrough = failures(home)
    assert "disableAllHooks" in hooks[0]
    assert "TSGO_PULL_TO_PUSH=0" in passthrough[0]

    for name, python in (("claude/.mcp.json", home.path / "moved"), ("codex/codex/mcp.json", sys.executable)):
        server = {"command": str(python), "args": ["mcp"]}
        (home.own / f"plugin-{name}").write_text(json.dumps({"mcpServers": {"pull2push": server}}))
    gone, other = failures(home)
    assert "moved, which is not there" in gone[0]
    assert "which is not pull2push" in other[0]
    assert gone[1] == other[1] == "pull2push setup"


def test_setup_twice_then_an_upgrade_then_uninstall(home):
    assert "/hooks" in pull2push(home, "setup", input="y\n").stdout
    first = registrations(home)
    assert all(found.enabled for found in first)
    assert len(Codex(home.codex, home.env).unapproved_hooks()) == 6
    codex.approve_hooks(home)

    before = settings(home), files(home.own)
    assert "Nothing to change" in pull2push(home, "setup", "-y").stdout
    assert "remove the plugin" in pull2push(home, "uninstall", "--dry-run").stdout
    assert (settings(home), files(home.own)) == before

    pull2push(home, "setup", "-y", "--server", "ty", "--idle-minutes", "2.5")
    config = tomllib.loads((home.own / "pull2push.toml").read_text())
    assert config == {"servers": {"ty": {}}, "idle_minutes": 2.5}
    [server] = json.loads((first[0].marketplace / ".lsp.json").read_text()).values()
    assert (server["args"][-1], server["extensionToLanguage"][".py"]) == ("lsp", "python")
    assert registrations(home)[0].version != first[0].version
    assert Codex(home.codex, home.env).unapproved_hooks() == []
    assert "Nothing to change" in pull2push(home, "setup", "-y").stdout

    pull2push(home, "uninstall", "-y")
    assert settings(home) == (CLAUDE_SETTINGS, CODEX_SETTINGS)
    assert registrations(home) == [Registration(), Registration()]
    assert own_files(home) == []


def test_what_the_user_changes_after_setup_is_kept(home):
    pull2push(home, "setup", "-y")
    home.run("claude", "plugin", "disable", "pull2push@pull2push")
    mine = json.loads(settings(home)[0]) | {"later": 1}
    (home.claude / "settings.json").write_text(json.dumps(mine))
    (home.codex / "config.toml").write_bytes(b"# later\n" + settings(home)[1])
    shutil.rmtree(home.own / "plugin-codex")

    pull2push(home, "setup", "-y")
    assert all(found.enabled for found in registrations(home))
    pull2push(home, "uninstall", "-y")
    assert json.loads(settings(home)[0]).items() >= {"later": 1, "own": "caf\u00e9"}.items()
    assert settings(home)[1].split() == (b"# later\n" + CODEX_SETTINGS).split()


@pytest.mark.large
def test_rivals(home):
    typescript, python = {".ts": "typescript"}, {".py": "python"}
    add_rivals(
        home,
        file=typescript,
        manifest={".JS": "javascript"},
        entry=typescript,
        off=typescript,
        project=typescript,
        both=typescript | python,
        other=python,
    )
    home.run("claude", "plugin", "disable", "off@rivals")
    before = settings(home)

    shown = pull2push(home, "setup", "-y", "--claude-only").stdout
    conflicts = [line for line in shown.splitlines() if line.startswith("CONFLICT")]
    assert len(conflicts) == 2
    assert any("both@rivals" in line and "python (.py)" in line for line in conflicts)
    assert any("--scope local project@rivals" in line for line in conflicts)
    assert enabled(home) == {"pull2push", "both", "other"}
    assert settings(home)[1] == before[1]
    [(text, mend)] = failures(home)
    assert ("both@rivals" in text, mend) == (True, "pull2push setup --disable-conflicting")
    assert_an_edits_error_reaches(home, claude)

    pull2push(home, "setup", "-y", "--claude-only", "--disable-conflicting")
    assert enabled(home) == {"pull2push", "other"}
    pull2push(home, "uninstall", "-y")
    assert settings(home) == before


@pytest.mark.large
def test_an_unreadable_settings_file_is_named_and_left_alone(home):
    broken = home.claude / "settings.json"
    broken.write_bytes(b'{"model": ')
    result = pull2push(home, "setup", "-y", check=False)
    assert (result.returncode, broken.read_bytes()) == (2, b'{"model": ')
    assert "settings.json cannot be read" in result.stderr
    codex.approve_hooks(home)
    assert_an_edits_error_reaches(home, codex)
    [(text, _)] = failures(home)
    assert "settings.json cannot be read" in text

    installed = settings(home)[1]
    (home.codex / "config.toml").write_bytes(installed + b"oops")
    result = pull2push(home, "uninstall", "-y", check=False)
    assert (result.returncode, "config.toml cannot be read" in result.stderr) == (2, True)
    (home.codex / "config.toml").write_bytes(installed)
    pull2push(home, "uninstall", "-y")
    assert settings(home) == (b'{"model": ', CODEX_SETTINGS)
    assert own_files(home) == []


@pytest.mark.large
@pytest.mark.skipif(sys.platform == "win32", reason="the client is wrapped in a shell script")
@pytest.mark.parametrize(("after", "finish"), [("marketplace add", True), ("disable", False)])
def test_a_killed_setup_can_be_finished_or_undone(home, tmp_path, after, finish):
    add_rivals(home, file={".ts": "typescript"})
    before = settings(home)
    wrapper = tmp_path / "bin" / "claude"
    wrapper.parent.mkdir()
    kill = f'case "$*" in "plugin {after} "*) kill -KILL $PPID;; esac'
    wrapper.write_text(f'#!/bin/sh\n"{claude.executable()}" "$@" || exit\n{kill}\n')
    wrapper.chmod(0o755)
    env = {"PATH": f"{wrapper.parent}{os.pathsep}{home.env['PATH']}"}

    result = pull2push(home, "setup", "-y", "--idle-minutes", "1", env=env, check=False)
    assert result.returncode == -signal.SIGKILL
    assert settings(home) != before
    if finish:
        assert [mend for _, mend in failures(home)] == ["pull2push setup"] * 2
        pull2push(home, "setup", "-y")
        assert enabled(home) == {"pull2push"}
        assert all(found.enabled for found in registrations(home))
        assert_an_edits_error_reaches(home, claude)
    pull2push(home, "uninstall", "-y")
    assert settings(home) == before
    assert own_files(home) == []


def test_shared_files_stay_until_the_last_home_is_gone(home):
    work = home.path / "work"
    work.mkdir()
    pull2push(home, "setup", "-y", "--codex-only", "--home", work, "--home", home.codex)
    assert str(work) in pull2push(home, "uninstall", "-y").stdout
    assert settings(home) == (CLAUDE_SETTINGS, CODEX_SETTINGS)
    assert Codex(work, home.env).registration().enabled

    pull2push(home, "uninstall", "-y", "--all-homes")
    assert not (work / "config.toml").exists()
    assert own_files(home) == []


def test_a_plugin_installed_by_hand_is_not_replaced(home):
    home.run("codex", "plugin", "marketplace", "add", PLUGIN)
    before = settings(home)
    result = pull2push(home, "setup", "-y", "--codex-only", check=False)
    assert "codex plugin marketplace remove pull2push" in result.stderr
    pull2push(home, "uninstall", "-y")
    assert (settings(home), own_files(home)) == (before, [])


@pytest.mark.large
@pytest.mark.skipif(sys.platform == "win32", reason="the stored paths are those of Linux")
def test_an_installation_of_the_first_release_works_upgrades_and_is_undone(tmp_path):
    home = clients.Home(tmp_path / "home", claude.executable(), codex.executable())
    (home.claude / "settings.json").write_bytes(CLAUDE_SETTINGS)
    (home.codex / "config.toml").write_bytes(CODEX_SETTINGS)
    for path, content in files(FIRST_RELEASE).items():
        text = content.decode().replace("/home/user", str(home.path)).replace("/python", sys.executable)
        if path.suffix != ".md":
            replace(str(home.own / path.relative_to(FIRST_RELEASE)), text.encode())
    for program, verb in (("claude", "install"), ("codex", "add")):
        home.run(program, "plugin", "marketplace", "add", home.own / f"plugin-{program}")
        home.run(program, "plugin", verb, "pull2push@pull2push")
    codex.approve_hooks(home)
    project = home.path / "project"
    (project / ".git").mkdir(parents=True)
    (project / "pull2push.toml").write_text(TRUSTED_THEN)

    try:
        for client in (claude, codex):
            assert_an_edits_error_reaches(home, client)
        shown = pull2push(home, "doctor", cwd=project, check=False).stdout
        assert shown.count("the plugin is out of date") == 2
        assert f"{project} is trusted" in shown
        assert "typescript, ruff, own" in shown
        assert pull2push(home, "setup", "-y").stdout.count("update the plugin") == 2
        codex.approve_hooks(home)
        assert failures(home) == []
    finally:
        pull2push(home, "uninstall", "-y")
    assert settings(home) == (CLAUDE_SETTINGS, CODEX_SETTINGS)
    assert (home.own / "pull2push.toml").read_text() == '# mine\nseverity = "error"\n'
    assert sorted(own_files(home)) == ["pull2push.toml", "trust.json"]
