from dataclasses import replace

import numpy as np
import pytest
from tiny import corridor, lamps

import pod_logic as pod
from pod_logic.policies.abstraction import Abstraction
from pod_logic.policies.policy import QValues


def by_position(policy):
    return {state.facts()["x", ("me",)]: action.name for state, action in policy}


def test_merge_subtract_and_contain():
    near, far = (pod.solve(corridor(flag)).policy for flag in (1, 3))
    assert by_position(near) == {0: "right", 2: "left", 3: "left", 4: "left"}
    merged = near.merge(far)
    assert by_position(merged) == by_position(far.merge(near)) == {0: "right", 4: "left"}
    assert by_position(near.subtract(merged)) == {2: "left", 3: "left"}
    assert near.contains(merged) and far.contains(merged) and not merged.contains(near)
    assert len(near.subtract(near)) == 0 and near.contains(near.subtract(near))


def test_policies_over_different_objects_do_not_merge():
    with pytest.raises(pod.PodLogicError, match="different objects"):
        pod.solve(lamps(2)).policy.merge(pod.solve(lamps(3)).policy)


def test_dropping_an_irrelevant_object_loses_nothing():
    policy = pod.solve(corridor(4, coins=1)).policy
    abstraction = Abstraction(policy, ["me"])
    assert (len(policy), len(abstraction.policy()), abstraction.score) == (8, 4, 1)


def test_dropping_the_walker_keeps_the_action_that_is_best_on_average():
    # Three positions lie left of the flag and one lies right of it.
    abstraction = Abstraction(pod.solve(corridor(3, coins=1)).policy, ["c0"])
    assert {action.name for _, action in abstraction.policy()} == {"right"} and abstraction.score == 0.75


def test_the_mean_q_value_outweighs_the_majority_which_decides_without_one():
    policy = pod.solve(corridor(4)).policy.take(np.arange(3))
    values = np.array([1.0, 0.0, 1.0, 0.0, 0.0, 9.0])
    q = QValues(np.array([0, 2, 4, 6]), np.array([0, 1] * 3, dtype=np.int32), values)
    policy = replace(policy, choices=np.array([0, 0, 1], dtype=np.int32), q=q)
    abstract = policy.abstract([])
    assert [action.name for _, action in abstract] == ["right"] and abstract.q.values == pytest.approx([2 / 3, 3])
    assert [action.name for _, action in replace(policy, q=None).abstract([])] == ["left"]


def test_an_abstract_policy_acts_only_on_the_objects_it_keeps():
    abstract = pod.solve(lamps(2, bells=1)).policy.abstract(["b0"])
    assert [str(action) for _, action in abstract] == ["(ring b0)"]


def test_q_values_are_those_of_the_learners_discounted_problem():
    policy = pod.solve(lamps(3)).policy
    assert sorted(set(np.round(policy.q.values, 9))) == pytest.approx([-1 - 0.995 - 0.995**2, -1 - 0.995, -1])
