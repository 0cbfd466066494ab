"""Sparse matrices for SciPy and QuantEcon."""

import numpy as np

from pod_logic.files import PathLike, replacing
from pod_logic.interop.exporting.matrices import matrices_of
from pod_logic.model.task import Task
from pod_logic.policies.columns import reader_of


def write(task: Task, path: PathLike) -> dict[str, str]:
    model, reader = matrices_of(task), reader_of(task)
    graph, transitions = model.graph, model.transitions
    with replacing(path) as scratch, open(scratch, "wb") as file:
        np.savez_compressed(
            file,
            # The entries that scipy.sparse.load_npz reads. It ignores the rest.
            format=np.bytes_("csr"),
            shape=transitions.shape,
            data=transitions.data,
            indices=transitions.indices,
            indptr=transitions.indptr,
            rewards=model.rewards,
            state_indices=model.states,
            action_indices=model.actions,
            action_names=np.array(model.action_names),
            initial=model.initial,
            goal=graph.goals,
            dead_end=graph.dead_ends,
            discount=1.0 if task.discount is None else task.discount,
            columns=np.array([column.name for column in reader.columns], dtype=str),
            states=reader.cells(graph.store.words[: graph.size]),
        )
    return {"encoding": f"{graph.size:,} states, {len(model.states):,} pairs, {transitions.nnz:,} transitions"}
