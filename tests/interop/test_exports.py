"""Other tools find, on the exports, the values that pod_logic finds."""

import re
import subprocess
import sys
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
import pytest
from interop_samples import BRIDGE, DELIVERY, ODD_NAMES, switches
from random_domains import RandomDomain
from scipy import sparse

import pod_logic as pod

# Each step costs the level, and a number may be undefined.
LADDER = """
(define (domain ladder)
  (:classes (climber (level - (int -2 6))))
  (:constants me - climber)
  (:functions (total-cost) (score))
  (:action climb :parameters (?n - (int 1 2)) :precondition (< (level me) 5)
    :effect (and (increase (level me) ?n) (increase (total-cost) (+ (mod (level me) 3) (* ?n ?n)))
                 (assign (score) (* 1000000 (level me)))))
  (:goal (and (>= (level me) 5) (> (score) 0))))
(define (problem low) (:domain ladder) (:init (= (level me) -2)) (:metric minimize (total-cost)))
"""
# Lotteries that add to one place, and a start that is not uniform.
DICE = """
(define (domain dice)
  (:classes (die (bias - real)))
  (:functions (sum) - (int 0 9))
  (:action roll :precondition (< (sum) 5)
    :effect (and (increase (sum) 1) (forall (?d - die) (probabilistic (bias ?d) (increase (sum) 2)))))
  (:goal (>= (sum) 5)))
(define (problem two) (:domain dice) (:objects a b - die) (:init (= (sum) 0) (= (bias a) 0.5) (= (bias b) 1/3))
  (:start (probabilistic 0.2 (assign (sum) 3) 0.1 (assign (sum) 7))))
"""
COUNTER = """
(define (domain counter) (:classes (box (n - (int 0 5000)))) (:constants it - box)
  (:action add :effect (probabilistic 0.5 (increase (n it) 1))) (:goal (= (n it) 4200)))
(define (problem far) (:domain counter) (:init (= (n it) 0)))
"""
# Random links, a random start, and a goal that no formula without recursion can state.
RECURSION = """
(define (domain network) (:classes (node)) (:constants a c - node)
  (:predicates (link ?x ?y - node))
  (:derived (path ?x ?y - node) (or (link ?x ?y) (exists (?z - node) (and (link ?x ?z) (path ?z ?y)))))
  (:action try :parameters (?x - node)
    :effect (and (decrease (reward) 1) (choose (?y - node) (not (= ?x ?y)) (probabilistic 0.7 (link ?x ?y)))))
  (:goal (and (path a c) (path c a))) (:goal-reward 5) (:discount 0.8))
(define (problem three) (:domain network) (:objects b - node) (:start (probabilistic 0.25 (link a b))))
"""
TEXTS = {
    "bridge": BRIDGE,
    "discounted-bridge": BRIDGE.replace("(:terminal", "(:discount 0.5) (:terminal"),
    "risky-bridge": BRIDGE.replace("(< (place ?w) 3)", "(< (place ?w) 1)"),
    "delivery": DELIVERY,
    "delivery-with-classes": DELIVERY.replace("(:types parcel place)", "(:types place) (:classes (parcel))"),
    "ladder": LADDER,
    "dice": DICE,
    "paid-dice": DICE.replace("(:goal", "(:discount 0.9) (:goal-reward 7) (:goal"),
    "odd": ODD_NAMES,
    "odd-with-classes": ODD_NAMES.replace("(:types [bold]größe)", "(:classes ([bold]größe))"),
    "recursion": RECURSION,
    "switches": switches(5),
    "block-dude": """(define (problem step) (:domain block-dude)
        (:map "#........#" "#........#" "#E.#.....#" "####.b.b<#" "##########"))""",
}
REWARD_TASKS = ["rooms/nine-rooms", "taxi-dietterich/five-by-five", "frozen-lake/lake-4", "frozen-lake/lake-8"]


@cache
def solved(name):
    return pod.solve(pod.loads(TEXTS[name]) if name in TEXTS else pod.load(name))


def figures(solution):
    if solution.objective == "reward":
        return [solution.value]
    return [solution.goal_probability, np.inf if solution.expected_cost is None else solution.expected_cost]


def storm(task, folder):
    stormpy = pytest.importorskip("stormpy")
    notes = pod.export(task, "prism", folder / "task.prism")
    program = stormpy.parse_prism_program(str(folder / "task.prism"))
    model = stormpy.build_model(program)
    assert len(model.reward_models) == 1 and model.labeling.contains_label("goal")
    (initial,) = model.initial_states
    properties = stormpy.parse_properties(notes["check"], program)
    return [stormpy.model_checking(model, each).get_value(initial) for each in properties]


def reloaded(task, folder):
    pod.export(task, "pddl", folder)
    return pod.solve(pod.load(folder / "problem.pddl", discount=task.discount))


@pytest.mark.parametrize("name", ["taxi/city-4", "reservoir/river-4", *REWARD_TASKS, *TEXTS])
def test_storm(name, tmp_path):
    assert storm(solved(name).task, tmp_path) == pytest.approx(figures(solved(name)), rel=1e-5)


