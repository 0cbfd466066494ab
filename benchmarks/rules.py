"""Rules on domains with attributes: the gap that they leave, a very large Taxi, and other domains.

    python benchmarks/rules.py [--study DIR] [--seed N]

DIR holds the results of `pod-logic experiment rules-2015`.
"""

import argparse
import json
import tempfile
from pathlib import Path

import networkx as nx
from harness import POD_LOGIC, process, report
from peers import cells

import pod_logic as pod

DOMAINS = Path(__file__).parents[1] / "tests" / "rules" / "domains"
# For each: the number of objects in the sources, and in a target that can still be solved exactly.
SIZES = {"coins": (2, 7), "crates": (2, 3), "lift": (2, 4), "vault": (1, 5)}
DISCOVERIES = [
    "taxi/city:passengers=2",
    "taxi/city:passengers=4",
    "taxi/city:passengers=6",
    "block-dude/ridge:blocks=6",
]


def gaps(folder):
    results = pod.load_results(folder)
    for name in results.by_method:
        steps = {row["method"]: row["total_steps"] for row in results.summary if row["experiment"] == name}
        gap = (steps["rules"] - steps["perfect"]) / (min(steps["ptops"], steps["ppb"]) - steps["perfect"])
        report(f"{name}: share of the gap to Perfect that rules leave", gap, at_most=0.5)


def optimal_taxi_steps(task):
    """The cab carries one passenger at a time, so only the choice of the first matters."""
    walls, passengers, [cab], [depot] = (cells(task, kind) for kind in ("wall", "passenger", "taxi", "depot"))
    streets = nx.grid_2d_graph(*(max(axis) + 1 for axis in zip(*walls)))
    streets.remove_nodes_from(walls)
    from_cab, from_depot = (nx.shortest_path_length(streets, each) for each in (cab, depot))
    return sum(2 * from_depot[each] + 2 for each in passengers) + min(from_cab[p] - from_depot[p] for p in passengers)


def thirty_passengers(seed):
    small = pod.load("taxi/city-4")
    assert optimal_taxi_steps(small) == pod.solve(small).expected_cost
    sources, target = f"taxi/city:passengers=4,seed={seed}..{seed + 19}", f"taxi/city:passengers=30,seed={seed}"
    run = process([*POD_LOGIC, "transfer", sources, "--to", target, "-m", "rules", "--episodes", 2000, "--json"])
    final, optimal = json.loads(run.output)["methods"]["rules"]["final_steps"], optimal_taxi_steps(pod.load(target))
    detail = f"{final:.0f} and {optimal} steps"
    report(f"Taxi 4->30, seed {seed}: last 100 episodes, times optimal", final / optimal, at_most=1.5, detail=detail)
    report("  time, plain Q-learning included", run.seconds, "s", at_most=60)
    report("  peak memory", run.peak_mb, "MB", at_most=2000)


def discovery(seed, folder):
    for family in DISCOVERIES:
        rules = folder / "rules.oomdp"
        run = process([*POD_LOGIC, "discover", f"{family},seed={seed}..{seed + 19}", "-m", "rules", "-o", rules])
        report(
            f"discover on {family}", run.seconds, "s", at_most=30, detail=f"{rules.read_text().count('(:rule')} rules"
        )


def other_domains(seed):
    for name, (few, many) in SIZES.items():
        path = DOMAINS / f"{name}.oomdp"
        sources = [pod.solve(pod.load(path, n=few, seed=seed + n)) for n in range(20)]
        options = {method: pod.discover(sources, method) for method in ("rules", "ptops")} | {"q-learning": None}
        targets = [pod.load(path, n=many, seed=seed + 100 + n) for n in range(5)]
        steps = {
            method: sum(pod.learn(target, each, episodes=2000, max_steps=1000).total_steps for target in targets)
            for method, each in options.items()
        }
        solved = sum(pod.run(target, options["rules"]).reached_goal for target in targets)
        detail = f"PTOPs {steps['q-learning'] / steps['ptops']:.1f}x; run solves {solved} of {len(targets)}"
        report(
            f"{name} {few}->{many}: gain of rules over Q-learning",
            steps["q-learning"] / steps["rules"],
            "x",
            detail=detail,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--study", type=Path, metavar="DIR")
    parser.add_argument("--seed", type=int, default=7000)
    arguments = parser.parse_args()
    if arguments.study:
        gaps(arguments.study)
    for seed in range(arguments.seed, arguments.seed + 300, 100):
        thirty_passengers(seed)
    with tempfile.TemporaryDirectory() as folder:
        discovery(arguments.seed, Path(folder))
    other_domains(arguments.seed)


if __name__ == "__main__":
    main()
