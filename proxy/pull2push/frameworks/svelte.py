"""Svelte: `svelte-check`, its language server for components, and TypeScript's for scripts."""

import json
import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import anyio.to_thread

from pull2push.backend.private_server import PrivateCopy
from pull2push.backend.server_process import ServerProcess
from pull2push.config.roots import upward
from pull2push.disk import files, mirror
from pull2push.frameworks import packages
from pull2push.frameworks.analyzer import SCRIPTS, ComponentDialect, ComponentSupport
from pull2push.frameworks.framework import QUIET, VITE_SCRATCH, Framework, clean_verdict, is_plain
from pull2push.frameworks.servers import typescript_for
from pull2push.impact.checker import Checker, Run, Verdict
from pull2push.impact.manifests import failure
from pull2push.impact.parts import Part, Survey
from pull2push.languages.typescript.tsconfig import Tsconfig
from pull2push.transport.process import Output
from pull2push.wire.messages import Json
from pull2push.wire.uris import inside

# The modules whose types `svelte-kit sync` writes.
_GENERATED = ("$types", "$env/", "$app/types", "$app/paths")
# The errors of a variable or a route that they do not have yet.
_FROM_GENERATED = (2305, 2345, 2724)
FRAMEWORK = Framework(
    language="Svelte",
    package="svelte",
    suffix=".svelte",
    tool="svelte-check",
    program="svelte-check",
    needs=("svelte-check", "typescript"),
    server="svelteserver",
    # svelte-check gives types to the parameters of what routes, hooks and matchers export.
    marks=(".svelte", *_GENERATED, "/+page", "/+layout", "/+server", "/hooks.", "function match("),
)
_KEPT_OPTIONS = ("--compiler-warnings", "--diagnostic-sources", "--threshold", "--config")


def adapt(survey: Survey, part: Part, tsconfig: Tsconfig) -> Part:
    has_pages = bool(survey.files("app.html", below=part.folder))
    is_kit = has_pages and "@sveltejs/kit" in packages.declared(part.folder)
    kit = survey.find("svelte-kit", tsconfig.folder) if is_kit else None

    def checker(program: str) -> Checker:
        return SvelteCheck((program, *_options(tsconfig.folder)), kit, tsconfig.path, part.checker)

    adapted = FRAMEWORK.part(survey, part, checker, ".svelte-kit/tsconfig.json" if is_kit else "")
    if not isinstance(adapted.checker, SvelteCheck):
        return adapted
    inputs = (*part.inputs, "{svelte,vite}.config.*", ".env", ".env.*")
    return replace(adapted, servers=(*adapted.servers, *part.servers), inputs=inputs)


def _options(folder: str) -> list[str]:
    """Those of the project's own script that alter what is reported."""
    scripts = packages.manifest(folder).get("scripts")
    for script in map(str, scripts.values()) if isinstance(scripts, dict) else ():
        with suppress(ValueError):
            words = shlex.split(script)
            words = [piece for word in words[words.index("svelte-check") :] for piece in word.split("=", 1)]
            valued = [word for pair in pairwise(words) if pair[0] in _KEPT_OPTIONS for word in pair]
            return valued + ["--tsgo"] * ("--tsgo" in words)
    return []


