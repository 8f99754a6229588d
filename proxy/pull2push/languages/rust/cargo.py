"""`cargo check`, which leaves neither its target folder nor a lock file in the project."""

import contextlib
import glob
import json
import os
import re
import shutil
from dataclasses import dataclass

import anyio.to_thread

from pull2push.config.roots import upward
from pull2push.disk import files
from pull2push.home import UserError
from pull2push.impact.checker import Run, Verdict, diagnostic
from pull2push.languages.manifests import FolderChecker, failure, relocate
from pull2push.transport.process import Output
from pull2push.wire.messages import BAD_SHAPE
from pull2push.wire.uris import inside

UNBUILT = (
    "no crate has it with its default features. Declare it with `mod`, or turn its feature on by default."
)
_OPTIONS = ("check", "--workspace", "--all-targets", "--keep-going", "--message-format=json")
_LEVELS = {"error": 1, "warning": 2}
# In a dep-info file, each file that was read has a rule of its own.
_READ = re.compile(r"^([^#\n].*):$", re.MULTILINE)


@dataclass(frozen=True)
class Cargo(FolderChecker):
    manifests: tuple[str, ...]

    @property
    def name(self) -> str:
        return "cargo check"

    async def run(self, run: Run) -> Verdict:
        if run.cache == os.devnull:
            raise UserError("cargo check needs a folder to build in, and none can be written")
        relocate(run, self.manifests)
        folder = workspace = run.at(self.folder)
        target = os.path.join(run.cache, "target")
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

    def _read(self, output: Output, run: Run, workspace: str, target: str) -> Verdict:
        verdict = Verdict(encoding="utf-32")

        def place(name: str) -> str:
            return files.real(os.path.join(workspace, name))

        for line in output.stdout.split("\n"):
            # A macro may print too.
            message = (
                json.loads(line).get("message") if line.startswith('{"reason":"compiler-message"') else None
            )
            spans = [span for span in message["spans"] if span["is_primary"]] if message else []
            if spans and message and message["level"] in _LEVELS:
                span = spans[0]
                while span["expansion"] and not inside(run.root, place(span["file_name"])):
                    span = span["expansion"]["span"]
                text = "\n".join(filter(None, (message["message"], spans[0]["label"])))
                code, level = (message["code"] or {}).get("code"), _LEVELS[message["level"]]
                item = diagnostic(span["line_start"], span["column_start"], text, code, "rustc", level)
                if inside(run.root, path := place(span["file_name"])):
                    verdict.add(path, item)
        has_errors = any(item["severity"] == 1 for items in verdict.diagnostics.values() for item in items)
        if output.code and not has_errors:
            raise failure(self.name, output, output.stderr)
        for info in glob.glob(
            os.path.join(glob.escape(target), "**", "deps", "*.d"), root_dir=target, recursive=True
        ):
            names = (name.replace("\\ ", " ") for name in _READ.findall(files.read(info) or ""))
            verdict.checked.update(place(name) for name in names if not os.path.isabs(name))
        if output.code:  # an error stops the later passes of its crate, and all of those that use it
            sources = (path for path in self.own_files(run) if path.endswith(".rs"))
            verdict.checked = verdict.hidden = verdict.checked | set(map(run.at, sources))
        return verdict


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
