"""The whole `pull2push hook` process, the commands, and the memory of agents that share a backend."""

import contextlib
import random
import sys
import time

from tests.bench.lean import PULL, bare, proxied
from tests.bench.proxy import DEBOUNCE
from tests.bench.rows import SCRIPT, Row, command, family, hook, hub, medians, megabytes, project, rest
from tests.support import corpus, mutations, npm
from tests.support.peer import wait_until

_IDLE_SECONDS = 3


def rows():
    for name in ("zod", "effect"):
        with project(name) as world:
            files = corpus.texts(world.root)
            hook(world, "SessionStart")
            found = [*_private(world, files, random.Random(name))]
            if name == "effect":
                found += _commands(world, files)
                world.run("stop")
                found += _memory(world, random.Random(name).sample(mutations.sources(files), 20))
            for row in found:
                row.measure = f"{name}: {row.measure}"
                yield row


def edit(world, files, change, expected=""):
    """Times the hook of an edit that follows a read, as an agent's does. The edit is then undone.

    The budget is lifted here, so the time is that of the whole check.
    """
    ((name, _),), pid = change.items(), hub(world)
    hook(world, tool="Read", name=name)
    rest(pid)
    world.write(change)
    elapsed, output = hook(world, tool="Edit", name=name)
    assert expected in output and "still checking" not in output, output
    world.write({name: files[name]})
    hook(world, tool="Edit", name=name)
    hook(world, "Stop")
    rest(pid)
    return elapsed


def _private(world, files, chance):
    changes = [mutations.private_breakage(chance, files) for _ in range(20)]
    with bare(world) as floor:
        floor.open({name for change in changes for name in change}).by_pulling_all(*changes[0])
        edit(world, files, changes[0])
        ms = medians(
            changes[1:14],
            ours=lambda change: edit(world, files, change, "absent"),
            debounce=lambda change: floor.by_pulling_all(*change),
        )
    yield Row("hook, private edit", ms["ours"], "ms", ms["debounce"], DEBOUNCE, ms["debounce"] / 2, "half")


def _commands(world, files):
    ms = medians(
        range(41),
        python=lambda _: command(world, sys.executable, "-c", "pass")[0],
        hook=lambda _: hook(world)[0],
        status=lambda _: command(world, SCRIPT, "status")[0],
        help=lambda _: command(world, SCRIPT, "--help")[0],
    )
    yield Row("hook, nothing changed", ms["hook"], "ms", ms["python"], "Python", ms["python"] + 15, "+ 15 ms")
    yield Row("status", ms["status"], "ms", ms["python"], "Python")
    yield Row("--help", ms["help"], "ms", ms["python"], "Python")

    def check(change):
        world.write(change)
        elapsed, output = command(world, SCRIPT, "check")
        assert "absent" in output
        world.write({name: files[name] for name in change})
        return elapsed

    ms = medians(
        [mutations.private_breakage(random.Random(seed), files) for seed in range(3)],
        changed=check,
        tsc=lambda _: command(world, npm.tsc(), "-p", ".", codes=(1, 2))[0],
    )
    yield Row("check, one file changed", ms["changed"], "ms", ms["tsc"], "tsc -p .")


def _memory(world, names):
    """Each agent has the same 20 files open and checked."""
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(bare(world)).open(names) for _ in range(4)]
        for server in servers:
            server.replies(*(server.request(PULL, server.document(name)) for name in names))
        apart = megabytes(process for server in servers for process in family(server.process.pid))

    def join(session, **env):
        client = stack.enter_context(proxied(world, "--agent", **env)).open(names)
        client.hover(names[0])
        hook(world, tool="Read", name=names[0], session=session)
        rest(hub(world), client.pause)
        return family(client.process.pid)

    with contextlib.ExitStack() as stack:
        relays = join("1")
        own, *backend = family(hub(world))
        one = megabytes([own, *relays])
        relays += [process for session in "234" for process in join(session)]
        four = megabytes([own, *relays])
        yield Row("four agents: backends", len(world.running()), "", limit=1)
        yield Row("four agents: PSS", four + megabytes(backend), "MB", apart, "four bare", apart / 2, "half")
        yield Row("each further agent: PSS", (four - one) / 3, "MB", limit=12)
    world.run("stop")
    with contextlib.ExitStack() as stack:
        relays = join("1", PULL2PUSH_IDLE_MINUTES="0.02")
        wait_until(lambda: not world.running())
        time.sleep(_IDLE_SECONDS)
        yield Row(
            "one idle agent and the hub: PSS", megabytes([*relays, *family(hub(world))]), "MB", limit=50
        )
