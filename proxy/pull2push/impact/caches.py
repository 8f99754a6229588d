"""Where checkers keep their own files: in pull2push's folder, or in a sandbox wherever it may write."""

import contextlib
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import AsyncIterator

import anyio
import anyio.to_thread

from pull2push.home import folder

_UNUSED_SECONDS = 14 * 24 * 3600
_LOCK_POLL_SECONDS = 0.05


def place() -> str:
    return os.path.join(folder("cache"), "checks")


@contextlib.asynccontextmanager
async def lasting(key: str) -> AsyncIterator[str]:
    """A folder that is kept between runs, and held against other processes. See `Run.cache`."""
    from filelock import FileLock, Timeout

    path = os.path.join(place(), hashlib.sha256(key.encode(errors="replace")).hexdigest()[:16])
    lock = FileLock(os.path.join(path, "lock"))
    try:
        if not os.path.isdir(path):
            await anyio.to_thread.run_sync(_prune)
        os.makedirs(path, mode=0o700, exist_ok=True)
        os.utime(path)
        while not lock.is_locked:
            try:
                lock.acquire(blocking=False)
            except Timeout:
                await anyio.sleep(_LOCK_POLL_SECONDS)
    except OSError:
        async with passing() as scratch:
            yield scratch or os.devnull
        return
    try:
        yield os.path.realpath(path)
    finally:
        lock.release()


@contextlib.asynccontextmanager
async def passing() -> AsyncIterator[str | None]:
    """A folder that is removed afterwards. None if nothing can be written."""
    path = None
    # Not tempfile's own choice, which as a last resort is the working folder.
    for parent in (place(), os.environ.get("TMPDIR") or os.environ.get("TEMP") or "/tmp"):
        with contextlib.suppress(OSError):
            os.makedirs(parent, exist_ok=True)
            path = path or os.path.realpath(tempfile.mkdtemp(prefix="pull2push-", dir=parent))
    try:
        yield path
    finally:
        if path:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(shutil.rmtree, path, True)


def _prune() -> None:
    with contextlib.suppress(OSError):
        for entry in list(os.scandir(place())):
            if time.time() - entry.stat().st_mtime > _UNUSED_SECONDS:
                shutil.rmtree(entry.path, ignore_errors=True)
