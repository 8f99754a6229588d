"""Compares what an agent is told with each stock application's own checker, over seeded edits.

python -m tests.bench.apps [--only NAME...] [--edits 20] [--seed 1] [--patient]
"""

import argparse
import itertools
import random
import re
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from tests.bench import apps_native, apps_overlays
from tests.bench.apps_overlays import GOODS, Move, Swap, spelled
from tests.support import apps
from tests.support.apps_native import APPS as NATIVE_APPS
from tests.support.world import World

APPS = apps.APPS | NATIVE_APPS
OVERLAYS = apps_overlays.OVERLAYS | apps_native.OVERLAYS
_TOLD = re.compile(r"^(\S.*?):(\d+):\d+ error\b ?([^\s:]*)", re.MULTILINE)
# The Vite and Nest applications come with a linter, whose rules are no matter of their checker.
_LINTED, _LINT_RULE = ("vite", "nest"), re.compile(r"[-/(]")
_GAP = re.compile(r".*(?:not check|may be older|withdraws).*")
_BREAKING_SHARE = 0.7
_MOST_STOPS = 5


@dataclass
class Edit:
    kind: str
    # New texts by file. None deletes.
    files: dict
    # The shell command that stands for it. Without one, it is made with the edit tools.
    command: str | None


@dataclass
class Trial:
    """Errors are (path, line)."""

    edit: Edit
    new: set
    in_step: set
    missed: set
    false: set
    old: set
    gaps: list
    step_seconds: float
    checker_seconds: float

    def __str__(self):
        how = "shell" if self.edit.command else "tool"
        row = f"{self.edit.kind:36} {how:5} {len(self.in_step):2} of {len(self.new):<2} in the step"
        faults = {"MISSED": self.missed, "FALSE": self.false, "OLD": self.old, "SAID": self.gaps}
        lines = [f"  {label} {sorted(found)[:5]}" for label, found in faults.items() if found]
        return "\n".join([f"{row} {self.step_seconds:5.2f} s, checker {self.checker_seconds:5.2f} s", *lines])


