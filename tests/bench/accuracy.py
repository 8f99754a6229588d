"""Compares what the hook reports with the new errors of `tsc`, over seeded mutations.

python -m tests.bench.accuracy [PROJECT...] [--count 60] [--seed 1] [--older] [--blind WAY]
"""

import argparse
import itertools
import random
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

from pull2push.core import restarts
from tests.support import corpus, mutations, npm
from tests.support.world import World

_TSC_LINE = re.compile(r"^(\S.*?)\((\d+),(\d+)\): error TS(\d+): (.*)", re.MULTILINE)
_HOOK_LINE = re.compile(r"^(\S.*?):(\d+):(\d+) error TS(\d+): (.*)", re.MULTILINE)
# After a syntax error `tsc` checks no types. After a declaration error `tsc -b` writes no output for the
# file, and blames every project that uses it.
_BLINDING = {*range(1002, 1192), *range(1434, 1444), *range(4000, 4095), 2742, 2883, 7056}
OVERTAKEN, KILLED, REVERT = "second edit mid-check", "killed backend", "revert"
BLINDS = ("events", "imports", "api")


class Error(NamedTuple):
    file: str
    code: int
    message: str
    source: str
    place: tuple[int, int]


@dataclass
class Trial:
    kind: str
    files: list[str]
    # How many new errors the step reported, and the end of the turn.
    in_step: int
    found: int
    missed: list
    false: list
    # Those that were false in the step, and that the end of the turn took back or put right.
    withdrawn: list
    seconds: float
    said: str


def compiled(command, root):
    """The errors of a run of `tsc`, without their source lines. Two that it prints alike are one."""
    output = subprocess.run([*command, "--pretty", "false"], cwd=root, capture_output=True, encoding="utf-8")
    return list(dict.fromkeys(_errors(_TSC_LINE, output.stdout)))


def told(text):
    return _errors(_HOOK_LINE, text)


def _errors(pattern, text):
    rows = pattern.findall(text)
    return [
        Error(name, int(code), said, "", (int(line), int(column))) for name, line, column, code, said in rows
    ]


class Compiler:
    """Runs `tsc` on a copy, so that its output and its reading never touch the project under test."""

    def __init__(self, name, folder, tsc):
        folder.mkdir()
        self._tsc = tsc
        self._copy, self._build = World(folder), name == "monorepo"
        corpus.lay_out(name, self._copy.root)
        self._files = corpus.texts(self._copy.root)

    def errors(self, files):
        self._copy.write(difference(self._files, files))
        self._files, root = files, self._copy.root
        for output in root.glob("packages/*/dist"):
            shutil.rmtree(output)
        errors = compiled([self._tsc, *(["-b", "--force"] if self._build else ["-p", "."])], root)
        lines = {name: files.get(name, "").split("\n") for name in {error.file for error in errors}}
        return [e._replace(source="".join(lines[e.file][e.place[0] - 1 : e.place[0]])) for e in errors]


def difference(old, new):
    return {name: new.get(name) for name in sorted(old.keys() | new.keys()) if old.get(name) != new.get(name)}


def applied(files, change):
    return {name: text for name, text in (files | change).items() if text is not None}


def fresh(before, after, width):
    """How many more errors there are of each kind. A kind is an error's first `width` fields."""
    (old_files, old), (new_files, new) = before, after
    homes = {new_files[name]: name for name in new_files.keys() - old_files.keys()}
    moved = {name: homes.get(old_files[name], name) for name in old_files.keys() - new_files.keys()}
    old = [error._replace(file=moved.get(error.file, error.file)) for error in old]
    return Counter(error[:width] for error in new) - Counter(error[:width] for error in old)


def counted(text):
    """How many errors a report is about, whether it lists them all or not."""
    found = re.match(r"pull2push: (?:your changes leave )?(\d+) (?:new )?error", text)
    return int(found[1]) if found else 0


def judge(states, text):
    """The errors missed and those falsely reported. `states` are (files, errors), from first to last.

    An error must be reported if its file has more with that message than before. It may be reported
    if its source line differs as well, or if it was absent from a passing state.
    """
    errors, reported, false = {}, [], []
    for error in states[-1][1]:
        errors.setdefault((error.file, error.code, error.place), []).append(error)
    for said in told(text):
        there = errors.get((said.file, said.code, said.place), [])
        there.sort(key=lambda error: said.message.startswith(error.message))
        if there:
            reported.append(there.pop())
        else:
            false.append(said)
    allowed = sum((fresh(state, states[-1], 4) for state in states[:-1]), Counter())
    false += (Counter(error[:4] for error in reported) - allowed).elements()
    missed = list((fresh(states[0], states[-1], 3) - Counter(error[:3] for error in reported)).elements())
    # Of a long report the rest is only counted.
    unlisted = max(0, counted(text) - len(told(text)))
    return missed[unlisted:], false + ["one too many"] * (counted(text) - allowed.total()) * bool(unlisted)


