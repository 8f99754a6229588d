"""The configuration in force for one project."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pull2push.config.presets import PRESETS
from pull2push.config.server import Server
from pull2push.home import UserError

SEVERITIES = {"error": 1, "warning": 2, "information": 3, "hint": 4}


@dataclass(frozen=True)
class Config:
    idle_minutes: float = 10
    # The least severe kind of diagnostic that an agent is shown.
    severity: int = SEVERITIES["warning"]
    warm_budget_seconds: float = 1
    cold_budget_seconds: float = 10
    stop_budget_seconds: float = 30
    # For each backend; 0 is no limit.
    memory_limit_mb: int = 4096
    # The servers that the hook and `check` use.
    enabled: tuple[str, ...] = ("typescript",)
    servers: dict[str, Server] = field(default_factory=PRESETS.copy)
    trusted: bool = False
    # The mistakes, and what was skipped for lack of trust. Each is one line.
    notices: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    # The entries of the project's file that need trust, by server, whether or not they have it.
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
