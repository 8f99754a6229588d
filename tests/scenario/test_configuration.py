"""Configuration and trust, as a running editor proxy and hub take them up."""

import json
import os
import sys

import pytest

from tests.support import npm
from tests.support.peer import wait_until
from tests.support.samples import files_in
from tests.support.scripted import PULL, full

posix = pytest.mark.skipif(sys.platform == "win32", reason="the executables are shell scripts")


def table(server):
    return f'enable = ["x"]\n[servers.x]\ncommand = {json.dumps(server.command)}\nfiles = ["*.x"]\n'


def script(path, command):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("#!/bin/sh\nexec " + " ".join(f"'{word}'" for word in command) + "\n")
    path.chmod(0o755)


def warnings(client):
    return [params["message"] for params in client.all("window/showMessage")]


def test_an_edit_applies_without_a_restart(world, server, mode):
    other = world.scripted()
    other.handlers[PULL] = lambda *_: full("from the other")
    world.enable({"x": server})
    world.write({"a.x": "BAD"})
    client = world.lsp(mode)
    client.open("a.x")
    client.sees("a.x", "BAD")
    world.enable({"x": other})
    client.sees("a.x", "from the other")
    assert client.hover("a.x") == {"contents": "BAD"}


def test_a_changed_command_takes_the_place_of_the_old_one(world, server):
    other = world.scripted()
    world.enable({"x": server})
    agent = world.agent().start()
    assert files_in(agent.shell({"a.x": "fine"})) == []
    world.enable({"x": other})
    assert files_in(agent.shell({"a.x": "BAD"})) == ["a.x"]
    assert [backend["command"] for backend in world.status()["backends"]] == [list(other.command)]


def test_changed_settings_reach_the_server(world, server, mode):
    world.enable({"x": server}, extra="settings.x.level = 1")
    world.write({"a.x": "BAD"})
    client = world.lsp(mode)
    client.open("a.x")
    client.sees("a.x", "BAD")
    world.enable({"x": server}, extra="settings.x.level = 2")
    assert server.process(1).call("workspace/configuration", {"items": [{"section": "x.level"}]}) == [2]


def test_the_hook_takes_up_a_new_server_and_severity(world, server):
    agent = world.agent().start()
    assert agent.shell({"a.x": "fine"}) == ""
    world.enable({"x": server})
    assert files_in(agent.shell({"a.x": "BAD\nHINT one"})) == ["a.x"]
    world.enable({"x": server}, severity="hint")
    assert "hint: HINT two" in agent.shell({"a.x": "BAD\nHINT one\nHINT two"})


def test_a_mistake_keeps_the_last_good_file_and_the_hook_says_it_once(world, server):
    world.enable({"x": server})
    agent = world.agent().start()
    agent.shell({"a.x": "fine"})
    world.enable({"x": server}, extra="comand = []")
    text = agent.shell({"a.x": "BAD"})
    assert files_in(text) == ["a.x"]
    assert text.count("pull2push.toml: servers.x: unknown key 'comand'. Did you mean 'command'?") == 1
    assert "comand" not in agent.shell({"a.x": "fine"})
    assert len(server.processes) == 1


def test_a_mistake_keeps_the_last_good_file_and_lsp_says_it_once(world, server, mode):
    world.enable({"x": server})
    world.write({"a.x": "fine"})
    client = world.lsp(mode)
    client.open("a.x")
    client.sees("a.x")
    world.enable({"x": server}, extra="comand = []")
    for text in ("BAD one", "BAD two"):
        client.edit("a.x", text)
        client.sees("a.x", text)
        client.until(lambda: warnings(client))
    assert ["Did you mean 'command'?" in text for text in warnings(client)] == [True]


@pytest.fixture(params=["command", pytest.param("executable", marks=posix)])
def supplied(request, world, server):
    """A project that supplies the server for `.x` files, by its configuration or as an executable."""
    if request.param == "command":
        world.write({"pull2push.toml": table(server)})
    else:
        world.configure('[servers.x]\ncommand = ["own-x"]\nfiles = ["*.x"]', enable=["x"])
        script(world.root / "node_modules" / ".bin" / "own-x", server.command)
        world.home.env["PATH"] += os.pathsep + str(world.root / "node_modules" / ".bin")
    world.write({"a.x": "fine"})
    world.commit()
    return server


