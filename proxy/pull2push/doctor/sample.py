"""The sample project, the error that is planted in it, and a hub that serves nothing else."""

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import tomlkit

from pull2push.config.load import user_file
from pull2push.home import log_file
from pull2push.hub import address, control, relay
from pull2push.install import bundled

EDITED, CALLER = "src/price.ts", "src/cart.ts"
CODE = 2554
PLANTED = f"In a sample, withTax in {EDITED} gets a second parameter. That breaks {CALLER}."
PATIENCE_SECONDS = 60


class Sample:
    """A fresh copy, and the times that its trial took."""

    def __init__(self, root: Path) -> None:
        self.root = shutil.copytree(bundled.SAMPLE, root)
        (root / ".git").mkdir()  # so that it is a project of its own, whatever lies above it
        self.milliseconds: dict[str, int] = {}
        self._since = time.perf_counter()

    def text(self, name: str) -> str:
        return (self.root / name).read_bytes().decode()

    def lap(self, name: str) -> None:
        before, self._since = self._since, time.perf_counter()
        self.milliseconds[name] = round((self._since - before) * 1000)

    def plant(self) -> None:
        """Call once the server is warm."""
        broken = self.text(EDITED).replace("cents: number", "cents: number, rate: number")
        (self.root / EDITED).write_bytes(broken.replace("1.2", "rate").encode())
        self.lap("start")


@contextlib.contextmanager
def scratch(compiler: Sequence[str]) -> Iterator[Path]:
    """A temporary folder. While it lasts it is PULL2PUSH_HOME, so the user's hub and log are out of reach."""
    before = dict(os.environ)
    with tempfile.TemporaryDirectory(prefix="pull2push-") as folder, contextlib.ExitStack() as cleanup:
        cleanup.callback(os.environ.update, before)
        cleanup.callback(os.environ.pop, "PULL2PUSH_HOME")
        os.environ["PULL2PUSH_HOME"] = folder
        for name in ("TSGO_PULL_TO_PUSH", "PULL2PUSH_IDLE_MINUTES"):
            os.environ.pop(name, None)
        if before.get("PULL2PUSH_LOG"):  # the trial's processes have another working folder
            os.environ["PULL2PUSH_LOG"] = log_file()
        # A busy machine is slow, not broken.
        budgets = dict.fromkeys(("warm_budget_seconds", "cold_budget_seconds"), PATIENCE_SECONDS / 2)
        config = {**budgets, "servers": {"typescript": {"command": list(compiler)}}}
        Path(user_file()).write_bytes(tomlkit.dumps(config).encode())
        cleanup.callback(_end_hub)
        yield Path(folder).resolve()


def _end_hub() -> None:
    with contextlib.suppress(OSError):
        # After an interrupt a hub may be about to listen, and would then outlive the folder.
        relay.connect("status", {}).close()
        control.stop()
        shutil.rmtree(address.run_folder())  # it lies elsewhere when the path is too long for a socket
