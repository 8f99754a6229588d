"""Where each file stands in a quick pass, since the last time that every change was followed to its end."""

from dataclasses import dataclass

from pull2push.disk.changes import CHANGED, Change, Changes


@dataclass
class _File:
    change: Change | None = None
    # How many changes had been noted when it was last checked. Only a check after all of them holds.
    checked_after: int = -1
    # Its findings came or went, perhaps in a passing state.
    moved: bool = False
    failure: str | None = None
    # The failure was quick, so it is tried again at the next step and not only after the next change.
    retry: bool = False
    # It failed while a change was settled, so the state to compare it with is lost.
    pastless: bool = False


class FileStates:
    def __init__(self) -> None:
        self._files: dict[str, _File] = {}
        self._noted = 0
        self._last_checked: set[str] = set()
        # Whether some change has not been followed to its end.
        self.behind = False
        # The changes that the analyzer has not been given, the latest last.
        self.untaken: Changes = {}

    @property
    def changes(self) -> Changes:
        return {path: file.change for path, file in self._files.items() if file.change}

    @property
    def failures(self) -> dict[str, str]:
        return {path: file.failure for path, file in self._files.items() if file.failure}

    @property
    def suspects(self) -> list[str]:
        """A file checked in a passing state may be out of reach of the change that ends that state."""
        return [path for path, file in self._files.items() if file.moved or file.failure]

    def is_changed(self, path: str) -> bool:
        return path in self._files and self._files[path].change is not None

    def is_current(self, path: str) -> bool:
        """Whether what it was last seen to report is known to hold."""
        return not self.behind or (path in self._files and self._files[path].checked_after == self._noted)

    def was_checked(self, path: str) -> bool:
        """Whether the server was asked about it after the last change that was followed to its end."""
        return path in self._last_checked

    def has_past(self, path: str) -> bool:
        return not (path in self._files and self._files[path].pastless)

    def note(self, changes: Changes) -> None:
        for path, change in changes.items():
            self.untaken.pop(path, None)
            self.untaken[path] = self._file(path).change = change
            self._noted += 1
            self.behind = True

    def take(self) -> Changes:
        taken, self.untaken = self.untaken, {}
        return taken

    def retry(self) -> None:
        for path, file in self._files.items():
            if file.retry:
                file.retry, file.change = False, file.change or Change(CHANGED)
                self.untaken[path], self.behind = file.change, True

    def checked(self, path: str, *, moved: bool) -> None:
        file = self._file(path)
        file.checked_after, file.moved = self._noted, file.moved or moved
        file.failure, file.retry = None, False

    def failed(self, path: str, cause: str, *, retry: bool) -> None:
        file = self._file(path)
        file.failure, file.retry = cause, retry

    def settle(self, deleted: list[str]) -> None:
        """Every change has been followed. Only the failures remain."""
        self._last_checked = {path for path, file in self._files.items() if file.checked_after == self._noted}
        failing = ((path, file) for path, file in self._files.items() if file.failure and path not in deleted)
        self._files = {path: _File(failure=f.failure, retry=f.retry, pastless=True) for path, f in failing}
        self.behind = False

    def _file(self, path: str) -> _File:
        return self._files.get(path) or self._files.setdefault(path, _File())
