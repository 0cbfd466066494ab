"""The join behind merge, subtract and contain, for policies over the same objects."""

from collections.abc import Hashable, Iterable

import numpy as np

from pod_logic.errors import PodLogicError
from pod_logic.model.task import Task
from pod_logic.policies.matching import Frame, Matcher, Rows
from pod_logic.policies.policy import Policy
from pod_logic.policies.statics import check_same_domain, statics_of


def same_objects(
    task: Task, objects: Iterable[str], other: Task, others: Iterable[str]
) -> tuple[dict[str, Hashable], ...]:
    """Colours under which objects keep their names, except that those of a class may be interchanged or renamed."""
    sides = [(task, list(objects)), (other, list(others))]
    shared = set(sides[0][1]) & set(sides[1][1])
    # A map names its objects by where they start, so the same object often has two names.
    loose = {
        statics_of(t).classes[n]
        for t, names in sides
        for n in names
        if n not in shared and t.objects[n] in t.domain.classes
    }
    loose |= {statics_of(t).classes[group[0]] for t, _ in sides for group in t.world.interchangeable}
    return tuple(
        {name: colour if colour[0] in loose else name for name, colour in statics_of(t).colours(names).items()}
        for t, names in sides
    )


def agreeing_rows(policy: Policy, other: Policy) -> np.ndarray:
    """Every (row of `policy`, row of `other`) with the same state and action."""
    check_same_domain(other.task, policy.task)
    own, others = same_objects(policy.task, policy.objects, other.task, other.objects)
    if sorted(map(str, own.values())) != sorted(map(str, others.values())):
        raise PodLogicError(
            f"the policies from {policy.task.name} and {other.task.name} are over different objects; "
            "abstract them to the same ones first, or use a portable method such as ppb"
        )
    rows = Rows(policy, Frame(policy.task, policy.columns, own))
    return rows.reproduced_by(Matcher(other, Frame(other.task, other.columns, others)))


def shared_rows(policy: Policy, other: Policy) -> np.ndarray:
    """Whether each row of `policy` is also a row of `other`."""
    shared = np.zeros(len(policy), dtype=bool)
    shared[agreeing_rows(policy, other)[:, 0]] = True
    return shared
