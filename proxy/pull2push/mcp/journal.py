"""Writing several files so that, however the process ends, all of them are written or none.

Files are written in place, which keeps their owner and hard links and puts nothing beside them. Before
that, both texts of each go into a journal in our own folder: one line of JSON, and then a dot for each
step that has been begun. A journal that is still there at the next start was interrupted.
"""

import contextlib
import json
import os
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import takewhile
from typing import BinaryIO

from pull2push.config.roots import upward
from pull2push.home import UserError, folder
from pull2push.wire.uris import inside

_LOCK_SECONDS = 30


class _Found(Enum):
    """How a step stands on the disk."""

    BEFORE = auto()
    AFTER = auto()
    TORN = auto()  # the process ended inside this write
    EDITED = auto()  # by somebody else


@dataclass
class Write:
    path: str
    # None is a missing file. Bytes that are not UTF-8 are lone surrogates.
    before: str | None
    after: str | None
    # For a deleted file that has to be put back.
    mode: int | None = None

    def found(self) -> _Found:
        if not os.path.lexists(self.path):
            content = None
        elif os.path.isfile(self.path):
            with open(self.path, "rb") as file:
                content = file.read()
        else:
            return _Found.EDITED
        before, after = _bytes(self.before), _bytes(self.after)
        if content in (before, after):
            return _Found.BEFORE if content == before else _Found.AFTER
        if content is not None and (_is_torn(content, after, before) or _is_torn(content, before, after)):
            return _Found.TORN
        return _Found.EDITED

    def do(self) -> None:
        self._put(_bytes(self.after))

    def undo(self) -> None:
        self._put(_bytes(self.before))

    def _put(self, content: bytes | None) -> None:
        if content is None:
            os.unlink(self.path)
            return
        # Not emptied first: the file keeps its blocks, so undoing works on a full disk.
        with open(self.path, "r+b" if os.path.lexists(self.path) else "xb") as file:
            if self.after is None and self.mode is not None:
                os.chmod(self.path, self.mode)
            file.write(content)
            file.truncate()


@dataclass
class Move:
    path: str
    target: str

    def found(self) -> _Found:
        here, there = _is_listed(self.path), _is_listed(self.target)
        if here == there:
            return _Found.EDITED
        return _Found.BEFORE if here else _Found.AFTER

    def do(self) -> None:
        os.rename(self.path, self.target)

    def undo(self) -> None:
        os.rename(self.target, self.path)


@dataclass
class Journal:
    """The writes are made first, then the moves."""

    writes: list[Write]
    moves: list[Move]
    # Those that have to be made, the outermost first.
    folders: list[str] = field(default_factory=list)
    begun: int = 0

    @classmethod
    def parse(cls, data: bytes) -> "Journal":
        line, _, dots = data.partition(b"\n")
        stored = json.loads(line)
        writes = [Write(**each) for each in stored["writes"]]
        return cls(writes, [Move(**each) for each in stored["moves"]], stored["folders"], len(dots))

    def dump(self) -> bytes:
        return json.dumps(self, default=vars).encode() + b"\n"

    @property
    def steps(self) -> list[Write | Move]:
        return [*self.writes, *self.moves]

    def is_complete(self) -> bool:
        return all(step.found() is _Found.AFTER for step in self._located())

    def prepare(self) -> None:
        for step in self.steps:
            if step.found() is not _Found.BEFORE:
                raise UserError(f"nothing was written: {changed_meanwhile(step.path)}")
        for each in self.writes:
            if each.before is not None:
                if not os.access(each.path, os.W_OK):
                    raise UserError(f"nothing was written: {each.path} is read-only.")
                each.mode = stat.S_IMODE(os.stat(each.path).st_mode)
        ends = [*(each.path for each in self.writes), *(move.target for move in self.moves)]
        self.folders = list(dict.fromkeys(path for end in ends for path in _missing(os.path.dirname(end))))

    def run(self, file: BinaryIO) -> None:
        self._make_folders()
        for step in self.steps:
            found = step.found()  # a hard link to a file that has been written is done already
            if found not in (_Found.BEFORE, _Found.AFTER):
                raise changed_meanwhile(step.path)
            file.write(b".")
            self.begun += 1
            if found is _Found.BEFORE:
                step.do()
        self._flush()

    def undo(self) -> None:
        for step in reversed(self.steps[: self.begun]):
            if step.found() in (_Found.AFTER, _Found.TORN):
                step.undo()
        for path in reversed(self.folders):
            with contextlib.suppress(OSError):  # it was not made, or has been put to use
                os.rmdir(path)
        self._flush()

    def recover(self) -> str:
        """Undoes the write, unless later edits build on it: then it is finished. Says which."""
        located = self._located()
        found = [step.found() for step in located]
        # The step that was begun last can be on either side.
        done, waiting = found[: max(self.begun - 1, 0)], found[self.begun :]
        built_on = _Found.EDITED in done or _Found.AFTER in waiting
        turned_down = _Found.EDITED in waiting or _Found.BEFORE in done
        complete = _Found.BEFORE not in found and _Found.TORN not in found and not turned_down
        if finishing := complete or (built_on and not turned_down):
            self._make_folders()
            for step in located:
                if step.found() in (_Found.BEFORE, _Found.TORN):
                    step.do()
            self._flush()
        else:
            self.undo()
        edited = [step.path for step, state in zip(located, found, strict=True) if state is _Found.EDITED]
        kept = f"; later edits were kept in {', '.join(edited[:5])}" if edited else ""
        return f"the edit of {located[0].path} and others was {'finished' if finishing else 'undone'}{kept}"

    def _located(self) -> list[Write | Move]:
        """The steps, with each written file where the moves so far have taken it."""
        begun = self.moves[: max(self.begun - len(self.writes), 0)]
        made = [
            move
            for move in self.moves
            if move.found() is _Found.AFTER or (move.found() is _Found.EDITED and move in begun)
        ]
        writes = [Write(_moved(each.path, made), each.before, each.after) for each in self.writes]
        return [*writes, *self.moves]

    def _flush(self) -> None:
        """Until the texts are on the disk, a power cut needs the journal."""
        for step in self._located():
            if isinstance(step, Write) and os.path.isfile(step.path):
                with contextlib.suppress(PermissionError), open(step.path, "r+b") as file:
                    os.fsync(file.fileno())

    def _make_folders(self) -> None:
        for path in self.folders:
            if not os.path.isdir(path):
                os.mkdir(path)


