"""Giving back memory. No client is served during a full collection, so that waits for a long lull."""

import ctypes
import gc
import sys
import time
from collections.abc import Callable

import anyio
import anyio.to_thread

_LULL_LOAD = 0.02
# So much work may have left something to give back.
_WORK_SECONDS = 0.5
_OLDEST = 2


async def tidy_in_lulls() -> None:
    gc.freeze()
    gc.callbacks.append(_set_survivors_aside)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(_in_lulls, 1, _trim)
        tasks.start_soon(_in_lulls, 30, _collect)


async def _in_lulls(seconds: float, tidy: Callable[[], None]) -> None:
    tidied = time.process_time()
    while True:
        used = time.process_time()
        await anyio.sleep(seconds)
        if used - tidied > _WORK_SECONDS and time.process_time() - used < seconds * _LULL_LOAD:
            await anyio.to_thread.run_sync(tidy)
            tidied = time.process_time()


def _set_survivors_aside(phase: str, info: dict[str, int]) -> None:
    """A collection that Python starts by itself then visits only what is newer than the last."""
    if phase == "stop" and info["generation"] == _OLDEST:
        gc.freeze()


def _collect() -> None:
    gc.unfreeze()
    gc.collect()


def _trim() -> None:
    """glibc keeps what one large syntax tree took, unless it is asked."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
