"""One line of the doctor's report."""

import os
import sys
from dataclasses import dataclass, field
from typing import Literal

from pull2push.install.launcher import shell_line


@dataclass(frozen=True)
class Result:
    status: Literal["ok", "note", "fail"]
    subject: str
    text: str
    mend: str | None = None
    milliseconds: dict[str, int] = field(default_factory=dict)


def fail(subject: str, cause: object, mend: str) -> Result:
    return Result("fail", subject, str(cause), mend)


def word(path: object) -> str:
    """A path as an argument of a command that the user will paste."""
    return shell_line([str(path)]).removeprefix("& ")


def edit(path: object) -> str:
    """The command that opens a file for mending."""
    editor = os.environ.get("EDITOR") or ("notepad" if sys.platform == "win32" else "vi")
    return f"{editor} {word(path)}"


def unset(variable: str) -> str:
    return f"Remove-Item Env:{variable}" if sys.platform == "win32" else f"unset {variable}"
