"""Giving back memory. No client is served during a full collection, so that waits for a lull."""

import ctypes
import gc
import sys
import time

import anyio

_LULL_SECONDS, _LULL_LOAD = 1, 0.02
# So much work may have left something to give back.
_WORK_SECONDS = 0.5
_OLDEST = 2


async def tidy_in_lulls() -> None:
    gc.freeze()
    gc.callbacks.append(_set_survivors_aside)
    tidied = time.process_time()
    while True:
        used = time.process_time()
        await anyio.sleep(_LULL_SECONDS)
        if used - tidied > _WORK_SECONDS and time.process_time() - used < _LULL_SECONDS * _LULL_LOAD:
            gc.unfreeze()
            gc.collect()
            _trim()
            tidied = time.process_time()


def _set_survivors_aside(phase: str, info: dict[str, int]) -> None:
    """A collection that Python starts by itself then visits only what is newer than the last."""
    if phase == "stop" and info["generation"] == _OLDEST:
        gc.freeze()


def _trim() -> None:
    """glibc keeps what one large syntax tree took, unless it is asked."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
