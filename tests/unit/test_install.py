"""The parts of setup and uninstall that need no client."""

import json
import shlex
import sys
import tomllib

import pytest

from pull2push import __version__, clients
from pull2push.clients.claude.rivals import claimed
from pull2push.config.load import users_own
from pull2push.config.presets import PRESETS
from pull2push.home import UserError
from pull2push.install import bundled, homes, launcher, preferences, record, setup, uninstall
from pull2push.install.installer import Wanted
from pull2push.install.plan import Plan
from pull2push.languages.typescript import compiler
from tests.support import npm


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    user = tmp_path.resolve()
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(user))
    monkeypatch.setenv("PULL2PUSH_HOME", str(user / "own"))
    (user / "own").mkdir()
    return user


def put(path, content=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def configure(*servers, idle=None):
    plan = Plan()
    preferences.plan_change(plan, servers, idle)
    plan.carry_out(print)


def undo():
    plan = Plan(undoes=True)
    preferences.plan_undo(plan)
    plan.carry_out(print)


def test_the_plugin_agrees_with_the_package():
    for client in ("claude", "codex"):
        manifest = json.loads((bundled.PLUGIN / f".{client}-plugin" / "plugin.json").read_text())
        assert manifest["version"] == __version__
    [server] = json.loads((bundled.PLUGIN / ".lsp.json").read_text()).values()
    assert server["extensionToLanguage"] == PRESETS["typescript"].language_ids


def test_a_plugin_for_no_language_has_no_language_server(user):
    claude = clients.installers()["claude"](user, {})
    claude.copy(Wanted(["python"], {".ts": "typescript"})).write()
    bare = claude.copy(Wanted(["python"], {}))
    assert not bare.is_written()
    bare.write()
    assert bare.is_written()
    assert not (bare.folder / ".lsp.json").exists()


def test_a_path_stays_one_word_in_a_shell():
    words = ["/Zo\u00eb's $HOME; `x`/python", "hook"]
    assert shlex.split(launcher.shell_line(words, "linux")) == words
    assert launcher.shell_line([r"C:\py\python.exe", "-P"], "win32") == r"C:\py\python.exe -P"
    quoted = launcher.shell_line(["C:\\O'Neil\u2019s $x\\python.exe", "hook"], "win32")
    assert quoted == "& 'C:\\O''Neil\u2019\u2019s $x\\python.exe' 'hook'"


def test_a_hooks_line_suits_both_shells_of_windows(monkeypatch):
    monkeypatch.setenv("SYSTEMROOT", r"D:\Win")
    line = launcher.line_for_any_shell([r"C:\Program Files (x86)\python.exe", "hook"], "win32")
    assert line == r'D:\Win\System32\cmd.exe /d /c call "C:\Program Files (x86)\python.exe" hook'
    assert launcher.line_for_any_shell([r"C:\py\python.exe", "hook"], "win32") == r"C:\py\python.exe hook"
    assert launcher.line_for_any_shell([r"C:\a $b\python.exe"], "win32") == r"& 'C:\a $b\python.exe'"


@pytest.mark.parametrize(
    "original",
    [
        None,
        b"",
        b'\xef\xbb\xbf# mine\r\nidle_minutes = 3 # short\r\n\r\n[servers.ruff]\r\nroot = "."',
        b'enable = [\n  "Pyright", # first\n]\n',
        b'servers.ruff.root = "."\nseverity = "error"\n',
        b'[servers.ruff]\n[checkers.own]\ncommand = ["own"]\nfiles = ["*.x"]\n[servers.pyright]\n',
    ],
)
def test_options_are_written_and_undone(user, original):
    path = user / "own" / "pull2push.toml"
    if original is not None:
        path.write_bytes(original)
    before = users_own()
    configure(" TY", "ty", idle=5)
    configure("gopls", idle=0)
    assert set(users_own().enabled) == {*before.enabled, "ty", "gopls"}
    assert (users_own().detects, users_own().severity) == (before.detects, before.severity)
    assert users_own().idle_minutes == 0
    undo()
    assert record.Original.of(path).content == original
    assert record.load() == record.Record()


def test_a_server_is_enabled_in_an_inline_table(user):
    path = put(user / "own" / "pull2push.toml", "servers = { ruff = {} }")
    configure("ty")
    assert users_own().enabled == ("typescript", "ruff", "ty")
    undo()
    assert tomllib.loads(path.read_text()) == {"servers": {"ruff": {}}}


def test_undo_keeps_what_the_user_wrote_since(user):
    configure("ty", idle=5)
    path = put(user / "own" / "pull2push.toml", 'enable = ["typescript", "ty", "ruff"]\nidle_minutes = 7\n')
    undo()
    assert tomllib.loads(path.read_text()) == {"enable": ["typescript", "ruff"], "idle_minutes": 7}


def test_bad_options_and_files_are_named(user):
    with pytest.raises(UserError, match="Did you mean 'pyright'"):
        configure("pyrigt")
    path = put(user / "own" / "pull2push.toml", "enable = [")
    with pytest.raises(UserError, match=r"pull2push\.toml: not valid TOML"):
        configure("ty")
    assert path.read_text() == "enable = ["


@pytest.mark.parametrize(
    ("content", "message"),
    [("{", "Cannot read"), ('{"homes": {"a": 1}}', "Cannot read"), ('{"version": 2}', "another version")],
)
def test_a_record_that_cannot_be_used_is_named(user, content, message):
    put(user / "own" / "setup" / "record.json", content)
    with pytest.raises(UserError, match=message):
        record.load()


def test_a_plan_is_refused_once_another_has_run():
    stale = Plan()
    configure("ty")
    with pytest.raises(UserError, match="Another setup"):
        stale.carry_out(print)
    assert record.load().preferences.servers == ["ty"]


@pytest.mark.parametrize("there_before", [False, True])
def test_typescript_is_removed_only_if_setup_installed_it(user, monkeypatch, there_before):
    native = npm.tsc().relative_to(npm.TOOLS / "typescript")
    monkeypatch.setattr(
        compiler, "install", lambda env: put(user / f"own/typescript-{compiler.VERSION}" / native)
    )
    if there_before:
        compiler.install({})
    setup.prepare(plan := Plan(), {}, [], [], None, False)
    plan.carry_out(print)
    assert compiler.installed()
    uninstall.prepare(plan := Plan(), [], [], print)
    plan.carry_out(print)
    assert bool(compiler.installed()) == there_before


def test_which_homes_are_chosen(user):
    put(user / "bin" / ("claude.cmd" if sys.platform == "win32" else "claude")).chmod(0o755)
    for name in (".claude/x", ".claude-work/.claude.json", ".claude-tool/x", "ai/config.toml", "new/x"):
        put(user / name)

    def chosen(*named, every=False, only=None, **env):
        env["PATH"] = str(user / "bin")
        found = homes.choose(clients.installers(), env, record.Record(), named, every, [only] if only else [])
        return [f"{client.program} {client.folder.name}" for client in found]

    assert chosen() == chosen("~") == ["claude .claude"]
    assert chosen(CLAUDE_CONFIG_DIR=str(user / "new")) == ["claude new"]
    assert chosen(only="codex", CODEX_HOME=str(user / "ai")) == ["codex ai"]
    assert chosen(every=True) == ["claude .claude", "claude .claude-work"]
    assert chosen("~/ai", "~/ai/", "~/.claude-tool") == ["codex ai", "claude .claude-tool"]
    assert chosen("~/new", "~/ai", only="claude") == ["claude new"]
    assert chosen("~/.claude-work", only="gemini") == ["gemini .claude-work"]
    with pytest.raises(UserError, match="setup knows no 'cursor'"):
        chosen(only="cursor")
    with pytest.raises(UserError, match="Add --only NAME"):
        chosen("~/new")
    with pytest.raises(UserError, match="is not a folder"):
        chosen("~/typo")


def test_every_form_of_a_rivals_declaration_is_read(user):
    def servers(extension):
        return {"server": {"extensionToLanguage": {extension: "id"}}, "odd": 1}

    put(user / "rival/.lsp.json", "\ufeff" + json.dumps(servers(".a")))
    put(user / "rival/more.json", servers(".B"))
    put(user / "rival/broken.json", "{")
    declared = ["./more.json", "./broken.json", "./absent.json", servers(".c")]
    put(user / "rival/.claude-plugin/plugin.json", {"lspServers": declared})
    entries = [{"name": name, "lspServers": servers(f".{name}")} for name in ("rival", "other")]
    catalogue = put(user / "catalogue", {"plugins": entries})
    assert set(claimed("rival", user / "rival", catalogue)) == {".a", ".b", ".c", ".rival"}
