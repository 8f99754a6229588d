"""Authorship under git, and the size of reports, on the real TypeScript 7."""

import re
import sys

import pytest

from tests.support import npm

PRICE = "export const price = (cents: number) => cents;\n"
STRICTER = PRICE.replace("number", "string")
CALLER = 'import { price } from "./price";\nexport const total = price(1);\n'
BROKEN = "export const wrong: number = 'text';\n"
large = pytest.mark.large


@pytest.fixture(autouse=True)
def project(world):
    world.typescript({"price.ts": PRICE, "notes.ts": "export {};\n"}, git=True)


def branch(world, *commits):
    world.git("checkout", "-qb", "other")
    for files in commits:
        world.write(files)
        world.commit()
    world.git("checkout", "-q", "main")


def blamed(text):
    return sorted(set(re.findall(r"^(\S+):\d+:\d+ error", text, re.MULTILINE)))


def git_step(agent, *words):
    return agent.run(lambda: agent.world.git(*words))


@pytest.mark.parametrize(
    "words",
    [
        ("checkout", "-q", "other"),
        pytest.param(("merge", "-q", "--no-ff", "-m", "merge", "other"), marks=large),
        pytest.param(("reset", "-q", "--hard", "other"), marks=large),
        pytest.param(("checkout", "other", "--", "old.ts"), marks=large),
        pytest.param(("cherry-pick", "other~1"), marks=large),
    ],
    ids=["switch", "merge", "reset", "one file", "pick"],
)
def test_what_a_commit_already_had_is_not_the_agents(world, words):
    branch(world, {"old.ts": BROKEN}, {"old.ts": f"{BROKEN}// a note\n"})
    world.git("commit", "-q", "--allow-empty", "-m", "meanwhile")
    agent = world.agent().start()
    said = "pull2push: the commit or stash that git brought back already had 1 error (at old.ts:1:14)."
    assert git_step(agent, *words) == said
    assert agent.send("Stop") == {}


@large
@pytest.mark.parametrize("committed", [True, False], ids=["merge", "uncommitted edit"])
def test_what_only_the_combination_breaks_is_the_agents(world, committed):
    branch(world, {"cart.ts": CALLER, "old.ts": BROKEN})
    agent = world.agent().start()
    assert agent.edit("price.ts", STRICTER) == ""
    if committed:
        git_step(agent, "commit", "-qam", "stricter")
    words = ("merge", "-q", "-m", "merge", "other") if committed else ("checkout", "-q", "other")
    assert blamed(git_step(agent, *words)) == blamed(agent.stop()) == ["cart.ts"]


@pytest.mark.skipif(sys.platform == "win32", reason="the wrapper is a shell script")
def test_an_error_after_a_branch_switch_is_told_without_waiting_for_the_checker(world):
    wrapper = world.folder / "tsc"
    wrapper.write_text(f'#!/bin/sh\n[ "$1" = --lsp ] && exec "{npm.tsc()}" "$@"\nexec sleep 600\n')
    wrapper.chmod(0o755)
    world.home.env["PULL2PUSH_TSC"] = str(wrapper)
    branch(world, {"cart.ts": CALLER, "words.md": "more"})
    agent = world.agent().start()
    assert git_step(agent, "checkout", "-q", "other") == ""
    assert blamed(agent.edit("price.ts", STRICTER)) == ["cart.ts"]


def test_committing_an_error_does_not_make_it_old(world):
    def edit_and_commit():
        world.write({"new.ts": BROKEN})
        world.commit()

    agent = world.agent().start()
    assert blamed(agent.run(edit_and_commit)) == blamed(agent.stop()) == ["new.ts"]


@large
def test_a_stash_brings_back_the_persons_errors_as_old_and_the_agents_as_its_own(world):
    world.write({"notes.ts": BROKEN, "untracked.ts": BROKEN})
    agent = world.agent().start()
    assert blamed(agent.edit("price.ts", PRICE + BROKEN)) == ["price.ts"]
    assert "1 fixed" in git_step(agent, "stash", "-u")
    assert world.run("check", "--all").returncode == 0  # until a verdict has seen them go, they just stay old
    said = git_step(agent, "stash", "pop")
    assert "already had 2 errors" in said
    assert blamed(said) == blamed(agent.stop()) == ["price.ts"]


@large
def test_changes_of_two_authors_that_are_checked_together_are_told_apart(world):
    tax, bill = PRICE.replace("price", "tax"), CALLER.replace("price", "tax")
    world.write({"cart.ts": CALLER, "tax.ts": tax, "bill.ts": bill})
    agent = world.agent().start()
    world.write({"tax.ts": tax.replace("number", "string")})
    said = agent.edit("price.ts", STRICTER)
    assert "not yours, caused 1 error (at bill.ts:2:26)" in said
    assert blamed(said) == blamed(agent.stop()) == ["cart.ts"]


@large
@pytest.mark.parametrize("tool", ["edit", "command"])
def test_a_change_to_an_ignored_file_is_the_agents_too(world, tool):
    world.write({".gitignore": "price.ts\n", "cart.ts": CALLER})
    world.git("rm", "-q", "--cached", "price.ts")
    world.commit()
    agent = world.agent().start()
    if tool == "edit":
        agent.edit("price.ts", STRICTER)
    else:
        agent.run(lambda: world.write({"price.ts": STRICTER}))
    assert blamed(agent.stop()) == ["cart.ts"]


@large
def test_a_check_that_the_persons_draft_cuts_short_is_not_passed_as_clean(world):
    agent = world.agent().start()
    world.write({"draft.ts": "export const half = ("})
    agent.prompt()
    said = agent.edit("price.ts", STRICTER)
    ending = agent.send("Stop")
    assert "decision" not in ending
    assert "did not check price.ts: tsc stops at the error in draft.ts:1" in said + ending.get(
        "systemMessage", ""
    )


@large
def test_a_syntax_error_of_the_agents_needs_no_such_remark(world):
    agent = world.agent().start()
    said = agent.edit("price.ts", "export const half = (") + agent.stop()
    assert blamed(said) == ["price.ts"] and "did not check" not in said


@large
def test_one_signature_and_ten_callers_cost_at_most_1400_characters(world):
    callers = {
        f"src/orders/caller{n}.ts": f'import {{ price }} from "../../price";\n'
        f"export const total{n} = (count: number) => price(count * {n});\n"
        for n in range(10)
    }
    world.write(callers)
    agent = world.agent().start()
    said = [agent.edit("price.ts", "export const price = (cents: number, unit: string) => cents + unit;\n")]
    assert blamed(said[0]) == list(callers)
    assert said[0].count("Expected 2 arguments") == 1
    assert all(text.splitlines()[1] in said[0] for text in list(callers.values())[:5])
    said += [agent.edit(name, text.replace(");\n", ', "EUR");\n')) for name, text in callers.items()]
    assert said[-1] == "pull2push: 1 fixed, none still there."
    assert agent.send("Stop") == {}
    assert len("".join(said)) <= 1400
