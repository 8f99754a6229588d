"""Angular: its compiler, and tsserver with Angular's plugin."""

import glob
import json
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import anyio.to_thread

from pull2push.backend.server_process import ServerProcess
from pull2push.core.documents import Document
from pull2push.disk import files
from pull2push.disk.ignore import installed
from pull2push.frameworks import packages
from pull2push.frameworks.analyzer import ComponentSupport
from pull2push.frameworks.framework import Framework
from pull2push.frameworks.servers import Plugin
from pull2push.impact.checker import Checker, Run, Verdict, diagnostic
from pull2push.impact.manifests import failure
from pull2push.impact.parts import Part, Survey
from pull2push.languages.typescript.tsconfig import Tsconfig
from pull2push.wire.messages import Json

_SCRIPT = os.path.join(os.path.dirname(__file__), "ngc.mjs")
_TEMPLATE = re.compile(r"""templateUrl\W+?["'`]([^"'`]+)""")
# The server takes a missing template for an empty one, which uses no import.
_UNUSED_IMPORT = "NG8113"
# Words in the names of projects that are not compiled ahead of time.
_NOT_BUILT = {"spec", "test", "e2e", "cy", "editor", "worker"}


class _Framework(Framework):
    def is_used(self, survey: Survey, tsconfig: Tsconfig) -> bool:
        name = os.path.basename(tsconfig.path)
        siblings = (os.path.join(tsconfig.folder, f"tsconfig.{kind}.json") for kind in ("app", "lib"))
        is_base = name == "tsconfig.json" and any(map(os.path.exists, siblings))
        if is_base or _NOT_BUILT.intersection(name.split(".")):
            return False
        return bool(tsconfig.get("angularCompilerOptions")) or self.package in packages.declared(
            tsconfig.folder
        )


FRAMEWORK = _Framework(
    language="Angular",
    package="@angular/core",
    suffix=".html",
    tool="ngc",
    program="node",
    needs=("@angular/compiler-cli", "typescript"),
    server="angular-tsserver",
)


def adapt(survey: Survey, part: Part, tsconfig: Tsconfig) -> Part:
    adapted = FRAMEWORK.part(survey, part, lambda node: Ngc(node, tsconfig.path))
    pages = ("*.html",) if isinstance(adapted.checker, Ngc) else ("index.html", "**/{public,assets,docs}/**")
    return replace(adapted, loose=(*part.loose, *pages))


@dataclass(frozen=True)
class Ngc(Checker):
    node: str
    tsconfig: str
    name = "ngc"
    may_read = ("*.{json,css,scss,sass,less,svg}",)

    async def run(self, run: Run) -> Verdict:
        tsconfig = run.at(self.tsconfig)
        output = await run.execute([self.node, _SCRIPT, tsconfig], os.path.dirname(tsconfig))
        if output.code:
            raise failure(self.name, output)
        return await anyio.to_thread.run_sync(_verdict, output.stdout)

    def admits(self, path: str, item: Json) -> bool:
        # The components that tests declare are not compiled ahead of time.
        is_test_host = path.endswith(".spec.ts") and "@Component" in (files.read(path) or "")
        return not is_test_host and item.get("code") != _UNUSED_IMPORT


def _verdict(printed: str) -> Verdict:
    answer = json.loads(printed.rstrip().rpartition("\n")[2])
    reads = set(map(os.path.normpath, answer["files"]))
    checked = {path for path in reads if not (installed(path) or path.endswith(".json"))}
    verdict = Verdict(checked=checked, reads=reads, hidden=set(checked) if answer["stopped"] else set())
    for found in answer["diagnostics"]:
        path = os.path.normpath(found.pop("path"))
        verdict.add(path, item := _coded(diagnostic(**found)))
        if SUPPORT.dialect.hides_others(item):
            verdict.hidden |= {path, *_templates(path)}
    return verdict


def _templates(path: str) -> list[str]:
    """A guess at those that a script names."""
    names = _TEMPLATE.findall(files.read(path) or "")
    paths = (os.path.normpath(os.path.join(os.path.dirname(path), name)) for name in names)
    return list(filter(os.path.isfile, paths))


def _coded(item: Json) -> Json:
    """With the code as Angular prints it. To TypeScript, NG8001 is -998001."""
    code = str(item.get("code"))
    return item | {"source": "ts"} | ({"code": f"NG{code[3:]}"} if code.startswith("-99") else {})


class _Dialect(Plugin):
    """@angular/language-server only pushes, after a delay, and then only for the last template opened."""

    preset, plugin, language = FRAMEWORK.server, "@angular/language-service", "html"
    twin, version = FRAMEWORK.package, "22.2.6"

    async def diagnose(self, process: ServerProcess, document: Document, settings: Any) -> list[Json]:
        return [_coded(item) for item in await super().diagnose(process, document, settings)]

    def hides_others(self, item: Json) -> bool:
        """With an error in its syntax or in its component's decorator, a template is not checked."""
        return str(item.get("code")).startswith(("NG1", "NG2", "NG5002"))

    def companions(self, path: str, candidates: Sequence[str]) -> Iterable[str]:
        """The templates that a script names, or the scripts beside a template that name it."""
        folder, name = os.path.split(path)
        if name.endswith(".html"):
            scripts = glob.glob(os.path.join(glob.escape(folder), "*.ts"))
            return [script for script in scripts if name in (files.read(script) or "")]
        return _templates(path)


SUPPORT = ComponentSupport(_Dialect())
