"""Every command on a generated monorepo of 20,000 files, beside the same on a tenth of it."""

import contextlib
import os
import random
import threading

from tests.bench.agents import edit
from tests.bench.lean import PULL, Lean, bare
from tests.bench.rows import SCRIPT, Row, command, family, hook, hub, medians, megabytes, project, rest, timed
from tests.support import monorepo, npm
from tests.support.mcp import Mcp

SIZE = 20_000
_QUIET, _OVERHEAD = "hook, nothing changed", "private edit: hook over the server's own"


def rows():
    small, large = figures(SIZE // 10), figures(SIZE)
    limits = {_QUIET: (60, ""), _OVERHEAD: (small[_OVERHEAD] * 1.5, "x 1.5")}
    limits |= {measure: (50, "") for measure in large if measure.startswith("longest stall")}
    limits["hook, first edit, backend not started"] = 1500, ""
    for measure, figure in large.items():
        unit = "MB" if measure.startswith("memory") else "ms"
        yield Row(measure, figure, unit, small[measure], "on a tenth", *limits.get(measure, ()))


def figures(size):
    with project() as world:
        files = monorepo.generate(world, size)
        world.configure(warm_budget_seconds=600, cold_budget_seconds=600, stop_budget_seconds=600)
        modules = [name for name in files if not name.endswith("index.ts")]
        names = random.Random(size).sample(modules, size // 4)
        world.commit()
        world.git("checkout", "-qb", "other")
        world.write({name: files[name].replace("* 2", "* 3") for name in names})
        world.commit()
        world.git("checkout", "-q", "main")
        found = {"hook, session start": hook(world, "SessionStart")[0]}
        with _Stalls(world) as stalls:
            found |= stalls.during("cold start", _cold(world, files, names[0]))
            found |= stalls.during("other changes", _others(world, files, names[0]))
            found |= stalls.during("branch switch", _switch(world))
            found |= stalls.during("10,000 errors", _flood(world, files, names[0]))
            found |= stalls.during("commands", _commands(world, files, names[0]))
            found |= stalls.during("MCP tools", _tools(world, names[0]))
        found |= _edits(world, files, names[1:12])
        own, *backend = family(hub(world))
        found |= {"memory of the hub": megabytes([own]), "memory of the backend": megabytes(backend)}
        return found | dict(_compiler(world, files, names[0]))


class _Stalls(Lean):
    """Asks the hub what it can refuse at once, to see how long another client may be kept waiting."""

    def __init__(self, world):
        super().__init__(world, SCRIPT, "lsp", "--agent")
        self.call("ping", {})

    def during(self, activity, steps):
        done, waits = threading.Event(), [0]

        def ask():
            while not done.wait(0.02):
                waits.append(timed(self.call, "ping", {}))

        (thread := threading.Thread(target=ask)).start()
        try:
            found = dict(steps)
        finally:
            done.set()
            thread.join()
        return found | {f"longest stall of the hub: {activity}": max(waits)}


def _private(files, name):
    return {name: files[name].replace("* 2", "* absent")}


def _step(world, expected, event="PostToolBatch"):
    elapsed, output = hook(world, event)
    assert expected in output if expected else not output, output
    return elapsed


def _end(world):
    """The hub then rests, so that the next figure has no work of this one in it."""
    elapsed = _step(world, "", "Stop")
    rest(hub(world))
    return elapsed


def _cold(world, files, name):
    world.write(_private(files, name))
    yield "hook, first edit, backend not started", _step(world, "1 new error")
    world.write({name: files[name]})
    _step(world, "1 fixed")
    yield "the first end of a turn", _end(world)


def _others(world, files, name):
    shared, created = "packages/p0/src/m0.ts", os.path.join(os.path.dirname(name), "created.ts")
    for measure, change, expected in (
        ("private edit in the package that all use", _private(files, shared), "1 new error"),
        ("a file created", {created: "export const a: string = 1;\n"}, "1 new error"),
        ("a file deleted", {name: None}, "TS2307"),
        ("a JSON file that nothing imports", {"data.json": "{}"}, ""),
    ):
        world.write(change)
        yield f"hook, {measure}", _step(world, expected)
        world.write({each: files.get(each) for each in change})
        _step(world, expected and "fixed")
        yield f"the end of that turn: {measure}", _end(world)


def _switch(world):
    world.git("checkout", "-q", "other")
    yield "hook, branch switch of a quarter of the files", _step(world, "")
    world.git("checkout", "-q", "main")
    _step(world, "")
    _end(world)


def _flood(world, files, name):
    errors = "".join(f"export const wrong{n}: string = {n};\n" for n in range(10_000))
    world.write({name: files[name] + errors})
    yield "hook, a file gains 10,000 errors", _step(world, "10000 new errors")
    yield "hook, nothing changed since those", _step(world, "")
    world.write({name: files[name] + errors + "absent;\n"})
    yield "hook, one more error in that file", _step(world, "1 new error")
    world.write({name: files[name]})
    _step(world, "10001 fixed")
    _end(world)


def _commands(world, files, name):
    world.write(_private(files, name))
    for words in ("status", "config show", "--help", "check", f"check {name}", "check --all"):
        yield words.replace(name, "FILE"), command(world, SCRIPT, *words.split())[0]
    world.write({name: files[name]})
    _step(world, "")


def _tools(world, name):
    package, _, module = name.removesuffix(".ts").split("/")[1:]
    id = f"{package[1:]}_{module[1:]}"
    place = {"file": name, "symbol": f"make{id}"}
    calls = {
        "status": {},
        "workspace_folders": {},
        "diagnostics": {"files": [name]},
        **dict.fromkeys(("hover", "definition", "references", "call_hierarchy"), place),
        "type_hierarchy": {"file": name, "symbol": f"Item{id}"},
        "symbols": {"query": f"make{id}"},
        "rename": place | {"new_name": "renamed"},
        "rename_file": {"file": name, "new_path": os.path.join(os.path.dirname(name), "renamed.ts")},
        "code_actions": place,
        "format": {"file": name},
    }
    with contextlib.ExitStack() as stack:
        stack.callback((client := Mcp(world)).end)
        client.initialize().use("hover", **place)  # the first call loads the SDK
        for tool, arguments in calls.items():
            yield f"MCP {tool}", timed(lambda t=tool, a=arguments: client.use(t, **a))


def _compiler(world, files, name):
    """The baselines of the ends of turns. They come last, as they write into the project."""
    world.run("stop")
    for measure in ("tsc -b, first", "tsc -b, after a private edit"):
        yield measure, command(world, npm.tsc(), "-b")[0]
        world.write({name: files[name].replace("* 2", "* 4")})


def _edits(world, files, names):
    def own(name):
        """Its project is loaded first, as the hub's is."""
        server.open([name]).call(PULL, server.document(name))
        return server.by_pull(name)

    def exported(name):
        return edit(world, files, {name: files[name].replace("(id: number)", "(id: string)")}, "new error")

    rest(hub(world))
    with bare(world) as server:
        ms = medians(
            names,
            own=own,
            private=lambda name: edit(world, files, _private(files, name), "absent"),
            exported=exported,
            quiet=lambda _: hook(world)[0],
        )
    return {
        _QUIET: ms["quiet"],
        "private edit: the server's own": ms["own"],
        _OVERHEAD: ms["private"] - ms["own"],
        "hook, exported change": ms["exported"],
    }
