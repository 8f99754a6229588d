"""The watcher in each of its modes, on the real file system."""

import errno
import math
import os
import shutil
import sys
import tempfile
from pathlib import Path

import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pull2push.disk.changes import CHANGED, CREATED, DELETED
from pull2push.disk.disk import Disk
from pull2push.disk.marks import written
from pull2push.disk.tree import Tree
from pull2push.disk.watchers import Watcher
from tests.support.peer import wait_until

MODES = ["polling", "events", *["inotify"] * (sys.platform == "linux")]
NAMES = st.lists(st.sampled_from(["a", "b é"]), min_size=1, max_size=3).map(
    lambda parts: os.path.join(*parts)
)
STEPS = st.lists(st.tuples(st.sampled_from(["write", "remove", "move", "sync"]), NAMES, NAMES), max_size=14)


def watching(root, mode, scenario):
    async def main():
        disk = Disk(str(root), {**os.environ, "PULL2PUSH_WATCHER": mode})
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(disk.run)
            await disk.ready()
            with anyio.fail_after(30):
                await scenario(disk)
            disk.scope.cancel()

    anyio.run(main)


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


@pytest.mark.parametrize("mode", [mode for mode in MODES if mode != "events"])
@given(STEPS)
def test_after_a_barrier_a_listener_knows_the_disk(mode, steps):
    async def scenario(disk):
        known = {}

        def listen(changes):
            for path, change in changes.items():
                existed = known.pop(path, None) is not None
                assert not (existed and change.kind == CREATED)
                if change.kind != DELETED and not change.folder:
                    known[path] = Path(path).read_text()

        disk.listeners.append(listen)
        for number, (step, first, second) in enumerate([*steps, ("sync", "", "")]):
            try:
                if step == "write":
                    write(root / first, f"{number:3}")
                elif step == "move":
                    os.replace(root / first, root / second)
                elif step == "remove":
                    (shutil.rmtree if (root / first).is_dir() else os.unlink)(root / first)
            except OSError:
                continue
            if step == "sync":
                await disk.catch_up()
                assert known == {str(path): path.read_text() for path in root.rglob("*") if path.is_file()}

    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        watching(root, mode, scenario)


@pytest.mark.parametrize("mode", MODES)
def test_a_change_is_reported_unasked(tmp_path, mode):
    async def scenario(disk):
        seen = {}
        disk.listeners.append(seen.update)
        while str(tmp_path / "sub" / "a.ts") not in seen:  # system events begin at a moment of their own
            write(tmp_path / "sub" / "a.ts")
            await anyio.sleep(0.02)
        assert disk.mode.endswith(mode)

    watching(tmp_path, mode, scenario)


def test_the_cost_does_not_grow_with_ignored_trees(tmp_path):
    def watches():
        watched, watcher = [], Watcher()
        watcher.add = watched.append
        list(Tree(str(tmp_path), watcher, {}).build(math.inf))
        return len(watched)

    write(tmp_path / ".gitignore", "\ufeffbuild/\r\n")
    for number in range(1500):
        (tmp_path / "node_modules" / f"p{number}" / "lib").mkdir(parents=True)
        (tmp_path / "build" / f"p{number}").mkdir(parents=True)
    assert watches() == 3


def test_what_changes_while_the_index_is_built_is_reported(tmp_path):
    for name in ("src/gone.ts", "node_modules/old/index.d.ts", "still/a.ts", "clock"):
        write(tmp_path / name)
    moment = max(written(path.stat()) for path in tmp_path.rglob("*")) + 0.05
    wait_until(lambda: write(tmp_path / "clock") or written((tmp_path / "clock").stat()) > moment)
    (tmp_path / "src" / "gone.ts").unlink()
    write(tmp_path / "node_modules" / "old" / "index.d.ts", "changed")
    (tmp_path / "node_modules" / "new").mkdir()
    tree = Tree(str(tmp_path), Watcher(), {})
    list(tree.build(moment))
    expected = ["clock", "src", "node_modules", "node_modules/new", "node_modules/old/index.d.ts"]
    assert tree.untold.take().keys() == {str(tmp_path / name) for name in expected}


def test_a_changed_gitignore_applies(tmp_path):
    async def scenario(disk):
        for rules, expected in (("out\n", []), ("", [str(tmp_path / "out" / "a.ts")])):
            write(tmp_path / ".gitignore", rules)
            await disk.catch_up()
            assert list(disk.tree.files(lambda path: path.endswith(".ts"))) == expected

    write(tmp_path / "out" / "a.ts")
    watching(tmp_path, MODES[-1], scenario)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_gits_other_ignore_files_apply(world, monkeypatch):
    async def scenario(disk):
        world.write(dict.fromkeys(["own/a.ts", "local/a.ts", "global/a.ts", "later/a.ts"], ""))
        world.write({".git/info/exclude": "local\nlater\n"})
        await disk.catch_up()
        assert list(disk.tree.files(bool)) == [str(world.root / "own" / "a.ts")]

    for name, value in world.home.env.items():
        monkeypatch.setenv(name, value)
    world.git("init", "-q")
    world.write({".git/info/exclude": "local\n"})
    write(world.home.path / "my rules", "global/\n")
    world.git("config", "--global", "core.excludesFile", "~/my rules")
    watching(world.root, "polling", scenario)


def test_a_file_that_git_ignored_is_not_called_new(tmp_path):
    async def scenario(disk):
        seen = {}
        disk.listeners.append(seen.update)
        assert list(disk.tree.ignored_files(bool)) == [str(tmp_path / "small" / "a.ts")]
        write(tmp_path / ".gitignore", "")
        await disk.catch_up()
        assert seen[str(tmp_path / "large" / "7" / "a.ts")].kind == CHANGED

    write(tmp_path / ".gitignore", "large\nsmall\n")
    for name in ("small", "node_modules", *(f"large/{number}" for number in range(400))):
        write(tmp_path / name / "a.ts")
    watching(tmp_path, MODES[-1], scenario)


@pytest.mark.skipif(sys.platform != "linux", reason="about inotify")
def test_when_watches_run_out_polling_takes_over(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    async def scenario(disk):
        seen = {}
        disk.listeners.append(seen.update)
        monkeypatch.setattr("inotify_simple.INotify.add_watch", refuse)
        for name in ("a.ts", "b.ts"):
            write(tmp_path / "new" / name)
            await disk.catch_up()
            assert str(tmp_path / "new" / name) in seen
        assert disk.mode == "polling (no inotify watches left)"

    monkeypatch.setenv("PULL2PUSH_HOME", str(tmp_path / "home"))
    watching(tmp_path, "inotify", scenario)


@pytest.mark.skipif(sys.platform == "win32", reason="makes a link")
def test_a_link_changes_with_its_target(tmp_path):
    async def scenario(disk):
        seen = {}
        disk.listeners.append(seen.update)
        for text in ("one", "three"):
            write(tmp_path / "target.ts", text)
            await disk.catch_up()
            assert seen.pop(str(link))

    link = tmp_path / "root" / "link.ts"
    link.parent.mkdir()
    link.symlink_to(tmp_path / "target.ts")
    watching(link.parent, MODES[-1], scenario)
