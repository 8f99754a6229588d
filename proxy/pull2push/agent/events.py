"""What an agent's program reports and what it is answered, in the same terms for all of them."""

from dataclasses import dataclass, field
from enum import Enum, auto


class Moment(Enum):
    SESSION_START = auto()
    # The person has sent a prompt.
    TURN_START = auto()
    # A command or tool that may write files which it does not name is about to run.
    TOOL_START = auto()
    # One or more tools have run, and the model's next request waits for the answer.
    STEP = auto()
    TURN_END = auto()


@dataclass(frozen=True)
class Limit:
    """How much text the program passes on to its model at once."""

    size: int = 6000
    in_bytes: bool = False

    def measure(self, text: str) -> int:
        """A character is JavaScript's, of which an emoji has two."""
        return len(text.encode()) if self.in_bytes else len(text.encode("utf-16-le")) // 2


@dataclass
class Event:
    moment: Moment
    session: str
    # A delegated agent. None is the main one.
    agent: str | None
    cwd: str
    limit: Limit = Limit()
    # The model has lost or may have lost what it was told: a compaction, or a resumed session.
    forgot: bool = False
    planning: bool = False
    # At a turn's end: some hook, perhaps another, has already made this turn continue.
    continued: bool = False
    # Whether a tool ran that can write at all, and one that can write files which it does not name.
    may_write: bool = False
    ran_command: bool = False
    # The files that edit tools wrote, each with its (new, old) replacements if that is all that happened.
    edited: dict[str, list[tuple[str, str]] | None] = field(default_factory=dict)
    # Whatever else may be a path: files that were read, and the words of shell commands.
    named: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Answer:
    for_model: str = ""
    for_person: str = ""
    # At a turn's end: the agent must go on, with `for_model` as the reason.
    carry_on: bool = False


def undone(text: str | None, edits: list[tuple[str, str]] | None) -> str | None:
    """A file's text before these replacements, where that is beyond doubt."""
    if text is None or not edits:
        return None
    for new, old in reversed(edits):
        if text.count(new) != 1:
            return None
        text = text.replace(new, old)
    return text
