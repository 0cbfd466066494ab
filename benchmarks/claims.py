"""The papers' side remarks, which the bundled studies' own tables do not settle.

    python benchmarks/claims.py DIR

DIR holds the results of `pod-logic experiment policyblocks-2002`.
"""

import sys
import tomllib
from collections import Counter
from itertools import combinations
from random import Random

import numpy as np
from harness import fastest

import pod_logic as pod
from pod_logic.discovery.options import Options
from pod_logic.discovery.policyblocks import PowerSet
from pod_logic.discovery.ppb import PowerMerge
from pod_logic.experiments.reading import BUNDLED
from pod_logic.experiments.statistics import paired_test


def compare(what, scores, against):
    scores, against = np.asarray(scores, float), np.asarray(against, float)
    print(
        f"{what}: {scores.mean():,.0f} against {against.mean():,.0f}, p = {paired_test(scores, against)['p_value']:.2g}"
    )


def rerun(study, experiment, **keys):
    """The total rewards, by method, of one bundled experiment with other keys."""
    table = tomllib.loads((BUNDLED / f"{study}.toml").read_text())
    table["experiment"] = [each | keys for each in table["experiment"] if each["name"] == experiment]
    return {name: runs["total_reward"].to_numpy() for name, runs in pod.run_study(table).by_method[experiment].items()}


def solved(family, trial=0, **parameters):
    return [pod.solve(pod.load(family, seed=20 * trial + n, **parameters)).policy for n in range(20)]


def random_abstraction(policies, settings):
    """Drops two passengers at random as RTOPs does, but is grounded in each state as PTOPs is."""
    rng = Random(settings.seed)
    return [each.abstract(["cab", *rng.sample([n for n in each.objects if n != "cab"], 4)]) for each in policies]


def why_rtops_trails():
    pod.register_method("random-abstraction", random_abstraction)
    rewards = rerun("pod-2015", "Taxi 6 to 4", methods=["ptops", "random-abstraction"])
    compare("Taxi 6->4, random abstraction with per-state grounding, and PTOPs", *reversed(rewards.values()))


def best_single_source(trials=10):
    pairs = []
    for trial in range(trials):
        options = pod.discover(solved("taxi/city", trial, passengers=2), "ptops")
        target = pod.load("taxi/city", passengers=7, seed=1000 + trial)
        choices = [options, *(Options("one", [each]) for each in options)]
        everything, *alone = (
            pod.learn(target, each, ties="random", max_steps=10**6, gamma=0.995).total_reward for each in choices
        )
        pairs.append((everything, max(alone)))
    compare("Taxi 2->7, all sources and the best single one", *zip(*pairs))


class WithQuadruples(PowerMerge):
    def _candidates(self):
        for last, rows in super()._candidates():
            yield last, rows
            for further in range(last + 1, len(self._sources) if len(rows) else 0):
                yield further, self._merged(last, rows, further)


def beyond_triples(trials=20):
    sources = (solved("taxi/city", trial, passengers=4) for trial in range(trials))
    scores = [[kind(each).blocks(1)[0][1] for kind in (WithQuadruples, PowerMerge)] for each in sources]
    compare("Taxi 4, PPB's best score with quadruples and without", *zip(*scores))


def first_values():
    methods = ["q-learning", "ptops"]
    swept = [{"method": name, "initial_q": [-200, -150, -100, 0]} for name in methods]
    rewards = rerun("pod-2015", "Taxi 4 to 6", methods=methods + swept, trials=10, max_steps=20_000)
    for label in list(rewards)[2:]:
        compare(f"Taxi 4->6, {label} and the default", rewards[label], rewards[label.split()[0]])


def grid_sweeps():
    rates = {"alpha": [0.01, 0.05, 0.1], "epsilon": [0.01, 0.05, 0.1]}
    for method in ({"method": "q-learning"}, {"method": "policyblocks", "count": 4}):
        rewards = rerun("policyblocks-2002", "Grid", methods=[method | rates])
        first, second = sorted(rewards, key=lambda label: -rewards[label].mean())[:2]
        compare(f"Grid, the best two: {first} and {second}", rewards[first], rewards[second])
    skills = {"method": "skills", "count": [1, 2, 3, 4, 5], "eta": [0.5, 1, 2]}
    rewards = rerun("policyblocks-2002", "Grid", methods=["q-learning", skills])
    best = max(list(rewards)[1:], key=lambda label: rewards[label].mean())
    compare(f"Grid, the best SKILLS: {best} and q-learning", rewards[best], rewards["q-learning"])


def curves(folder):
    runs = pod.load_results(folder).by_method

    def earned(experiment, method, start, end):
        """The reward between two shares of the budget."""
        curve = np.pad(np.array(runs[experiment][method]["cumulative_reward"].to_pylist()), ((0, 0), (1, 0)))
        return curve[:, round(end * (curve.shape[1] - 1))] - curve[:, round(start * (curve.shape[1] - 1))]

    for start, end in ((0, 0.1), (0.9, 1)):
        span = f"from {start:.0%} to {end:.0%} of the steps"
        compare(f"Grid, Reuse and q-learning {span}", *(earned("Grid", m, start, end) for m in ("reuse", "q-learning")))
        for other in ("policyblocks (count=1)", "q-learning"):
            pair = (earned("Number of options", m, start, end) for m in ("policyblocks (count=5)", other))
            compare(f"Grid, 5 options and {other} {span}", *pair)
    for method in runs["Reservoir"]:
        compare(
            f"Reservoir, {method}: last and second tenth",
            earned("Reservoir", method, 0.9, 1),
            earned("Reservoir", method, 0.1, 0.2),
        )


def source_policies():
    for family in ("rooms/anywhere", "reservoir/river"):
        policies = solved(family)
        differing = np.mean([1 - len(a.merge(b)) / len(a) for a, b in combinations(policies, 2)])
        seconds, blocks = fastest(lambda policies=policies: PowerSet(policies).blocks(5), 1)
        votes = Counter((str(state), action) for each in policies for state, action in each)
        print(
            f"{family}: two policies differ in {differing:.1%} of states; 5 options take {seconds:.2f} s; the first has "
            f"{len(blocks[0][0])} states and is in {blocks[0][1] // len(blocks[0][0])} sources; "
            f"up to {max(votes.values())} sources have a merge that is not empty"
        )


if __name__ == "__main__":
    curves(sys.argv[1])
    for claim in (source_policies, grid_sweeps, why_rtops_trails, beyond_triples, first_values, best_single_source):
        claim()
