"""What each agent's adapter costs, and an edit in the real opencode beside its own TypeScript check."""

import json
import statistics
import sys

from pull2push import clients
from pull2push.agent.events import Answer
from tests.bench.rows import HOOK, Row, command, medians, project, timed
from tests.support import agents, npm
from tests.support.clients import Home
from tests.support.recorded import AGENTS, recorded

ROUNDS = 21
SOURCE = "export function price(cents: number) {\n  return absent0;\n}\n"


def rows(rounds=ROUNDS):
    with project() as world:
        world.typescript({"price.ts": SOURCE}, git=True)
        for name in AGENTS:
            yield _adapter(world, name, rounds)
        yield from _starts(world, rounds)
    yield _opencode(rounds)


def _adapter(world, name, rounds):
    events = recorded(name, world.root)
    data = json.dumps(events.get("edit") or events["apply-patch"]).encode()

    def translate():
        message = clients.receive(data, AGENTS[name].env, None)
        message.event(str(world.root))
        message.reply(Answer("price.ts:1:1 error TS2322: Type 'Set<string>' is not a number."))

    median = statistics.median(timed(translate) for _ in range(rounds))
    return Row(f"{name}: read an edit and write its answer", median, limit=1)


def _starts(world, rounds):
    """Whole processes, in the order of a turn in which nothing changes."""
    events = recorded("gemini", world.root)

    def hook(name):
        event = json.dumps(events[name]).encode()
        return lambda _: command(world, *HOOK, "--client", "gemini", stdin=event)[0]

    hook("session-start")(None)
    ms = medians(range(rounds), turn=hook("prompt"), command=hook("before-bash"), step=hook("bash-failed"))
    for start in ("turn", "command"):
        yield Row(
            f"hook, a {start}'s start", ms[start], "ms", ms["step"], "a quiet step", ms["step"] + 2, "+ 2 ms"
        )


def _opencode(rounds):
    own_server = {"command": [str(npm.tsc()), "--lsp", "--stdio"], "extensions": [".ts"]}
    own = _edits(agents.Opencode(lsp={"typescript": own_server}), rounds, set_up=False)
    ours = _edits(agents.Opencode(lsp=False), rounds, set_up=True)
    return Row("opencode: a breaking edit", ours, "ms", own, "its own check", own + 25, "+ 25 ms")


def _edits(agent, rounds, set_up):
    """The median time from the model's edit to the next request, which must have that edit's error."""
    with project() as world:
        world.home = Home(world.home.path, *agent.programs())
        world.typescript({"price.ts": SOURCE}, git=True)
        if set_up:
            world.home.run(sys.executable, "-m", "pull2push", "setup", "-y")
        price = world.root / "price.ts"
        edits = [agent.edit(price, f"absent{n};", f"absent{n + 1};") for n in range(rounds + 1)]
        seen = agent.run(world.home, world.root, [agent.read(price), *edits])
        for number, text in enumerate(seen[2 : rounds + 2], 2):
            assert f"Cannot find name 'absent{number}'" in text, text
        return statistics.median(seen.milliseconds[2 : rounds + 2])