@dataclass(frozen=True)
class SvelteCheck(Checker):
    command: tuple[str, ...]
    # The program `svelte-kit`, in an application that uses it.
    kit: str | None
    tsconfig: str
    # TypeScript's checker, which knows where its server differs from the project's version.
    plain: Checker | None
    name = "svelte-check"
    generates = ("**/.svelte-kit/**", VITE_SCRATCH)
    may_read = ("*.json",)

    async def run(self, run: Run) -> Verdict:
        folder, name = os.path.split(self.tsconfig)
        if self.kit:
            if run.root != run.project:  # it goes by the files' times, which a copy does not keep
                await anyio.to_thread.run_sync(mirror.remove, os.path.join(run.at(folder), ".svelte-kit"))
            if (output := await run.execute([self.kit, "sync"], run.at(folder), QUIET)).code:
                raise failure("svelte-kit sync", output)
        command = [*self.command, "--tsconfig", name, "--output", "machine-verbose"]
        output = await run.execute(command, run.at(folder), QUIET)
        return await anyio.to_thread.run_sync(self._verdict, run, output)

    def _verdict(self, run: Run, output: Output) -> Verdict:
        # Each of its lines starts with the time. A preprocessor may print others.
        lines = (line.partition(" ") for line in output.stdout.split("\n"))
        records = [record for time, _, record in lines if time.isdecimal()]
        if not any(record.startswith("COMPLETED ") for record in records):
            raise failure(self.name, output)
        verdict = clean_verdict(run, self.tsconfig, (".svelte",))
        for found in (json.loads(record) for record in records if record.startswith("{")):
            item = {key: found[key] for key in ("message", "code", "source") if key in found}
            item["range"] = {"start": found["start"], "end": found["end"]}
            item["severity"] = 1 if found["type"] == "ERROR" else 2
            path = os.path.normpath(os.path.join(run.at(os.path.dirname(self.tsconfig)), found["filename"]))
            verdict.add(path, item := _attributed(item))
            if SUPPORT.dialect.hides_others(item):
                verdict.hidden.add(path)
        return verdict

    def admits(self, path: str, item: Json) -> bool:
        if not path.endswith(".svelte"):
            return is_plain(path, item, FRAMEWORK.marks) and (not self.plain or self.plain.admits(path, item))
        if item.get("source") != "ts":
            return len(self.command) == 1
        text = files.read(path) or ""
        uses_generated = any(name in text for name in _GENERATED[1:])
        return not ((uses_generated and item.get("code") in _FROM_GENERATED) or self._is_outdated(path))

    def _is_outdated(self, path: str) -> bool:
        """Whether this is a route whose generated types are older than the scripts that load its data."""
        if not (self.kit and os.path.basename(path).startswith("+")):
            return False
        root = os.path.dirname(self.tsconfig)
        types = os.path.join(root, ".svelte-kit", "types")
        folders = [folder for folder in upward(os.path.dirname(path)) if inside(root, folder)]
        try:
            synced = os.path.getmtime(os.path.join(types, "route_meta_data.json"))
            is_known = os.path.exists(os.path.join(types, os.path.relpath(folders[0], root), "$types.d.ts"))
            scripts = (each for folder in folders for each in Path(folder).glob("+*.[jt]s"))
            return not is_known or any(script.stat().st_ctime >= synced for script in scripts)
        except OSError:
            return True


def _attributed(item: Json) -> Json:
    """An error of Svelte's parser can come as TypeScript's, with the code -1."""
    return item | {"code": "syntax", "source": "svelte"} if item.get("code") == -1 else item


class _Dialect(PrivateCopy, ComponentDialect):
    preset = FRAMEWORK.server

    def packages(self, root: str) -> tuple[str, ...]:
        return "svelte-language-server@0.18.8", typescript_for(root, (5, 9))

    def reads(self, process: ServerProcess | None, path: str, kind: int) -> bool:
        """A changed script starts it too."""
        return path.endswith(SCRIPTS) or super().reads(process, path, kind)

    def sift(self, path: str, items: list[Json], env: Mapping[str, str], *, trusted: bool) -> list[Json]:
        return list(map(_attributed, items))

    def hides_others(self, item: Json) -> bool:
        """A component that Svelte cannot parse has no types checked."""
        return (item.get("severity"), item.get("source")) == (1, "svelte")

    def companions(self, path: str, candidates: Sequence[str]) -> Iterable[str]:
        """A page gets its data from the script beside it, and from the layouts above it."""
        folder, name = os.path.split(path)
        if name.endswith(".svelte") or not name.startswith(("+page", "+layout")):
            return ()
        if name.startswith("+page"):
            return filter(os.path.isfile, [os.path.join(folder, "+page.svelte")])
        return [each for each in candidates if inside(folder, each) and f"{os.sep}+" in each]


SUPPORT = ComponentSupport(_Dialect())
