"""The start distribution, as independent lotteries over a few variables each."""

from collections import defaultdict
from random import Random
from typing import NamedTuple

from pod_logic.interop.exporting.factored import Factored
from pod_logic.interop.exporting.items import by_group, independent_groups
from pod_logic.language.syntax import NOTHING
from pod_logic.language.types import Number, Place
from pod_logic.model.task import Task


class Start(NamedTuple):
    certain: dict[Place, int]
    lotteries: list[list[tuple[Number, dict[Place, int]]]]


def start_of(task: Task) -> Start:
    # Circuits pass over errors, which the interpreter reports.
    task.sample_initial(Random(0))
    model = Factored(task, fixed=task.world.initial)
    items = list(model.items(task.world.settings.start or NOTHING, {}))
    groups = independent_groups(model.places, items)
    start = Start({}, [])
    for group, own in zip(groups, by_group(groups, [items])):
        merged: dict[tuple, Number] = defaultdict(int)
        for probability, changes in model.outcomes(own.get(0, [])):
            values = {place: pairs[-1][1] for place, pairs in model.assignments(changes).items() if pairs}
            merged[tuple(values.get(place, model.variables[place]) for place in group)] += probability
        outcomes = [(probability, dict(zip(group, values))) for values, probability in merged.items() if probability]
        if len(outcomes) == 1:
            start.certain.update(outcomes[0][1])
        else:
            start.lotteries.append(outcomes)
    return start
