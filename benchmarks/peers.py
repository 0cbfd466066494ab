"""pod_logic beside Storm, Mimir, QuantEcon and simpleoptions, on the same work and with the answers compared."""

import json
import math
import random
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from harness import POD_LOGIC, fastest, process, report

import pod_logic as pod

STORM = """
import sys, stormpy
program = stormpy.parse_prism_program(sys.argv[1])
properties = stormpy.parse_properties('Rmin=? [F "goal"]', program)
model = stormpy.build_model(program, properties)
print(model.nr_states, stormpy.model_checking(model, properties[0]).get_value(model.initial_states[0]))
"""

MIMIR = """
import sys, pymimir
problem = pymimir.Problem(pymimir.Domain(sys.argv[1]), sys.argv[2], mode="grounded")
space = pymimir.StateSpaceSampler.new(problem)
print(space.num_states(), space.get_state_label(problem.get_initial_state()).steps_to_goal)
"""

GRIPPER = """
(define (domain gripper)
  (:requirements :strips :typing)
  (:types room ball hand)
  (:predicates (robot-in ?r - room) (lies-in ?b - ball ?r - room) (empty ?h - hand) (holds ?h - hand ?b - ball))
  (:action move :parameters (?from ?to - room)
    :precondition (robot-in ?from)
    :effect (and (not (robot-in ?from)) (robot-in ?to)))
  (:action pick :parameters (?b - ball ?r - room ?h - hand)
    :precondition (and (lies-in ?b ?r) (robot-in ?r) (empty ?h))
    :effect (and (holds ?h ?b) (not (lies-in ?b ?r)) (not (empty ?h))))
  (:action drop :parameters (?b - ball ?r - room ?h - hand)
    :precondition (and (holds ?h ?b) (robot-in ?r))
    :effect (and (lies-in ?b ?r) (empty ?h) (not (holds ?h ?b)))))
"""


def gripper_problem(count):
    balls = [f"ball{n}" for n in range(count)]
    return f"""(define (problem gripper-{count}) (:domain gripper)
      (:objects a b - room left right - hand {" ".join(balls)} - ball)
      (:init (robot-in a) (empty left) (empty right) {" ".join(f"(lies-in {ball} a)" for ball in balls)})
      (:goal (and {" ".join(f"(lies-in {ball} b)" for ball in balls)})))"""


def cells(task, kind):
    """Where the objects of a class start."""
    [(_, start)] = task.initial_states()
    names = (name for name, own in task.objects.items() if own == kind)
    return [(task.evaluate(start, f"(x {name})"), task.evaluate(start, f"(y {name})")) for name in names]


def taxi_for_storm(task):
    """Taxi as a PRISM user would write it: one bit for each passenger, which gives the same merged states."""
    walls, passengers, [start], [depot] = (cells(task, kind) for kind in ("wall", "passenger", "taxi", "depot"))
    right, top = max(walls)
    inner = sorted((x, y) for x, y in walls if 0 < x < right and 0 < y < top)
    numbers = range(len(passengers))
    lines = ["mdp", f"formula done = !loaded & {' & '.join(f'!waits{n}' for n in numbers)};", "module taxi"]
    lines += [f"x : [1..{right - 1}] init {start[0]};", f"y : [1..{top - 1}] init {start[1]};", "loaded : bool;"]
    lines += [f"waits{n} : bool init true;" for n in numbers]
    for axis, step, edge in (("y", 1, top - 1), ("y", -1, 1), ("x", 1, right - 1), ("x", -1, 1)):
        before = [(x - step, y) if axis == "x" else (x, y - step) for x, y in inner]
        blocked = " | ".join([f"{axis}={edge}", *(f"(x={x} & y={y})" for x, y in before)])
        lines.append(f"[] !done -> ({axis}'=({blocked}) ? {axis} : {axis}+({step}));")
    picks = [f"(x={x} & y={y} & !loaded & waits{n})" for n, (x, y) in enumerate(passengers)]
    at_depot = f"x={depot[0]} & y={depot[1]}"
    lines += [f"[] {picks[n]} -> (waits{n}'=false) & (loaded'=true);" for n in numbers]
    lines.append(f"[] {at_depot} & loaded -> (loaded'=false);")
    lines += [f"[] !done & !({' | '.join(picks)}) -> true;", f"[] !done & !({at_depot} & loaded) -> true;"]
    return "\n".join([*lines, "endmodule", 'label "goal" = done;', "rewards true : 1; endrewards"])


