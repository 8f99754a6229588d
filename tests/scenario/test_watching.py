"""Watching on a server's behalf."""

import re
import shutil
import subprocess
import sys

import pytest

from pull2push.core.capabilities import WATCH
from tests.support.scripted import PULL, full
from tests.support.world import COMMAND, Lsp


def test_a_real_glob_works_beside_useless_ones(world, server, mode):
    world.write({"rules.cfg": "old"})
    server.handlers[PULL] = lambda *_: full((world.root / "rules.cfg").read_text())
    client = world.lsp(mode, server=server)
    client.edit("a.x", "")
    client.sees("a.x", "old")
    missing = {"baseUri": (world.folder / "missing").as_uri(), "pattern": "**/*"}
    watchers = [
        {"globPattern": pattern}
        for pattern in ("bundled:///libs/**/*", missing, "[", "**/*.{cfg,ini}", "**/server*")
    ]
    watchers.append({"globPattern": "**/*.txt", "kind": 4})  # deletions only
    assert server.process().register("w", WATCH, watchers=watchers) is None
    world.write({"made.txt": "", "server.log": "noise", "rules.cfg": "new"})
    client.sees("a.x", "new")
    server.process().until(lambda: "rules.cfg" in str(server.process().all(WATCH)))
    told = {change["uri"] for params in server.process().all(WATCH) for change in params["changes"]}
    # The folder is named too if it changed while it was being indexed.
    assert told - {client.uri("a.x"), world.root.as_uri()} == {client.uri("rules.cfg")}


def test_a_client_that_watches_is_left_to_do_so(world, server):
    able = {"workspace": {"didChangeWatchedFiles": {"dynamicRegistration": True}}}
    client = world.lsp(server=server, capabilities=able)
    client.open("a.x", "")
    client.sees("a.x")
    server.process().register("w", WATCH, watchers=[{"globPattern": "**/*.cfg"}])
    assert client.expect("client/registerCapability")["params"]["registrations"][0]["id"] == "w"
    server.handlers[PULL] = lambda *_: full("reconfigured")
    event = {"changes": [{"uri": client.uri("rules.cfg"), "type": 2}]}
    client.notify(WATCH, event)
    client.sees("a.x", "reconfigured")
    assert server.process().all(WATCH) == [event]


def test_a_client_that_pulls_but_does_not_watch_is_asked_to_pull_again(world, server):
    able = {"textDocument": {"diagnostic": {}}, "workspace": {"diagnostics": {"refreshSupport": True}}}
    client = world.lsp(server=server, capabilities=able)
    client.open("a.x", "")
    client.hover("a.x")
    world.write({"b.x": ""})
    assert "id" in client.expect("workspace/diagnostic/refresh")


def limited(script):
    """A command prefix for a user namespace of its own, whose limits touch nothing else on the machine."""
    prefix = ["unshare", "-Urm", "sh", "-c", f'{script} && exec "$@"', "sh"]
    if (
        sys.platform != "linux"
        or not shutil.which("unshare")
        or subprocess.run([*prefix, "true"], capture_output=True).returncode
    ):
        pytest.skip("needs user namespaces")
    return prefix


def test_a_huge_tree_with_few_watches_and_descriptors(world, server):
    prefix = limited("echo 20 > /proc/sys/user/max_inotify_watches && ulimit -n 64")
    world.write({f"generated/{number}/f.txt": "" for number in range(500)})
    world.write({"pull2push.toml": "", "generated/499/a.x": "good"})
    world.clients.append(
        client := Lsp(world, [*prefix, *COMMAND, "lsp", "--agent", "--", *server.command], world.home.env)
    )
    client.initialize().open("generated/499/a.x")
    client.sees("generated/499/a.x")
    world.write({"generated/499/a.x": "BAD"})
    client.sees("generated/499/a.x", "BAD")
    assert re.search(
        r"watched by polling \(.*(no inotify watches left|watch limit)", world.run("status").stdout
    )


@pytest.mark.parametrize("fault", ["ro", "size=4k,nr_inodes=1"], ids=["read-only", "full"])
def test_check_works_on_a_home_that_is(world, fault):
    prefix = limited(f"mount -t tmpfs -o {fault} none '{world.home.own}'")
    world.typescript({"a.ts": "missing;"})
    done = world.home.run(*prefix, *COMMAND, "check", cwd=world.root, check=False)
    assert (done.returncode, done.stdout) == (1, "a.ts:1:1 error TS2304: Cannot find name 'missing'.\n")
    done = world.home.run(*prefix, *COMMAND, "check", cwd=world.root, check=False, env={"PULL2PUSH_TSC": ""})
    assert done.returncode == 2
    assert "Could not install TypeScript" in done.stderr
    world.home.run(*prefix, *COMMAND, "stop")
