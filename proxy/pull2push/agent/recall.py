"""The errors that a session left open, kept on disk, as it may be resumed long after the hub has ended."""

import contextlib
import hashlib
import json
import os
import time
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import anyio.to_thread

from pull2push.agent.check import Result, check
from pull2push.backend.client import Client
from pull2push.core.findings import Finding
from pull2push.engine.shared import SharedEngine
from pull2push.home import UserError, folder

_MAX_ERRORS = 200
_KEPT_SECONDS = 30 * 24 * 3600

# A path, and a digest of the error's code and source line, so that no source is stored.
_Mark = tuple[str, str]


def place() -> Path:
    return Path(folder("cache"), "sessions")


class Recall:
    def __init__(self, engine: SharedEngine, session: str) -> None:
        self._engine = engine
        self._file = place() / _digest(session)
        # Those from before this hub knew the session, and those of its ledger.
        self._earlier: list[_Mark] | None = None
        self._present: list[_Mark] = []
        # Whether the earlier ones are to be told again.
        self.due = False

    async def keep(self, errors: Iterable[Finding]) -> None:
        present = sorted(map(_mark, islice(errors, _MAX_ERRORS)))
        if present != self._present:
            earlier, self._present = await self._load(), present
            await anyio.to_thread.run_sync(self._write, [*present, *earlier][:_MAX_ERRORS])

    async def still_open(self, client: Client, root: str) -> list[Finding]:
        """The earlier ones that a check still finds."""
        wanted, result = Counter(await self._load()), Result(root)
        if paths := [*{path for path, _ in wanted if os.path.isfile(path)}]:
            with contextlib.suppress(UserError):
                await check(self._engine, client, paths, result)
        found = []
        for each in result.findings(1):
            wanted[_mark(each)] -= 1
            found += [each] if wanted[_mark(each)] >= 0 else []
        self._earlier, self.due = [*map(_mark, found)], False
        return found

    async def _load(self) -> list[_Mark]:
        if self._earlier is None:
            self._earlier = await anyio.to_thread.run_sync(self._read)
        return self._earlier

    def _read(self) -> list[_Mark]:
        try:
            return [(str(path), str(digest)) for path, digest in json.loads(self._file.read_bytes())]
        except (OSError, ValueError, TypeError):
            return []

    def _write(self, marks: list[_Mark]) -> None:
        with contextlib.suppress(OSError):
            if not marks:
                return self._file.unlink()
            if not self._file.exists():
                self._file.parent.mkdir(0o700, parents=True, exist_ok=True)
                for other in self._file.parent.iterdir():
                    if time.time() - other.stat().st_mtime > _KEPT_SECONDS:
                        other.unlink()
            self._file.write_text(json.dumps(marks))
        return None


def _mark(found: Finding) -> _Mark:
    return found.path, _digest(f"{found.kind[1]} {found.line}")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]
