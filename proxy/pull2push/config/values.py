"""The configuration in force for one project."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pull2push.config.presets import PRESETS
from pull2push.config.server import Server
from pull2push.home import UserError

SEVERITIES = {"error": 1, "warning": 2, "information": 3, "hint": 4}
FEEDBACK = ("step", "turn", "none")
# `file:line:column: severity: message`. The column and the severity may be missing.
USUAL_PATTERN = (
    r"(?P<file>\S.*?):(?P<line>\d+):(?:(?P<column>\d+):)?"
    r"\s*(?:(?P<severity>(?i:error|warning|note|info|hint)):\s*)?(?P<message>\S.*)"
)


@dataclass(frozen=True)
class CheckerSpec:
    """A checker that the user described in a `[checkers.NAME]` table."""

    name: str
    command: tuple[str, ...] = ()
    # Globs for the files that it judges. One without a slash matches a file name in any folder.
    files: tuple[str, ...] = ()
    # Globs for other files whose change can alter what it reports.
    project_files: tuple[str, ...] = ()
    # The folder that it runs in, absolute or relative to the project. Without one, the project's.
    root: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    # Matched at the start of each line of output. It has the groups `file`, `line` and `message`,
    # and may have `column`, `severity` and `code`.
    pattern: str = USUAL_PATTERN
    # Most checkers load a project's plugins or scripts, and one in the user's file meets every clone.
    runs_project_code: bool = True


@dataclass(frozen=True)
class Config:
    idle_minutes: float = 10
    # The least severe kind of diagnostic that an agent is shown.
    severity: int = SEVERITIES["warning"]
    # When an agent is told of errors: at each "step", at the end of the "turn", or "none".
    feedback: str = "step"
    warm_budget_seconds: float = 1
    cold_budget_seconds: float = 10
    stop_budget_seconds: float = 30
    # For each backend; 0 is no limit.
    memory_limit_mb: int = 4096
    # The servers that were asked for, by `enable` or by a table of their own.
    enabled: tuple[str, ...] = ("typescript",)
    # Whether agents also get what the project's manifests call for. An explicit `enable` ends that.
    detects: bool = True
    checkers: dict[str, CheckerSpec] = field(default_factory=dict)
    servers: dict[str, Server] = field(default_factory=PRESETS.copy)
    trusted: bool = False
    # The mistakes, and what was skipped for lack of trust. Each is one line.
    notices: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    # The entries of the project's file that need trust, whether or not they have it.
    guarded: dict[str, dict[str, Any]] = field(default_factory=dict)
    # What each file contributed, by its path. A later file wins.
    layers: dict[str, dict[str, Any]] = field(default_factory=dict)

    def idle_seconds(self, env: Mapping[str, str]) -> float:
        """How long a backend may stay unused; 0 is for ever."""
        text = env.get("PULL2PUSH_IDLE_MINUTES", "").strip()
        try:
            minutes = float(text or self.idle_minutes)
        except ValueError:
            minutes = math.nan
        if not 0 <= minutes < math.inf:
            raise UserError(
                f"PULL2PUSH_IDLE_MINUTES is {text!r}. Set it to a number such as 10 or 0.5, or 0 for never."
            )
        return minutes * 60
