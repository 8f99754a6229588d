"""Whose error it is, and what is said when, against a scripted server."""

import pytest

from tests.support.peer import SILENT, Refusal
from tests.support.scripted import PULL

ALONE = "crosses_files = false"
FOREIGN = "pull2push: someone else's change, not yours, caused 1 error (at b.x:1:1)."


@pytest.fixture
def agent(world, server):
    world.enable({"scripted": server}, extra=ALONE)
    world.write({"a.x": "good", "b.x": "good", "pull2push.toml": ""})
    return world.agent().start()


def test_open_errors_continue_a_turn_once_and_then_the_person_hears_of_them(agent):
    assert "2 new errors" in agent.edit("a.x", "BAD one\nBAD two\n")
    assert agent.edit("b.x", "still good") == ""
    # Another hook has made this turn continue.
    reason = agent.send("Stop", stop_hook_active=True)["reason"]
    assert "a.x:1:1 error: BAD one" in reason and "a.x:2:1 error: BAD two" in reason
    agent.prompt()  # some clients send the reason as a prompt
    assert agent.send("Stop") == {"systemMessage": "pull2push: the agent left 2 errors (first at a.x:1:1)."}
    assert agent.edit("a.x", "moved\nBAD two\n") == "pull2push: 1 fixed, 1 still there."
    assert agent.send("Stop") == {}


def test_a_save_just_before_a_command_is_the_persons(world, agent):
    world.write({"b.x": "BAD draft"})
    head, own, foreign = agent.run(lambda: world.write({"a.x": "BAD own"})).splitlines()
    assert ("1 new error" in head, own, foreign) == (True, "a.x:1:1 error: BAD own", FOREIGN)
    assert agent.edit("a.x", "good") == "pull2push: 1 fixed, none still there."
    assert agent.send("Stop") == {}


def test_a_question_ends_at_once_whatever_the_server_does(world, server, agent):
    server.handlers[PULL] = lambda *_: SILENT
    world.enable({"scripted": server}, extra=ALONE, stop_budget_seconds=3000)
    world.write({"b.x": "BAD draft"})
    agent.prompt()
    assert agent.send("Stop") == {}


def test_what_the_person_does_after_interrupting_a_command_is_not_the_agents(world, agent):
    agent.send("PreToolUse", tool_name="Bash", tool_input={"command": "make"})
    world.write({"b.x": "BAD draft"})
    agent.prompt()
    assert agent.edit("a.x", "still good") == FOREIGN
    assert agent.stop() == ""


def test_a_command_that_never_reports_back_still_counts(world, agent):
    agent.send("PreToolUse", tool_name="Bash", tool_input={"command": "make"})
    world.write({"a.x": "BAD"})
    assert "a.x:1:1 error: BAD" in agent.stop()


def test_of_two_edits_at_once_both_are_the_agents(world, agent):
    world.write({"a.x": "BAD first", "b.x": "BAD second"})
    said = "".join(agent.step("Write", file_path=str(world.root / name)) for name in ("a.x", "b.x"))
    assert said.count("error: BAD first") == said.count("error: BAD second") == 1
    assert "leave 2 errors" in agent.stop()


def test_a_sibling_is_not_blamed_and_the_parent_is(world, agent):
    agent.send("PreToolUse", tool_name="Agent")
    writer, runner = world.agent(agent="writer"), world.agent(agent="runner")
    assert runner.run(lambda: writer.edit("b.x", "BAD")) == FOREIGN
    assert runner.send("SubagentStop") == {}
    assert "b.x:1:1 error: BAD" in writer.send("SubagentStop")["reason"]
    assert "b.x:1:1 error: BAD" in agent.step("Agent")


def test_plan_mode_never_continues(agent):
    agent.edit("a.x", "BAD")
    assert list(agent.send("Stop", permission_mode="plan")) == ["systemMessage"]


@pytest.mark.large
def test_an_agent_that_keeps_making_errors_is_let_go(agent):
    def attempt(number):
        agent.edit("a.x", f"BAD {'x' * number}")
        return bool(agent.stop())

    assert [attempt(number) for number in range(1, 5)] == [True, True, True, False]


def test_open_errors_are_told_again_after_a_compaction_and_by_a_new_hub(world, agent):
    agent.edit("a.x", "BAD open\nBAD mended")
    agent.send("SessionStart", source="compact")
    assert agent.read("b.x").count(" error: BAD") == 2
    assert agent.read("b.x") == ""
    world.run("stop")
    world.write({"a.x": "\nBAD open\nBAD of the person"})
    agent.send("SessionStart", source="resume")
    assert agent.read("b.x").splitlines()[1:] == ["a.x:2:1 error: BAD open", "  | BAD open"]
    assert agent.read("b.x") == ""


@pytest.mark.parametrize("feedback", ["turn", "none"])
def test_feedback_can_wait_for_the_end_of_the_turn_or_be_off(world, server, agent, feedback):
    world.write({"pull2push.toml": f'feedback = "{feedback}"'})
    assert agent.edit("a.x", "BAD") == ""
    assert ("a.x:1:1 error: BAD" in agent.stop()) == bool(server.processes) == (feedback == "turn")


def test_a_later_turn_is_not_silent_on_a_failure_that_lasts(server, agent):
    def refuse(*_):
        raise Refusal(-32603, "out of order")

    server.handlers[PULL] = refuse
    assert "out of order" in agent.edit("a.x", "one")
    assert agent.send("Stop") == {}
    assert agent.run(lambda: agent.world.write({"a.x": "two"})) == ""
    assert "out of order" in agent.send("Stop")["systemMessage"]
    assert agent.send("Stop") == {}
