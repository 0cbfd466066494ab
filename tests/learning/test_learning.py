import numpy as np
import pytest
from tiny import corridor, lamps, parcels, single

import pod_logic as pod
from pod_logic.discovery.options import Options
from pod_logic.policies.protocol import BoundOption, Option

CHAIN = "(:functions (at)) (:action go :effect (increase (at) 1))", "(:init (= (at) 0)) (:goal (= (at) 3))"


def test_one_episode_of_q_learning_on_paper():
    # From 0, each step moves half way to -1 + 0.9 * 0. The second episode then sees those values.
    result = pod.learn(single(*CHAIN), episodes=2, alpha=0.5, gamma=0.9, initial_q=0)
    second = -0.5 + 0.5 * (-1 + 0.9 * -0.5 + 0.5)
    assert result.policy.q.values == pytest.approx([second, second, -0.75]) and result.total_steps == 6


class FirstAction(Option, BoundOption):
    """An option written against the protocol alone."""

    name = "first"

    def __init__(self):
        pass

    def bind(self, task):
        self.task = task
        return self

    def advise(self, batch):
        advice = np.zeros(len(batch.pairs))
        advice[batch.starts[:-1][np.diff(batch.starts) > 0]] = 1
        return advice


@pytest.mark.parametrize(("update", "expected"), [("macro", [-2.71, -1.9, -1]), ("intra-option", [-1.9, -1])])
def test_how_far_one_episode_carries_an_options_value(update, expected):
    # The primitive's value in the second episode shows what the option learned of the next state in the first.
    # A state that has not yet heard of the goal has no row.
    options = Options("first", [FirstAction()])
    result = pod.learn(
        single(*CHAIN), options, episodes=2, alpha=1, gamma=0.9, beta=0, epsilon=0, initial_q=-10, update=update
    )
    assert result.policy.q.values == pytest.approx(expected)


def test_q_learning_converges_on_a_random_task():
    result = pod.learn(pod.load("rooms/nine-rooms"), episodes=20_000)
    assert result.greedy_return == pytest.approx(2.466790, rel=0.1) and result.settings.alpha == 0.1


def test_one_seed_gives_one_result():
    first, again, other = (pod.learn(pod.load("taxi/city-2"), episodes=50, seed=seed).steps for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).any()


def test_a_dead_end_counts_as_a_whole_episode_and_is_not_sought():
    domain = """(:functions (at)) (:predicates (fallen))
        (:action jump :effect (fallen)) (:action go :effect (increase (at) 1)) (:terminal (fallen))"""
    result = pod.learn(single(domain, CHAIN[1]), episodes=200, max_steps=50, epsilon=0)
    assert set(result.steps) == {3, 50} and (result.steps[~result.reached_goal] == 50).all() and result.final_steps == 3


def test_a_free_loop_does_not_beat_a_costly_goal():
    domain = """(:functions (at) (total-cost))
        (:action idle :effect (and)) (:action go :effect (and (increase (at) 1) (increase (total-cost) 500)))"""
    result = pod.learn(single(domain, CHAIN[1] + "(:metric minimize (total-cost))"), episodes=300)
    assert result.greedy_return == -1500 and result.final_steps < 4


def test_a_task_that_never_ends_runs_for_a_number_of_steps():
    task = single("(:action earn :effect (increase (reward) 2)) (:discount 0.5)")
    result = pod.learn(task, steps=1000)
    assert (result.total_steps, result.total_reward) == (1000, 2000) and result.greedy_return == pytest.approx(
        4, rel=1e-5
    )
    assert (result.cumulative_rewards == 2 * result.time_steps).all()


def test_a_target_too_large_to_enumerate_is_explored_lazily():
    result = pod.learn(parcels(40), episodes=3, max_steps=300)
    assert result.total_steps == 900 and result.states_visited <= 900


def test_a_start_distribution_too_large_to_list_is_sampled():
    start = "(:start (forall (?l - lamp) (probabilistic 0.5 (lit ?l))))"
    text = lamps(30).to_text().replace("(:domain lamps)", f"(:domain lamps) {start}")
    assert pod.learn(pod.loads(text), episodes=400).total_steps / 400 == pytest.approx(15, abs=0.6)


def test_learned_sources_transfer():
    comparison = pod.transfer([corridor(4)], corridor(4, coins=2), "ptops", learn_sources=True, episodes=100)
    assert comparison["ptops"].options[0]["coverage"] == 1


def test_options_beat_plain_q_learning_on_taxi():
    sources = [pod.load("taxi/city", passengers=2, seed=seed) for seed in range(20)]
    results = pod.transfer(sources, pod.load("taxi/city-7"), ["ptops", "ppb", "perfect"]).results
    plain, ptops, ppb, perfect = (result.total_steps for result in results.values())
    assert 5000 * 153 < perfect < ptops < plain / 3 and ppb < plain / 3


def test_options_beat_plain_q_learning_on_block_dude():
    sources = [pod.load("block-dude/ridge", blocks=6 + seed % 2, seed=seed) for seed in range(20)]
    comparison = pod.transfer(sources, pod.load("block-dude/ridge-8"), "ptops", max_steps=1000)
    assert comparison["ptops"].total_steps < comparison["q-learning"].total_steps


@pytest.mark.parametrize(
    "settings", [{"alpha": 0}, {"gamma": 1}, {"episodes": 1.5}, {"epsilon": float("nan")}, {"epsilom": 0.1}]
)
def test_bad_settings_are_refused_by_name(settings):
    with pytest.raises(pod.PodLogicError, match=next(iter(settings))):
        pod.learn(lamps(2), **settings)
