from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import lamps, parcels, single

import pod_logic as pod
from pod_logic.solving import iteration

SIZE = 5


def explicit(rows, goal, discount=None):
    """`rows[state]` lists (cost, {successor: probability}) for each action."""
    actions = []
    for state, choices in enumerate(rows):
        for number, (cost, outcomes) in enumerate(choices):
            branches = " ".join(f"{p} (assign (at) {after})" for after, p in outcomes.items())
            effect = f"(and (increase (total-cost) {cost}) (probabilistic {branches}))"
            actions.append(f"(:action a{state}-{number} :precondition (= (at) {state}) :effect {effect})")
    problem = f"(:init (= (at) 0)) (:goal (= (at) {goal})) (:metric minimize (total-cost))"
    return single(f"(:functions (at) (total-cost)) {' '.join(actions)}", problem, discount=discount)


def chains(rows):
    """The transition matrix and costs of every deterministic policy. The goal is the state after the rows."""
    for policy in product(*(choices or [None] for choices in rows)):
        moves, costs = np.zeros((SIZE + 1, SIZE + 1)), np.zeros(SIZE + 1)
        for state, choice in enumerate(policy):
            for after, probability in choice[1].items() if choice else ():
                moves[state, after], costs[state] = probability, choice[0]
        yield moves, costs


def long_run(moves):
    """The sum of the first 2^14 powers."""
    total, power = np.eye(len(moves)), moves
    for _ in range(14):
        total, power = total + power @ total, power @ power
    return total


@st.composite
def mdps(draw):
    shares = draw(st.sampled_from([[[1]], [[1], [0.5, 0.5], [0.25, 0.75], [0.125, 0.375, 0.5]]]))

    def action():
        probabilities = draw(st.sampled_from(shares))
        return draw(st.sampled_from([0, 0, 1, 2.5])), dict(zip(draw(st.permutations(range(SIZE + 1))), probabilities))

    return [[action() for _ in range(draw(st.sampled_from([2, 2, 1, 3, 0])))] for _ in range(SIZE)]


@settings(max_examples=150)
@given(mdps())
def test_goal_tasks_match_the_best_of_all_policies(rows):
    results = [(visits[SIZE], visits @ costs) for moves, costs in chains(rows) for visits in [long_run(moves)[0]]]
    sure = [cost for probability, cost in results if probability > 1 - 1e-9]
    solution = pod.solve(explicit(rows, SIZE))
    assert solution.converged and solution.goal_probability == pytest.approx(max(results)[0], rel=1e-9)
    assert solution.expected_cost == (pytest.approx(min(sure), rel=1e-9, abs=1e-12) if sure else None)

    # The policy itself must reach those figures, which a tie with a free loop would prevent.
    chosen = {state.facts()["at", ()]: int(action.name.split("-")[1]) for state, action in solution.policy}
    moves, costs = next(chains([[choices[chosen[n]]] if n in chosen else [] for n, choices in enumerate(rows)]))
    assert long_run(moves)[0, SIZE] == pytest.approx(max(results)[0], rel=1e-9)
    assert not sure or long_run(moves)[0] @ costs == pytest.approx(min(sure), rel=1e-9, abs=1e-12)


@settings(max_examples=60)
@given(mdps().filter(all), st.sampled_from([0, 0.5, 0.99, 0.99999]))
def test_reward_tasks_match_the_best_of_all_policies(rows, discount):
    values = [np.linalg.solve(np.eye(SIZE + 1) - discount * moves, -costs)[0] for moves, costs in chains(rows)]
    solution = pod.solve(explicit(rows, SIZE, discount))
    assert solution.converged and solution.value == pytest.approx(max(values), rel=1e-8, abs=1e-9)


def test_a_cycle_that_barely_leaks_is_solved_exactly():
    rows = [[(1, {1: 1})], [(1, {0: "0.999999999", 2: "0.000000001"})]]
    assert pod.solve(explicit(rows, 2)).expected_cost == pytest.approx(2e9, rel=1e-7)