@pytest.mark.parametrize(
    "name", ["taxi/city-2", "block-dude/ridge-6", "reservoir/river-4", *REWARD_TASKS, "discounted-bridge", "paid-dice"]
)
def test_quantecon(name, tmp_path):
    markov = pytest.importorskip("quantecon.markov")
    solution = solved(name)
    pod.export(solution.task, "npz", tmp_path / "task.npz")
    data, transitions = np.load(tmp_path / "task.npz"), sparse.load_npz(tmp_path / "task.npz")
    # A goal task's cost follows from its discounted value, since its plan has unit steps and no chance.
    discount = solution.task.discount or 0.99
    problem = markov.DiscreteDP(data["rewards"], transitions, discount, data["state_indices"], data["action_indices"])
    value = data["initial"] @ problem.solve("modified_policy_iteration", epsilon=1e-9).v
    assert value == pytest.approx(solution.value or -(1 - discount**solution.expected_cost) / (1 - discount))


def test_matrices_on_paper(tmp_path):
    pod.export(pod.loads(switches(2)), "npz", tmp_path / "plain")
    data, transitions = np.load(tmp_path / "plain"), sparse.load_npz(tmp_path / "plain")
    order = np.argsort(data["states"].sum(axis=1))
    assert transitions.toarray()[np.ix_(order, order)].tolist() == [[0.25, 0.5, 0.25], [0, 0.5, 0.5], [0, 0, 1]]
    assert data["rewards"][order].tolist() == [-1, -1, 0] and data["goal"][order].tolist() == [False, False, True]
    assert data["action_names"][data["action_indices"][order]].tolist() == ["(toss)", "(toss)", "(end)"]
    assert data["columns"].tolist() == ["on(s0)", "on(s1)"] and data["initial"][order].tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    "name",
    ["taxi/city-4", "block-dude/ridge-6", "delivery", "delivery-with-classes", "ladder", "odd", "odd-with-classes"],
)
def test_fast_downward(name, tmp_path):
    planner = Path(pytest.importorskip("up_fast_downward").__file__).parent / "downward" / "fast-downward.py"
    pod.export(solved(name).task, "pddl", tmp_path)
    command = [sys.executable, planner, "domain.pddl", "problem.pddl", "--search", "astar(blind())"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert int(re.search(r"Plan cost: (\d+)", output)[1]) == solved(name).expected_cost


@pytest.mark.parametrize("name", ["taxi-dietterich/five-by-five", "frozen-lake/lake-4", *TEXTS])
def test_pddl_reads_back_with_the_same_values(name, tmp_path):
    assert figures(reloaded(solved(name).task, tmp_path)) == pytest.approx(figures(solved(name)))
    assert (tmp_path / "domain.pddl").read_bytes().isascii()


@pytest.mark.parametrize("seed", range(12))
def test_random_domains(seed, tmp_path):
    rng = Random(seed)
    while True:
        try:
            solution = pod.solve(pod.loads(RandomDomain(rng).text(), limits=pod.Limits(states=400, outcomes=30)))
            break
        except pod.PodLogicError:
            continue
    task = pod.loads(solution.task.to_text())
    assert reloaded(task, tmp_path).value == pytest.approx(solution.value, abs=1e-6)
    assert storm(task, tmp_path) == pytest.approx([solution.value], abs=1e-4)


def test_plain_pddl_stays_lifted(tmp_path):
    assert pod.export(pod.loads(DELIVERY), "pddl", tmp_path)["encoding"] == "lifted PDDL"
    assert list(pod.load(tmp_path / "problem.pddl").domain.actions) == ["carry"]
    assert ":action-costs :derived-predicates" in " ".join((tmp_path / "domain.pddl").read_text().split())


def test_a_wide_number_makes_a_list_of_states(tmp_path):
    assert "list" in pod.export(pod.loads(COUNTER), "pddl", tmp_path)["encoding"]
    assert pod.solve(pod.load(tmp_path / "problem.pddl")).expected_cost == pytest.approx(2 * 4200)


@pytest.mark.parametrize("format", ["prism", "pddl"])
def test_independent_effects_are_not_multiplied_out(format, tmp_path):
    pod.export(pod.loads(switches(40)), format, tmp_path / "out" / "task")
    assert 0 < sum(file.stat().st_size for file in tmp_path.rglob("*") if file.is_file()) < 20_000


def test_the_command_spares_other_files(cli, tmp_path):
    for _ in range(2):
        assert cli("export", "taxi/city-2", "--format", "pddl", "-o", tmp_path, "--json").json["problem"] == "city-2"
    (tmp_path / "problem.pddl").write_text(DELIVERY)
    before = {file: file.read_text() for file in tmp_path.iterdir()}
    for format, path in (("pddl", tmp_path), *((each, tmp_path / "problem.pddl") for each in ("pddl", "prism", "npz"))):
        result = cli("export", "taxi/city-4", "--format", format, "-o", path)
        assert result.status == 1 and "cannot write" in result.err
    assert {file: file.read_text() for file in tmp_path.iterdir()} == before
    with pytest.raises(pod.PodLogicError, match="did you mean 'prism'"):
        pod.export(pod.loads(BRIDGE), "prsm", tmp_path / "x")
