"""pyright and basedpyright."""

import json
import os
import shutil
from dataclasses import dataclass
from functools import cache
from typing import Any

import anyio.to_thread

from pull2push.core.globs import literal, matches
from pull2push.disk import files
from pull2push.impact.checker import Run, Verdict
from pull2push.impact.manifests import failure, toml
from pull2push.languages.python.checker import MODULES, NOTEBOOKS, SEVERITIES, PythonChecker
from pull2push.languages.python.notebook import Notebook
from pull2push.languages.typescript.links import json_value
from pull2push.wire.messages import BAD_SHAPE, Json

_MAX_EXTENDED = 10


@dataclass(frozen=True)
class Scope:
    """The files that it is configured to check. Its output names none, and its server ignores this."""

    # Globs for absolute paths.
    included: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    baseline: str = ""

    def holds(self, path: str) -> bool:
        return matches(self.included, path) and not matches(self.excluded, path)


def scope(folder: str, name: str) -> Scope:
    settings, escaped = _settings(folder, name), literal(folder)

    def globs(key: str, *default: str) -> tuple[str, ...]:
        given = settings.get(key) if isinstance(settings.get(key), list) else None
        paths = (os.path.normpath(os.path.join(escaped, str(each))) for each in given or default)
        return tuple(glob for path in paths for glob in (path, f"{path}/**"))

    baseline = os.path.join(folder, str(settings.get("baselineFile") or ".basedpyright/baseline.json"))
    return Scope(globs("include", "."), globs("exclude", "**/.*") + globs("ignore"), baseline)


def _settings(folder: str, name: str) -> dict[str, Any]:
    path = os.path.join(folder, "pyrightconfig.json")
    path = path if os.path.isfile(path) else os.path.join(folder, "pyproject.toml")
    settings: dict[str, Any] = {}
    for _ in range(_MAX_EXTENDED):
        tools = (
            toml(path).get("tool", {})
            if path.endswith(".toml")
            else {name: json_value(files.read(path) or "")}
        )
        own = tools.get(name) or tools.get("pyright") or {}
        settings = own | settings
        if not isinstance(own.get("extends"), str):
            break
        path = os.path.join(os.path.dirname(path), own["extends"])
    return settings


@dataclass(frozen=True)
class Pyright(PythonChecker):
    name, sources, scope_key = "pyright", MODULES, "include"
    scope: Scope = Scope()

    def admits(self, path: str, item: Json) -> bool:
        return self.scope.holds(path)

    def options(self, run: Run) -> list[str]:
        return ["--pythonpath", self.environment.python] if self.environment else []

    async def judge(self, run: Run) -> Verdict:
        # The package from PyPI would ask for a newer version each time.
        quiet = {"PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"}
        output = await self.execute(run, "--outputjson", *self.options(run), env=quiet)

        def read() -> Verdict:
            # That package also prints what it installs.
            report = json.loads(output.stdout[output.stdout.index("{\n") :])
            notebook, found = cache(Notebook), []
            for each in report["generalDiagnostics"]:
                cell = notebook(each["file"]).number_of(each["cell"]) if "cell" in each else 0
                found.append((each["file"], cell, self._diagnostic(each)))
            verdict = self.verdict(run, self._sources(run), found)
            verdict.encoding = "utf-16"
            return verdict

        try:
            if output.code in (0, 1):
                return await anyio.to_thread.run_sync(read)
        except BAD_SHAPE:
            pass
        raise failure(self.name, output, output.stderr or output.stdout)

    def _diagnostic(self, found: Json) -> Json:
        start = {"line": 0, "character": 0}
        return {
            "range": found.get("range") or {"start": start, "end": start},
            "severity": SEVERITIES.get(found["severity"], 3),
            "source": self.name,
            "message": found["message"],
            **({"code": found["rule"]} if "rule" in found else {}),
        }

    def _sources(self, run: Run) -> list[str]:
        own = (path for path in self.own_files(run) if matches(self.sources, path))
        return [run.at(path) for path in own if self.scope.holds(path)]


@dataclass(frozen=True)
class Basedpyright(Pyright):
    name, sources = "basedpyright", MODULES + NOTEBOOKS

    def options(self, run: Run) -> list[str]:
        options = super().options(run)
        # It rewrites its baseline when an error in there has gone.
        if run.cache != os.devnull and os.path.isfile(baseline := run.at(self.scope.baseline)):
            options += ["--baselinefile", shutil.copyfile(baseline, os.path.join(run.cache, "baseline.json"))]
        return options
