"""Policies over one state space, pooled into one table. The methods of the 2002 paper start from this."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pod_logic.errors import PodLogicError
from pod_logic.model.state import Action
from pod_logic.policies.algebra import agreeing_rows, same_objects, shared_rows
from pod_logic.policies.columns import Column
from pod_logic.policies.policy import Policy, QValues


class Pool(NamedTuple):
    """Each state-action pair of some tables once, with those of one state adjacent."""

    pairs: Policy
    # For each pair, the number of its state. They count up from 0.
    states: np.ndarray
    # For each of the tables, the pair that each row is.
    rows: list[np.ndarray]


def aligned(sources: Sequence[Policy], method: str) -> list[Policy]:
    """The same policies with one set of objects, columns and actions: the first's, and any more that others have."""
    first = sources[0]
    columns: dict[Column, int] = {}
    actions: dict[Action, int] = {}
    places = []
    for source in sources:
        names = _renaming(source, first, method)
        own_columns = [
            Column.of(first.task, (c.place[0], _renamed(c.place[1], names)), _renamed(c.referent, names))
            for c in source.columns
        ]
        own_actions = [Action(action.name, _renamed(action.args, names)) for action in source.actions]
        places.append(
            (
                [columns.setdefault(column, len(columns)) for column in own_columns],
                np.array([actions.setdefault(action, len(actions)) for action in own_actions], dtype=np.int32),
            )
        )
    policies = []
    for source, (positions, numbers) in zip(sources, places):
        cells = np.zeros((len(source), len(columns)), dtype=source.cells.dtype)
        cells[:, positions] = source.cells
        q = source.q and source.q._replace(actions=numbers[source.q.actions])
        policies.append(
            Policy(first.task, first.objects, tuple(columns), cells, tuple(actions), numbers[source.choices], q)
        )
    return policies


def _renaming(source: Policy, first: Policy, method: str) -> dict[str, str]:
    own, theirs = same_objects(source.task, source.objects, first.task, first.objects)
    if sorted(map(str, own.values())) != sorted(map(str, theirs.values())):
        raise PodLogicError(
            f"{method} needs sources with the same objects, but {first.task.name} and {source.task.name} differ; "
            "use a portable method such as ptops or ppb"
        )
    names = {name: name for name, colour in own.items() if theirs.get(name) == colour}
    free: dict[Hashable, list[str]] = defaultdict(list)
    for name, colour in theirs.items():
        if name not in names:
            free[colour].append(name)
    return names | {name: free[colour].pop(0) for name, colour in own.items() if name not in names}


def _renamed(value: Any, names: Mapping[str, str]) -> Any:
    if isinstance(value, (tuple, frozenset)):
        return type(value)(_renamed(member, names) for member in value)
    return names.get(value, value)


def concatenated(tables: Sequence[Policy]) -> Policy:
    """All the rows of some aligned tables, without Q-values."""
    cells, choices = np.concatenate([t.cells for t in tables]), np.concatenate([t.choices for t in tables])
    return replace(tables[0], cells=cells, choices=choices, q=None)


def q_values_of(source: Policy, purpose: str) -> QValues:
    if source.q is None:
        raise PodLogicError(f"{purpose} needs Q-values, which the policy of {source.task.name} lacks")
    return source.q


def regrets(q: QValues) -> np.ndarray:
    """How far each entry falls short of its row's best."""
    return np.repeat(np.maximum.reduceat(q.values, q.starts[:-1]), np.diff(q.starts)) - q.values


def with_every_action(source: Policy, q: QValues) -> Policy:
    """A table with a row for each entry of `q`."""
    return replace(source, cells=np.repeat(source.cells, np.diff(q.starts), axis=0), choices=q.actions, q=None)


def pooled(tables: Sequence[Policy]) -> Pool:
    """Number the pairs and states of some aligned tables, by the join that merges policies."""
    pairs = concatenated(tables[:1])
    for table in tables[1:]:
        pairs = concatenated([pairs, table.take(~shared_rows(table, pairs))])
    # Rows that all take one action agree wherever their states do.
    blank = replace(pairs, actions=(Action(pairs.actions[0].name, ()),), choices=np.zeros_like(pairs.choices))
    distinct = blank.take(np.unique(blank.cells, axis=0, return_index=True)[1])
    states = np.unique(first_agreeing(blank, distinct), return_inverse=True)[1]
    order = np.lexsort((pairs.choices, states))
    pairs = pairs.take(order)
    return Pool(pairs, states[order], [first_agreeing(table, pairs) for table in tables])


def first_agreeing(table: Policy, within: Policy) -> np.ndarray:
    """For each row, the first that agrees with it, or `len(within)`. Identical objects can make several agree."""
    first = np.full(len(table), len(within))
    np.minimum.at(first, *agreeing_rows(table, within).T)
    return first
