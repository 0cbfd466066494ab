"""Solving."""

from pod_logic.model.task import Task
from pod_logic.policies.solution import Solution


def solve(task: Task) -> Solution:
    """Enumerate the reachable states and solve the task exactly."""
    return Solution(task)
