"""The private, pinned TypeScript 7, installed with npm on first need."""

import glob
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping

from pull2push.home import UserError, folder
from pull2push.transport.process import NO_WINDOW

VERSION = "7.1.2"
_INSTALL_SECONDS = 300
_OVERRIDE = "or set PULL2PUSH_TSC to a native TypeScript 7 executable"


def _prefix() -> str:
    return os.path.join(folder("data"), f"typescript-{VERSION}")


def _executable(prefix: str) -> str | None:
    name = "tsc.exe" if sys.platform == "win32" else "tsc"
    pattern = os.path.join(glob.escape(prefix), "node_modules", "@typescript", "typescript-*", "lib", name)
    return next(iter(glob.glob(pattern)), None)


def installed() -> str | None:
    return _executable(_prefix())


def install(env: Mapping[str, str]) -> str:
    """The native executable, after installing it if need be. Blocks; safe when processes race."""
    if found := installed():
        return found
    from filelock import FileLock

    npm = shutil.which("npm", path=env.get("PATH", ""))
    if npm is None:
        raise UserError(
            f"TypeScript {VERSION} must be installed, and npm is not on PATH. Install Node.js, {_OVERRIDE}."
        )
    prefix = _prefix()
    try:
        os.makedirs(folder("data"), exist_ok=True)
        with FileLock(f"{prefix}.lock"):
            if not installed():
                _download(npm, prefix, env)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UserError(
            f"Could not install TypeScript into {prefix}: {error}. Mend that, {_OVERRIDE}."
        ) from error
    return install(env)


def remove() -> None:
    """Delete every private version, and what an interrupted install left. Raises OSError."""
    for path in glob.glob(os.path.join(glob.escape(folder("data")), "typescript-[0-9]*")):
        (shutil.rmtree if os.path.isdir(path) else os.unlink)(path)


def _download(npm: str, prefix: str, env: Mapping[str, str]) -> None:
    # The folder gets its real name last, so that a half-finished install is never found.
    staging = f"{prefix}.partial"
    for leftover in (staging, prefix):
        shutil.rmtree(leftover, ignore_errors=True)
    os.mkdir(staging)
    options = ["--prefix", ".", "--ignore-scripts", "--no-audit", "--no-fund", "--include=optional"]
    result = subprocess.run(
        [npm, "install", *options, f"typescript@{VERSION}"],
        cwd=staging,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_INSTALL_SECONDS,
        creationflags=NO_WINDOW,
    )
    if result.returncode or not _executable(staging):
        said = " ".join(result.stderr.decode(errors="replace").split())[:400]
        cause = said or "there is no build for this platform"
        raise UserError(f"npm could not install typescript@{VERSION}: {cause}. Mend that, {_OVERRIDE}.")
    os.rename(staging, prefix)