def test_a_long_random_walk_takes_n_times_n_plus_one_steps():
    step = "(probabilistic 0.5 (increase (at) 1) 0.5 (when (> (at) 0) (decrease (at) 1)))"
    task = single(f"(:functions (at)) (:action go :effect {step})", "(:init (= (at) 0)) (:goal (= (at) 500))")
    assert pod.solve(task).expected_cost == pytest.approx(500 * 501, rel=1e-9)


def test_a_walk_against_the_current_keeps_its_digits():
    # Climbing from k takes t(k) = 10 + 9 t(k - 1) steps. No factorisation of I - P survives 10^38 of them.
    step = "(probabilistic 0.1 (increase (at) 1) 0.9 (when (> (at) 0) (decrease (at) 1)))"
    task = single(f"(:functions (at)) (:action go :effect {step})", "(:init (= (at) 0)) (:goal (= (at) 40))")
    assert pod.solve(task).expected_cost == pytest.approx(
        sum(10 * (9 ** (k + 1) - 1) // 8 for k in range(40)), rel=1e-9
    )


def test_a_far_goal_is_found_past_an_action_that_drifts_away():
    drift = "(probabilistic 0.1 (increase (at) 1) 0.9 (when (> (at) 0) (decrease (at) 1)))"
    stride = "(probabilistic 0.75 (increase (at) 1) 0.25 (when (> (at) 0) (decrease (at) 1)))"
    domain = f"(:functions (at)) (:action drift :effect {drift}) (:action stride :effect {stride})"
    # Striding up from k takes 2 - (2/3) / 3^k steps.
    solution = pod.solve(single(domain, "(:init (= (at) 0)) (:goal (= (at) 2000))"))
    assert solution.converged and solution.expected_cost == pytest.approx(2 * 2000 - 1, rel=1e-9)


def test_a_tiny_probability_keeps_its_digits():
    rows = [[(1, {n + 1: 0.01, 99: 0.99})] for n in range(10)]
    assert pod.solve(explicit(rows, 10)).goal_probability == pytest.approx(1e-20, rel=1e-9, abs=0)


def test_without_rewards_a_dead_end_pays_for_ever():
    # Giving up costs 1 now and 1 / (1 - 0.5) later. The way to the goal costs 1 + 0.5.
    rows = [[(1, {9: 1}), (1, {1: 1})], [(1, {2: 1})]]
    assert pod.solve(explicit(rows, 2, 0.5)).value == pytest.approx(-1.5)
    assert pod.solve(explicit([rows[0][:1]], 2, 0.5)).value == pytest.approx(-2)


def test_a_goal_reward_is_earned_on_entering_and_not_on_starting():
    domain = "(:predicates (won)) (:action win :effect (won)) (:goal (won)) (:goal-reward 8) (:discount 0.5)"
    assert pod.solve(single(domain, "(:start (probabilistic 0.25 (won)))")).value == pytest.approx(6)


def test_a_solver_that_runs_out_of_rounds_says_so(monkeypatch, cli):
    monkeypatch.setattr(iteration, "_ROUNDS", 0)
    finished = cli("solve", "rooms/nine-rooms", "--json")
    assert (finished.status, finished.json["converged"]) == (1, False) and "did not converge" in finished.err


@pytest.mark.parametrize(
    ("name", "states", "figure"),
    [
        ("taxi/city-2", 757, 47),
        ("taxi/city-7", 32005, 153),
        ("block-dude/ridge-6", 3258, 31),
        ("rooms/nine-rooms", 268, 2.466790),
        ("reservoir/river-4", 6561, 23.357052),
    ],
)
def test_bundled_problems_have_their_reference_values(name, states, figure):
    solution = pod.solve(pod.load(name))
    assert (solution.states, solution.expected_cost or solution.value) == (states, pytest.approx(figure, rel=1e-6))


@pytest.mark.parametrize(("task", "length"), [(lamps(4), 4), (parcels(2, ("a", "b", "c")), 6)])
def test_a_plan_is_valid_in_the_tasks_own_names(task, length):
    state, plan = task.initial_states()[0][1], pod.solve(task).plan()
    for action in plan:
        state = task.outcomes(state, action)[0][1]
    assert task.is_goal(state) and len(plan) == length