def beside_storm(folder, passengers=13):
    task = pod.load("taxi/city", passengers=passengers, seed=1)
    (folder / "taxi.oomdp").write_text(task.to_text())
    (folder / "taxi.prism").write_text(taxi_for_storm(task))
    ours = process([*POD_LOGIC, "solve", folder / "taxi.oomdp", "--json"], repeats=3)
    theirs = process([sys.executable, "-c", STORM, folder / "taxi.prism"], repeats=2)
    answer, (states, cost) = json.loads(ours.output), theirs.output.split()[-2:]
    assert answer["states"] == int(states) and math.isclose(answer["expected_cost"], float(cost), rel_tol=1e-6)
    times = f"{ours.seconds:.2f} s against {theirs.seconds:.1f} s"
    report(
        f"solve Taxi, {answer['states']:,} states, beside Storm",
        theirs.seconds / ours.seconds,
        "times",
        at_least=5,
        detail=times,
    )
    memory = f"{ours.peak_mb:.0f} MB against {theirs.peak_mb:.0f} MB"
    report("  its peak memory, as a share of Storm's", ours.peak_mb / theirs.peak_mb, at_most=0.5, detail=memory)


def beside_mimir(folder, balls=14):
    files = folder / "domain.pddl", folder / "gripper.pddl"
    files[0].write_text(GRIPPER)
    files[1].write_text(gripper_problem(balls))
    ours = process([*POD_LOGIC, "solve", *files, "--json"], repeats=3)
    theirs = process([sys.executable, "-c", MIMIR, *files])
    answer, (states, steps) = json.loads(ours.output), theirs.output.split()[-2:]
    # Mimir also expands the first goal state, and so meets the other one.
    assert answer["states"] + 1 == int(states) and answer["expected_cost"] == int(steps)
    detail = f"{ours.seconds:.2f} s, {ours.peak_mb:.0f} MB against {theirs.seconds:.1f} s, {theirs.peak_mb:.0f} MB"
    report(
        f"solve gripper, {answer['states']:,} states, beside Mimir",
        theirs.seconds / ours.seconds,
        "times",
        at_least=5,
        detail=detail,
    )


def beside_quantecon(folder, tolerance=1e-6):
    from quantecon.markov import DiscreteDP
    from scipy import sparse

    solution = pod.solve(pod.load("reservoir/river-4"))
    graph = solution.graph
    pairs, successors, probabilities = graph.transitions(np.arange(graph.pair_total))
    transitions = sparse.csr_matrix((probabilities, (pairs, successors)), (graph.pair_total, graph.size))
    states, actions = graph.for_pairs(np.arange(graph.size)), graph.store.actions[: graph.pair_total]
    model = DiscreteDP(graph.rewards, transitions, solution.task.discount, states, actions)
    # Ours is relative and theirs absolute, so give them the same error bound at the smallest value.
    epsilon = 2 * tolerance * solution.values.min()
    methods = {"modified_policy_iteration": 9, "value_iteration": 2, "policy_iteration": 1}
    runs = [
        fastest(lambda m=method: model.solve(m, epsilon=epsilon, max_iter=1000), n) for method, n in methods.items()
    ]
    theirs, result = min(runs, key=lambda run: run[0])
    ours, _ = fastest(lambda: solution.solve(tolerance), 9)
    assert np.allclose(solution.values, result.v, rtol=3 * tolerance)
    detail = f"{ours * 1e3:.1f} ms against {theirs * 1e3:.1f} ms ({result.method})"
    report("solve the built reservoir, beside QuantEcon", theirs / ours, "times", at_least=2, detail=detail)


