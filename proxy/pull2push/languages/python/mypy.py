"""mypy, as the project has installed and configured it."""

import contextlib
import json
import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass

import anyio.to_thread

from pull2push.disk import files
from pull2push.disk.ignore import installed
from pull2push.impact.checker import Run, Verdict, diagnostic
from pull2push.impact.manifests import failure
from pull2push.languages.python.checker import MODULES, PythonChecker
from pull2push.transport.process import Output

# Text, as projects pin versions from before its JSON output.
_OPTIONS = (
    *(
        "--no-pretty",
        "--show-column-numbers",
        "--hide-error-context",
        "--show-error-codes",
        "--no-error-summary",
    ),
    *("--no-install-types", "--interactive", "--junit-xml="),
    "--verbose",  # only its log says which files it checked
)
_FOUND = re.compile(
    r"^(.+?\.pyi?):(\d+)(?::(\d+))?(?::\d+:\d+)?: error: (.*?)(?:  \[([\w-]+)\])?$", re.MULTILINE
)
_CHECKED = re.compile(
    r"^LOG: +(?:Found source: .*?path='|Parsing |Metadata fresh for \S+ file )(.+?\.pyi?)\b", re.M
)
_STOPPED = 2
_KEPT = ("mypy", "seen.json")


@dataclass(frozen=True)
class Mypy(PythonChecker):
    name, sources, scope_key = "mypy", MODULES, "files"
    # What it is told to check: the first of these that it can tell the modules of.
    targets: tuple[tuple[str, ...], ...] = ((),)

    async def judge(self, run: Run) -> Verdict:
        cache = _Cache(run.cache)
        await anyio.to_thread.run_sync(cache.validate)
        options = [*_OPTIONS, f"--cache-dir={cache.folder}"]
        options += [f"--python-executable={self.environment.python}"] if self.environment else []
        for targets in self.targets:
            output = await self.execute(run, *options, *targets)
            if output.code != _STOPPED or _FOUND.search(output.stdout):
                break
        verdict = await anyio.to_thread.run_sync(self._read, run, output)
        await anyio.to_thread.run_sync(cache.add, verdict.checked)
        return verdict

    def _read(self, run: Run, output: Output) -> Verdict:
        found = [
            (path, 0, diagnostic(int(line), int(column or 1), message, code or None, "mypy"))
            for path, line, column, message, code in _FOUND.findall(output.stdout)
        ]
        crashed = output.code == _STOPPED and "Traceback (most recent call last)" in output.stdout
        if crashed or output.code not in ((0, 1, _STOPPED) if found else (0,)):
            unlogged = [line for line in output.stderr.split("\n") if not line.startswith("LOG:")]
            raise failure(self.name, output, " ".join([output.stdout, *unlogged]))
        verdict = self.verdict(
            run, (path for path in _CHECKED.findall(output.stderr) if not installed(path)), found
        )
        if output.code == _STOPPED:  # at a syntax error, it looks at nothing else
            verdict.hidden = set(verdict.checked)
        return verdict


class _Cache:
    """mypy takes a file for unchanged if its size is, and the whole second in which it was written."""

    def __init__(self, place: str) -> None:
        self.folder, self._record = (
            place if place == os.devnull else os.path.join(place, name) for name in _KEPT
        )
        self._seen: dict[str, list[int]] = {}

    def validate(self) -> None:
        with contextlib.suppress(ValueError):
            earlier = json.loads(files.read(self._record) or "{}")
            self._seen = _states(earlier)
            if any(now != earlier[path] and now[:2] == earlier[path][:2] for path, now in self._seen.items()):
                shutil.rmtree(self.folder, ignore_errors=True)

    def add(self, paths: Iterable[str]) -> None:
        with open(self._record, "w", encoding="utf-8") as file:
            json.dump(_states(paths) | self._seen, file)


def _states(paths: Iterable[str]) -> dict[str, list[int]]:
    states = {}
    for path in paths:
        with contextlib.suppress(OSError):
            info = os.stat(path)
            states[path] = [info.st_size, int(info.st_mtime), info.st_mtime_ns]
    return states
