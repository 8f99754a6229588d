"""An agent's steps and turns on a project of 1,223 files, beside `tsc --incremental` and `tsc`."""

import contextlib
import random
import resource
import shutil
import sys
import time

import psutil

from tests.bench.agents import edit
from tests.bench.lean import PULL, bare
from tests.bench.rows import SCRIPT, Row, command, count, family, hook, hub, medians, project, rest, timed
from tests.support import corpus, mutations, npm
from tests.support.peer import wait_until

PRIVATE, EXPORTED = "a step, private edit", "a step, exported change"
INCREMENTAL, FULL = "tsc --incremental", "tsc -p ."
_TURN_EDITS, _SECONDS_APART, _SECONDS_BEFORE_THE_END = 50, 5, 3


class Compiler:
    """`tsc` on a copy of its own."""

    def __init__(self, world, files):
        self._world, self._files = world, files
        self._options = ["--incremental", "--tsBuildInfoFile", world.folder / "state"]
        self._run(*self._options)

    def _run(self, *options):
        return command(self._world, npm.tsc(), "-p", ".", *options, codes=(0, 1, 2))[0]

    def full(self, _=None):
        return self._run()

    def incremental(self, change):
        """At its best: the first edit to a file takes it much longer than the next ones."""
        undo = {name: self._files[name] for name in change}
        for files in ({name: f"{text}\n" for name, text in undo.items()}, undo, change):
            self._world.write(files)
            elapsed = self._run(*self._options)
        self._world.write(undo)
        return elapsed


def rows():
    with project(corpus.LARGE) as world, project(corpus.LARGE) as twin:
        files, chance = corpus.texts(world.root), random.Random(corpus.LARGE)
        compiler = Compiler(twin, files)
        full = medians(range(count(3)), tsc=compiler.full)["tsc"]
        yield _cold_check(world, full)
        hook(world, "SessionStart")
        yield from _steps(world, files, chance, compiler, full)
        yield from _ends(world, files, chance, compiler, full)
        yield from _long_turn(world, files, chance, compiler)


def _forget(world):
    """No hub, and no state of any verdict."""
    world.run("stop")
    for folder in list(world.home.path.rglob("checks")):
        shutil.rmtree(folder)


def _cold_check(world, full):
    def check(_):
        elapsed = command(world, SCRIPT, "check", "--all")[0]
        _forget(world)
        return elapsed

    ours = medians(range(count(3)), ours=check)["ours"]
    return Row("check --all, cold", ours, "ms", full, FULL, full * 1.1, "x 1.1")


def _steps(world, files, chance, compiler, full):
    changes = [mutations.private_breakage(chance, files) for _ in range(count(21))]
    edit(world, files, changes[0])

    def own(change):
        server.call(PULL, server.document(*change))
        return server.by_pull(*change)

    with bare(world) as server:
        server.open({name for change in changes for name in change})
        ms = medians(
            changes,
            ours=lambda change: edit(world, files, change, "absent"),
            own=own,
            python=lambda _: command(world, sys.executable, "-c", "pass")[0],
            incremental=compiler.incremental,
        )
    floor = ms["own"] + ms["python"]
    yield Row(PRIVATE, ms["ours"], "ms", ms["incremental"], INCREMENTAL, ms["incremental"] / 8, "an eighth")
    yield Row(PRIVATE, ms["ours"], "ms", floor, "the server's own pull and Python", floor + 10, "+ 10 ms")
    yield Row(PRIVATE, ms["ours"], "ms", full, FULL)
    changes = [mutations.exported_change(chance, files) for _ in range(count(7))]
    ms = medians(changes, ours=lambda change: edit(world, files, change), incremental=compiler.incremental)
    yield Row(EXPORTED, ms["ours"], "ms", ms["incremental"], INCREMENTAL)
    yield Row(EXPORTED, ms["ours"], "ms", full, FULL)


def _harmless_edits(world, change):
    """Gives a function that makes another private edit to this file, and times the step."""
    ((name, text),), serials = change.items(), iter(range(sys.maxsize))

    def step(_=None):
        world.write({name: text.replace("/* reviewed */", f"/* reviewed {next(serials)} */")})
        return hook(world, tool="Edit", name=name)[0]

    return step


def _ends(world, files, chance, compiler, full):
    change, pid = mutations.private_harmless(chance, files), hub(world)
    step = _harmless_edits(world, change)

    def end(seconds):
        step()
        time.sleep(seconds)
        elapsed = hook(world, "Stop")[0]
        rest(pid)
        return elapsed

    def step_beside(verdict):
        step()
        if verdict:
            wait_until(lambda: _verdict_runs(pid))
        else:
            hook(world, "Stop")
            rest(pid)
        elapsed = step()
        hook(world, "Stop")
        return elapsed

    def check(_):
        step()
        return command(world, SCRIPT, "check", "--all")[0]

    end(0)
    ms = medians(
        range(count(5)),
        incremental=lambda _: compiler.incremental(change),
        at_once=lambda _: end(0),
        later=lambda _: end(_SECONDS_BEFORE_THE_END),
        alone=lambda _: step_beside(verdict=False),
        beside=lambda _: step_beside(verdict=True),
        check=check,
    )
    tsc = ms["incremental"]
    yield Row(
        "check --all after an edit, server loaded", ms["check"], "ms", full, FULL, full * 0.85, "x 0.85"
    )
    yield Row("end of a turn, 3 s after an edit", ms["later"], "ms", tsc, INCREMENTAL, tsc / 4, "a quarter")
    yield Row(
        "end of a turn, straight after an edit", ms["at_once"], "ms", tsc, INCREMENTAL, tsc * 1.2, "x 1.2"
    )
    yield Row(
        "a step while a verdict runs", ms["beside"], "ms", ms["alone"], "alone", ms["alone"] * 1.5, "x 1.5"
    )
    world.write({name: files[name] for name in change})


def _verdict_runs(pid):
    for process in family(pid):
        with contextlib.suppress(psutil.Error):
            if "--incremental" in process.cmdline():
                return True
    return False


def _seconds_of_commands():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _long_turn(world, files, chance, compiler):
    """From a cold start, on ten files."""
    began = _seconds_of_commands()
    full = compiler.full()
    tsc, edits = _seconds_of_commands() - began, count(_TURN_EDITS)
    _forget(world)
    steps = [_harmless_edits(world, mutations.private_harmless(chance, files)) for _ in range(10)]
    ours = 0

    def counted(action, *arguments):
        nonlocal ours
        began = _seconds_of_commands()
        action(*arguments)
        ours += _seconds_of_commands() - began

    counted(hook, world, "SessionStart")
    for _ in range(edits):
        deadline = time.monotonic() + _SECONDS_APART
        counted(chance.choice(steps))
        time.sleep(max(0, deadline - time.monotonic()))
    end = timed(counted, hook, world, "Stop")
    ours += sum(sum(process.cpu_times()[:4]) for process in family(hub(world)))
    measure = f"CPU for a turn of {edits} edits, 5 s apart"
    yield Row(measure, ours, "s", tsc * edits, f"{FULL} after each", tsc * edits / 5, "a fifth")
    yield Row("the end of that turn", end, "ms", full, FULL)
