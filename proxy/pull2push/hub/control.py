"""Asking and ending this user's hubs. After an upgrade, that of the earlier build may still be one."""

import contextlib
import os
from typing import Any

import psutil

from pull2push.home import UserError
from pull2push.hub import address, relay

_STOP_SECONDS = 5


def statuses() -> list[dict[str, Any]]:
    try:
        return [answer for stem in _stems() for answer in _ask(stem, "status", relay.GREETING_SECONDS)]
    except TimeoutError:
        raise UserError("the hub does not answer. End it with `pull2push stop`.") from None


def stop() -> bool:
    """End the hubs and their backends, and wait for that. False if none was running."""
    stopped = [_stop(stem) for stem in _stems()]
    return any(stopped)


def _stop(stem: str) -> bool:
    process = _process_of(stem)
    try:
        if _ask(stem, "stop", _STOP_SECONDS):
            return True
    except TimeoutError:
        if process is None:
            raise
    # A hub that hangs is silent at first, and refuses connections once its backlog is full.
    if process:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()  # its servers' guards end them
    return process is not None


def _process_of(stem: str) -> psutil.Process | None:
    """The id that a killed hub left behind may be another program's by now."""
    with contextlib.suppress(OSError, ValueError, psutil.Error), open(f"{stem}.pid", "rb") as file:
        process = psutil.Process(int(file.read()))
        if process.cmdline()[-2:] == [relay.HUB_MODULE, stem]:
            return process
    return None


def _stems() -> list[str]:
    try:
        run = address.run_folder()
    except OSError:
        return []
    names = map(os.path.splitext, sorted(os.listdir(run)))
    return [os.path.join(run, name) for name, extension in names if extension in (".sock", ".port")]


def _ask(stem: str, kind: str, seconds: float) -> list[dict[str, Any]]:
    if not (connection := relay.dial(stem, relay.greeting(kind, {}), seconds)):
        return []
    with contextlib.closing(connection):
        connection.set_timeout(seconds)
        return list(connection.replies())
