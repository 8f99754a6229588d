"""Private copies of npm packages, installed into pull2push's own folder on first need."""

import glob
import os
import shutil
from collections.abc import Mapping

import anyio
import anyio.to_thread

from pull2push.config import launch
from pull2push.home import UserError, folder
from pull2push.transport.process import run

_INSTALL_SECONDS = 300
_LOCK_POLL_SECONDS = 0.1
# The user's `.npmrc` is needed for its registry, but must not alter what is installed, or where.
_OPTIONS = (
    *("--prefix=.", "--ignore-scripts", "--no-audit", "--no-fund", "--include=optional", "--no-dry-run"),
    *("--install-strategy=hoisted", "--no-global", "--location=project", "--no-package-lock-only"),
    # By default it tries for over a minute to reach a registry, while steps wait.
    *("--fetch-retries=1", "--fetch-retry-mintimeout=500"),
)
_MARK = "private.txt"


def place(name: str) -> str:
    """The folder that holds, or will hold, the `node_modules` of this name, such as "typescript-5.4.5"."""
    return os.path.join(folder("data"), name)


async def install(name: str, packages: tuple[str, ...], root: str, env: Mapping[str, str]) -> str:
    """Returns `place(name)`. `root` is the project that needs it. Safe when processes race.

    A UserError gives the cause and what to do, with no full stop, for the caller to word.
    """
    from filelock import FileLock, Timeout

    prefix = place(name)
    lock = FileLock(f"{prefix}.lock")
    try:
        while not os.path.isdir(prefix):
            os.makedirs(folder("data"), exist_ok=True)
            try:
                with lock.acquire(blocking=False):
                    if not os.path.isdir(prefix):
                        await _download(prefix, packages, root, env)
            except Timeout:
                await anyio.sleep(_LOCK_POLL_SECONDS)
    except OSError as error:
        raise UserError(f"{prefix} cannot be written: {error}. Mend that") from error
    return prefix


def installed() -> list[str]:
    """Every private copy, and what an interrupted install left."""
    data = glob.escape(folder("data"))
    marked = map(os.path.dirname, glob.glob(os.path.join(data, "*", _MARK)))
    patterns = (
        *(f"{glob.escape(prefix.removesuffix('.partial'))}*" for prefix in marked),
        os.path.join(data, "typescript-[0-9]*"),  # version 0.1 left no mark
    )
    return sorted({path for pattern in patterns for path in glob.glob(pattern)})


def remove() -> None:
    """Raises OSError."""
    for path in installed():
        (shutil.rmtree if os.path.isdir(path) and not os.path.islink(path) else os.unlink)(path)


async def _download(prefix: str, packages: tuple[str, ...], root: str, env: Mapping[str, str]) -> None:
    npm = launch.find("npm", root, env, trusted=False)
    if npm is None:
        raise UserError("npm is not on PATH. Install Node.js")
    # The folder gets its real name last, so that a half-finished install is never found.
    staging = f"{prefix}.partial"
    await anyio.to_thread.run_sync(shutil.rmtree, staging, True)
    os.mkdir(staging)
    with open(os.path.join(staging, _MARK), "w", encoding="utf-8") as mark:
        print(*packages, file=mark)
    confined = launch.confined(root, env, trusted=False)
    output = await run([npm, "install", *_OPTIONS, *packages], staging, confined, _INSTALL_SECONDS)
    if output.code:
        raise UserError(f"npm failed: {' '.join(output.stderr.split())[:400]}. Mend that")
    os.rename(staging, prefix)
