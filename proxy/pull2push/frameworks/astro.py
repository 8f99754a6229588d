"""Astro: `astro check`, and its language server."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import anyio.to_thread

from pull2push.backend.server_process import ServerProcess
from pull2push.config import launch
from pull2push.config.presets import PRESETS
from pull2push.config.server import Server
from pull2push.core.capabilities import PULL
from pull2push.core.documents import Document
from pull2push.core.reports import validated
from pull2push.core.settings import merged
from pull2push.disk import files
from pull2push.frameworks import packages
from pull2push.frameworks.analyzer import ComponentDialect, ComponentSupport
from pull2push.frameworks.framework import QUIET, VITE_SCRATCH, Framework, clean_verdict
from pull2push.home import UserError
from pull2push.impact.checker import Checker, Run, Verdict, diagnostic
from pull2push.impact.manifests import failure
from pull2push.impact.parts import Part, Survey
from pull2push.languages.typescript.tsconfig import Tsconfig
from pull2push.transport.process import Output
from pull2push.wire.messages import BAD_SHAPE, Json, RpcError

FRAMEWORK = Framework(
    language="Astro",
    package="astro",
    suffix=".astro",
    tool="astro check",
    program="astro",
    needs=("@astrojs/check", "astro", "typescript"),
    server="astro-ls",
    marks=(".astro", "astro:", ".vue", ".svelte"),
)
_ISLANDS = (".vue", ".svelte")
# It has no format for machines. Its colours, which it never leaves out, tell a heading from quoted code.
_FINDING = re.compile(
    r"^\x1b\[96m(?P<path>.+?)\x1b\[0m:\x1b\[93m(?P<line>\d+)\x1b\[0m:\x1b\[93m(?P<column>\d+)\x1b\[0m - "
    r"\x1b\[\d+m(?P<kind>\w+)\x1b\[0m\x1b\[90m (?P<source>.*?)(?:\((?P<code>.*?)\))?: \x1b\[0m"
    r"(?P<message>.*(?:\n.+)*)",
    re.MULTILINE,
)
_TOTAL = re.compile(r"^- (\d+) errors?$", re.MULTILINE)


def adapt(survey: Survey, part: Part, tsconfig: Tsconfig) -> Part:
    adapted = FRAMEWORK.part(
        survey, part, lambda program: AstroCheck(program, tsconfig.path), ".astro/types.d.ts"
    )
    sources = (*adapted.sources, *(f"*{suffix}" for suffix in _ISLANDS))
    return replace(adapted, sources=sources, inputs=(*part.inputs, "astro.config.*"))


@dataclass(frozen=True)
class AstroCheck(Checker):
    program: str
    tsconfig: str
    name = "astro check"
    generates = ("**/.astro/**", VITE_SCRATCH)
    may_read = ("*.json",)

    async def run(self, run: Run) -> Verdict:
        folder = os.path.dirname(self.tsconfig)
        options = ["--tsconfig", os.path.basename(self.tsconfig), "--minimumSeverity", "warning"]
        output = await run.execute([self.program, "check", *options], run.at(folder), QUIET)
        return await anyio.to_thread.run_sync(self._verdict, run, output)

    def _verdict(self, run: Run, output: Output) -> Verdict:
        found, totals = list(_FINDING.finditer(output.stdout)), _TOTAL.findall(output.stdout)
        if totals[-1:] != [str(sum(each["kind"] == "error" for each in found))]:
            raise failure(self.name, output)
        verdict = clean_verdict(run, self.tsconfig, (".astro", *_ISLANDS))
        for each in found:
            code = int(each["code"]) if (each["code"] or "").isdecimal() else each["code"]
            place, severity = (int(each["line"]), int(each["column"])), 1 if each["kind"] == "error" else 2
            path = os.path.join(run.at(os.path.dirname(self.tsconfig)), each["path"])
            verdict.add(path, diagnostic(*place, each["message"], code, each["source"], severity))
        cause = (
            "astro check leaves out other frameworks' components. Check them with vue-tsc or svelte-check."
        )
        verdict.unchecked |= {path: cause for path in verdict.checked if path.endswith(_ISLANDS)}
        return verdict

    def admits(self, path: str, item: Json) -> bool:
        """The types of `astro:content` and the like are as old as the last run."""
        return "astro:" not in (files.read(path) or "")


class _Dialect(ComponentDialect):
    def resolve(self, server: Server, root: str, env: Mapping[str, str], *, trusted: bool) -> tuple[str, ...]:
        """The one that `astro check` is built on. pnpm puts it on no PATH."""
        launch.require_startable(server, root, trusted=trusted)
        check = packages.installed("@astrojs/check", root)
        own = check and packages.installed("@astrojs/language-server", check.folder)
        node = launch.find("node", root, env, trusted=trusted)
        if own and node and server.command is PRESETS[FRAMEWORK.server].command:
            return node, os.path.join(own.folder, "bin", "nodeServer.js"), *server.command[1:]
        return launch.resolve(server, root, env, trusted=trusted)

    def options(self, server: Server, process: ServerProcess) -> Any:
        places = (os.path.realpath(word) for word in reversed(process.command) if os.path.isabs(word))
        typescript = next(filter(None, (packages.installed("typescript", place) for place in places)), None)
        tsdk = typescript and os.path.join(typescript.folder, "lib")
        return merged({"typescript": {"tsdk": tsdk}}, server.initialization_options)

    def answers(self, process: ServerProcess) -> bool:
        """It answers pulls without offering them, and its pushes wait for a pause."""
        return True

    async def diagnose(self, process: ServerProcess, document: Document, settings: Any) -> list[Json]:
        try:
            return validated((await process.call(PULL, {"textDocument": {"uri": document.uri}}))["items"])
        except (RpcError, *BAD_SHAPE) as error:
            raise UserError(f"{process.link.name} failed: {str(error)[:300]}") from None


SUPPORT = ComponentSupport(_Dialect())
