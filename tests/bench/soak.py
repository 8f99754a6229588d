"""A soak on the real TypeScript 7: `python -m tests.bench.soak [EDITS [KILLS]]`.

Eight agents in three worktrees and an editor each edit a module of their own, and after every edit wait to be
shown exactly the error that it causes in another file. Those with a hook often end their turn, which runs
the verdict. Meanwhile backends, relays and the hub are killed. The hub is spared in the first half,
so that its memory can be compared with itself.
"""

import contextlib
import copy
import itertools
import json
import random
import re
import sys
import tempfile
import threading
import time
from collections import Counter

import psutil

from tests.bench import rows
from tests.support.peer import wait_until
from tests.support.world import World, descendants, ended

AGENTS, WORKTREES, EDITS_PER_TURN = 8, 3, 20


def library(serial):
    return f'export const value = "v{serial}";\n'


def marks(text):
    return re.findall(r'"v(\d+)"', text)


class Listener:
    """An editor, or an agent without hooks."""

    def __init__(self, world, number, mode):
        self.world, self.mode, self.lock = world, mode, threading.Lock()
        self.library, self.user = f"lib{number}.ts", f"use{number}.ts"
        self.connect()

    def connect(self):
        self.client = self.world.spawn(self.mode)
        self.client.initialize(processId=self.client.process.pid)  # or it would pass for the hooks' client
        self.client.open(self.library)
        self.client.open(self.user)

    def kill(self):
        with self.lock:
            self.client.process.kill()
            self.client.end()
            self.connect()

    def edit(self, serial, counts):
        with self.lock:
            client = self.client
            (client.change if self.mode == "--editor" else client.edit)(self.library, library(serial))
            asked = client.request("textDocument/hover", client.at(self.library, 0, 14))
            counts["requests"] += 1
            reply = client.reply_to(asked)
            counts["error replies"] += "error" in reply
            assert "error" in reply or f"v{serial}" in json.dumps(reply), "a stale hover"
            client.until(lambda: marks(str(client.view.get(client.uri(self.user)))) == [str(serial)])
            client.forget()


class Hooked:
    """An agent that is told by its hook."""

    def __init__(self, world, number):
        self.agent, self.number = world.agent(f"agent {number}").start(), number

    def edit(self, serial, counts):
        world, name = self.agent.world, f"lib{self.number}.ts"
        world.write({name: library(serial)})
        text = self.agent.step("Edit", file_path=str(world.root / name))
        if not self.own(text):
            counts["not within the step"] += 1
            text = self._told_later(text, serial)
        assert self.own(text) == [str(serial)], f"stale or repeated: {text}"
        if serial % EDITS_PER_TURN == 0:
            counts["turns"] += 1
            while text := self.agent.stop():
                assert self.own(text) in ([], [str(serial)]), f"stale at the end of a turn: {text}"

    def _told_later(self, text, serial):
        said = [text]

        def is_told():
            answer = self.agent.send("Stop")
            said.append(answer.get("reason") or answer.get("systemMessage", ""))
            return self.own(said[-1])

        try:
            wait_until(is_told)
        except AssertionError:
            raise AssertionError(f"agent {self.number} missed v{serial}: {[*dict.fromkeys(said)]}") from None
        return said[-1]

    def own(self, text):
        return marks(" ".join(line for line in text.splitlines() if line.startswith(f"use{self.number}.ts")))


def gauge(pid):
    process = psutil.Process(pid)
    return {"MB": round(process.memory_info().rss / 2**20, 1), "descriptors": process.num_fds()}


def soak(world, edits, kills):
    use = 'import {{ value }} from "./lib{}";\nexport const wrong: "never" = value;\n'
    for number in range(AGENTS + 1):
        world.write({f"lib{number}.ts": library(0), f"use{number}.ts": use.format(number)})
    world.typescript({}, git=True)
    world.configure(warm_budget_seconds=1, cold_budget_seconds=10)
    trees = [copy.copy(world) for _ in range(WORKTREES)]
    for number, tree in enumerate(trees[1:]):
        tree.root = world.folder / f"worktree{number}"
        world.git("worktree", "add", "-q", "--detach", tree.root)
    workers = [
        Hooked(trees[n % WORKTREES], n) if n % 2 else Listener(trees[n % WORKTREES], n, "--agent")
        for n in range(AGENTS)
    ]
    relays, editor = (
        [worker for worker in workers if isinstance(worker, Listener)],
        Listener(world, AGENTS, "--editor"),
    )
    deaf = Listener(world, 0, "--agent").client
    deaf.reading.clear()

    serials, chance, counts, seen = itertools.count(1), random.Random(1), Counter(), set()
    faults, gauges = [], {}

    def work(worker, count):
        try:
            while not faults and (count := count - 1) >= 0:
                worker.edit(next(serials), counts)
                counts["edits"] += 1
        except Exception as error:
            faults.append(f"{type(worker).__name__}: {error}")

    def family():
        """The hub and the editor's proxy, and their servers."""
        owners = [hub["pid"] for hub in world.status()["hubs"]] + [editor.client.process.pid]
        compilers = []
        for owner in owners:
            with contextlib.suppress(psutil.NoSuchProcess):
                seen.update(rows.family(owner))
                compilers += [
                    pid for pid, words in descendants(owner, "cmdline").items() if words[1:2] == ["--lsp"]
                ]
        return owners[:-1], compilers

    def kill(kinds):
        kind = chance.choice(kinds)
        if kind == "relay":
            chance.choice(relays).kill()
        else:
            with contextlib.suppress(psutil.Error):
                psutil.Process(chance.choice(wait_until(lambda: family()[kind == "backend"]))).kill()
        counts[f"{kind} kills"] += 1

    def phase(name, share, killed, kinds):
        first, count = counts["edits"], int(edits * share)
        threads = [
            threading.Thread(target=work, args=(worker, -(-count // (AGENTS + 1))))
            for worker in (*workers, editor)
        ]
        for thread in threads:
            thread.start()
        for number in range(killed):
            due = first + count * number / (killed + 1)
            wait_until(lambda due=due: faults or counts["edits"] >= due, 300)
            kill(kinds)
        for thread in threads:
            thread.join()
        assert not faults, faults
        (hub,), backends = wait_until(lambda: all(found := family()) and found)
        largest = max(gauge(pid)["MB"] for pid in backends)
        gauges[name] = {
            "hub": gauge(hub),
            "editor": gauge(editor.client.process.pid),
            "largest backend MB": largest,
            "verdicts of this hub": sum(each["verdicts"] for each in world.status()["projects"]),
        }

    began = time.monotonic()
    phase("after warm-up", 0.1, 0, [])
    phase("halfway", 0.4, kills * 2 // 5, ["backend", "relay"])
    phase("at the end", 0.5, kills - kills * 2 // 5, ["backend", "relay", "hub"])
    world.close()
    with contextlib.suppress(AssertionError):
        wait_until(lambda: all(not process.is_running() or ended(process.pid) for process in seen), 10)
    orphans = [process.pid for process in seen if process.is_running() and not ended(process.pid)]
    return {
        "seconds": round(time.monotonic() - began),
        **counts,
        "orphans": orphans,
        **gauges,
    }


def main(edits=10_000, kills=100):
    with tempfile.TemporaryDirectory() as folder:
        world = World(folder)
        try:
            result = soak(world, edits, kills)
        finally:
            world.close()
    print(json.dumps(result, indent=2))
    return bool(result["orphans"])


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
