"""The way in which macOS and Windows watch the disk, run on Linux beside inotify."""

import contextlib
import itertools

from tests.bench.rows import SCRIPT, Row, command, count, hook, hub, medians, project, rest
from tests.bench.scale import SIZE
from tests.support import monorepo

_GLOBAL, _USERS = "global.d.ts", 1000


@contextlib.contextmanager
def _twins(lay_out):
    """The same project twice, each with its hub and a first verdict: with inotify, and with watchfiles."""
    with project() as inotify, project() as events:
        inotify.home.env.pop("PULL2PUSH_WATCHER", None)
        events.home.env["PULL2PUSH_WATCHER"] = "events"
        for world in (inotify, events):
            files = lay_out(world)
            world.configure(warm_budget_seconds=600, cold_budget_seconds=600, stop_budget_seconds=600)
            world.commit()
            hook(world, "SessionStart")
            command(world, SCRIPT, "check", "--all")
        yield files, inotify, events


def _compared(measure, rounds, action, inotify, events, factor=None, limit=None):
    def rested(world):
        def timing(_):
            elapsed = action(world)
            hook(world, "Stop")
            rest(hub(world))
            return elapsed

        timing(None)
        return timing

    ms = medians(range(count(rounds)), inotify=rested(inotify), events=rested(events))
    limit, rule = (ms["inotify"] * factor, f"x {factor}") if factor else (limit, "")
    return Row(measure, ms["events"], "ms", ms["inotify"], "with inotify", limit, rule)


def rows():
    yield from _many_files()
    yield _global_edit()


def _many_files():
    name, serials = "packages/p50/src/m7.ts", itertools.count(3)

    def write(world):
        world.write({name: files[name].replace("* 2", f"* {next(serials)}")})

    def step(world):
        write(world)
        return hook(world, tool="Edit", name=name)[0]

    def check(world):
        write(world)
        return command(world, SCRIPT, "check", "--all")[0]

    with _twins(lambda world: monorepo.generate(world, SIZE)) as (files, *twins):
        yield _compared("20,000 files: a quiet step", 9, lambda world: hook(world)[0], *twins, limit=60)
        yield _compared("20,000 files: a private edit", 5, step, *twins)
        yield _compared("20,000 files: check --all after an edit", 5, check, *twins, factor=1.2)


def _global_edit():
    serials = itertools.count()

    def lay_out(world):
        users = {f"src/{n % 20}/user{n}.ts": "export const rate: number = RATE;\n" for n in range(_USERS)}
        world.typescript(users | {_GLOBAL: "declare const RATE: number;\n"})

    def step(world):
        world.write({_GLOBAL: f"declare const RATE: {next(serials)};\n"})
        return hook(world)[0]

    with _twins(lay_out) as (_, *twins):
        return _compared("1,000 files: an edit that reaches them all", 7, step, *twins)
