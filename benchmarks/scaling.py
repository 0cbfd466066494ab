"""Every command as a whole process, on a small input and on one at least ten times larger."""

import json
import random
import sys
import tempfile
from pathlib import Path

from harness import POD_LOGIC, process
from peers import GRIPPER, gripper_problem

from pod_logic.model.loading import Loader


def taxi(passengers):
    # A child process inherits its parent's peak memory, so this one keeps clear of the engine.
    return Loader().task("taxi/city", {"passengers": passengers, "seed": 5}).to_text()


def network(machines):
    """Stochastic, with an outcome for every state from every action."""
    names = [f"m{n}" for n in range(machines)]
    links = " ".join(f"(feeds {names[n - 1]} {name})" for n, name in enumerate(names))
    return f"""(define (domain network) (:predicates (up ?m) (feeds ?a ?b))
      (:action restart :parameters (?m)
        :effect (and (probabilistic 0.9 (up ?m))
          (forall (?other) (when (not (= ?other ?m))
            (and (probabilistic 0.02 (not (up ?other)))
                 (when (exists (?a) (and (feeds ?a ?other) (not (up ?a)))) (probabilistic 0.1 (not (up ?other))))))))))
    (define (problem network-{machines}) (:domain network) (:objects {" ".join(names)}) (:init {links})
      (:goal (forall (?m) (up ?m))))"""


def marsh(side):
    """A slippery map with walls and with pits that end the episode."""
    rng = random.Random(side)
    rows = [
        ["#" if min(x, y) == 0 or max(x, y) == side - 1 else rng.choice("#o" + "." * 14) for x in range(side)]
        for y in range(side)
    ]
    rows[1][1:4], rows[-2][-4:-1] = "A..", "..G"
    moves = zip(("up", "down", "left", "right"), ("0 1", "0 -1", "-1 0", "1 0"))
    return f"""(define (domain marsh)
      (:classes (thing (x y - (int 0 {side - 1}))) (wall - thing) (pit - thing) (home - thing) (agent - thing))
      (:constants me - agent) (:legend ("#" wall) ("o" pit) ("G" home) ("A" me))
      (:derived (at ?t - thing ?x ?y - int) (and (= (x ?t) ?x) (= (y ?t) ?y)))
      (:effect (go ?dx ?dy - int) (when (not (exists (?w - wall) (at ?w (+ (x me) ?dx) (+ (y me) ?dy))))
        (and (increase (x me) ?dx) (increase (y me) ?dy))))
      (:effect (slide ?dx ?dy - int) (probabilistic 0.8 (go ?dx ?dy) 0.1 (go ?dy ?dx) 0.1 (go (- ?dy) (- ?dx))))
      {" ".join(f"(:action {name} :effect (slide {step}))" for name, step in moves)}
      (:terminal (exists (?p - pit) (at ?p (x me) (y me))))
      (:goal (exists (?h - home) (at ?h (x me) (y me)))))
    (define (problem marsh-{side}) (:domain marsh) (:map {" ".join('"' + "".join(row) + '"' for row in rows)}))"""


def flights(cities):
    """Relational, with an action for each ordered pair of cities, and costs."""
    rng = random.Random(cities)
    names = [f"c{n}" for n in range(cities)]
    fares = " ".join(f"(= (fare {a} {b}) {rng.randint(1, 99)})" for a in names for b in names)
    return f"""(define (domain flights) (:predicates (in ?c) (seen ?c) (sight ?c)) (:functions (fare ?a ?b) (total-cost))
      (:action fly :parameters (?a ?b) :precondition (in ?a)
        :effect (and (not (in ?a)) (in ?b) (increase (total-cost) (fare ?a ?b))))
      (:action look :parameters (?c) :precondition (and (in ?c) (sight ?c)) :effect (seen ?c)))
    (define (problem flights-{cities}) (:domain flights) (:objects {" ".join(names)})
      (:init (in c0) (sight c1) (sight c2) (sight c3) (sight c4) {fares})
      (:goal (and (seen c1) (seen c2) (seen c3) (seen c4))) (:metric minimize (total-cost)))"""


def river(dams):
    """A reward task with a set of dams as its action."""
    facts = " ".join(
        f"(= (level d{n}) 2) (= (demand d{n}) 1) (= (pay d{n}) 0.{n + 2})" + f" (= (upstream d{n}) d{n - 1})" * (n > 0)
        for n in range(dams)
    )
    objects = " ".join(f"d{n}" for n in range(dams))
    return f"(define (problem river-{dams}) (:domain reservoir) (:objects {objects} - dam) (:init {facts}))"


INPUTS = {
    "taxi": (taxi, 5, 9),
    "gripper": (lambda n: GRIPPER + gripper_problem(n), 7, 10),
    "network": (network, 7, 10),
    "marsh": (marsh, 40, 128),
    "flights": (flights, 50, 160),
    "river": (river, 3, 4),
}
COMMANDS = {
    "check": "check {problem}",
    "fmt": "fmt {problem}",
    "show": "show {problem}",
    "solve": "solve {problem}",
    "solve -o": "solve {problem} -o {problem}.parquet",
    "run": "run {problem}.parquet --to {problem} --max-steps 1000",
    "learn": "learn {problem} --steps 1000000",
    "discover ppb": "discover {problem}.parquet {problem}.parquet -m ppb -o {problem}.ppb.parquet",
    "discover rules": "discover {problem}.parquet -m rules -o {problem}.rules.oomdp",
    "transfer ptops": "transfer {small} --to {problem} -m ptops --steps 200000",
    "explain": "explain {problem}.parquet",
    "export npz": "export {problem} --format npz -o {problem}.npz",
    "export prism": "export {problem} --format prism -o {problem}.prism",
    "export pddl": "export {problem} --format pddl -o {problem}.pddl",
}


def main(folder, wanted):
    inputs = {name: each for name, each in INPUTS.items() if name in wanted} or INPUTS
    commands = {name: each for name, each in COMMANDS.items() if name in wanted} or COMMANDS
    for name, (write, *sizes) in inputs.items():
        paths = [folder / f"{name}-{size}.oomdp" for size in sizes]
        for path, size in zip(paths, sizes):
            path.write_text(write(size))
        states = (json.loads(process([*POD_LOGIC, "solve", path, "--json"]).output)["states"] for path in paths)
        print(f"{name} {sizes[0]} and {sizes[1]}: " + " and ".join(f"{count:,}" for count in states) + " states")
        for label, command in commands.items():
            cells = []
            for path in paths:
                try:
                    run = process(
                        [*POD_LOGIC, *(word.format(problem=path, small=paths[0]) for word in command.split())]
                    )
                    cells.append(f"{run.seconds:6.2f} s {run.peak_mb:5.0f} MB")
                except RuntimeError as refusal:
                    cells.append(str(refusal).partition("failed: ")[2].strip()[:70].replace("\n", " "))
            print(f"  {label:<16}" + "   |   ".join(cells), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1:])
