"""A rename across 401 files is all or nothing, whichever process ends during the write."""

import signal
import sys

import psutil
import pytest

from tests.support import mcp
from tests.support.mcp import snapshot
from tests.support.peer import wait_until
from tests.support.world import ended

connect = mcp.connect
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it sends signals")
FILES = {f"src/u{n}.ts": f'import {{ fee }} from "./fee";\nexport const u = fee({n});\n' for n in range(400)}
FILES["src/fee.ts"] = "export const fee = (n: number) => n;\n"
# Suspends the writer at its 200th source file.
PAUSE = """
import itertools, os, signal, sys
count = itertools.count(1)
def hook(event, given):
    if event == "open" and given[1] == "r+" and str(given[0]).endswith(".ts") and next(count) == 200:
        os.kill(os.getpid(), signal.SIGSTOP)
if "pull2push.mcp.writer" in sys.orig_argv:
    sys.addaudithook(hook)
"""


class Rename:
    """It stands still with half of the files written."""

    def __init__(self, world, connect):
        world.typescript(FILES, git=True)
        (world.folder / "sitecustomize.py").write_text(PAUSE)
        self.none = snapshot(world.root)
        self.all = {
            path: held and (held[0].replace(b" fee", b" charge"), held[1]) for path, held in self.none.items()
        }
        self.client = connect(PYTHONPATH=str(world.folder))
        self.call = self.client.begin(
            "rename", file="src/fee.ts", symbol="fee", new_name="charge", apply=True
        )
        self.hub = psutil.Process(world.status()["hubs"][0]["pid"])
        self.writer = wait_until(self._stopped, 90)
        assert snapshot(world.root) not in (self.none, self.all)

    def _stopped(self):
        children = (each for each in self.hub.children() if not ended(each.pid))
        return next((each for each in children if each.status() == psutil.STATUS_STOPPED), None)

    def end(self, *, hub=None, writer=None):
        if hub:
            self.hub.send_signal(hub)
        self.writer.send_signal(writer or signal.SIGCONT)
        if writer == signal.SIGTERM:
            self.writer.resume()
        wait_until(lambda: ended(self.writer.pid) and (not hub or ended(self.hub.pid)))


@pytest.fixture
def rename(world, connect):
    return Rename(world, connect)


@pytest.mark.large
@pytest.mark.parametrize(("hub", "writer"), [("SIGTERM", "SIGTERM"), ("SIGKILL", "SIGCONT")])
def test_it_is_finished_although_the_hub_ends(world, rename, hub, writer):
    rename.end(hub=signal.Signals[hub], writer=signal.Signals[writer])
    assert snapshot(world.root) == rename.all


@pytest.mark.large
def test_it_is_undone_at_once_if_the_writer_is_killed(world, rename):
    rename.end(writer=signal.SIGKILL)
    assert "was undone" in rename.client.outcome(rename.call, failed=True)
    assert snapshot(world.root) == rename.none


@pytest.mark.parametrize("edits", [False, pytest.param(True, marks=pytest.mark.large)])
def test_if_both_are_killed_the_next_start_mends_it_and_keeps_a_later_edit(world, rename, edits):
    rename.hub.suspend()  # or else it would notice the writer's end
    rename.client.process.send_signal(signal.SIGSTOP)  # or else it would start the next hub
    rename.end(hub=signal.SIGKILL, writer=signal.SIGKILL)
    expected, half = rename.none, snapshot(world.root)
    if edits:
        path = next(path for path in half if half[path] != rename.none[path])
        path.write_bytes(later := half[path][0] + b"// later\n")
        expected = rename.all | {path: (later, half[path][1])}
    rename.client.process.send_signal(signal.SIGCONT)
    assert half.keys() == expected.keys()
    assert world.run("check", "--all").returncode == 0
    assert snapshot(world.root) == expected
