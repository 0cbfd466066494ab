"""The methods of the 2002 paper, against plain dictionaries and the interpreter."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache, reduce
from itertools import combinations

import numpy as np
import pytest

import pod_logic as pod
from pod_logic.discovery import policyblocks
from pod_logic.discovery.policyblocks import PowerSet
from pod_logic.discovery.settings import DiscoverySettings
from pod_logic.discovery.skills import fit_skills

TWO_ROOMS = """
(define (problem two-rooms) (:domain rooms)
  (:map "#########" "#...#...#" "#.......#" "#A..#...#" "#########")
  (:scatter 1 target ".")
  (:start (choose (?x ?y - (int 1 7))
    (and (< ?y 4) (not (exists (?w - wall) (at ?w ?x ?y))) (not (exists (?g - target) (at ?g ?x ?y))))
    (and (assign (x walker) ?x) (assign (y walker) ?y)))))
"""


@cache
def solved(seed):
    return pod.solve(pod.loads(TWO_ROOMS, seed=seed))


def sources(count=6):
    return [solved(seed).policy for seed in range(count)]


def cell(task, state):
    return task.evaluate(state, "(x walker)"), task.evaluate(state, "(y walker)")


def pairs(policy):
    return frozenset((cell(policy.task, state), action.name) for state, action in policy)


def size(policy):
    return len({state for state, _ in policy})


def check_against_power_set(blocks, policies):
    """Table 1 of the paper, with every subset merged. Ties may fall either way, so it follows the given choices."""
    for block, score in blocks:
        subsets = (each for n in range(len(policies)) for each in combinations(policies, n + 1))
        merges = {reduce(frozenset.intersection, subset) for subset in subsets}
        scores = {merge: size(merge) * sum(merge <= policy for policy in policies) for merge in merges}
        chosen = pairs(block)
        assert score == scores[chosen] == max(scores.values())
        policies = [policy - chosen if chosen <= policy else policy for policy in policies]
    assert not any(policies)


@pytest.mark.parametrize("seed", range(6))
def test_each_block_is_the_best_merge_until_nothing_is_left(seed):
    rng = np.random.default_rng(seed)
    partial = [policy.take(rng.random(len(policy)) < 1 - seed / 10) for policy in sources(7)]
    partial.append(partial[0])
    check_against_power_set(PowerSet(partial).blocks(1000), list(map(pairs, partial)))


def test_action_sets_merge_by_intersection():
    rng, tied, expected = np.random.default_rng(0), [], []
    for policy in sources():
        values = rng.integers(2, size=(len(policy), 5)).astype(float)
        values[np.arange(len(policy)), policy.choices] = 1
        tied.append(replace(policy, q=policy.q._replace(values=values.ravel())))
        cells = [cell(policy.task, state) for state, _ in policy]
        expected.append(frozenset((cells[row], policy.actions[a].name) for row, a in np.argwhere(values)))
    check_against_power_set(PowerSet(tied, action_sets=True).blocks(1000), expected)


def test_an_action_set_option_takes_each_shortest_way_equally_often():
    task = pod.loads(
        """(define (domain plane) (:classes (dot (x y - (int 0 2)))) (:constants me - dot)
             (:action right :precondition (< (x me) 2) :effect (increase (x me) 1))
             (:action up :precondition (< (y me) 2) :effect (increase (y me) 1))
             (:action stay :effect (and)) (:goal (= (+ (x me) (y me)) 4)))
           (define (problem corner) (:domain plane) (:init (= (x me) 0) (= (y me) 0)))"""
    )
    (option,) = pod.discover([task, task], "policyblocks", action_sets=True).bind(task)
    shares = option.distribution(task.initial_states()[0][1])
    assert {action.name: share for action, share in shares.items()} == {"right": 0.5, "up": 0.5}


def test_a_search_that_is_cut_short_says_so(monkeypatch, caplog):
    monkeypatch.setattr(policyblocks, "MAX_MERGES", 1)
    ((block, _),) = PowerSet(sources(8)).blocks(1)
    assert any(pairs(block) <= pairs(source) for source in sources(8))
    assert "a better one may exist" in caplog.text


def test_reuse_is_the_mean_of_the_sources(tmp_path):
    votes = defaultdict(Counter)
    for source in sources():
        for place, action in pairs(source):
            votes[place][action] += 1
    target = solved(9).task
    pod.discover(sources(), "reuse").save(tmp_path / "reuse.parquet")
    (option,) = pod.load_options(tmp_path / "reuse.parquet").bind(target)
    for _, state in target.initial_states():
        counts = votes[cell(target, state)]
        shares = {action.name: share for action, share in option.distribution(state).items()}
        assert shares == pytest.approx({action: count / counts.total() for action, count in counts.items()})


def energy_of(skills, solutions, eta):
    """Section 4's energy, from the interpreter's transitions and a linear solve."""
    tables = [dict(pairs(table)) for table in skills.tables()]
    energy = eta * sum(map(len, tables))
    for solution, usages in zip(solutions, np.exp(skills.log_usages).T):
        task, own = solution.task, dict(pairs(solution.policy))
        states = [state for _, state in task.initial_states()]
        chain, rewards = np.eye(len(states)), np.zeros(len(states))
        for row, state in enumerate(states):
            here = cell(task, state)
            choices = [(table[here], usage) for table, usage in zip(tables, usages) if here in table]
            energy += eta * (not choices)
            choices = choices or [(own[here], 1)]
            for action, usage in choices:
                share = usage / sum(each for _, each in choices)
                for probability, after, reward in task.outcomes(state, pod.Action(action, ())):
                    rewards[row] += share * probability * reward
                    if not task.is_goal(after):
                        chain[row, states.index(after)] -= share * probability * task.discount
        energy += sum(map(solution.value_of, states)) - np.linalg.solve(chain, rewards).sum()
    return energy


@pytest.mark.parametrize(("count", "eta"), [(1, 2.0), (3, 1.0), (2, 20.0)])
def test_skills_lower_the_papers_energy(count, eta):
    skills = fit_skills(sources(), DiscoverySettings(count=count, eta=eta))
    assert skills.energy == pytest.approx(energy_of(skills, map(solved, range(6)), eta), rel=2e-3)
    assert skills.energy < eta * sum(map(len, sources()))


def test_skills_grow_with_eta():
    sizes = [
        sum(len(each.policy) for each in pod.discover(sources(), "skills", count=1, eta=e)) for e in (0.01, 1, 1e4)
    ]
    assert sizes[0] < sizes[1] < sizes[2] == 19


def test_the_skill_of_identical_sources_is_their_policy():
    (skill,) = pod.discover(sources(1) * 3, "skills", count=1)
    assert pairs(skill.policy) == pairs(sources(1)[0])


def test_skills_need_q_values():
    with pytest.raises(pod.PodLogicError, match="needs Q-values"):
        pod.discover([replace(sources(1)[0], q=None)], "skills")


@pytest.mark.parametrize("method", ["policyblocks", "reuse", "skills"])
def test_objects_may_differ_in_name_but_not_in_number(method):
    *tasks, target = (pod.load("taxi/city", passengers=1, seed=seed) for seed in range(4))
    # Once the passenger rides, all these problems are the same.
    riding = next(state for state, _ in pod.solve(target).policy if target.evaluate(state, "(loaded cab)"))
    ((action, _),) = pod.discover(tasks, method, count=1).bind(target)[0].distribution(riding).items()
    ((_, after, _),) = target.outcomes(riding, action)
    assert pod.solve(target).value_of(after) == pod.solve(target).value_of(riding) + 1
    with pytest.raises(pod.PodLogicError, match=f"{method} needs sources with the same objects"):
        pod.discover([target, pod.load("taxi/city-2")], method)


@pytest.mark.parametrize("method", ["policyblocks", "reuse", "skills"])
def test_discover_then_learn_equals_transfer(method, cli, tmp_path):
    family, saved = tmp_path / "two.oomdp", tmp_path / "options.parquet"
    family.write_text(TWO_ROOMS)
    given, target, budget = f"{family}:seed=0..4", f"{family}:seed=9", ("--steps", 2000, "--update", "macro", "--json")
    assert cli("discover", given, "-m", method, "-o", saved).status == 0
    learned = cli("learn", target, "--options", saved, *budget).json
    compared = cli("transfer", given, "--to", target, "-m", method, *budget).json["methods"]
    assert learned["total_reward"] == compared[method]["total_reward"] != compared["q-learning"]["total_reward"]


def test_room_exits_lead_straight_to_the_door_of_their_face():
    task = pod.load("rooms/nine-rooms")
    rows = task.problem.rows
    free = {(x, len(rows) - 1 - y) for y, row in enumerate(rows) for x, mark in enumerate(row) if mark != "#"}
    doors = {place for place in free if {6, 13} & set(place)}
    moves = {"up": (0, 1), "down": (0, -1), "right": (1, 0), "left": (-1, 0)}
    faces = dict(zip(("north", "south", "east", "west"), moves.values()))

    def room(place):
        return tuple((each > 6) + (each > 13) for each in place)

    for option in pod.load_options("rooms/exits").bind(task):
        dx, dy = faces.pop(option.name)
        exits = {room((x - dx, y - dy)): (x, y) for x, y in doors if (x if dx else y) in (6, 13)}
        assert len(exits) == 6
        for _, state in task.initial_states():
            x, y = cell(task, state)
            door = None if (x, y) in doors else exits.get(room((x, y)))
            steps = [moves[action.name] for action in option.distribution(state)]
            assert len(steps) == (door is not None)
            for mx, my in steps:
                assert (x + mx, y + my) in (free - doors) | {door}
                assert abs(door[0] - x - mx) + abs(door[1] - y - my) < abs(door[0] - x) + abs(door[1] - y)
