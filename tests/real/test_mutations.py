"""Small parts of `tests.bench.accuracy` and `tests.bench.oddities`: an agent is told what `tsc` finds new."""

import sys
from itertools import islice

import pytest

from tests.bench import oddities
from tests.bench.accuracy import BLINDS, Error, Run, judge, shares
from tests.support import npm
from tests.support.oddities import case


def played(run, count):
    trials = list(islice(run.trials(), count))
    assert [trial for trial in trials if trial.missed or trial.false] == []
    assert sum(bool(trial.found) for trial in trials) > count / 4
    return trials


@pytest.mark.parametrize(
    ("project", "count"), [("monorepo", 26), pytest.param("rxjs", 14, marks=pytest.mark.large)]
)
def test_the_hook_agrees_with_tsc(world, project, count):
    assert not any(trial.withdrawn for trial in played(Run(world, project, seed=1), count))


@pytest.mark.large
def test_it_agrees_without_the_api_too(world):
    played(Run(world, "monorepo", seed=2, tsc=npm.older_tsc()), 20)


@pytest.mark.large
@pytest.mark.parametrize("blind", BLINDS)
def test_it_agrees_by_the_end_of_the_turn_with_the_quick_pass_blinded(world, blind):
    if blind == "events" and sys.platform != "linux":
        pytest.skip("only inotify is blinded")
    trials = played(Run(world, "monorepo", seed=3, blind=blind), 22)
    assert shares(trials)[0] < 0.9, "the quick pass was not blinded"


def test_odd_modules_are_judged_as_by_tsc(world):
    results = list(oddities.play(world, list(map(case, range(48)))))
    assert [result for result in results if result.missed or result.false] == []
    assert sum(bool(result.in_step) for result in results) > 24


def test_the_comparison_finds_both_kinds_of_fault():
    old, new = Error("a.ts", 1, "old", "x", (1, 1)), Error("a.ts", 2, "new", "y", (2, 1))
    states = [({}, [old]), ({}, [old, new])]
    assert judge(states, "a.ts:2:1 error TS2: new") == ([], [])
    assert judge(states, "a.ts:1:1 error TS1: old") == ([new[:3]], [old[:4]])
    assert judge(states, "a.ts:2:1 error TS2: new\n" * 2)[1]
    assert judge(states, "pull2push: 1 new error") == ([], [])
    assert judge(states, "pull2push: 2 new errors")[1]
