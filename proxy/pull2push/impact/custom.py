"""The checkers that users describe in `[checkers.NAME]` tables."""

import os
import re
from dataclasses import dataclass, field

import anyio.to_thread

from pull2push.backend.client import selects
from pull2push.config.values import CheckerSpec
from pull2push.disk.ignore import installed
from pull2push.home import UserError
from pull2push.impact.checker import Checker, Run, Verdict, diagnostic
from pull2push.impact.parts import Part, Survey
from pull2push.wire.uris import inside

MARKERS = ()
_FILES = "{files}"
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_MAX_LINE = 4000
# By a severity's first letter. Any other word is an error.
_SEVERITIES = {"w": 2, "i": 3, "n": 3, "h": 4}


def detect(survey: Survey) -> list[Part]:
    parts = (_part(survey, spec) for spec in survey.config.checkers.values())
    return [part for part in parts if part]


def _part(survey: Survey, spec: CheckerSpec) -> Part | None:
    folder = os.path.normpath(os.path.join(survey.root, spec.root or ""))
    key, checker, gap = f"checkers.{spec.name}", None, ""
    if not survey.files(*spec.files, below=folder if os.path.isdir(folder) else None):
        return None
    if not os.path.isdir(folder):
        folder, gap = survey.root, f"{key}.root: there is no folder {folder}. Mend pull2push.toml."
    elif spec.runs_project_code and not survey.trusted:
        gap = survey.needs_trust(f"{spec.name}, unless its table says `runs_project_code = false`,")
    elif program := survey.find(spec.command[0], folder):
        checker = _Own(spec, program, folder)
    else:
        gap = f"{spec.command[0]!r} was not found. Install it, or mend {key}.command in pull2push.toml."
    return Part(
        spec.name, folder, f"[{key}] in pull2push.toml", spec.files, spec.project_files, checker, gap=gap
    )


@dataclass(frozen=True)
class _Own(Checker):
    spec: CheckerSpec = field(hash=False)
    program: str
    folder: str

    @property
    def name(self) -> str:
        return self.spec.name

    async def run(self, run: Run) -> Verdict:
        cwd = run.at(self.folder)
        sources = await anyio.to_thread.run_sync(self._sources, run)
        verdict = Verdict(checked=set(sources), encoding="utf-32")
        if not sources:
            return verdict
        # A script of the project may find its files by its own place.
        command = [run.at(self.program) if os.path.exists(run.at(self.program)) else self.program]
        for word in self.spec.command[1:]:
            # With the dot in front, no file's name is taken for an option.
            command += [f".{path[len(cwd) :]}" for path in sources] if word == _FILES else [word]
        output = await run.execute(command, cwd, self.spec.env)
        text = _COLOUR.sub("", f"{output.stdout}\n{output.stderr}").strip()
        await anyio.to_thread.run_sync(self._read, text, cwd, run.root, verdict)
        if output.code < 0 or (output.code and not verdict.diagnostics):
            cause = "was killed" if output.code < 0 else f"exited with {output.code} and named no place"
            raise UserError(f"{self.name} {cause}: {text[-400:] or 'it printed nothing'}")
        return verdict

    def _sources(self, run: Run) -> list[str]:
        own = (p for p in run.files() if inside(self.folder, p) and selects(self.spec.files, run.project, p))
        return sorted(filter(os.path.isfile, map(run.at, own)))

    def _read(self, text: str, cwd: str, root: str, verdict: Verdict) -> None:
        pattern = re.compile(self.spec.pattern)
        for found in filter(None, (pattern.match(line[:_MAX_LINE]) for line in text.split("\n"))):
            groups = {name: (value or "").strip() for name, value in found.groupdict().items()}
            path = os.path.normpath(os.path.join(cwd, groups["file"]))
            # A time of day and the checker's own stack trace look like places too.
            if inside(root, path) and not installed(path) and os.path.isfile(path):
                line, column = (_number(groups.get(name, "")) for name in ("line", "column"))
                severity = _SEVERITIES.get(groups.get("severity", "")[:1].lower(), 1)
                code = groups.get("code") or None
                verdict.add(path, diagnostic(line, column, groups["message"], code, self.name, severity))


def _number(text: str) -> int:
    return int(text[:9]) if text.isdecimal() else 1