def test_what_an_untrusted_project_supplies_never_runs(world, supplied):
    agent = world.agent().start()
    texts = [agent.read("a.x"), agent.shell({"a.x": "BAD"}), agent.shell({"a.x": "BAD too"}), agent.stop()]
    assert "".join(texts).count("pull2push trust") == 1
    for arguments in (["a.x"], ["--all"]):
        done = world.run("check", *arguments)
        assert (done.returncode, done.stderr.count("pull2push trust")) == (2, 1)
    assert supplied.processes == []


def test_lsp_never_runs_it_either(world, supplied, mode):
    client = world.spawn(mode)
    reply = client.reply_to(
        client.request("initialize", {"rootUri": world.root.as_uri(), "capabilities": {}})
    )
    client.edit("a.x", "BAD")
    client.edit("a.x", "BAD too")
    refusal = reply.get("error", {}).get("message", "")
    client.until(lambda: "pull2push trust" in refusal or warnings(client))
    client.reply_to(client.request("textDocument/hover", client.at("a.x")))
    assert "".join([refusal, *warnings(client)]).count("pull2push trust") == 1
    assert supplied.processes == []


def test_trust_and_revoke_take_effect_in_a_running_hub(world, supplied):
    agent = world.agent().start()
    assert "pull2push trust" in agent.shell({"a.x": "finer"})
    world.run("trust")
    assert files_in(agent.shell({"a.x": "BAD"})) == ["a.x"]
    world.run("trust", "--revoke")
    wait_until(lambda: all(process.ended for process in supplied.processes))
    text = agent.shell({"a.x": "BAD\nBAD more"})
    assert "BAD more" not in text
    assert world.run("check", "a.x").returncode == 2
    assert len(supplied.processes) == 1


def test_revoking_ends_an_editors_server(world, supplied):
    world.run("trust")
    client = world.lsp()
    client.open("a.x", "BAD")
    client.sees("a.x", "BAD")
    world.run("trust", "--revoke")
    wait_until(lambda: supplied.processes[0].ended)
    client.change("a.x", "BAD too")
    assert "error" in client.reply_to(client.request("textDocument/hover", client.at("a.x")))
    assert len(supplied.processes) == 1


@posix
def test_a_trusted_projects_own_typescript_shows_in_status(world):
    native = npm.tsc()
    own = world.root / "node_modules" / "@typescript" / native.parents[1].name / "lib" / "tsc"
    script(own, [native, "--lsp", "--stdio"])
    world.typescript({"a.ts": "b;", "node_modules/typescript/package.json": "{}"})
    del world.home.env["PULL2PUSH_TSC"]
    world.run("trust")
    assert files_in(world.run("check", "a.ts").stdout) == ["a.ts"]
    assert [backend["command"][0] for backend in world.running()] == [str(own)]
    assert str(own) in world.run("status").stdout


@posix
def test_a_typed_tsc_is_the_one_on_the_path(world, server):
    script(world.folder / "bin" / "tsc", server.command)
    path = f"{world.folder / 'bin'}{os.pathsep}{world.home.env['PATH']}"
    client = world.lsp("--", "tsc", "--lsp", "--stdio", PATH=path)
    client.open("a.ts", "BAD")
    client.sees("a.ts", "BAD")


@posix
def test_other_executables_and_virtual_environments_get_their_own_backends(world, server):
    for folder in ("first", "second"):
        script(world.folder / folder / "zuban", server.command)
    world.write({"a.py": "BAD"})

    def backends(folder, **env):
        path = f"{world.folder / folder}{os.pathsep}{world.home.env['PATH']}"
        assert world.run("check", "--server", "zuban", "a.py", PATH=path, **env).returncode == 1
        return len(world.running())

    assert [backends("first"), backends("first", UNRELATED="1"), backends("second")] == [1, 1, 2]
    assert [backends("first", VIRTUAL_ENV=str(world.folder / name)) for name in ("a", "b", "a")] == [3, 4, 4]