class Session:
    """One agent's turns on an application. Each turn's edit also undoes the last one that broke it."""

    def __init__(self, world, name, seed):
        self.world, self.app, self.overlay = world, APPS[name], OVERLAYS[name]
        self.chance = random.Random(f"{name} {seed}")
        self.texts = self.overlay.texts()
        # The checker has a copy of its own, so that what it generates and caches helps nobody else.
        self.twin = world.folder / "twin"
        for root in (self.twin, world.root):
            self.app.copy(root, self.texts)
        apps.settle_in(world, self.app)
        assert not world.run("trust").returncode
        self.errors = self._oracle()
        assert self.errors, "the old errors were not planted"
        assert all(map(self._is_old, self.errors)), f"the overlay has other errors: {sorted(self.errors)}"
        self.undo, self.good = {}, None
        self.agent = world.agent().start()

    def play(self, count):
        breaking = round(count * _BREAKING_SHARE)
        order = self.chance.sample([True] * breaking + [False] * (count - breaking), count)
        edits = {True: self.overlay.breaking, False: self.overlay.harmless}
        laps = {key: itertools.cycle(self.chance.sample(list(of), len(of))) for key, of in edits.items()}
        for breaks in order:
            drawn = (self._draw(kind, edits[breaks][kind]) for kind in laps[breaks])
            yield self._turn(next(filter(None, drawn)))

    def _draw(self, kind, changes):
        """The edit for one of the goods, unless earlier edits have left nothing for it to change."""
        good = self.chance.choice([good for good in GOODS if good != self.good])
        texts, files = self.texts | self.undo, {}
        command = self.chance.choice([None, None, "sh codemod.sh"])
        for name, change in changes.items():
            name = spelled(name, good)
            text = texts.get(name)
            if isinstance(change, str):
                files[name] = spelled(change, good)
            elif text is None:
                return None
            elif isinstance(change, Swap):
                files[name] = text.replace(spelled(change.old, good), spelled(change.new, good))
            elif isinstance(change, Move):
                target = spelled(change.target, good)
                files, command = files | {name: None, target: text}, f"mv {name} {target}"
            else:
                files[name], command = None, f"rm {name}"
        if all(texts.get(name) == text for name, text in files.items()):
            return None
        self.good = good
        return Edit(kind, files, command)

    def _turn(self, edit):
        before, mended = self.errors, self.texts | self.undo
        files = self.undo | edit.files
        if None in files.values():
            edit.command = edit.command or "sh codemod.sh"
        self.agent.send("UserPromptSubmit", prompt="go on")
        told_in_step, step_seconds = self._step(files, edit.command)
        told = told_in_step + self._stop()

        self.texts = mended | edit.files
        apps.write(self.twin, files)
        began = time.perf_counter()
        self.errors = self._oracle()
        checker_seconds = time.perf_counter() - began
        caused = {error for error in self.errors if not self._is_old(error)}
        self.undo = {name: mended.get(name) for name in edit.files} if caused else {}

        new, places = caused - before, self._places(told)
        old = set(filter(self._is_old, places))
        false = places - old - caused
        if false:
            false -= {(error.path, error.line) for error in self.app.hidden_errors(self.twin)}
        in_step, gaps = new & self._places(told_in_step), _GAP.findall(told)
        return Trial(edit, new, in_step, new - places, false, old, gaps, step_seconds, checker_seconds)

    def _step(self, files, command):
        """What the agent is told after the step, and how long the hook held it."""
        root, told = self.world.root, ""
        if command:
            calls = [{"tool_name": "Bash", "tool_input": {"command": command}}]
        else:
            told = "".join(f"{self.agent.read(name)}\n" for name in files if (root / name).exists())
            calls = [{"tool_name": "Write", "tool_input": {"file_path": str(root / name)}} for name in files]
        began = time.perf_counter()
        if command:
            self.agent.send("PreToolUse", **calls[0])
        apps.write(root, files)
        answer = self.agent.send("PostToolBatch", tool_calls=calls)
        return told + _text(answer), time.perf_counter() - began

    def _stop(self):
        told = ""
        for attempt in range(_MOST_STOPS):
            answer = self.agent.send("Stop", stop_hook_active=attempt > 0)
            told += _text(answer)
            if "reason" not in answer:
                break
        return told

    def _places(self, text):
        is_linted = self.app.name in _LINTED
        told = _TOLD.findall(text)
        return {(path, int(line)) for path, line, code in told if not (is_linted and _LINT_RULE.search(code))}

    def _oracle(self):
        return {(error.path, error.line) for error in self.app.errors(self.twin)}

    def _is_old(self, error):
        path, line = error
        return "legacy" in "".join((self.texts.get(path) or "").split("\n")[line - 1 : line]).lower()


def _text(answer):
    return f"{answer.get('reason') or answer.get('hookSpecificOutput', {}).get('additionalContext', '')}\n"


def table(results):
    """Markdown. Times are medians."""
    head = ["application", "edits", "breaking", "errors", "missed", "false", "old", "in the step"]
    rows = [[*head, "step", "its checker", "times faster"], ["---", *["--:"] * 10]]
    for name, trials in results.items():
        kinds = ("new", "missed", "false", "old", "in_step")
        new, *faults, in_step = (sum(len(getattr(trial, kind)) for trial in trials) for kind in kinds)
        step = statistics.median(trial.step_seconds for trial in trials)
        checker = statistics.median(trial.checker_seconds for trial in trials)
        counts = [len(trials), sum(bool(trial.new) for trial in trials), new, *faults]
        times = [f"{step:.2f} s", f"{checker:.2f} s", f"{checker / step:.1f}"]
        rows.append([name, *map(str, counts), f"{in_step / (new or 1):.0%}", *times])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=OVERLAYS, default=list(OVERLAYS))
    parser.add_argument("--edits", type=int, default=20, help="for each application")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--patient", action="store_true", help="long budgets, for a busy machine")
    args, results = parser.parse_args(), {}
    for name in args.only:
        with tempfile.TemporaryDirectory() as folder:
            world, results[name] = World(Path(folder)), []
            try:
                world.configure(stop_budget_seconds=55)
                if not args.patient:
                    (world.home.own / "pull2push.toml").unlink()
                for trial in Session(world, name, args.seed).play(args.edits):
                    results[name].append(trial)
                    print(f"{name:9} {trial}", file=sys.stderr, flush=True)
            finally:
                world.close()
    print(table(results))
    sys.exit(any(trial.missed or trial.false or trial.old for each in results.values() for trial in each))


if __name__ == "__main__":
    main()
