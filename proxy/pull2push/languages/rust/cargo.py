"""`cargo check`, which leaves neither its target folder nor a lock file in the project."""

import contextlib
import glob
import json
import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field

import anyio.to_thread

from pull2push.config.roots import upward
from pull2push.disk import files
from pull2push.home import UserError
from pull2push.impact.checker import Run, Verdict, diagnostic
from pull2push.impact.manifests import FolderChecker, failure, relocate
from pull2push.transport.process import Output
from pull2push.wire.messages import BAD_SHAPE, Json
from pull2push.wire.uris import inside

UNBUILT = (
    "no crate has it with its default features. Declare it with `mod`, or turn its feature on by default."
)
_OPTIONS = ("check", "--workspace", "--all-targets", "--keep-going", "--message-format=json")
_LEVELS = {"error": 1, "warning": 2}
# In a dep-info file, each file that was read has a rule of its own.
_READ = re.compile(r"^([^#\n].*):$", re.MULTILINE)
# All the files of one compilation have this in their paths.
_UNIT = re.compile(r"\b[0-9a-f]{16}\b")


@dataclass(frozen=True)
class Cargo(FolderChecker):
    manifests: tuple[str, ...]
    # The folder that the project itself was last built in, once it was.
    _target: list[str] = field(default_factory=list, compare=False, repr=False)

    @property
    def name(self) -> str:
        return "cargo check"

    async def run(self, run: Run) -> Verdict:
        if run.cache == os.devnull:
            raise UserError("cargo check needs a folder to build in, and none can be written")
        relocate(run, self.manifests)
        folder = workspace = run.at(self.folder)
        target = os.path.join(run.cache, "target")
        if run.root == run.project:
            self._target[:] = [target]
        elif self._target:  # or a copy of the project would compile every dependency again
            await anyio.to_thread.run_sync(self._seed, run, target)
        env = {"CARGO_TARGET_DIR": target, "CARGO_BUILD_BUILD_DIR": target}
        output = await run.execute([self.program, *_OPTIONS, "--locked"], folder, env)
        if output.code and not output.stdout:  # the lock file may be missing, or behind the manifests
            workspace = await anyio.to_thread.run_sync(_linked, folder, os.path.join(run.cache, "links"))
            manifest = f"--manifest-path={os.path.join(workspace, 'Cargo.toml')}"
            output = await run.execute([self.program, *_OPTIONS, manifest], folder, env)
        try:
            return await anyio.to_thread.run_sync(self._read, output, run, workspace, target)
        except BAD_SHAPE:
            raise failure(self.name, output, output.stderr) from None

    def _seed(self, run: Run, target: str) -> None:
        with contextlib.suppress(OSError):  # what is left out is built again
            shutil.copytree(
                self._target[0], target, symlinks=True, ignore=shutil.ignore_patterns("incremental")
            )
        # Cargo goes by time, and must not take what it built of the project for the copy's.
        for path in map(run.at, run.files()):
            if os.path.isfile(path) and inside(run.root, os.path.realpath(path)):
                os.utime(path)

    def _read(self, output: Output, run: Run, workspace: str, target: str) -> Verdict:
        verdict, built = Verdict(encoding="utf-32"), set[str]()

        def place(name: str) -> str:
            return files.real(os.path.join(workspace, name))

        lines = (
            line for line in output.stdout.split("\n") if line.startswith('{"reason":')
        )  # macros print too
        for event in map(json.loads, lines):
            for name in event.get("filenames", ()):
                built.update(_UNIT.findall(name.removeprefix(target)))
            if found := event.get("message") and _found(event["message"], place, run.root):
                verdict.add(*found)
        has_errors = any(item["severity"] == 1 for items in verdict.diagnostics.values() for item in items)
        if output.code and not has_errors:
            raise failure(self.name, output, output.stderr)
        sound, doubtful = set[str](), set[str]()
        for info in glob.glob("**/*.d", root_dir=target, recursive=True):
            names = _READ.findall(files.read(os.path.join(target, info)) or "")
            own = (place(name.replace("\\ ", " ")) for name in names if not os.path.isabs(name))
            (doubtful if built.isdisjoint(_UNIT.findall(info)) else sound).update(own)
        sources = {run.at(path) for path in self.own_files(run) if path.endswith(".rs")}
        # An error stops the later passes of its crate, and all of those that use it.
        verdict.hidden = sources - (sound - doubtful) if output.code else set()
        verdict.checked, verdict.reads = sound | verdict.hidden, sources | doubtful
        return verdict


def _found(message: Json, place: Callable[[str], str], root: str) -> tuple[str, Json] | None:
    """An error in another crate's macro is placed where the project calls that."""
    primary = span = next((span for span in message["spans"] if span["is_primary"]), None)
    while span and not inside(root, place(span["file_name"])):
        span = span["expansion"] and span["expansion"]["span"]
    if not (primary and span and message["level"] in _LEVELS):
        return None
    text = "\n".join(filter(None, (message["message"], primary["label"])))
    code, level = (message["code"] or {}).get("code"), _LEVELS[message["level"]]
    return place(span["file_name"]), diagnostic(
        span["line_start"], span["column_start"], text, code, "rustc", level
    )


def _linked(folder: str, links: str) -> str:
    """A twin of the workspace with a lock file of its own. All else in and around it is a link."""
    twin = links + os.path.splitdrive(folder)[1]
    lock, own_lock = (os.path.join(each, "Cargo.lock") for each in (folder, twin))
    os.makedirs(twin, exist_ok=True)
    for real, mirrored in zip(upward(folder), upward(twin), strict=False):
        with contextlib.suppress(OSError):
            for name in set(os.listdir(real)).difference(os.listdir(mirrored), ["Cargo.lock"]):
                os.symlink(os.path.join(real, name), os.path.join(mirrored, name))
    if os.path.isfile(lock):
        shutil.copyfile(lock, own_lock)
    return twin