def write(journal: Journal) -> None:
    """Raises UserError if it could not. Blocks."""
    try:
        with _locked():
            _recover()
            journal.prepare()
            _write(journal)
    except OSError as error:
        raise UserError(f"nothing was written: {error}") from None


def recover() -> str | None:
    """Finishes or undoes an interrupted write, and says which. Never raises. Blocks."""
    if os.path.exists(_journal_file()):
        # The lock may be held by a living writer, or lie outside a sandbox.
        with contextlib.suppress(OSError), _locked():
            return _recover()
    return None


def changed_meanwhile(path: str) -> UserError:
    return UserError(f"{path} changed while the edit was being worked out. Call again.")


def _write(journal: Journal) -> None:
    path = _journal_file()
    # It holds source text, so it is for this user alone.
    with open(path, "wb", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        try:
            header = journal.dump()
            if file.write(header) != len(header):
                raise OSError(f"there is no room for {path}")
            os.fsync(file.fileno())
            journal.run(file)
        except (OSError, UserError) as error:
            file.close()
            try:
                journal.undo()
            except OSError as second:
                kept = _set_aside()
                cause = f"writing failed ({error}), and so did undoing it ({second})"
                raise UserError(f"{cause}. The earlier texts are in {kept}.") from None
            os.unlink(path)
            raise UserError(f"nothing was written: {error}") from None
    with contextlib.suppress(OSError):  # the next start will find it complete
        os.unlink(path)


def _recover() -> str | None:
    try:
        with open(_journal_file(), "rb") as file:
            data = file.read()
    except FileNotFoundError:
        return None
    from pull2push.transport.log import log  # which a writer is quicker to start without

    try:
        # Without a whole first line it ended while the journal was being written.
        outcome = Journal.parse(data).recover() if b"\n" in data else "nothing was written"
        os.unlink(_journal_file())
    except (OSError, ValueError, TypeError, KeyError) as error:
        outcome = f"an edit could not be finished or undone ({error}). Its texts are in {_set_aside()}"
    log.warning("interrupted", cause=outcome)
    return outcome


def _journal_file() -> str:
    return os.path.join(folder("state"), "journal")


def _set_aside() -> str:
    kept = f"{_journal_file()}-{os.urandom(4).hex()}"
    os.rename(_journal_file(), kept)
    return kept


@contextlib.contextmanager
def _locked() -> Iterator[None]:
    """Held by whoever writes or recovers. The system releases it when a process dies."""
    from filelock import FileLock

    os.makedirs(folder("state"), mode=0o700, exist_ok=True)
    with FileLock(f"{_journal_file()}.lock", timeout=_LOCK_SECONDS):
        yield


def _bytes(text: str | None) -> bytes | None:
    return None if text is None else text.encode(errors="surrogateescape")


def _is_torn(content: bytes, written: bytes | None, overwritten: bytes | None) -> bool:
    """Whether it is the start of one text and the rest of the other."""
    if written is None:
        return False
    reached = len(os.path.commonprefix([content, written]))  # noqa: RUF071 (these are no paths)
    return content[reached:] == (overwritten or b"")[reached:]


def _is_listed(path: str) -> bool:
    """Whether it exists in exactly this letter case, which is all that some moves change."""
    return os.path.lexists(path) and (
        (name := os.path.basename(path)) in (names := os.listdir(os.path.dirname(path)))
        # macOS may list an accent in another form.
        or name.lower() not in map(str.lower, names)
    )


def _moved(path: str, moves: Sequence[Move]) -> str:
    for move in moves:
        path = move.target + path[len(move.path) :] if inside(move.path, path) else path
    return path


def _missing(path: str) -> list[str]:
    """The folders that lack on the way to this one, the outermost first."""
    steps = takewhile(lambda each: not os.path.isdir(each), upward(path))
    return list(steps)[::-1]
