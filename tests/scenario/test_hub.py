"""The hub: starting, sharing, dying and leaving."""

import contextlib
import json
import os
import shutil
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import PIPE

import psutil
import pytest

import pull2push
from pull2push.agent import caller
from tests.support.peer import SILENT, wait_until
from tests.support.scripted import diagnostic
from tests.support.world import COMMAND, descendants, ended

posix = pytest.mark.skipif(sys.platform == "win32", reason="about Unix sockets and modes")
removes_working_folder = pytest.mark.skipif(
    sys.platform == "win32", reason="removes its client's working folder"
)


@pytest.fixture(params=["", "loopback"])
def transport(request, world):
    world.home.env["PULL2PUSH_TRANSPORT"] = request.param


def test_twenty_clients_at_once_share_one_hub_and_one_backend(world, server, transport):
    clients = [world.spawn("--agent", server=server) for _ in range(20)]
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda client: client.initialize(), clients))
    status = world.status()
    assert (len(status["hubs"]), len(status["clients"]), len(server.processes)) == (1, 20, 1)
    assert status["backends"][0]["memory_mb"] > 0
    pid = status["backends"][0]["pid"]
    assert server.process().pid in (pid, *descendants(pid, "name"))  # on Windows a launcher comes between
    assert str(pid) in world.run("status").stdout


def test_claude_code_is_an_agent_unless_told_otherwise(world, server):
    world.spawn("--editor", server=server).initialize(clientInfo={"name": "Claude Code"})
    assert not world.status()["running"]
    world.spawn(server=server).initialize(clientInfo={"name": "Claude Code"})
    assert world.status()["running"]


def test_a_relay_answers_and_carries_on_when_the_hub_dies(world, server, transport):
    server.handlers["x/slow"] = lambda *_: SILENT
    client = world.lsp("--agent", server=server)
    client.edit("a.x", "good")
    client.sees("a.x")
    id = client.request("x/slow")
    server.process().expect("x/slow")
    world.kill_hub()
    assert "hub ended" in client.reply_to(id)["error"]["message"]
    world.write({"a.x": "BAD"})
    client.sees("a.x", "BAD")
    assert client.hover("a.x") == {"contents": "BAD"}
    assert ended(server.process(0).pid)


def test_stop_ends_everything_and_the_next_message_starts_again(world, server, transport):
    client = world.lsp("--agent", server=server)
    client.edit("a.x", "BAD")
    client.sees("a.x", "BAD")
    assert world.run("stop").stdout == "The hub has stopped.\n"
    assert ended(server.process().pid)
    assert world.run("stop").stdout == "No hub is running.\n"
    assert client.hover("a.x") == {"contents": "BAD"}


def test_one_client_vanishes_and_one_stops_reading(world, server):
    steady, vanishing, deaf = clients = [world.lsp("--agent", server=server) for _ in range(3)]
    for client in clients:
        client.edit("a.x", "BAD")
        client.sees("a.x", "BAD")
    vanishing.close_file("a.x")
    vanishing.call("shutdown")
    vanishing.process.kill()
    deaf.reading.clear()
    for number in range(50):
        server.process().push(steady.uri("other.x"), [diagnostic(f"{number}" + "x" * 2**20)])
        steady.until(lambda number=number: (steady.errors("other.x") or [""])[0].startswith(f"{number}x"))
    steady.edit("a.x", "good")
    steady.sees("a.x")
    wait_until(lambda: len(world.status()["clients"]) == 1)
    assert len(server.processes) == 1


def test_500_open_files_cost_a_bounded_amount(world, server):
    client = world.lsp("--agent", server=server)
    world.write({f"f{number}.x": "" for number in range(500)})
    for number in range(500):
        client.open(f"f{number}.x")
    client.sees("f499.x")
    client.edit("f0.x", "BAD")
    client.sees("f0.x", "BAD")
    assert len(server.process().texts) <= 70


@posix
def test_the_socket_is_private_even_below_a_long_path(world, server):
    world.home.env["PULL2PUSH_HOME"] = str(world.folder / ("long" * 30))
    world.lsp("--agent", server=server)
    hub = psutil.Process(world.status()["hubs"][0]["pid"])
    path = next(connection.laddr for connection in hub.net_connections("unix") if connection.laddr)
    assert stat.S_IMODE(os.stat(os.path.dirname(path)).st_mode) == 0o700


@posix
def test_loopback_needs_the_secret(world, server):
    world.home.env["PULL2PUSH_TRANSPORT"] = "loopback"
    world.lsp("--agent", server=server)
    [file] = Path(psutil.Process(world.status()["hubs"][0]["pid"]).cwd()).glob("*.port")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    with socket.create_connection(("127.0.0.1", int(file.read_text().split()[0]))) as stranger:
        stranger.sendall(b"0" * 64)
        assert stranger.recv(100) == b""


@pytest.mark.parametrize(
    "changed", ["checkout/pull2push/engine/engine.py", "site-packages/pull2push/__init__.py"]
)
def test_an_upgrade_gets_its_own_hub_and_stop_ends_both(world, server, changed):
    copy = shutil.copytree(Path(pull2push.__file__).parent, world.folder.joinpath(*changed.split("/")[:2]))
    world.home.env["PYTHONPATH"] = str(copy.parent)
    old = world.lsp("--agent", server=server)
    (world.folder / changed).write_bytes((world.folder / changed).read_bytes() + b"\n")
    new = world.lsp("--agent", server=server)
    for client in (old, new):
        client.edit("a.x", "BAD")
        client.sees("a.x", "BAD")
    assert len(world.status()["hubs"]) == 2
    world.run("stop")
    assert not world.status()["running"]


