"""Evaluates a policy directly, by eliminating states.

A policy that wanders for 10^20 steps makes I - P singular to working precision, and LU gives nonsense. The method of
Grassmann, Taksar and Heyman never subtracts, so it stays accurate however slow the chain. SuperLU only chooses the
order of elimination and says where fill-in goes.
"""

from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from pod_logic.progress import interruptibly
from pod_logic.solving import kernels
from pod_logic.solving.graph import Graph


def _arrays(matrix: sparse.sparray) -> kernels.Sparse:
    rows = sparse.csr_array(matrix)
    rows.sort_indices()
    return kernels.Sparse(rows.indptr.astype(np.int64), rows.indices.astype(np.int32), rows.data.astype(float))


def eliminate(
    graph: Graph, states: np.ndarray, pairs: np.ndarray, rewards: np.ndarray, discount: float, values: np.ndarray
) -> None:
    """Set the values of `states` to those of taking `pairs` in them. The other states keep theirs."""
    rows, successors, probabilities = graph.transitions(pairs)
    flow = sparse.csc_array((discount * probabilities, (rows, successors)), shape=(len(states), graph.size))
    outside = np.ones(graph.size)
    outside[states] = 0
    earned, exits = rewards[pairs] + flow @ (outside * values), 1 - discount + flow @ outside
    inside = flow[:, states]
    dominant = sparse.csc_array((1 + 1e-6) * sparse.eye_array(len(states)) - inside)
    factors = interruptibly(partial(splu, dominant, diag_pivot_thresh=0, options={"SymmetricMode": True}))
    order = np.argsort(factors.perm_c)
    moves, lower, upper = map(_arrays, (inside[order][:, order], sparse.tril(factors.L, -1), sparse.triu(factors.U, 1)))
    earned, exits, work = earned[order], exits[order], np.zeros(len(states))
    row = 0
    while row < len(states):
        row = kernels.eliminate(moves, lower, upper, earned, exits, work, row)
    values[states[order]] = earned