def beside_simpleoptions(folder, steps=20_000):
    from simpleoptions import BaseEnvironment, BaseOption, OptionAgent, PrimitiveOption

    from pod_logic.engine.space import StateSpace
    from pod_logic.policies.protocol import Batch

    task = pod.load("taxi/city-4")
    options = pod.discover([pod.load("taxi/city", passengers=2, seed=seed) for seed in range(20)], method="ptops")
    # The peer gets the task and the options as ready-made look-up tables, so that only its learning is timed.
    space = StateSpace(task).explore()
    batch = Batch(space, np.flatnonzero(space.store.pair_count[: len(space)]))
    moves = dict(zip(batch.states.tolist(), space.store.targets[batch.pairs].reshape(-1, 6).tolist()))

    class Taxi(BaseEnvironment):
        def reset(self, state=None):
            self.current_state = 0
            return 0

        def step(self, action, state=None):
            self.current_state = moves[self.current_state if state is None else state][action]
            return self.current_state, -1, self.current_state not in moves, {}

        def get_available_actions(self, state=None):
            return [] if self.is_state_terminal(state) else list(range(6))

        def is_state_terminal(self, state=None):
            return (self.current_state if state is None else state) not in moves

        def get_action_space(self):
            return set(range(6))

        def get_state_space(self):
            return set(range(len(space)))

        def get_initial_states(self):
            return [0]

        def get_successors(self, state=None, actions=None):
            return [((after, -1), 1 / 6) for after in moves[state]]

        def seed(self, random_seed):
            random.seed(random_seed)

        render = close = lambda self: None

    class Table(BaseOption):
        def __init__(self, bound):
            advice = bound.advise(batch).reshape(-1, 6)
            rows = zip(batch.states.tolist(), advice.argmax(axis=1).tolist(), advice.any(axis=1))
            self.choices = {state: primitives[action] for state, action, defined in rows if defined}

        def initiation(self, state):
            return state in self.choices

        def policy(self, state, test=False):
            return self.choices[state]

        def termination(self, state):
            return 0.025 if state in self.choices else 1.0

        __hash__, __eq__, __ne__, __str__, __repr__ = (
            getattr(object, f"__{n}__") for n in ("hash", "eq", "ne", "str", "repr")
        )

    environment = Taxi()
    primitives = [PrimitiveOption(action, environment) for action in range(6)]
    environment.set_options([*primitives, *map(Table, options.bind(task))])
    settings = {"epsilon": 0.025, "macro_alpha": 0.99, "intra_option_alpha": 0.99, "gamma": 0.995}
    agent = OptionAgent(environment, default_action_value=-199.9, **settings)
    theirs, _ = fastest(lambda: agent.run_agent(num_epochs=1, epoch_length=steps, verbose_logging=False), 1)
    ours, result = fastest(lambda: pod.learn(task, options, episodes=50_000))
    assert result.final_steps < 1.1 * pod.solve(task).expected_cost
    rates = result.total_steps / ours, steps / theirs
    detail = f"{rates[0]:,.0f} steps/s against {rates[1]:,.0f}"
    report("learn with 20 options, beside simpleoptions", rates[0] / rates[1], "times", at_least=100, detail=detail)


PEERS = {
    "stormpy": beside_storm,
    "pymimir": beside_mimir,
    "quantecon": beside_quantecon,
    "simpleoptions": beside_simpleoptions,
}

if __name__ == "__main__":
    for package in sys.argv[1:] or PEERS:
        if find_spec(package) is None:
            print(f"{package} is not installed: pip install '.[peers]'")
            continue
        with tempfile.TemporaryDirectory() as scratch:
            PEERS[package](Path(scratch))
