"""When a check counts as settled, for each way in which a server can report."""

import pytest

from tests.support.peer import SILENT
from tests.support.samples import files_in
from tests.support.scripted import PULL, diagnose, diagnostic

OPEN, CHANGE, CLOSE = (f"textDocument/did{name}" for name in ("Open", "Change", "Close"))
WORKSPACE = "workspace/diagnostic"


@pytest.fixture
def agent(world, server):
    world.enable({"x": server})
    world.write({"a.x": "BAD old"})
    return world.agent().start()


@pytest.mark.parametrize("versions", [True, False])
def test_a_server_that_only_pushes(world, server, agent, versions):
    server.push_only(versions=versions)
    assert agent.shell({"a.x": "BAD old\nBAD new"}).splitlines()[1] == "a.x:2:1 error: BAD new"
    assert "1 fixed, none" in agent.shell({"a.x": "BAD old"})
    assert world.run("check", "a.x").stdout == "a.x:1:1 error: BAD old\n"


def test_a_server_that_repeats_no_list_and_clears_a_file_on_close(server, agent):
    server.push_only(versions=False)
    push, last = server.handlers[OPEN], {}

    def push_if_other(process, params):
        uri = params["textDocument"]["uri"]
        if last.get(uri) != (items := diagnose(process.texts[uri])):
            last[uri] = items
            push(process, params)

    def clear(process, params):
        process.push(params["textDocument"]["uri"], [])
        last.pop(params["textDocument"]["uri"])

    server.handlers |= {OPEN: push_if_other, CHANGE: push_if_other, CLOSE: clear}
    assert files_in(agent.shell({"b.x": "BAD"})) == ["b.x"]
    assert agent.shell({"b.x": "BAD\nfine"}) == ""
    assert files_in(agent.stop()) == ["b.x"]


def test_a_server_that_says_nothing_is_not_clean(world, server):
    del server.capabilities["diagnosticProvider"]
    world.enable({"x": server}, extra="push_seconds = 0.2")
    world.write({"a.x": "BAD"})
    done = world.run("check", "a.x")
    assert (done.returncode, "a.x: x reported nothing in 0.2 s" in done.stderr) == (2, True)


@pytest.mark.parametrize("kind", ["pull", "push"])
def test_an_empty_report_during_progress_is_not_clean(world, server, kind):
    if kind == "push":
        server.push_only()
    world.enable({"x": server})
    world.write({"a.x": "BAD"})
    ready = dict(server.handlers)

    def initialize(process, params):
        process.work("load", "begin")
        return ready["initialize"](process, params)

    server.handlers |= {"initialize": initialize, PULL: lambda *_: {"kind": "full", "items": []}}
    server.handlers[OPEN] = lambda process, params: process.push(params["textDocument"]["uri"], [])
    with world.meanwhile("check", "a.x") as check:
        process = server.process()
        opened = process.expect(OPEN if kind == "push" else PULL)["params"]
        server.handlers |= ready
        if kind == "push":
            ready[OPEN](process, opened)
        process.work("load", "end")
    assert check.result().stdout == "a.x:1:1 error: BAD\n"


def test_a_workspace_pull_finds_files_without_opening_them(world, server):
    server.capabilities["diagnosticProvider"]["workspaceDiagnostics"] = True
    far = (world.root / "far.x").as_uri()
    world.write({"a.x": "here", "far.x": "uses it"})
    world.enable({"x": server})

    def workspace(process, params):
        if not params["previousResultIds"]:
            return SILENT  # a long poll
        items = [diagnostic("broken from afar")] * ("gone" in process.texts.values())
        return {"items": [{"uri": far, "version": None, "kind": "full", "items": items}]}

    server.handlers[WORKSPACE] = workspace
    text = world.agent().start().shell({"a.x": "gone"})
    assert text.splitlines()[1:] == ["far.x:1:1 error: broken from afar", "  | uses it"]


def test_a_refused_workspace_pull_falls_back_and_says_what_was_covered(world, server, agent):
    server.capabilities["diagnosticProvider"]["workspaceDiagnostics"] = True
    server.handlers[WORKSPACE] = lambda *_: None
    world.write({"user.x": "import a", "other.x": "nothing"})
    agent.shell()
    process = server.process()
    before = len(process.all(PULL))
    agent.shell({"a.x": "fine"})
    pulled = {params["textDocument"]["uri"].rpartition("/")[2] for params in process.all(PULL)[before:]}
    assert pulled == {"a.x", "user.x"}
    world.commit()
    world.write({"a.x": "finer"})
    assert "x covers the changed files and those that name them." in world.run("check").stderr
