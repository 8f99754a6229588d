"""What setup changed. Each change is written here before it is made, so a killed run can be undone."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

from cattrs import BaseValidationError
from cattrs.preconf.json import make_converter

from pull2push.config.write import replace
from pull2push.home import UserError, folder

_VERSION = 1
_converter = make_converter()


@dataclass
class Original:
    """A settings file before setup first touched it. None: there was no such file."""

    content: bytes | None

    @classmethod
    def of(cls, path: Path) -> "Original":
        return cls(path.read_bytes() if path.exists() else None)

    @property
    def text(self) -> str:
        return (self.content or b"").decode("utf-8-sig")

    def restore(self, path: Path) -> None:
        if self.content is not None:
            replace(str(path), self.content)
        else:
            path.resolve().unlink(missing_ok=True)


@dataclass
class Home:
    program: str
    settings: Original
    disabled: list[str] = field(default_factory=list)
    # Our own files there, each with the digests of all that setup has written into it.
    files: dict[str, list[str]] = field(default_factory=dict)
    # The folders that were made for them, and the words by which they start pull2push.
    made: list[str] = field(default_factory=list)
    command: list[str] = field(default_factory=list)


@dataclass
class Preferences:
    file: Original
    servers: list[str] = field(default_factory=list)
    idle_before: float | None = None
    idle_written: list[float] = field(default_factory=list)


@dataclass
class Record:
    version: int = _VERSION
    compiler: bool = False
    preferences: Preferences | None = None
    homes: dict[str, Home] = field(default_factory=dict)  # By the client's configuration folder.


def path() -> Path:
    return Path(folder("data"), "setup", "record.json")


def load() -> Record:
    file = path()
    try:
        record = _converter.loads(file.read_bytes(), Record)
    except FileNotFoundError:
        return Record()
    except (OSError, ValueError, TypeError, BaseValidationError) as error:
        raise UserError(
            f"Cannot read {file}: {error}. Delete it to go on; uninstall will then remove the plugin, "
            "but cannot restore what setup disabled or configured."
        ) from error
    if record.version != _VERSION:
        raise UserError(f"{file} was written by another version of pull2push. Upgrade this one.")
    return record


def save(record: Record) -> None:
    file = path()
    if record == Record():
        shutil.rmtree(file.parent, ignore_errors=True)
        return
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # Settings files can hold API keys.
    replace(str(file), _converter.dumps(record, indent=2).encode())
