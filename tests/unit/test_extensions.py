"""Setup and uninstall for the agents that load files of ours. They need not be there for that."""

import json
import os
import sys
from pathlib import Path

import pytest

from pull2push import clients
from pull2push.install import homes, launcher, record, setup, uninstall
from pull2push.install.extension import ExtensionInstaller
from pull2push.install.plan import Plan

KINDS = clients.installers()
NAMES = [name for name, kind in KINDS.items() if issubclass(kind, ExtensionInstaller)]
SERVERS = b'\xef\xbb\xbf{\r\n\t"mcpServers": {"own": {"command": "caf\xc3\xa9"}}\r\n}\r\n'


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    user = tmp_path.resolve() / "Zo\u00eb's home"
    user.mkdir()
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(user))
    monkeypatch.setenv("PULL2PUSH_HOME", str(tmp_path / "own"))
    return user


def chosen(*names):
    env = {name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ}
    return homes.choose(KINDS, env, record.load(), only=names)


def set_up(*names):
    setup.prepare(plan := Plan(), {"PULL2PUSH_TSC": "given"}, chosen(*names), [], None, False)
    plan.carry_out(print)
    return plan


def undo(*names):
    uninstall.prepare(plan := Plan(), chosen(*names), KINDS.values(), print)
    plan.carry_out(print)
    return plan


def faults(name):
    [installer] = chosen(name)
    results = installer.examine(os.getcwd(), record.load().homes[str(installer.folder)])
    return [result.text for result in results if result.status != "ok"]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("used_before", [False, True])
def test_uninstall_leaves_the_home_as_it_was(user, used_before):
    if used_before:
        put(user / ".copilot/mcp-config.json", SERVERS)
        (user / ".gemini/extensions").mkdir(parents=True)
    before = contents(user)
    assert len(set_up(*NAMES).steps) > len(NAMES)
    assert set_up(*NAMES).steps == []
    for name in NAMES:
        undo(name)
    assert contents(user) == before
    assert record.load() == record.Record()


def test_a_move_of_python_is_found_and_mended(user, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(launcher, "command", lambda: [str(user / "gone"), "-m", "pull2push"])
        set_up("copilot")
    [fault] = faults("copilot")
    assert "gone, which is not there" in fault
    set_up("copilot")
    assert faults("copilot") == []
    servers = json.loads((user / ".copilot/mcp-config.json").read_bytes())["mcpServers"]
    assert servers["pull2push"]["command"] == sys.executable


def test_a_file_that_the_user_changed_is_never_overwritten_or_deleted(user):
    set_up("pi")
    script = put(user / ".pi/agent/extensions/pull2push.js", b"// mine")
    assert faults("pi") == [f"{script} was changed."]
    assert "first delete it" in set_up("pi").problems[0]
    assert str(script) in undo("pi").notes[0]
    assert script.read_bytes() == b"// mine"


def test_the_users_own_servers_stay(user):
    set_up("copilot")
    path = user / ".copilot/mcp-config.json"
    settings = json.loads(path.read_bytes())
    settings["mcpServers"]["later"] = {}
    path.write_text(json.dumps(settings))
    undo("copilot")
    assert json.loads(path.read_bytes()) == {"mcpServers": {"later": {}}}

    by_hand = b'{"mcpServers": {"pull2push": {"command": "pull2push", "args": ["mcp"]}}}'
    put(path, by_hand)
    assert "your own pull2push entry" in set_up("copilot").notes[0]
    undo("copilot")
    assert path.read_bytes() == by_hand


@pytest.mark.parametrize("content", [b"{", b"[]", b'{"mcpServers": 1}', b"\xff"])
def test_a_broken_file_is_named_and_the_others_go_on(user, content):
    path = put(user / ".copilot/mcp-config.json", content)
    [problem] = set_up("copilot", "pi").problems
    assert str(path) in problem
    assert contents(user / ".copilot") == {path: content}
    assert [Path(folder).name for folder in record.load().homes] == ["agent"]


@pytest.mark.parametrize(
    ("name", "settings"),
    [("qwen", {"disableAllHooks": True}), ("gemini", {"hooksConfig": {"enabled": False}})],
)
def test_hooks_that_are_turned_off_are_found(user, name, settings):
    set_up(name)
    put(user / f".{name}/settings.json", json.dumps(settings).encode())
    [fault] = faults(name)
    assert next(iter(settings)) in fault
