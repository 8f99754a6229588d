"""Each agent's events and answers, and its word on trust, against a scripted server."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from pull2push import clients
from pull2push.agent.events import Answer, Moment
from pull2push.install.bundled import PLUGIN
from tests.support.recorded import AGENTS, NESTED, recorded
from tests.support.world import COMMAND

MOMENTS = {
    "session-start": Moment.SESSION_START,
    "prompt": Moment.TURN_START,
    "before-bash": Moment.TOOL_START,
}
MOMENTS |= dict.fromkeys(("stop", "subagent-stop"), Moment.TURN_END)
TRUST = {
    "claude": '{"projects": {FOLDER_HERE: {"hasTrustDialogAccepted": true}}}',
    "codex": '[projects.FOLDER_HERE]\ntrust_level = "trusted"\n',
    "gemini": '{FOLDER_HERE: "TRUST_FOLDER", "/no": "DO_NOT_TRUST"}',
    "qwen": '{FOLDER_HERE: "TRUST_FOLDER", "/no": "DO_NOT_TRUST"}',
    "copilot": '// managed\n{"trustedFolders": [FOLDER_HERE]}',
    "pi": '{FOLDER_HERE: true, "/no": false}',
}
READS = ("read", "lsp")
QUICK, SLOW = list(AGENTS)[:2], list(AGENTS)[2:]


def parsed(event, env, client=None):
    return clients.receive(json.dumps(event).encode(), env, client)


@pytest.fixture
def served(world, server):
    world.enable({"scripted": server}, suffix=".ts", extra="crosses_files = false")
    world.write(dict.fromkeys(("a.ts", "b.ts", "c.ts", "price.ts", "pull2push.toml"), ""))
    return world


def send(world, event, place, *words, **env):
    done = world.run("hook", *words, input="\ufeff" + json.dumps(event), **env)
    assert (done.returncode, done.stderr) == (0, "")
    found = json.loads(done.stdout or "{}")
    for key in place:
        found = found.get(key, {})
    return found or ""


@pytest.mark.parametrize("folder", AGENTS)
def test_every_recorded_event_is_read_rightly(tmp_path, folder):
    for name, fields in recorded(folder, tmp_path).items():
        message = parsed(fields, AGENTS[folder].env, "codex" if folder == "codex" else None)
        event = message.event("/elsewhere")
        assert folder.startswith(message.sender.name)
        assert (event.moment, event.cwd) == (MOMENTS.get(name, Moment.STEP), str(tmp_path)), name
        assert bool(event.edited) == any(word in name for word in ("edit", "write", "patch")), name
        if name in READS:
            assert (event.may_write, [Path(path).parent for path in event.named]) == (False, [tmp_path])


@pytest.mark.parametrize("folder", [*QUICK, *(pytest.param(n, marks=pytest.mark.large) for n in SLOW)])
def test_every_recorded_event_is_understood(served, folder):
    env, after_step, at_the_end = AGENTS[folder]
    events = recorded(folder, served.root)
    for name in ("session-start", "prompt"):
        assert name not in events or send(served, events[name], (), **env) == ""
    for name, event in events.items():
        if name in MOMENTS or name in READS:
            continue
        edited = list(parsed(event, env).event("").edited)
        if not edited and "before-bash" in events:
            assert send(served, events["before-bash"], (), **env) == ""
        with open(edited[0] if edited else served.root / "c.ts", "a") as file:
            print(f"BAD {name}.", file=file)
        assert f"error: BAD {name}." in send(served, event, after_step, **env)
    for name in events.keys() & {"stop", "subagent-stop"}:
        assert "error: BAD" in send(served, events[name], at_the_end, **env), name


def test_a_hook_that_is_started_without_its_arguments_still_answers(served):
    event = recorded("qwen", served.root)["bash-failed"]
    served.write({"c.ts": "BAD"})
    done = served.run(input=json.dumps(event), QWEN_PROJECT_DIR=".")
    assert (done.returncode, done.stderr) == (0, "")
    assert "error: BAD" in json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]
    assert "usage" in served.run().stderr


@pytest.mark.parametrize("words", [["--nonsense"], ["--client"], ["--client", "nobody"]])
def test_a_wrong_command_line_never_blocks(world, words):
    events = recorded("claude-code", world.root)
    assert "could not check" in send(world, events["bash"], NESTED, *words)
    assert list(send(world, events["stop"], (), *words)) == ["systemMessage"]


def test_an_agent_that_also_runs_claude_codes_hooks_is_answered_by_its_own(served):
    events, own = recorded("cursor", served.root), ("--client", "cursor")
    send(served, events["session-start"], (), *own)
    served.write({"a.ts": "BAD"})
    assert send(served, events["edit"], ()) == ""
    assert "error: BAD" in send(served, events["edit"], ("additional_context",), *own)


def test_an_unknown_event_is_logged_and_shown_by_doctor(world):
    done = world.run("hook", "--client", "gemini", input='{"hook_event_name": "AfterLunch"}')
    assert (done.returncode, done.stdout) == (0, "")
    assert "AfterLunch" in (world.home.own / "pull2push.log").read_text()
    world.configure(enable=[])
    checks = json.loads(world.run("doctor", "--json", PULL2PUSH_TSC="").stdout)["checks"]
    [failure] = [check["text"] for check in checks if check["status"] == "fail"]
    assert "gemini" in failure
    assert "AfterLunch" in failure


def test_an_agent_started_by_another_is_not_taken_for_it(tmp_path):
    inherited = {name: value for env, _, _ in AGENTS.values() for name, value in env.items()}
    for name in ("gemini", "qwen", "copilot", "opencode", "pi", "cline", "cursor"):
        assert parsed(recorded(name, tmp_path)["edit"], inherited, name).sender.name == name


def test_types_stay_readable_where_brackets_would_be_escaped(tmp_path):
    message = parsed(recorded("gemini", tmp_path)["edit"], {}, "gemini")
    text = json.loads(message.reply(Answer("(a: Set<T>) => 1")))["hookSpecificOutput"]["additionalContext"]
    assert text.startswith("(a: Set\u2039T\u203a) \u21d2 1\n")


@pytest.mark.parametrize(
    ("folder", "fields"),
    [
        ("opencode", {"error": "MessageAbortedError"}),
        ("opencode", {"parent_id": "parent"}),
        ("pi", {"outcome": "aborted"}),
        ("cursor", {"status": "aborted"}),
    ],
)
def test_a_turn_that_must_stay_ended_is_not_checked(tmp_path, folder, fields):
    assert parsed(recorded(folder, tmp_path, **fields)["stop"], {}).event("") is None


def test_the_plugins_matcher_is_the_adapters():
    [group] = json.loads((PLUGIN / "hooks/hooks.json").read_bytes())["hooks"]["PreToolUse"]
    assert group["matcher"] == clients.adapter("claude").tools.others


def test_answering_a_hook_imports_no_installer():
    code = "import sys, pull2push.clients as c; [*map(c.adapter, c.NAMES)]; print(*sys.modules)"
    modules = subprocess.check_output([COMMAND[0], "-c", code], text=True).split()
    assert [name for name in modules if name.startswith(("pull2push.install", "anyio", "cattrs"))] == []


def trust_in(world, name, folder):
    """As the agent records the person's yes."""
    path = clients.adapter(name).trust_file(world.home.env)
    path.write_text(TRUST[name].replace("FOLDER_HERE", json.dumps(str(folder))), encoding="utf-8")


