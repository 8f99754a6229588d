"""One line of the benchmark's table, and the means of taking a figure."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from pull2push.install import launcher
from tests.support import corpus
from tests.support.world import World

SCRIPT = str(Path(sys.executable).with_name("pull2push"))
# As `setup` installs it.
HOOK = [*launcher.started_by(sys.executable), "hook"]


@dataclass
class Row:
    measure: str
    figure: float
    unit: str = "ms"
    baseline: float | None = None
    against: str = ""  # what the baseline is
    limit: float | None = None
    rule: str = ""  # how the limit follows from the baseline

    def cells(self):
        baseline = "" if self.baseline is None else f"{self._amount(self.baseline)} {self.against}"
        if self.limit is None:
            return [self.measure, self._amount(self.figure), baseline, "", ""]
        target = f"{self._amount(self.limit)} {f'({self.rule})' if self.rule else ''}".strip()
        verdict = "met" if self.figure <= self.limit else "MISSED"
        return [self.measure, self._amount(self.figure), baseline, target, verdict]

    def _amount(self, value):
        digits = 0 if abs(value) >= 100 or value == int(value) else 1 if abs(value) >= 2 else 2
        return f"{value:,.{digits}f} {self.unit}".strip()


def count(rounds):
    """With BENCH_BRIEF set there are few rounds, which shows only that the benchmark works."""
    return min(rounds, 2) if os.environ.get("BENCH_BRIEF") else rounds


def timed(action, *arguments):
    """In milliseconds."""
    began = time.perf_counter()
    action(*arguments)
    return (time.perf_counter() - began) * 1000


def medians(rounds, **subjects):
    """Each subject makes a figure from a round's value. They take turns, so that noise hits all alike."""
    figures = [[subject(each) for subject in subjects.values()] for each in rounds]
    return dict(zip(subjects, map(statistics.median, zip(*figures, strict=True)), strict=True))


@contextlib.contextmanager
def project(name=None):
    """A scratch user with this project of the corpus in git, or with an empty folder."""
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(World(folder)) as world:
        if name:
            corpus.lay_out(name, world.root)
            world.commit()
        yield world


def command(world, *words, stdin=b"", codes=(0, 1)):
    """The milliseconds that a command takes, and its output."""
    began = time.perf_counter()
    done = subprocess.run(words, cwd=world.root, env=world.home.env, input=stdin, capture_output=True)
    elapsed = (time.perf_counter() - began) * 1000
    assert done.returncode in codes, done.stderr
    return elapsed, done.stdout.decode()


def hook(world, event="PostToolBatch", tool="Bash", name=None, session="main"):
    call = {"tool_name": tool, "tool_input": {"file_path": str(world.root / name)} if name else {}}
    fields = {"hook_event_name": event, "session_id": session, "cwd": str(world.root), "tool_calls": [call]}
    elapsed, output = command(world, *HOOK, stdin=json.dumps(fields).encode())
    assert "could not" not in output, output
    return elapsed, output


def hub(world):
    return world.status()["hubs"][0]["pid"]


def family(pid):
    return [process := psutil.Process(pid), *process.children(recursive=True)]


def megabytes(processes, kind="pss"):
    """Where the system has no PSS, the RSS."""
    sizes = (process.memory_full_info() for process in processes)
    return sum(getattr(size, kind, size.rss) for size in sizes) / 2**20


def rest(pid, pause=time.sleep):
    """Wait until a process and its children use no processor, so that the next figure is not disturbed."""
    last = None
    while True:
        used = 0
        for process in family(pid):
            with contextlib.suppress(psutil.NoSuchProcess):
                used += sum(process.cpu_times()[:2])
        if used == last:
            return
        last = used
        pause(0.06)
