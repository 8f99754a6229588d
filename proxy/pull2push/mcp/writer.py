"""The process that carries out one write of several files.

It is a process of its own so that the write is finished even if the hub is stopped or killed meanwhile,
and so that no client waits for the disk. If it is killed too, the journal remains.
"""

import os
import signal
import subprocess
import sys

from pull2push.home import UserError
from pull2push.mcp import journal
from pull2push.mcp.journal import Journal

_REFUSED = 3


def write(wanted: Journal) -> None:
    """Raises UserError unless all of it was written. Blocks."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__], input=wanted.dump(), capture_output=True,
            cwd=os.path.dirname(__file__), start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )  # fmt: skip
    except OSError as error:
        raise UserError(f"nothing was written: {error}") from None
    said = done.stderr.decode(errors="replace").strip()
    if done.returncode == _REFUSED:
        raise UserError(said)
    if done.returncode:
        outcome = journal.recover() or "nothing was written"
        if not wanted.is_complete():
            raise UserError(f"the write was interrupted, and {outcome}. {said[-300:]}".strip())


if __name__ == "__main__":
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)
    try:
        journal.write(Journal.parse(sys.stdin.buffer.read()))
    except UserError as failure:
        sys.stderr.buffer.write(str(failure).encode(errors="replace"))
        sys.exit(_REFUSED)
