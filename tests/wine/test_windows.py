"""What only Windows can show: its launchers, its shell, and its locks on folders."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pull2push.install import launcher
from tests.support import mcp
from tests.support.mcp import places
from tests.support.world import COMMAND

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows, or tests/wine/run.py")
connect = mcp.connect
PRICE = "export function withTax(cents: number) { return cents; }\r\n"
BROKEN = PRICE.replace("number", "string")
CART = 'import { withTax } from "./price";\r\nwithTax(1);\r\n'


@pytest.fixture(autouse=True)
def project(world):
    world.typescript({"src/price.ts": PRICE, "src/cart.ts": CART})


def hook(world, command, event="PostToolBatch"):
    """A string is a line for cmd."""
    calls = [{"tool_name": "Bash", "tool_input": {"command": "make"}}]
    fields = {"hook_event_name": event, "session_id": "s", "cwd": str(world.root), "tool_calls": calls}
    return subprocess.run(
        command, shell=isinstance(command, str), input=json.dumps(fields), env=world.home.env,
        capture_output=True, check=True, encoding="utf-8",
    ).stdout  # fmt: skip


def expect_a_broken_caller(world, command):
    assert hook(world, command, "SessionStart") == ""
    world.write({"src/price.ts": BROKEN})
    assert "src/cart.ts:2:9 error TS2345" in hook(world, command)


def test_the_hook_through_the_scripts_launcher(world):
    expect_a_broken_caller(world, [Path(sys.executable).with_name("pull2push.exe"), "hook"])


def test_the_hook_through_cmd(world):
    expect_a_broken_caller(world, launcher.line_for_any_shell([*COMMAND, "hook"]))


def test_lsp_with_uris_as_vs_code_spells_them(world, mode):
    client = world.lsp(mode)
    uri = client.uri("src/cart.ts").replace(world.root.drive, f"{world.root.drive[0].lower()}%3A")
    client.open(uri, CART)
    client.sees(uri)
    world.write({"src/price.ts": BROKEN})
    client.sees(uri, 2345)


def test_check_takes_backslashes(world):
    world.write({"src/price.ts": BROKEN})
    done = world.run("check", r"src\cart.ts")
    assert (done.returncode, places(done.stdout)) == (1, ["src/cart.ts:2:9"])


def test_the_writing_tools_keep_line_ends(world, connect):
    client = connect()
    client.use("rename", symbol="withTax", new_name="taxed", apply=True)
    client.use("rename_file", file=r"src\price.ts", new_path=r"src\lib\cost.ts", apply=True)
    cart = CART.replace("withTax", "taxed").replace("./price", "./lib/cost")
    assert (world.root / "src/cart.ts").read_bytes() == cart.encode()
    assert (world.root / "src/lib/cost.ts").read_bytes() == PRICE.replace("withTax", "taxed").encode()


def test_the_hook_does_not_repeat_what_a_tool_has_shown(world, connect):
    agent = world.agent().start()
    agent.shell({"src/price.ts": f"{PRICE}export const taken = 1;"})
    assert "new error" in connect().use("rename", symbol="withTax", new_name="taken", apply=True)
    assert places(agent.shell()) == []


def test_a_project_can_be_removed_under_its_idle_server(world):
    agent = world.agent().start()
    assert places(agent.shell({"src/price.ts": BROKEN})) == ["src/cart.ts:2:9"]
    assert world.running()
    moved = world.root.rename(world.folder / "moved")
    shutil.rmtree(moved)


def test_setup_doctor_and_uninstall(world):
    programs = world.folder / "agents"
    programs.mkdir()
    (programs / "claude.cmd").write_text(f'@"{sys.executable}" "{Path(__file__).with_name("claude.py")}" %*')
    for name in ("gemini", "copilot"):  # setup only writes files for these
        (programs / f"{name}.cmd").write_text("@exit /b 1")
    world.home.env["PATH"] += f"{os.pathsep}{programs}"

    def run(*words):
        done = world.run(*words)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def installed():
        return [
            path for path in world.home.path.glob(".*/**/*.json") if "pull2push" in path.read_text("utf-8")
        ]

    run("setup", "--yes")
    assert {path.relative_to(world.home.path).parts[0] for path in installed()} == {
        ".claude",
        ".gemini",
        ".copilot",
    }
    passed = {
        check["subject"] for check in json.loads(run("doctor", "--json"))["checks"] if check["status"] == "ok"
    }
    assert passed >= {"lsp", "hook", "mcp", "Claude Code", "Gemini CLI", "Copilot CLI"}
    hooks = json.loads((world.home.own / "plugin-claude/hooks/hooks.json").read_bytes())["hooks"]
    [handler] = hooks["PostToolBatch"][0]["hooks"]
    expect_a_broken_caller(world, [handler["command"], *handler["args"]])
    run("uninstall", "--yes")
    assert (installed(), world.status()["running"]) == ([], False)