@pytest.mark.parametrize("name", TRUST)
def test_each_record_of_trust_is_read(name):
    assert list(clients.adapter(name).trusted_folders(TRUST[name].replace("FOLDER_HERE", '"/a"'))) == ["/a"]


@pytest.fixture
def guarded(world, server):
    """A project whose own configuration names a server, which starts only with trust."""
    table = f'[servers.own]\ncommand = {json.dumps(server.command)}\nfiles = ["*.x"]\ncrosses_files = false\n'
    world.write({"pull2push.toml": table, "a.x": "good"})
    world.commit()
    return world


def is_checked(world, name, root=None, session="main"):
    """By an agent that was started in the world's project."""
    agent = world.agent(session, None, "--client", name, CLAUDE_PROJECT_DIR=str(world.root))
    agent.send("UserPromptSubmit")
    path = (root or world.root) / "a.x"
    agent.step("Read", file_path=str(path))
    path.write_text(f"{path.read_text()}\nBAD {session}")
    return f"error: BAD {session}" in agent.step("Write", file_path=str(path))


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_an_agents_trust_counts_for_its_own_repository_until_it_is_revoked(guarded, name):
    other = shutil.copytree(guarded.root, guarded.root / "clone")
    for elsewhere in (guarded.root.parent, other):
        trust_in(guarded, name, elsewhere)
        assert not is_checked(guarded, name)
    assert not is_checked(guarded, name, other)

    trust_in(guarded, name, guarded.root)
    assert is_checked(guarded, name)
    assert not is_checked(guarded, name, other)
    guarded.run("trust", "--revoke")
    assert not is_checked(guarded, name, session="later")


def test_a_command_of_a_trusted_session_is_trusted_without_the_hub(guarded):
    trust_in(guarded, "codex", guarded.root)
    assert is_checked(guarded, "codex")
    guarded.run("stop")
    assert "BAD" not in guarded.run("check", "--all").stdout
    assert "BAD" in guarded.run("check", "--all", CODEX_THREAD_ID="main").stdout


def test_a_project_cannot_supply_the_record_of_trust(guarded):
    guarded.home.env["CLAUDE_CONFIG_DIR"] = str(guarded.root)
    trust_in(guarded, "claude", guarded.root)
    assert not is_checked(guarded, "claude")