@posix
@pytest.mark.parametrize("variable", ["PULL2PUSH_HOME", "PULL2PUSH_LOG"])
def test_an_unwritable_home_and_a_full_log_still_serve(world, server, variable):
    # Modes do not stop root, so a file stands where the folder should be.
    (world.folder / "file").write_text("")
    world.home.env[variable] = (
        "/dev/full" if variable == "PULL2PUSH_LOG" else str(world.folder / "file" / "x")
    )
    for mode in ("--editor", "--agent"):
        client = world.lsp(mode, server=server)
        client.edit("a.x", f"BAD {mode}")
        client.sees("a.x", f"BAD {mode}")


@removes_working_folder
def test_a_project_that_is_replaced_at_once_is_still_watched(world, server):
    client = world.lsp("--agent", server=server)
    client.edit("a.x", "good")
    client.sees("a.x")
    for text in ("BAD 1", "BAD 2"):
        shutil.rmtree(world.root)
        world.write({"a.x": text})
        client.sees("a.x", text)


@removes_working_folder
def test_a_deleted_project_ends_its_backend_and_can_come_back(world, server):
    client = world.lsp("--agent", server=server)
    client.edit("a.x", "BAD")
    client.sees("a.x", "BAD")
    shutil.rmtree(world.root)
    client.sees("a.x")
    wait_until(lambda: ended(server.process().pid))
    client.edit("a.x", "BAD again")
    client.sees("a.x", "BAD again")
    world.write({"a.x": "good"})
    client.sees("a.x")


def test_stop_ends_a_hub_that_hangs(world, server):
    world.lsp("--agent", server=server)
    hub = psutil.Process(world.status()["hubs"][0]["pid"])
    hub.suspend()
    try:
        assert world.run("stop").stdout == "The hub has stopped.\n"
        wait_until(lambda: ended(hub.pid) and ended(server.process().pid))
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            hub.kill()


def test_stop_spares_a_process_that_has_a_dead_hubs_id(world, server):
    client = world.lsp("--agent", server=server)
    [file] = Path(psutil.Process(world.status()["hubs"][0]["pid"]).cwd()).glob("*.pid")
    world.kill_hub()
    file.write_text(str(client.process.pid))
    assert world.run("stop").stdout == "No hub is running.\n"
    assert client.process.poll() is None


def watchers(process):
    """One for each project that is followed."""
    return sum("inotify" in os.path.realpath(link) for link in Path(f"/proc/{process.pid}/fd").iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="counts inotify descriptors")
def test_an_agent_that_has_exited_is_released_while_the_hub_is_busy(world, server):
    (world.folder / "sitecustomize.py").write_text(
        "import sys\nif 'pull2push.hub.start' in sys.orig_argv:\n"
        "    from pull2push.agent import hook\n    hook._GRACE_SECONDS = 0\n"
    )
    world.home.env["PYTHONPATH"] = str(world.folder)
    world.lsp("--agent", server=server)
    other = world.folder / "other"
    world.home.run("git", "init", "-q", str(other))
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(other)})
    agent = f"import subprocess as s; input(s.run({[*COMMAND, 'hook']!r}, input={event.encode()!r}))"
    command = [sys.executable, "-c", agent]
    with subprocess.Popen(command, env=world.home.env, stdin=PIPE, stdout=PIPE) as process:
        process.stdout.read(1)
        hub = psutil.Process(world.status()["hubs"][0]["pid"])
        wait_until(lambda: watchers(hub) == 2)
        process.communicate(b"\n")
    wait_until(lambda: watchers(hub) == 1)  # not by `status`, which would release it too


def test_a_server_is_given_no_process_to_watch(world, server, mode):
    """In a container it could not see that process, and would exit."""
    world.lsp(mode, server=server)
    assert server.process().all("initialize")[0]["processId"] is None


def test_an_idle_server_does_not_hold_the_project(world):
    world.typescript({"a.ts": "missing;"})
    assert world.run("check").returncode == 1
    world.agent().read("a.ts")
    [backend] = wait_until(world.running)
    assert not Path(psutil.Process(backend["pid"]).cwd()).is_relative_to(world.root)
    world.root.rename(world.folder / "renamed")


def test_a_pipe_gets_utf8_whatever_the_code_page(world):
    world.typescript({"prix €.ts": "日本;"})
    output = world.run("check", PYTHONIOENCODING="cp1252").stdout
    assert output.startswith("prix €.ts:1:1 error TS2304: Cannot find name '日本'.")


def test_the_hub_starts_without_the_libraries_that_it_may_never_need():
    code = "import sys, pull2push.hub.server; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"rich", "mcp", "tree_sitter", "lsprotocol"}.isdisjoint(modules)


def test_a_launcher_is_not_taken_for_the_agent(monkeypatch):
    monkeypatch.setattr(caller, "_YOUNG_SECONDS", 0)
    command = [sys.executable, "-c", "input()", "-m", "pull2push", "mcp"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as launcher:
        found = caller.caller(launcher.pid)[0]
        launcher.communicate(b"\n")
    assert found == os.getpid()
