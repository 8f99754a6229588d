"""ty and pyrefly: the two checkers that are native programs, and that read notebooks."""

import json
import re
from dataclasses import dataclass

import anyio.to_thread

from pull2push.impact.checker import Run, Verdict, diagnostic
from pull2push.impact.manifests import failure
from pull2push.languages.python.checker import SEVERITIES, PythonChecker
from pull2push.wire.messages import BAD_SHAPE

# Its JSON formats do not say which cell of a notebook is meant.
_FOUND = re.compile(r"^(.+?)(?::cell (\d+))?(?::(\d+):(\d+))?: (\w+)\[([\w-]+)\] (.*)", re.MULTILINE)
# Only its log says which files it checked.
_LOG = {"TY_LOG": "ty_python_semantic::types=debug"}
_CHECKED = re.compile(r"Checking file '(.*)'$", re.MULTILINE)
_COVERED = re.compile(r"^    (\S.*\.(?:pyi?|ipynb))$", re.MULTILINE)


@dataclass(frozen=True)
class Ty(PythonChecker):
    name, scope_key = "ty", "src.include"

    async def judge(self, run: Run) -> Verdict:
        return await self.check(run)

    async def check(self, run: Run, *arguments: str) -> Verdict:
        output = await self.execute(run, "check", "--output-format=concise", *arguments, env=_LOG)

        def read() -> Verdict:
            found = []
            for path, cell, line, column, level, code, message in _FOUND.findall(output.stdout):
                item = diagnostic(
                    int(line or 1), int(column or 1), message, code, "ty", SEVERITIES.get(level, 3)
                )
                found.append((path, int(cell or 0), item))
            # It also exits with 2 when it could not read one file, and names that like any finding.
            if output.code not in ((0, 1, 2) if found else (0,)):
                raise failure(self.name, output)
            return self.verdict(run, _CHECKED.findall(output.stderr), found)

        return await anyio.to_thread.run_sync(read)


@dataclass(frozen=True)
class Pyrefly(PythonChecker):
    name, scope_key = "pyrefly", "project-includes"

    async def judge(self, run: Run) -> Verdict:
        output = await self.execute(run, "check", "--output-format=json")
        listed = await self.execute(run, "dump-config", "--max-files=all")

        def read() -> Verdict:
            found = []
            for each in json.loads(output.stdout)["errors"]:
                level = SEVERITIES.get(each.get("severity", "error"), 3)
                item = diagnostic(
                    each["line"], each["column"], each["description"], each["name"], "Pyrefly", level
                )
                found.append((each["path"], each.get("cell", 0), item))
            if listed.code or (output.code and not found):
                raise failure(self.name, listed if listed.code else output)
            return self.verdict(run, _COVERED.findall(listed.stdout), found)

        try:
            return await anyio.to_thread.run_sync(read)
        except BAD_SHAPE:
            raise failure(self.name, output) from None
