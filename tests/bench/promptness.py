"""How many errors come within the step, under the default budgets, on a project of 1,223 files."""

import itertools
import os

from tests.bench.accuracy import Run, shares
from tests.bench.rows import Row, count, hub, project, rest
from tests.support import corpus


def rows():
    with project() as world:
        run = Run(world, corpus.LARGE, os.environ.get("BENCH_SEED", "11"))
        # The first step has a longer budget, which would flatter.
        name, text = next((n, text) for n, text in run.states[0][0].items() if n.endswith(".ts"))
        for ending in ("\n", ""):
            run.agent.shell({name: text + ending})
            run.agent.stop()
        rest(hub(world))
        trials = list(itertools.islice(run.trials(), count(30)))
    by_error, by_mutation = shares(trials)
    errors, breaking = sum(trial.found for trial in trials), sum(bool(trial.found) for trial in trials)
    yield Row(f"of {errors} errors, not within the step", 100 * (1 - by_error), "%", limit=5)
    yield Row(
        f"of {breaking} breaking mutations, not wholly within it", 100 * (1 - by_mutation), "%", limit=1
    )
    yield Row("missed or false", sum(len(t.missed + t.false + t.withdrawn) for t in trials), "", limit=0)