class Run:
    """One agent's session. Mutations pile up, so that each meets the errors of earlier ones."""

    def __init__(self, world, name, seed, tsc=None, blind=None):
        if blind:
            world.home.env |= {"BLIND": blind, "PYTHONPATH": str(Path(corpus.__file__).with_name("blinds"))}
        world.home.env["PULL2PUSH_TSC"] = tsc = str(tsc or npm.tsc())
        self.world, self.chance = world, random.Random(f"{name} {seed}")
        corpus.lay_out(name, world.root)
        world.commit()
        (world.home.own / "pull2push.toml").unlink()  # the default budgets
        self.compiler = Compiler(name, world.folder / "copy", tsc)
        files = corpus.texts(world.root)
        self.states = [(files, self.compiler.errors(files))]
        self.agent = world.agent().start()
        self.other = world.agent("other").start()

    def trials(self):
        for lap in itertools.count(1):
            # Killed more often than this, the backend is left to rest.
            kinds = [*mutations.KINDS, OVERTAKEN, OVERTAKEN] + [KILLED] * (lap < restarts.LIMIT)
            for kind in self.chance.sample(kinds, len(kinds)):
                if len(self.states) > 5:
                    yield self._revert()
                yield self._mutate(kind)

    def _draw(self, mutate, state):
        """A mutation that `tsc` cannot judge is drawn again."""
        while True:
            files = applied(state[0], mutate(self.chance, state[0]))
            errors = self.compiler.errors(files)
            if not any(error.code in _BLINDING for error in errors):
                return files, errors

    def _mutate(self, kind):
        states = self.states[-1:]
        states.append(self._draw(mutations.KINDS.get(kind, mutations.exported_change), states[0]))
        if kind == OVERTAKEN:
            again = self.chance.choice([mutations.exported_change, mutations.deleted_file, None])
            states.append(self._draw(again, states[1]) if again else states[0])
        self.states.append(states[-1])
        return self._trial(kind, states)

    def _revert(self):
        last = self.states[-1]
        del self.states[self.chance.choice([1, 1, 2]) :]
        return self._trial(REVERT, [last, self.states[-1]])

    def _trial(self, kind, states):
        changes = [difference(old[0], new[0]) for old, new in itertools.pairwise(states)]
        victims = self.world.running() if kind == KILLED else []
        self.agent.send("UserPromptSubmit")
        self.world.write(changes[0])
        # Another agent's hook sets the check going, and the next thing happens at a seeded moment of it.
        other = threading.Thread(target=self.other.step, args=["Grep"])
        if kind in (OVERTAKEN, KILLED):
            other.start()
            other.join(self.chance.uniform(0.02, 0.2))
        for backend in victims:
            psutil.Process(backend["pid"]).kill()
        began = time.perf_counter()
        text = self.agent.shell(changes[1] if kind == OVERTAKEN else {})
        seconds = time.perf_counter() - began
        end = self.agent.send("Stop")
        if other.is_alive():
            other.join()
        last = self.agent.send("Stop", stop_hook_active=True) if "reason" in end else end
        report = end.get("reason", "")
        missed, false = judge(states, report)
        withdrawn = judge(states, text)[1]
        corrected = {error.file for error in told(report)}
        false += [each for each in withdrawn if "withdraws" not in str(end) and each[0] not in corrected]
        false += re.findall(
            r"[^\n]*(?:could not check|may be older)[^\n]*", report + last.get("systemMessage", "")
        )
        said = "\n".join([text, report, last.get("systemMessage", "")])
        names, found = [name for change in changes for name in change], counted(report)
        return Trial(kind, names, min(counted(text), found), found, missed, false, withdrawn, seconds, said)


def shares(trials):
    """Within the step: the share of errors, and of breaking mutations with all their errors."""
    breaking = [trial for trial in trials if trial.found]
    by_error = sum(trial.in_step for trial in trials) / (sum(trial.found for trial in trials) or 1)
    return by_error, sum(trial.in_step == trial.found for trial in breaking) / (len(breaking) or 1)


def summary(trials):
    by_error, by_mutation = shares(trials)
    faults = (
        f"{sum(len(getattr(t, kind)) for t in trials)} {kind}" for kind in ("missed", "false", "withdrawn")
    )
    return (
        f"{len(trials)} mutations, {sum(bool(trial.found) for trial in trials)} breaking, "
        f"{sum(trial.found for trial in trials)} errors, {', '.join(faults)}; "
        f"within the step: {by_error:.1%} of errors, all errors of {by_mutation:.1%} of breaking mutations"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("projects", nargs="*", help=f"default: {' '.join(corpus.PROJECTS)}")
    parser.add_argument("--count", type=int, default=60, help="mutations of each project")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--older", action="store_true", help="use TypeScript 7.0, and so no API")
    parser.add_argument("--blind", choices=BLINDS, help="take this from the quick pass")
    args, trials = parser.parse_args(), {}
    tsc = npm.older_tsc() if args.older else None
    for name in args.projects or corpus.PROJECTS:
        with tempfile.TemporaryDirectory() as folder:
            world, trials[name] = World(folder), []
            try:
                for number, trial in enumerate(
                    itertools.islice(Run(world, name, args.seed, tsc, args.blind).trials(), args.count)
                ):
                    trials[name].append(trial)
                    row = f"{trial.in_step:5} of {trial.found:<5} {trial.seconds:5.2f} s"
                    print(f"{name} {number:3} {trial.kind:22} {row}  {' '.join(trial.files[:3])}", flush=True)
                    faults = {"MISSED": trial.missed, "FALSE": trial.false, "withdrawn": trial.withdrawn}
                    for label, errors in faults.items():
                        print("".join(f"  {label} {error}\n" for error in errors[:5]), end="")
                    if trial.missed or trial.false:
                        print(trial.said)
            finally:
                world.close()
    everything = [trial for each in trials.values() for trial in each]
    for name, each in (trials | {"all": everything}).items():
        print(f"{name}: {summary(each)}")
    sys.exit(any(trial.missed or trial.false for trial in everything))


if __name__ == "__main__":
    main()
