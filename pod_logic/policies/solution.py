"""The result of solving a task: its values, and its optimal policy as a table."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from pod_logic.solving.values import ExactValues

if TYPE_CHECKING:
    from pod_logic.policies.policy import Policy


class Solution(ExactValues):
    @cached_property
    def policy(self) -> "Policy":
        """A row for each reachable state that has an action and, in a goal task, a chance of reaching the goal."""
        # Imported here because a plain solve needs neither networkx nor the table kernels.
        from pod_logic.policies.policy import Policy

        states = np.flatnonzero(self.choices >= 0)
        return Policy.from_space(self.graph.space, states, self.choices[states], self.q_values)

    def __repr__(self) -> str:
        return f"<Solution of {self.task.name}: {self.summary()}>"
