"""Rules for domains whose state is in attributes."""

from functools import cache
from itertools import product
from pathlib import Path

import pytest
from tiny import corridor, lamps

import pod_logic as pod
from pod_logic.discovery.lifting.simplification import simplified
from pod_logic.language.syntax import Op, Read, walk

DOMAINS = Path(__file__).parent / "domains"


@cache
def taxi_rules():
    return pod.discover([pod.load("taxi/city", passengers=2, seed=seed) for seed in range(8)])


def test_rules_are_the_default_and_reach_a_goal_in_a_task_too_large_to_solve():
    assert taxi_rules().method == "rules"
    target = pod.load("taxi/city", passengers=25, seed=50)
    episode = pod.run(target, taxi_rules())
    assert episode.reached_goal and target.is_goal(list(episode.replay())[-1])
    assert [action.name for action in episode.plan].count("pick-up") == 25


def test_rules_close_most_of_the_gap_between_tables_and_the_perfect_option():
    sources = [pod.load("taxi/city", passengers=2, seed=seed) for seed in range(8)]
    compared = pod.transfer([*sources, taxi_rules()], pod.load("taxi/city-7"), ["ptops", "perfect"])
    rules, tables, perfect = (compared[name].total_steps for name in ("rules", "ptops", "perfect"))
    assert rules - perfect < 0.5 * (tables - perfect)


@pytest.mark.parametrize(("name", "few", "many"), [("coins", 2, 6), ("lift", 2, 4), ("vault", 1, 4), ("crates", 1, 2)])
def test_other_domains(name, few, many):
    path = DOMAINS / f"{name}.oomdp"
    options = pod.discover([pod.load(path, n=few, seed=seed) for seed in range(8)])
    target = pod.load(path, n=many, seed=30)
    budget = {"episodes": 300, "max_steps": 1000}
    assert pod.learn(target, options, **budget).total_steps < pod.learn(target, **budget).total_steps


def test_a_set_argument_is_chosen_member_by_member():
    """Only ripe fruit pays, and picking starts a tree afresh, so exactly the ripe trees should be picked."""
    options = pod.discover([pod.load(DOMAINS / "orchard.oomdp", n=3, seed=seed) for seed in range(4)])
    target = pod.load(DOMAINS / "orchard.oomdp", n=4)
    [option], [(_, start)] = options.bind(target), target.initial_states()
    for ages in product(range(3), repeat=4):
        state = target.state([f"(= (age {tree}) {age})" for tree, age in zip(target.objects, ages)], start)
        [action] = option.distribution(state)
        assert action.args == ({tree for tree, age in zip(target.objects, ages) if age == 2},)


def test_rules_read_the_scenery_and_not_the_sources_numbers():
    options = pod.discover([corridor(flag) for flag in (0, 1, 3, 4)])
    target = corridor(2, coins=2)
    [option] = options.bind(target)
    for _, state in target.initial_states():
        [action] = option.distribution(state)
        assert action.name == ("right" if target.evaluate(state, "(x me)") < 2 else "left")


def test_an_action_with_a_parameter():
    assert pod.run(lamps(200, bells=3), pod.discover([lamps(2, bells=1), lamps(3, bells=2)])).steps == 203


@pytest.mark.parametrize("name", ["rules.oomdp", "rules.parquet"])
def test_saved_rules_act_the_same(name, tmp_path):
    taxi_rules().save(tmp_path / name)
    target = pod.load("taxi/city-4")
    assert pod.run(target, pod.load_options(tmp_path / name)).plan == pod.run(target, taxi_rules()).plan


def test_saved_rules_are_checked_text_and_an_edit_is_checked_again(cli, tmp_path):
    path = tmp_path / "rules.oomdp"
    taxi_rules().save(path)
    assert pod.check(path) == [] and cli("fmt", "--check", path).status == 0
    path.write_text(path.read_text().replace("(pick-up))", "(pickup))"))
    finished = cli("run", path, "--to", "taxi/city-2")
    assert finished.status == 1 and "did you mean 'pick-up'" in finished.err


def test_one_seed_gives_one_list():
    first, second = (pod.discover([corridor(0), corridor(3)], seed=4).members[0].source.text for _ in range(2))
    assert first == second


def test_simplifying_absorbs_and_factors():
    a, b, c = (Read(name, ()) for name in "abc")
    assert simplified(Op("or", (a, Op("and", (a, b))))) == a
    factored = simplified(Op("or", (Op("and", (a, b)), Op("and", (a, c)))))
    assert factored == Op("and", (a, Op("or", (b, c))))
    assert sum(isinstance(node, Read) for node in walk(factored)) == 3
