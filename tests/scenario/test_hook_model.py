"""Random interleavings of two agents' steps and turns, the person's saves and crashes, against a model.

Every error has words of its own, so each report says exactly whose change it came from.
"""

import itertools
import re
import tempfile
from dataclasses import dataclass, field

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from tests.support.world import World, ended

NAMES = ["a.x", "b.x", "c.x"]
FILES, AGENTS = st.sampled_from(NAMES), st.sampled_from(["first", "second"])


@dataclass
class Mind:
    shown: set[str] = field(default_factory=set)
    raised: set[str] = field(default_factory=set)
    continuations: int = 0


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.world = World(self.folder.name)
        self.server = self.world.scripted()
        self.world.enable({"scripted": self.server}, extra="crosses_files = false")
        self.world.write(dict.fromkeys([*NAMES, "pull2push.toml"], ""))
        self.agents = {name: self.world.agent(name).start() for name in ("first", "second")}
        self.minds = {name: Mind() for name in self.agents}
        self.serials, self.crashes = itertools.count(), 0
        # By file: its error, and who wrote that.
        self.errors = {}

    def text(self, who, name, broken):
        self.errors.pop(name, None)
        if not broken:
            return f"good {next(self.serials)}"
        self.errors[name] = f"BAD {next(self.serials)}", who
        return self.errors[name][0]

    def open_errors(self, who):
        return {message for message, author in self.errors.values() if author == who}

    def hears(self, who, said):
        """After a step it knows all of its own open errors, each told once, and was blamed for no other."""
        mind, listed = self.minds[who], re.findall(r"error: (BAD \d+)", said)
        assert sorted(listed) == sorted(self.open_errors(who) - mind.shown), said
        assert "check" not in said
        mind.shown.update(listed)

    @rule(who=AGENTS, name=FILES, broken=st.booleans())
    def edit(self, who, name, broken):
        self.agents[who].prompt()  # or an earlier save of this file could be taken for the edit
        self.hears(who, self.agents[who].edit(name, self.text(who, name, broken)))

    @rule(who=AGENTS, name=FILES, broken=st.booleans())
    def command(self, who, name, broken):
        self.hears(who, self.agents[who].run(lambda: self.world.write({name: self.text(who, name, broken)})))

    @rule(name=FILES, broken=st.booleans())
    def save(self, name, broken):
        self.world.write({name: self.text("person", name, broken)})

    @rule(who=AGENTS)
    def compact(self, who):
        self.agents[who].send("SessionStart", source="compact")
        self.minds[who].shown.clear()
        self.hears(who, self.agents[who].read("pull2push.toml"))

    @rule(who=AGENTS)
    def end_turn(self, who):
        mind, listed = self.minds[who], set(re.findall(r"error: (BAD \d+)", self.agents[who].stop()))
        assert listed == (self.open_errors(who) - mind.raised if mind.continuations < 3 else set())
        mind.raised |= listed
        mind.continuations = mind.continuations + 1 if listed else 0

    @precondition(lambda self: self.crashes < 2 and self.server.processes)
    @rule()
    def crash(self):
        self.crashes += 1
        if not ended(self.server.processes[-1].pid):
            self.server.processes[-1].crash()

    def teardown(self):
        self.world.close()
        self.folder.cleanup()


@pytest.mark.large
@pytest.mark.timeout(0)
def test_each_agent_is_told_of_its_own_errors_and_of_no_others():
    # Real processes do not repeat their timing, so a failure cannot be shrunk.
    examples = settings.default.max_examples // 12
    chosen = settings(max_examples=examples, stateful_step_count=30, phases=[Phase.generate])
    run_state_machine_as_test(Machine, settings=chosen)
