"""The learner's settings."""

import math
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from pod_logic.errors import PodLogicError, unknown_name

UPDATES = ("intra-option", "macro")
TIES = ("options", "random")
_MOST = 10**15


@dataclass(frozen=True)
class LearnerSettings:
    """None means a default that depends on the task."""

    episodes: int | None = None
    steps: int | None = None
    max_steps: int | None = None
    alpha: float | None = None
    gamma: float | None = None
    epsilon: float = 0.025
    beta: float = 0.025
    initial_q: float | None = None
    update: str = "intra-option"
    ties: str = "options"

    @staticmethod
    def of(given: dict[str, Any]) -> "LearnerSettings":
        known = [field.name for field in fields(LearnerSettings)]
        for name in given.keys() - known:
            raise unknown_name("learner setting", name, known)
        return LearnerSettings(**{name: value for name, value in given.items() if value is not None})

    def __post_init__(self) -> None:
        for name in ("episodes", "steps", "max_steps"):
            self._require(name, Integral, lambda value: 1 <= value <= _MOST, "a whole number from 1 to 10^15")
        self._require("alpha", Real, lambda value: 0 < value <= 1, "above 0 and at most 1")
        self._require("gamma", Real, lambda value: 0 <= value < 1, "at least 0 and below 1")
        for name in ("epsilon", "beta"):
            self._require(name, Real, lambda value: 0 <= value <= 1, "from 0 to 1")
        self._require("initial_q", Real, lambda value: math.fabs(value) < 1e100, "a finite number")
        for name, choices in (("update", UPDATES), ("ties", TIES)):
            if getattr(self, name) not in choices:
                raise unknown_name(f"{name} setting", str(getattr(self, name)), choices)

    def _require(self, name: str, kind: type, holds: Any, wanted: str) -> None:
        value = getattr(self, name)
        if value is not None and (isinstance(value, bool) or not isinstance(value, kind) or not holds(value)):
            raise PodLogicError(f"{name} must be {wanted}, not {value!r}")
