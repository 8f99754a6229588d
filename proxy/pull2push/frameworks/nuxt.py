"""Nuxt: `nuxt typecheck`. It has no server here, as its automatic imports are as old as the last run."""

import glob
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace

import anyio.to_thread

from pull2push.frameworks import packages, vue
from pull2push.frameworks.analyzer import SCRIPTS
from pull2push.frameworks.framework import QUIET
from pull2push.impact.checker import Checker, Run, Verdict
from pull2push.impact.manifests import failure
from pull2push.impact.parts import Part, Survey
from pull2push.languages.typescript import tsconfig
from pull2push.languages.typescript.detect import SOURCES
from pull2push.languages.typescript.tsc import reported
from pull2push.transport.process import Output

MARKER = "nuxt.config.*"
_FRAMEWORK = replace(
    vue.FRAMEWORK, tool="nuxt typecheck", program="nuxt", needs=("nuxt", "vue-tsc", "typescript")
)
_FIRST_TYPE_ERROR = 2000


def detect(survey: Survey) -> Iterator[Part]:
    for marker in survey.files(MARKER):
        folder = os.path.dirname(marker)
        if "nuxt" in packages.declared(folder):
            gap, program = _FRAMEWORK.gap(survey, folder), survey.find("nuxt", folder)
            yield Part(
                "Nuxt",
                folder,
                survey.shown(marker),
                (*SOURCES, "*.vue"),
                inputs=("package.json", "tsconfig*.json"),
                checker=Typecheck(program, folder) if program and not gap else None,
                navigators=("typescript",) if gap else (_FRAMEWORK.server,),
                stands_for=("typescript",),
                gap=gap or "none of Nuxt's projects includes it. Add it to `typescript.tsConfig.include`.",
                loose=("*.config.*", "*.{js,mjs,cjs}"),
                manifest=marker,
            )


@dataclass(frozen=True)
class Typecheck(Checker):
    program: str
    folder: str
    name = _FRAMEWORK.tool
    generates = ("**/.nuxt/**",)
    may_read = ("*.json",)

    async def run(self, run: Run) -> Verdict:
        output = await run.execute([self.program, "typecheck"], run.at(self.folder), QUIET)
        return await anyio.to_thread.run_sync(self._verdict, run, output)

    def _verdict(self, run: Run, output: Output) -> Verdict:
        found = list(reported(output.stdout, os.path.join(run.at(self.folder), "tsconfig.json")))
        if output.code and not found:
            raise failure(self.name, output)
        # It has a project each for the pages, the server, what they share, and its settings.
        generated = os.path.join(glob.escape(run.at(self.folder)), ".nuxt", "tsconfig*.json")
        projects = list(map(tsconfig.read, glob.glob(generated)))
        own = (run.at(path) for path in run.files() if path.endswith((*SCRIPTS, ".vue")))
        verdict = Verdict(checked={path for path in own if any(each.includes(path) for each in projects)})
        for path, item in found:
            verdict.add(path, item)
        if found and all(item["code"] < _FIRST_TYPE_ERROR for _, item in found):
            verdict.hidden = set(verdict.checked)
        return verdict
