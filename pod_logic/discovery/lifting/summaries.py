"""Says in a few rules what a table does."""

from collections.abc import Sequence

import numpy as np

from pod_logic.discovery.lifting.attributes.learning import summarise
from pod_logic.discovery.lifting.coverage import Figures, measure
from pod_logic.discovery.lifting.demonstrations import demonstrations
from pod_logic.discovery.lifting.simplification import simplified_text
from pod_logic.discovery.tables import TableOption
from pod_logic.engine.space import StateSpace
from pod_logic.errors import PodLogicError
from pod_logic.language.definitions import OptionsText
from pod_logic.model.task import Task
from pod_logic.policies.policy import Policy
from pod_logic.policies.protocol import Batch
from pod_logic.policies.statics import statics_of

_MOST_STATES = 50_000


def summary_of(option: TableOption, tasks: Sequence[Task], most: int) -> tuple[OptionsText, list[Figures]]:
    """At most `most` rules for what the option does in some tasks, or else in its own, and their figures."""
    table = option.policy
    is_whole = len(table.objects) == len(statics_of(table.task).classes) and not option.proportional
    policies = [table] if is_whole and not tasks else [_acted_out(option, task) for task in tasks or [table.task]]
    if not (policies := [each for each in policies if len(each)]):
        where = ", ".join(task.name for task in tasks or [table.task])
        raise PodLogicError(f"the option '{option.name}' is defined in no state that was met in {where}")
    shown = demonstrations(policies)
    text = simplified_text(summarise(shown, most))
    return text, measure(text, "rules", shown)


def _acted_out(option: TableOption, task: Task) -> Policy:
    """The option's advice in the states nearest the start, with its probabilities in place of Q-values."""
    space = StateSpace(task)
    states = space.expand(space.start[0], _MOST_STATES)
    batch = Batch(space, states[space.store.pair_count[states] > 0])
    advice, values = option.bind(task).advise(batch), np.zeros(space.pair_total)
    values[batch.pairs] = advice
    owners = np.repeat(np.arange(len(batch.states)), np.diff(batch.starts))
    best = np.lexsort((-advice, owners))[batch.starts[:-1]]
    defined = advice[best] > 0
    return Policy.from_space(space, batch.states[defined], batch.pairs[best[defined]], values)
