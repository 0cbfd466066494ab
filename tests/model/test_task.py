import pickle
import random
import subprocess
import sys
from collections import Counter
from fractions import Fraction

import pytest
from tiny import lamps, parcels, single

import pod_logic as pod

COUNTER = "(:classes (box (n - (int 0 3)) (on - bool) (next - box))) (:constants b - box) (:goal (= (n b) 3))"


def start(task):
    return task.initial_states()[0][1]


def test_importing_and_interpreting_load_nothing_heavy():
    script = """
import sys, pod_logic as pod
task = pod.load("taxi/city-7")
state = task.initial_states()[0][1]
task.outcomes(state, task.actions(state)[0])
print(sorted({"numba", "sympy", "numpy", "networkx"} & set(sys.modules)))"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("(+ 0.1 0.2)", Fraction(3, 10)),
        ("(* (/ 1 3) 3)", 1),
        ("(mod -1 3)", 2),
        ("(mod 1 -3)", -2),
        ("(count (?p - passenger) (= (status ?p) waiting))", 2),
        ("(max (?p - passenger) (x ?p))", 14),
        ("(sum (?p - passenger) (y ?p))", 11),
        ("(x cab)", 4),
        ("(status passenger-1-2)", "waiting"),
        ("(or true (= (/ 1 (- (x cab) 4)) 1))", True),
        ("(forall (?p - passenger) (goal (= (status ?p) delivered)))", True),
    ],
)
def test_evaluate(expression, value):
    task = pod.load("taxi/city-2")
    assert task.evaluate(start(task), expression) == value


@pytest.mark.parametrize(
    ("effect", "cause"),
    [
        ("(increase (n b) 4)", r"\(n b\) would become 4, outside \(int 0 3\)"),
        ("(and (assign (n b) 1) (assign (n b) 2))", r"\(n b\) is assigned both 1 and 2"),
        ("(and (assign (n b) 1) (increase (n b) 1))", "both assigned and increased"),
        ("(assign (n b) (/ (+ (n b) 1) 2))", "would become 0.5"),
        ("(assign (n b) (/ 1 (n b)))", "division by zero"),
        ("(assign (n b) (n (next b)))", "of none"),
        ("(probabilistic (+ (n b) 2) (assign (n b) 1))", "add up to over 1"),
    ],
)
def test_both_evaluators_name_the_action_the_place_and_the_state(effect, cause):
    task = single(f"{COUNTER} (:action act :effect {effect})", "(:init (= (n b) 0))")
    for attempt in (lambda: task.outcomes(start(task), pod.Action("act")), lambda: pod.solve(task)):
        with pytest.raises(pod.ModelError, match=rf"(?s)\(act\).*{cause}.*state: .*\(= \(n b\) 0\)"):
            attempt()


def test_increases_add_up_and_equal_assignments_agree():
    effect = "(and (increase (n b) 2.5) (decrease (n b) 0.5) (assign (on b) true) (assign (on b) true))"
    task = single(f"{COUNTER} (:action act :effect {effect})", "(:init (= (n b) 0))")
    assert task.outcomes(start(task), pod.Action("act")) == [(1.0, task.state("(= (n b) 2) (on b)"), -1.0)]


def test_sampling_follows_the_outcomes():
    effect = "(and (probabilistic 0.25 (on b)) (choose (?n - (int 0 3)) (> ?n 1) (assign (n b) ?n)))"
    task = single(f"{COUNTER} (:action act :effect {effect})", "(:init (= (n b) 0))")
    expected = {task.state(f"(= (n b) {n}) {on}"): p / 2 for n in (2, 3) for on, p in (("(on b)", 0.25), ("", 0.75))}
    assert {after: p for p, after, _ in task.outcomes(start(task), pod.Action("act"))} == expected
    rng = random.Random(0)
    drawn = Counter(task.sample(start(task), pod.Action("act"), rng)[0] for _ in range(4000))
    assert {state: count / 4000 for state, count in drawn.items()} == pytest.approx(expected, abs=0.03)


def test_a_start_that_matches_nothing_is_an_error():
    task = single(COUNTER, "(:start (choose (?n - (int 0 3)) (> ?n 3) (assign (n b) ?n)))")
    with pytest.raises(pod.ModelError, match="matches nothing"):
        task.initial_states()


def test_actions_come_in_declared_order_and_must_be_available():
    task = parcels(2)
    assert list(map(str, task.actions(start(task)))) == ["(drive east west)", "(load p0 east)", "(load p1 east)"]
    with pytest.raises(pod.PodLogicError, match="not available"):
        task.outcomes(start(task), pod.Action("unload", ("p0", "east")))


def test_interchangeable_objects_merge_but_keep_their_names():
    task = lamps(3)
    first, last = task.state("(lit l0)"), task.state("(lit l2)")
    assert first != last and task.canonical(first) == task.canonical(last)
    assert pod.solve(task).states == 4


@pytest.mark.parametrize(
    ("extra", "goal", "weights", "states"),
    [
        ("", "", (1, 1, 1), 4),
        ("", "", (1, 1, 2), 6),
        ("", "(lit a)", (1, 1, 1), 6),
        ("(:predicates (near ?l - lamp))", "", (1, 1, 1), 8),
    ],
)
def test_what_keeps_objects_apart(extra, goal, weights, states):
    domain = f"(:classes (lamp (lit - bool) (weight - real))) {extra} (:action light :parameters (?l - lamp) :effect (lit ?l))"
    init = " ".join(f"(= (weight {name}) {weight})" for name, weight in zip("abc", weights))
    task = single(domain, f"(:objects a b c - lamp) (:init {init}) (:goal (and {goal} (forall (?l - lamp) (lit ?l))))")
    assert pod.solve(task).states == states


def test_objects_wider_than_a_word_merge():
    attributes = " ".join(f"a{n}" for n in range(4))
    domain = f"""(:classes (big ({attributes} - (int 0 1000000000))))
        (:action bump :parameters (?b - big) :precondition (< (a3 ?b) 2)
          :effect (and {" ".join(f"(increase (a{n} ?b) 1)" for n in range(4))}))
        (:goal (forall (?b - big) (= (a3 ?b) 2)))"""
    task = single(domain, f"(:scatter 3 (big {' '.join(f'(a{n} 0)' for n in range(4))}))")
    # Multisets of three counts from 0 to 2.
    assert (pod.solve(task).states, pod.solve(task).expected_cost) == (10, 6)


def test_scenery_is_not_in_the_state():
    task = pod.load("taxi/city-2")
    assert {args[0] for _, args in start(task).facts()} == {"cab", "passenger-1-2", "passenger-14-9"}
    graph = task.graph(start(task))
    assert graph.nodes["depot-3-5"]["scenery"] and graph.nodes["cab"]["attributes"] == {"x": 4, "y": 5, "loaded": False}


def test_the_graph_has_an_edge_for_each_relation_and_goal_literal():
    task = parcels(1)
    edges = {("east", "west", "road"), ("west", "east", "road"), ("p0", "east", "in"), ("p0", "west", "goal:in")}
    assert set(task.graph(start(task)).edges(keys=True)) == edges


def test_building_a_state_checks_its_facts():
    task = pod.load("taxi/city-2")
    assert task.evaluate(task.state("(= (x cab) 5)", base=start(task)), "(+ (x cab) (y cab))") == 10
    with pytest.raises(pod.PodLogicError, match="can never be"):
        task.state("(= (x depot-3-5) 9)")
    with pytest.raises(pod.LanguageError, match="did you mean 'loaded'"):
        task.state("(loadd cab)")


def test_tasks_and_states_pickle():
    task = pod.load("taxi/city-2")
    copy, state = pickle.loads(pickle.dumps((task, start(task))))
    assert copy == task and state in {start(task)} and copy.actions(state) == task.actions(state)
