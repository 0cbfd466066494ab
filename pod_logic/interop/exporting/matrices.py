"""The reachable state space as a matrix with a row for each state-action pair."""

from typing import Any, NamedTuple

import numpy as np

from pod_logic.engine.space import StateSpace
from pod_logic.model.task import Task
from pod_logic.solving.discounting import Discounting
from pod_logic.solving.graph import Graph, ranges

END = "(end)"


class Matrices(NamedTuple):
    """Pairs are sorted by state. A state that ends the episode has the one action `END`, which stays there."""

    graph: Graph
    transitions: Any  # scipy.sparse.csr_array, [pair, state]
    rewards: np.ndarray
    states: np.ndarray
    actions: np.ndarray
    action_names: list[str]
    initial: np.ndarray


def dead_end_reward(space: StateSpace) -> float:
    """What each step in a dead end earns, given the costs that `space` has met."""
    objective = space.task.objective
    return Discounting.of(space, discount=0).dead_end if objective.counts_costs and objective.kind == "reward" else 0.0


def matrices_of(task: Task) -> Matrices:
    from scipy import sparse

    graph = Graph(StateSpace(task))
    space, store = graph.space, graph.store
    ended = graph.goals | graph.dead_ends
    counts = np.where(ended, 0, graph.pair_count)
    pairs, states = ranges(graph.first_pair, counts), np.repeat(np.arange(graph.size), counts + ended)
    moves, stays = np.flatnonzero(~ended[states]), np.flatnonzero(ended[states])
    # The store shares equal distributions, and the matrix cannot.
    shared = ~graph.targets[graph.targets < 0]
    space.check_memory(48 * (len(states) + int(np.diff(graph.first_outcome)[shared].sum())))

    index, successors, probabilities = graph.transitions(pairs)
    places = np.concatenate([moves[index], stays]), np.concatenate([successors, states[stays]])
    transitions = sparse.csr_array((np.append(probabilities, np.ones(len(stays))), places), (len(states), graph.size))
    rewards = np.where(graph.dead_ends[states], dead_end_reward(space), 0.0)
    rewards[moves] = graph.rewards[pairs]
    actions = np.full(len(states), len(space.program.actions))
    actions[moves] = store.actions[pairs]
    initial = np.bincount(*space.start, minlength=graph.size)
    return Matrices(graph, transitions, rewards, states, actions, [*map(str, space.program.actions), END], initial)
