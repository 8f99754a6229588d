"""`pull2push check --base` and its formats, as CI and git hooks use them."""

import json
import shlex
import subprocess
import sys

import pytest

from tests.support.world import COMMAND

OLD = "export const first = 1;\nexport const old: number = 'text';\nexport const last = 2;\n"
FILES = {
    "old.ts": OLD,
    "moved.ts": OLD.replace("old", "moved"),
    "price.ts": "export const price = (cents: number) => cents;\n",
    "cart.ts": 'import { price } from "./price";\nprice(1);\n',
}
BREAK = {"price.ts": FILES["price.ts"].replace("number", "string")}


def check(world, *arguments, **options):
    done = world.run("check", *arguments, **options)
    return done.returncode, [line.split(" ")[0] for line in done.stdout.splitlines()]


def contents(root):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in root.rglob("*")}


def test_only_what_is_new_counts_through_moved_lines_and_files(world):
    world.typescript(FILES, git=True)
    world.git("tag", "base")
    world.write({"old.ts": f"// a note\n\n{OLD}", "moved.ts": None, "lib/elsewhere.ts": FILES["moved.ts"]})
    world.commit()
    assert check(world, "--base", "base") == (0, [])
    world.write(BREAK | {"old.ts": f"{OLD}export const again: number = 'text';\n"})
    before = contents(world.root)
    assert check(world, "--base", "base") == (1, ["cart.ts:2:7", "old.ts:4:14"])
    assert contents(world.root) == before


@pytest.mark.large
def test_a_shallow_and_detached_checkout(world):
    world.typescript(FILES, git=True)
    for change in ({"notes.md": ""}, BREAK):
        world.write(change)
        world.commit()
    clone = world.folder / "clone"
    world.git("clone", "-q", "--depth", "2", world.root.as_uri(), clone)
    world.git("-C", clone, "checkout", "-q", "--detach")
    before = contents(clone)
    assert check(world, "--base", "HEAD^1", cwd=clone) == (1, ["cart.ts:2:7"])
    for revision, cause in {"HEAD~2": "Fetch it first", "--all": "Fetch it first", "": "is empty"}.items():
        done = world.run("check", f"--base={revision}", cwd=clone)
        assert (done.returncode, cause in done.stderr) == (2, True)
    assert contents(clone) == before


@pytest.mark.large
@pytest.mark.skipif(sys.platform == "win32", reason="uses a shell")
@pytest.mark.parametrize("place", ["checkout", "worktree"])
def test_as_a_pre_commit_hook(world, place):
    def commit(folder, *options):
        command = [
            "git",
            "-c",
            "user.name=t",
            "-c",
            "user.email=t@example.com",
            "commit",
            "-m",
            "m",
            *options,
        ]
        return subprocess.run(command, cwd=folder, env=world.home.env, capture_output=True, text=True)

    world.typescript({"price.ts": FILES["price.ts"]})
    world.git("init", "-q")
    hook = world.root / ".git/hooks/pre-commit"
    hook.write_text(f"#!/bin/sh\nexec {shlex.join(map(str, COMMAND))} check --base HEAD\n")
    hook.chmod(0o755)
    world.git("add", "-A")
    assert commit(world.root).returncode == 0  # there is no HEAD yet
    world.write(FILES)
    world.git("add", "-A")
    assert commit(world.root, "--no-verify").returncode == 0
    folder = world.root if place == "checkout" else world.folder / "worktree"
    if place == "worktree":
        world.git("worktree", "add", "-q", folder)
    (folder / "old.ts").write_text(f"\n{OLD}")
    assert commit(folder, "--all").returncode == 0
    (folder / "price.ts").write_text(BREAK["price.ts"])
    refused = commit(folder, "--all")
    assert (refused.returncode, "cart.ts:2:7 error" in refused.stderr) == (1, True)
    assert "old.ts" not in refused.stderr


def test_formats(world):
    world.typescript({"a é,1%.ts": "export const a: { b: '%0A::stop-commands::' } = 1;\n"})
    done = world.run("check", "--all", "--format", "github")
    message = "Type 'number' is not assignable to type '{ b: \"%250A::stop-commands::\"; }'."
    assert done.returncode == 1
    assert done.stdout == f"::error file=a é%2C1%25.ts,line=1,col=14,title=TS2322::{message}\n"
    [run] = json.loads(world.run("check", "--all", "--format", "sarif").stdout)["runs"]
    [result] = run["results"]
    location = result["locations"][0]["physicalLocation"]
    assert (result["ruleId"], result["level"]) == ("TS2322", "error")
    assert location["artifactLocation"]["uri"] == "a%20%C3%A9%2C1%25.ts"
    assert location["region"] == {"startLine": 1, "startColumn": 14}
    assert "'{{ b: " in result["message"]["text"]


def test_no_format_passes_a_failure_for_clean(world):
    done = world.run("check", "no\n::warning::file", "--format", "github")
    assert (done.returncode, done.stdout.count("\n"), "::" in done.stderr) == (2, 1, False)
    assert done.stdout.startswith("::error title=pull2push::could not check: ")
    [run] = json.loads(world.run("check", "missing", "--format", "sarif").stdout)["runs"]
    assert run["invocations"][0]["executionSuccessful"] is False
