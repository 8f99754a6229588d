"""Launch time, memory and the cost of a warm call of `pull2push mcp`."""

import contextlib
import statistics

import psutil

from tests.bench.rows import Row, hub, medians, megabytes, project, timed
from tests.support import npm
from tests.support.mcp import Mcp
from tests.support.world import Lsp

FILE, SYMBOL = "src/internal/Subject.ts", "AnonymousSubject"


def _megabytes(*pids):
    return megabytes(map(psutil.Process, pids))


def _launches(world, clients):
    def launch():
        clients.append(Mcp(world).initialize())
        clients[-1].tools()

    cold = []
    for _ in range(5):
        while clients:
            clients.pop().end()
        world.run("stop")
        cold.append(timed(launch))
    pid = hub(world)
    alone = _megabytes(pid, clients[0].process.pid)
    warm = [timed(launch) for _ in range(10)]
    together = _megabytes(pid, *(client.process.pid for client in clients))
    yield Row("launch to the list of tools, no hub", statistics.median(cold))
    yield Row("launch to the list of tools, with a hub", statistics.median(warm))
    yield Row("an idle client and the hub: PSS", alone, "MB")
    yield Row("each further client: PSS", (together - alone) / len(warm), "MB")
    yield Row("the first call, which loads the SDK", timed(clients[0].use, "status"))
    yield Row("that client and the hub: PSS", _megabytes(pid, clients[0].process.pid), "MB")


def _calls(world, client):
    """The same request through MCP and straight to a second compiler, in turns."""
    lines = (world.root / FILE).read_text().split("\n")
    line = next(number for number, text in enumerate(lines) if f"class {SYMBOL}" in text)
    column = lines[line].index(SYMBOL)
    bare = Lsp(world, [npm.tsc(), "--lsp", "--stdio"], world.home.env)
    bare.handlers["client/registerCapability"] = lambda *_: None
    bare.initialize(initializationOptions={"logVerbosity": 5}).open(FILE)
    at, place = bare.at(FILE, line, column), {"file": FILE, "line": line + 1, "column": column + 1}
    pairs = {
        "hover": (place, "hover", at),
        "references": (place, "references", at | {"context": {"includeDeclaration": True}}),
        "diagnostics": ({"files": [FILE]}, "diagnostic", {"textDocument": at["textDocument"]}),
    }

    def row(tool, arguments, method, params):
        ms = medians(
            range(61),
            own=lambda _: timed(bare.call, f"textDocument/{method}", params),
            ours=lambda _: timed(lambda: client.use(tool, **arguments)),
        )
        return Row(tool, ms["ours"], "ms", ms["own"], "the server's own")

    try:
        return [row(tool, *pair) for tool, pair in pairs.items()]
    finally:
        bare.end()


def rows():
    clients = []
    with project("rxjs") as world, contextlib.ExitStack() as cleanup:
        cleanup.callback(lambda: [client.end() for client in clients])
        yield from _launches(world, clients)
        yield from _calls(world, clients[0])
