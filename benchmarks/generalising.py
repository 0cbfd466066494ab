"""How far relational rules generalise: discovered on three small problems, then followed on large ones.

    python benchmarks/generalising.py [FAMILY...] [--seed N] [--draws N] [--corpus DIR]

Plans are checked by Mimir (the `peers` extra). A corpus has a folder for each domain, which holds domain.pddl,
small1.pddl to small3.pddl, medium.pddl and large.pddl.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from harness import POD_LOGIC, process, report
from planning.problems import FAMILIES, FOLDER, problem

import pod_logic as pod

SECONDS = 30
DRAWN_SIZES = (8, 15, 30)


def discover(name, domain, sources, rules):
    found = process([*POD_LOGIC, "discover", *sources, "--domain", domain, "--method", "rules", "-o", rules])
    report(f"{name}: discover", found.seconds, "s", SECONDS, detail=f"{rules.read_text().count('(:rule')} rules")


def follow(name, domain, target, rules):
    plan = rules.with_suffix(".plan")
    try:
        ran = process([*POD_LOGIC, "run", rules, "--to", target, "--domain", domain, "--plan", plan, "--json"])
        process([sys.executable, FOLDER / "validate.py", domain, target, plan])
    except RuntimeError as error:
        print(f"{name}: FAILED: {str(error).partition(' failed: ')[2].splitlines()[0]}", flush=True)
    else:
        detail = f"{json.loads(ran.output)['steps']:,} steps, valid, {ran.peak_mb:.0f} MB"
        report(name, ran.seconds, "s", SECONDS, detail=detail)


def generated(family, seed, folder):
    _, sizes, largest = FAMILIES[family]
    domain, rules = FOLDER / f"{family}.pddl", folder / "rules.oomdp"
    paths = [folder / f"{size}.pddl" for size in (*sizes, largest)]
    for path, size in zip(paths, (*sizes, largest)):
        path.write_text(problem(family, size, seed))
    discover(family, domain, paths[:-1], rules)
    follow(f"{family}: run on size {largest:,}", domain, paths[-1], rules)


def reliability(family, seeds):
    """New sources and new targets for each seed."""
    solved = []
    for seed in seeds:
        sizes = (*FAMILIES[family][1], *DRAWN_SIZES)
        tasks = [pod.loads(problem(family, size, seed), domain=FOLDER / f"{family}.pddl") for size in sizes]
        options = pod.discover(tasks[:3], method="rules", seed=seed)
        solved += [pod.run(target, options).reached_goal for target in tasks[3:]]
    report(f"{family}: targets solved, over {len(seeds)} draws of sources", sum(solved), f"of {len(solved)}")


def corpus(source, folder):
    domain, rules = source / "domain.pddl", folder / "rules.oomdp"
    small = sorted(source.glob("small*.pddl"))
    discover(f"{source.name} (corpus)", domain, small, rules)
    follow(f"{source.name} (corpus): run on large", domain, source / "large.pddl", rules)
    budget = ["--episodes", 2000, "--max-steps", 2000, "--method", "rules", "--method", "ptops", "--json"]
    learned = process([*POD_LOGIC, "transfer", *small, "--to", source / "medium.pddl", *budget])
    methods = json.loads(learned.output)["methods"].items()
    detail = ", ".join(
        f"{name} {each['total_steps']:,} steps ({each['success_rate']:.0%} success)" for name, each in methods
    )
    report(f"{source.name} (corpus): transfer to medium", learned.seconds, "s", 60, detail=detail)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("families", nargs="*", metavar="FAMILY", help=", ".join(FAMILIES))
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--draws", type=int, default=0, help="also count the targets solved over this many seeds")
    parser.add_argument("--corpus", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for large in sorted(arguments.corpus.glob("*/large.pddl")) if arguments.corpus else ():
            corpus(large.parent, Path(folder))
        for family in arguments.families or FAMILIES:
            generated(family, arguments.seed, Path(folder))
            if arguments.draws:
                reliability(family, range(arguments.seed, arguments.seed + arguments.draws))


if __name__ == "__main__":
    main()
