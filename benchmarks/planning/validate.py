"""Checks a plan with Mimir, which shares no code with pod_logic: `python validate.py DOMAIN PROBLEM PLAN`."""

import re
import sys
from pathlib import Path

import pymimir


def fault(domain_path, problem_path, plan_path):
    """What is wrong with the plan, or None."""
    # Mimir enforces the requirements, which some published domains understate. In a string, it takes no comments.
    text = re.sub(";.*", "", Path(domain_path).read_text()).lower()
    domain = pymimir.Domain(text.replace("(:requirements", "(:requirements :typing") if "(:types" in text else text)
    problem = pymimir.Problem(domain, Path(problem_path))
    objects = {each.get_name(): each for each in (*domain.get_constants(), *problem.get_objects())}
    state = problem.get_initial_state()
    for number, line in enumerate(Path(plan_path).read_text().splitlines(), 1):
        if not line.startswith(";"):
            name, *args = line.strip("()").split()
            action = problem.new_ground_action(domain.get_action(name), [objects[arg] for arg in args])
            if not action.is_applicable(state):
                return f"step {number}, {line}, is not applicable"
            state = action.apply(state)
    return None if problem.get_goal_condition().holds(state) else "the goal does not hold at the end"


if __name__ == "__main__":
    sys.exit(fault(*sys.argv[1:]))
