"""The discounted problem that a learner faces, whose values are also a solved source's Q-values."""

from dataclasses import dataclass

import numpy as np

from pod_logic.engine.kernels.store import OUTCOMES
from pod_logic.engine.space import StateSpace

DEFAULT_MAX_STEPS = 10_000
_GOAL_DISCOUNT = 0.995
_FREE_STEP_SHARE = 0.1


@dataclass(frozen=True)
class Discounting:
    discount: float
    # In a goal task no step costs less, or a free loop would beat the goal. None in a reward task.
    least_cost: float | None
    dead_end: float

    @staticmethod
    def of(space: StateSpace, discount: float | None = None, max_steps: int = DEFAULT_MAX_STEPS) -> "Discounting":
        """Judges the scale of costs from the steps that `space` has met so far."""
        objective, store = space.task.objective, space.store
        discount = objective.discount if discount is None else discount
        if not objective.counts_costs:
            assert discount is not None
            return Discounting(discount, None, 0.0)
        costs = -store.rewards[: space.pair_total]
        extra = -store.bonuses[: store.counters[OUTCOMES]]
        most = max(space.program.fixed_cost, float(costs.max(initial=0) + extra.max(initial=0))) or 1.0
        least = float(min(costs.min(where=costs > 0, initial=most), extra.min(where=extra > 0, initial=most)))
        least *= _FREE_STEP_SHARE if np.any(costs == 0) else 1
        if discount is None:
            # Where costs differ, the cheapest step repeated for ever must cost more than the dearest episode.
            discount = max(_GOAL_DISCOUNT, 1 - (50 if least == most else least / most) / max_steps)
        return Discounting(discount, least if objective.discount is None else None, -most / (1 - discount))
