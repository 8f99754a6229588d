"""What Python's checkers share: a folder, an environment, and leaving out the projects inside it."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import anyio.to_thread

from pull2push.impact.checker import Run, Verdict
from pull2push.impact.manifests import FolderChecker
from pull2push.languages.python.environment import SEARCH_PATHS, Environment
from pull2push.languages.python.notebook import Notebook
from pull2push.transport.process import Output
from pull2push.wire.messages import Json
from pull2push.wire.uris import inside

MODULES: tuple[str, ...] = ("*.py", "*.pyi")
NOTEBOOKS = ("*.ipynb",)
SEVERITIES = {"error": 1, "fatal": 1, "warn": 2, "warning": 2}


@dataclass(frozen=True)
class PythonChecker(FolderChecker):
    name: ClassVar[str]
    sources: ClassVar[tuple[str, ...]] = MODULES + NOTEBOOKS
    # The setting that says which files it checks.
    scope_key: ClassVar[str]

    environment: Environment | None
    # The folders inside it that are judged by themselves.
    others: tuple[str, ...]
    # Why a checker of the project cannot run. This one then checks each file only in part.
    gap: str = ""

    async def run(self, run: Run) -> Verdict:
        verdict = await self.judge(run)
        others = list(map(run.at, self.others))

        def leave_out() -> None:
            theirs = {
                p for p in (*verdict.checked, *verdict.diagnostics) if any(inside(o, p) for o in others)
            }
            verdict.checked -= theirs
            verdict.diagnostics = {p: items for p, items in verdict.diagnostics.items() if p not in theirs}
            verdict.unchecked = dict.fromkeys(verdict.checked, self.gap) if self.gap else {}

        await anyio.to_thread.run_sync(leave_out)
        return verdict

    async def judge(self, run: Run) -> Verdict:
        raise NotImplementedError

    async def execute(self, run: Run, *arguments: str, env: Mapping[str, str] | None = None) -> Output:
        # Plugins import the project's modules.
        variables = {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONIOENCODING": "utf-8", "NO_COLOR": "1"}
        paths = {name: run.env.get(name, "").split(os.pathsep) for name in SEARCH_PATHS}
        if self.environment:
            variables |= self.environment.variables(run.env, trusted=run.trusted)
            if run.root != run.project:  # the copy's packages must come before those that it was made of
                paths["PYTHONPATH"] += self.environment.editables(run.project)
        for name, folders in paths.items():
            if moved := [run.at(folder) for folder in folders if folder]:
                variables[name] = os.pathsep.join(moved)
        return await run.execute(
            [self.program, *arguments], run.at(self.folder), {**variables, **(env or {})}
        )

    def path(self, run: Run, printed: str) -> str:
        return os.path.normpath(os.path.join(run.at(self.folder), printed))

    def verdict(self, run: Run, checked: Iterable[str], found: Iterable[tuple[str, int, Json]]) -> Verdict:
        """`found` has each diagnostic after its file and the number of its cell, which is 0 for none."""
        verdict = Verdict(checked={self.path(run, name) for name in checked}, encoding="utf-32")
        notebook = cache(Notebook)
        for name, cell, item in found:
            path = self.path(run, name)
            verdict.add(path, notebook(path).placed(item, cell) if cell else item)
        return verdict
