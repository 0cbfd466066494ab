"""Rules from small problems, followed on problems that they have not seen."""

from functools import cache
from itertools import pairwise
from pathlib import Path
from runpy import run_path
from unittest.mock import patch

import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from random_domains import RandomDomain

import pod_logic as pod
from pod_logic.discovery.lifting import relational
from pod_logic.discovery.lifting.relational import lift
from pod_logic.discovery.options import Options
from pod_logic.language.printer import options_text
from pod_logic.language.source import Source
from pod_logic.model.state import plan_text
from pod_logic.policies.protocol import BoundOption
from pod_logic.policies.rules import rule_options

PLANNING = Path(__file__).parents[2] / "benchmarks" / "planning"
problems = run_path(str(PLANNING / "problems.py"))
FAMILIES, problem = problems["FAMILIES"], problems["problem"]


def load(family, size, seed=0):
    return pod.loads(problem(family, size, seed), domain=PLANNING / f"{family}.pddl")


def lifted(tasks, seed=0):
    """Through text, so that the rules are type-checked."""
    text = options_text(lift([pod.solve(task).policy for task in tasks], seed))
    return Options("rules", rule_options(Source(text, "<rules>")))


@cache
def rules_of(family):
    return lifted(load(family, size) for size in FAMILIES[family][1])


@pytest.mark.parametrize("family", FAMILIES)
def test_rules_solve_a_larger_problem_and_a_peer_accepts_the_plan(family, tmp_path):
    episode = pod.run(load(family, 25, seed=1), rules_of(family))
    assert episode.reached_goal, episode.failure
    pytest.importorskip("pymimir")
    fault = run_path(str(PLANNING / "validate.py"))["fault"]
    paths = PLANNING / f"{family}.pddl", tmp_path / "problem.pddl", tmp_path / "plan"
    paths[1].write_text(problem(family, 25, 1))
    paths[2].write_text(plan_text(episode.plan, None))
    assert fault(*paths) is None
    paths[2].write_text(plan_text(episode.plan[:-1], None))
    assert fault(*paths) == "the goal does not hold at the end"


def test_a_long_corridor_takes_no_more_rules_and_no_wasted_step():
    rules = rules_of("spanner")
    # 300 tools to collect, 300 nuts to turn, and 299 steps along the corridor.
    assert pod.run(load("spanner", 300), rules).steps == 899
    assert rules.members[0].source.text.count("(:rule") <= 5


def test_both_hands_are_used():
    balls = [f"b{n}" for n in range(20)]
    task = pod.loads(
        f"""(define (problem two-rooms) (:domain gripper) (:objects a b left right {" ".join(balls)})
        (:init (room a) (room b) (hand left) (hand right) (empty left) (empty right) (robot-in a)
               {" ".join(f"(ball {ball}) (lies {ball} a)" for ball in balls)})
        (:goal (and {" ".join(f"(lies {ball} b)" for ball in balls)})))""",
        domain=PLANNING / "gripper.pddl",
    )
    # Ten trips of six steps, without the last way back.
    assert pod.run(task, rules_of("gripper")).steps == 59


def test_a_source_too_large_to_search_is_shrunk():
    source = load("ferry", 6)
    assert pod.solve(source).states > 100_000
    assert pod.run(load("ferry", 30), lifted([source])).reached_goal


def test_a_partial_policy_and_a_second_run_give_the_same_rules():
    policies = [pod.solve(load("briefcase", size)).policy for size in (2, 3)]
    partial = [policy.take(policy.choices % 2 == 0) for policy in policies]
    assert lift(policies, 3) == lift(policies, 3)
    assert pod.run(
        load("briefcase", 3), Options("rules", rule_options(Source(options_text(lift(partial, 3)), "<r>")))
    ).reached_goal


def test_the_compiled_rules_choose_as_the_joins_do():
    for family in ("transport", "blocks"):
        task = load(family, 4 if family == "blocks" else 1, seed=5)
        (rules,) = rules_of(family).bind(task)
        assert not rules.is_costly
        for state, _ in pod.solve(task).policy:
            assert BoundOption.distribution(rules, state) == rules.distribution(state) != {}


MARSH = """
(define (domain marsh) (:types spot)
  (:predicates (at ?s - spot) (path ?a ?b - spot) (firm ?s - spot) (afloat))
  (:action wade :parameters (?a ?b - spot) :precondition (and (afloat) (at ?a) (path ?a ?b))
    :effect (and (probabilistic 0.8 (and (not (at ?a)) (at ?b)))
                 (when (not (firm ?b)) (probabilistic 0.5 (not (afloat)))))))
"""


def marsh(length):
    """A firm track, with a short cut through a bog past every two of its spots."""
    track, bogs = [f"t{n}" for n in range(3 * length + 1)], [f"b{n}" for n in range(length)]
    paths = [*pairwise(track), *zip(track[::3], bogs), *zip(bogs, track[3::3])]
    facts = [*(f"(path {a} {b})" for a, b in paths), *(f"(firm {spot})" for spot in track)]
    return pod.loads(
        f"{MARSH} (define (problem marsh-{length}) (:domain marsh) (:objects {' '.join(bogs + track)} - spot)"
        f" (:init (afloat) (at t0) {' '.join(facts)}) (:goal (at {track[-1]})))"
    )


def test_rules_keep_off_a_risky_short_cut():
    rules = lifted([marsh(2), marsh(3)])
    for seed in range(3):
        episode = pod.run(marsh(20), rules, seed=seed)
        assert episode.reached_goal and all(action.args[1].startswith("t") for action in episode.plan)


def test_a_reward_task_gets_rules_that_agree_with_its_optimum():
    def herd(count):
        return pod.loads(
            f"""(define (domain herd) (:types cow) (:predicates (fed ?c - cow))
              (:action feed :parameters (?c - cow)
                :effect (and (fed ?c) (when (not (fed ?c)) (increase (reward) 1)))) (:discount 0.9))
            (define (problem herd) (:domain herd) (:objects {" ".join(f"c{n}" for n in range(count))} - cow))"""
        )

    assert pod.run(herd(30), lifted([herd(3), herd(4)]), max_steps=30).total_reward == 30


@settings(max_examples=25)
@given(st.randoms(use_true_random=True))
def test_any_domain_gives_rules_that_load(rng):
    try:
        task = pod.loads(RandomDomain(rng).text(), limits=pod.Limits(states=500))
        policy = pod.solve(task).policy
    except pod.PodLogicError:
        reject()
    if not len(policy):
        reject()
    with patch.object(relational, "_WORK", 1e7):
        (rules,) = lifted([task]).bind(task)
    for state, _ in policy:
        assert set(rules.distribution(state)) <= set(task.actions(state))
