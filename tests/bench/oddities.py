"""Compares what an agent is told with `tsc`, over generated modules that are odd but valid.

python -m tests.bench.oddities [--count 2000] [--seed 1]
"""

import argparse
import contextlib
import json
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass

from tests.bench.accuracy import compiled, told
from tests.support import npm, oddities
from tests.support.world import OPTIONS, World

# Few enough for a report to list every error, and for the quick pass not to check the whole project.
_PER_STEP, _PER_PROJECT = 8, 250


@dataclass
class Result:
    """Errors are (file, code, (line, column))."""

    case: oddities.Case
    errors: set
    in_step: set
    by_the_end: set

    @property
    def missed(self):
        return self.errors - self.by_the_end

    @property
    def false(self):
        return (self.in_step | self.by_the_end) - self.errors


def _errors(world, cases):
    """What `tsc` finds once all are edited. As the cases are apart, one run judges them all."""
    world.write(
        {"tsconfig.json": json.dumps({"compilerOptions": OPTIONS | oddities.OPTIONS})} | oddities.SHARED
    )
    outputs = []
    for files in ([case.edit for case in cases], [case.files for case in cases]):
        for case, own in zip(cases, files, strict=True):
            world.write(case.files)
            world.write(own)
        outputs.append(compiled([npm.tsc(), "-p", "."], world.root))
    assert not outputs[1], f"some cases are not valid: {outputs[1][:5]}"
    return {(error.file, error.code, error.place) for error in outputs[0]}


def play(world, cases):
    errors = _errors(world, cases)
    world.commit()
    agent = world.agent().start()
    agent.read(next(iter(cases[0].files)))
    # A global's change checks every file, and would hide what is missed for the others in its step.
    for group in ([c for c in cases if not c.is_global], [c for c in cases if c.is_global]):
        for start in range(0, len(group), _PER_STEP):
            batch = group[start : start + _PER_STEP]
            step = agent.shell({name: text for case in batch for name, text in case.edit.items()})
            end = agent.stop()
            assert "could not" not in step + end and "more in" not in step + end, step + end
            agent.stop()
            found = [{(each.file, each.code, each.place) for each in told(text)} for text in (step, end)]
            assert all(_of(batch, each) == each for each in found), f"errors of other cases: {step}\n{end}"
            for case in batch:
                yield Result(case, *(_of([case], each) for each in (errors, *found)))


def _of(cases, errors):
    return {error for error in errors if any(error[0].startswith(f"{case.folder}/") for case in cases)}


def summary(results):
    breaking = [result for result in results if result.errors]
    late = [result for result in breaking if result.errors - result.in_step]
    missed, false = (sum(len(getattr(each, kind)) for each in results) for kind in ("missed", "false"))
    kinds = Counter(kind for result in late for kind in result.case.kinds).most_common(6)
    return (
        f"{len(results)} cases, {len(breaking)} breaking, {missed} errors missed, {false} false; only the "
        f"verdict caught {len(late)} ({len(late) / (len(breaking) or 1):.1%}), mostly with {dict(kinds)}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1, help="of the first case")
    args, results = parser.parse_args(), []
    seeds = range(args.seed, args.seed + args.count)
    for start in range(0, args.count, _PER_PROJECT):
        with tempfile.TemporaryDirectory() as folder, contextlib.closing(World(folder)) as world:
            for result in play(world, list(map(oddities.case, seeds[start : start + _PER_PROJECT]))):
                results.append(result)
                late = result.errors - result.in_step
                for label, errors in {"MISSED": result.missed, "FALSE": result.false, "late": late}.items():
                    if errors:
                        print(label, ", ".join(result.case.kinds), min(errors), flush=True)
    print(summary(results))
    sys.exit(any(result.missed or result.false for result in results))


if __name__ == "__main__":
    main()
