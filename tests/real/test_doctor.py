"""`doctor` on the real TypeScript 7, for a user who has no agent client. test_setup.py has the clients."""

import json
import re
import sys

import psutil
import pytest

from pull2push.languages.typescript.compiler import VERSION
from tests.support import npm
from tests.support.projects import program
from tests.support.scripted import diagnostic

ERROR = "src/cart.ts:3:30 error TS2554: Expected 2 arguments, but got 1."


def doctor(world, **env):
    """The checks by status, each as "subject: text -> mend"."""
    done = world.run("doctor", "--json", **env)
    report, lines = json.loads(done.stdout), {"ok": "", "note": "", "fail": ""}
    for check in report["checks"]:
        assert check["mend"] or check["status"] != "fail"
        text = check["text"].replace("\n", " ")
        lines[check["status"]] += f"{check['subject']}: {text} -> {check['mend']}\n"
    assert (done.returncode, report["ok"]) == ((1, False) if lines["fail"] else (0, True))
    return lines


def test_the_error_comes_back_three_ways_and_nothing_is_left_or_disturbed(world):
    world.typescript({"a.ts": ""})
    agent = world.agent().start()
    assert "absent" in agent.shell({"a.ts": "absent;"})
    agent.stop()  # so that no verdict writes its cache meanwhile
    before, own = world.status(), sorted(world.home.own.rglob("*"))
    # So long a path puts the hub's socket in the shared temporary folder.
    temporary = world.folder / ("temporary é " * 6).strip()
    temporary.mkdir()
    done = world.run("doctor", TMPDIR=str(temporary), TEMP=str(temporary), PULL2PUSH_LOG="debug.log")

    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert [line.split()[1] for line in done.stdout.splitlines() if ERROR in line] == ["lsp", "hook", "mcp"]
    assert done.stdout.count("ms after the edit") == 3
    assert f"TypeScript {VERSION}" in done.stdout
    assert "still needs the adapter" in done.stdout
    assert done.stdout.count("`pull2push setup` adds") == 1
    assert "Not on PATH: claude, codex, gemini" in done.stdout
    assert "hub stopped" in (world.root / "debug.log").read_text()
    assert list(temporary.iterdir()) == []
    assert sorted(world.home.own.rglob("*")) == own
    running = psutil.process_iter(["environ"])
    assert [p for p in running if (p.info["environ"] or {}).get("TMPDIR") == str(temporary)] == []
    after = world.status()
    for key in ("hubs", "backends"):
        assert [each["pid"] for each in after[key]] == [each["pid"] for each in before[key]] != []


def test_each_mistake_is_named_with_its_mend(world):
    world.configure(enable=["typescript", "bsl", "eslint"])
    world.typescript({"a.ts": "", "pull2push.toml": "severty = 1", "edge/deno.json": "{}", "edge/a.ts": ""})
    world.write({"node_modules/typescript/package.json": '{"version": "5.4.5"}'})
    program(world.root / "node_modules/.bin/vscode-eslint-language-server")
    lines = doctor(world, TSGO_PULL_TO_PUSH="0", PULL2PUSH_IDLE_MINUTES="soon")

    mistake, idle, passthrough, missing, untrusted = lines["fail"].splitlines()
    assert "Did you mean 'severity'?" in mistake
    assert str(world.root / "pull2push.toml") in mistake.partition("->")[2]
    assert idle.endswith("PULL2PUSH_IDLE_MINUTES")
    assert passthrough.endswith("TSGO_PULL_TO_PUSH")
    assert "bsl-language-server" in missing.partition("->")[2]
    assert untrusted.endswith("-> pull2push trust")
    assert re.search(r"detected: TypeScript in \. \(tsconfig.json.* is judged by tsc 5\.4\.5", lines["ok"])
    assert re.search(r"gap: Deno in edge .*`deno check \.`", lines["note"])
    assert lines["ok"].count(ERROR) == 3


@pytest.mark.large
@pytest.mark.skipif(sys.platform == "win32", reason="it needs a symlink")
def test_a_projects_own_compiler_runs_only_once_it_is_trusted(world):
    world.typescript({})
    packages = npm.tsc().parents[3]
    (world.root / "node_modules").symlink_to(packages)
    (world.home.own / f"typescript-{VERSION}").symlink_to(packages.parent)
    lines = doctor(world, PULL2PUSH_TSC="")
    assert "the private copy" in lines["ok"]
    assert "-> pull2push trust" in lines["note"]
    world.run("trust")
    lines = doctor(world, PULL2PUSH_TSC="")
    assert "the project's own" in lines["ok"]
    assert "trust" not in lines["note"]


@pytest.mark.parametrize(
    ("env", "cause", "mend"),
    [
        ({"PULL2PUSH_TSC": "absent"}, "not the absolute path of an executable", "PULL2PUSH_TSC"),
        ({"PULL2PUSH_TSC": sys.executable}, "does not serve LSP: it exited with code 2", "PULL2PUSH_TSC"),
        ({"PULL2PUSH_TSC": "", "PATH": ""}, "npm is not on PATH", "pull2push doctor"),
    ],
)
def test_a_compiler_that_cannot_run(world, env, cause, mend):
    [failure] = doctor(world, **env)["fail"].splitlines()
    assert cause in failure
    assert mend in failure.partition("->")[2]


def test_typescript_is_not_installed_for_a_user_who_has_turned_it_off(world):
    world.configure(enable=["ruff"])
    lines = doctor(world, PULL2PUSH_TSC="")
    assert (lines["fail"], "no error was planted" in lines["note"]) == ("", True)
    assert "server: ruff" in lines["ok"]
    assert not list(world.home.own.glob("typescript*"))


def test_a_server_that_pushes_is_noticed_and_a_wrong_answer_fails(world, server):
    def push(process, params):
        caller = params["textDocument"]["uri"].replace("price.ts", "cart.ts")
        process.push(caller, [diagnostic("pushed") | {"code": 2554}])

    server.handlers["textDocument/didChange"] = push
    unneeded = (
        "custom/initializeAPISession",
        "custom/projectInfo",
        "workspace/willRenameFiles",
        "workspace/symbol",
    )
    server.handlers |= dict.fromkeys(unneeded, lambda *_: None)
    world.configure(f"[servers.typescript]\ncommand = {json.dumps(server.command)}\n")
    lines = doctor(world)
    assert "no longer needs the adapter" in lines["note"]
    assert "hook: The planted error did not come back" in lines["fail"]
