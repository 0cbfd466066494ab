"""The settings of option discovery. Each method reads those that concern it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from pod_logic.errors import PodLogicError, unknown_name

SEARCHES = ("greedy", "exhaustive")


@dataclass(frozen=True)
class DiscoverySettings:
    # How many options to find, for methods that choose. None: the method's default.
    count: int | None = None
    seed: int = 0
    search: str = "greedy"
    # For `tops`: from source objects to target objects.
    mapping: Mapping[str, str] | None = None
    # For `policyblocks`: merge the sets of optimal actions, rather than one action for each state.
    action_sets: bool = False
    # For `skills`: the weight of description length against performance loss.
    eta: float = 1.0

    @staticmethod
    def of(given: Mapping[str, Any]) -> "DiscoverySettings":
        known = [field.name for field in fields(DiscoverySettings)]
        for name in given.keys() - known:
            raise unknown_name("discovery setting", name, known)
        return DiscoverySettings(**{name: value for name, value in given.items() if value is not None})

    def __post_init__(self) -> None:
        if self.count is not None and (not isinstance(self.count, Integral) or self.count < 1):
            raise PodLogicError(f"count must be a whole number of at least 1, not {self.count!r}")
        if not isinstance(self.eta, Real) or not 0 <= float(self.eta) < 1e100:
            raise PodLogicError(f"eta must be a number of at least 0, not {self.eta!r}")
        if not isinstance(self.action_sets, bool):
            raise PodLogicError(f"action_sets must be true or false, not {self.action_sets!r}")
        if self.search not in SEARCHES:
            raise unknown_name("mapping search", str(self.search), SEARCHES)
