"""Steps that are shown first and carried out afterwards."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from pull2push.home import UserError, folder
from pull2push.install import record


@dataclass
class Plan:
    # The record as it will be once every step is done. Planning edits it; only `carry_out` saves it.
    after: record.Record = field(default_factory=record.load)
    before: record.Record = field(default_factory=record.load)
    steps: list[tuple[str, Callable[[], object]]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Why something is left out. The rest goes on.
    problems: list[str] = field(default_factory=list)
    undoes: bool = False

    def add(self, text: str, action: Callable[[], object]) -> None:
        # Several homes of one program may each need the same step.
        if all(text != planned for planned, _ in self.steps):
            self.steps.append((text, action))

    def leave(self, what: object, error: UserError) -> None:
        self.problems.append(f"{what} is left as it is. {error}")

    def carry_out(self, announce: Callable[[int], None]) -> None:
        """A change is on record from before it is made until after it is undone. Steps can be repeated."""
        busy = UserError("Another setup or uninstall has run meanwhile, or is running. Try again.")
        try:
            Path(folder("data")).mkdir(parents=True, exist_ok=True)
            with FileLock(Path(folder("data"), "setup.lock"), timeout=0):
                if record.load() != self.before:
                    raise busy
                record.save(self.before if self.undoes else self.after)
                for number, (_, action) in enumerate(self.steps, 1):
                    announce(number)
                    action()
                record.save(self.after)
        except Timeout as error:
            raise busy from error
        except OSError as error:
            raise UserError(f"{error}. Mend that, and run the command again.") from error
