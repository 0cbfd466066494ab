"""The last resort for PDDL: an atom for each reachable state, and an action for each state-action pair."""

from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from pod_logic.interop.exporting.matrices import matrices_of
from pod_logic.interop.exporting.trees import gain_effect, number_word, pddl_names, propositional_trees
from pod_logic.language.printer import Tree
from pod_logic.model.task import Task

_REACHED: Tree = ["reached"]


def listed_trees(task: Task) -> tuple[list[Tree], list[Tree]]:
    model, name = matrices_of(task), pddl_names()
    graph, matrix = model.graph, model.transitions

    def entering(states: Iterable[int], probabilities: Iterable[float]) -> Tree:
        outcomes: list[Tree] = [["and", [f"s{each}"], *[_REACHED] * bool(graph.goals[each])] for each in states]
        if len(outcomes) == 1:
            return outcomes[0]
        shares = [Fraction(f"{share:.15g}") for share in probabilities]
        # After rounding, they must still add up to exactly 1.
        shares[shares.index(max(shares))] += 1 - sum(shares)
        return ["probabilistic", *(part for pair in zip(map(number_word, shares), outcomes) for part in pair)]

    actions: list[Tree] = []
    for pair in np.flatnonzero(model.actions < len(model.action_names) - 1).tolist():
        row, state = slice(*matrix.indptr[pair : pair + 2]), f"s{model.states[pair]}"
        effect: list[Tree] = ["and", ["not", [state]], entering(matrix.indices[row], matrix.data[row])]
        # The problem's :goal-reward pays its own part.
        paid = task.objective.goal_reward * float(matrix.data[row] @ graph.goals[matrix.indices[row]])
        if task.objective.total and (gain := Fraction(f"{model.rewards[pair] - paid:.12f}")):
            effect.append(gain_effect(task, gain))
        label = name(f"{model.action_names[model.actions[pair]][1:-1]} {state}")
        actions.append([":action", label, ":parameters", [], ":precondition", [state], ":effect", effect])
    starts = np.flatnonzero(model.initial)
    start = entering(starts, model.initial[starts])
    predicates: list[Tree] = [[f"s{each}"] for each in range(graph.size)]
    facts = [start] if len(starts) > 1 else list(start[1:])
    return propositional_trees(task, [], [_REACHED, *predicates], actions, facts, _REACHED)
