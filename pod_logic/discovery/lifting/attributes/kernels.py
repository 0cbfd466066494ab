"""The inner loop of the search for a clause."""

from pod_logic.engine.jit import kernel
from pod_logic.engine.kernels.bits import Array


@kernel
def tally(atoms: Array, covers: Array, heads: Array, stakes: Array, sums: Array) -> None:
    """Add to `sums[clause, side, atom]` the stake of each covered row where the atom holds.

    `stakes[head, row]` is positive for support, on side 0, and negative for loss, on side 1.
    """
    for clause in range(len(heads)):
        for row in range(len(atoms)):
            if covers[clause, row]:
                stake = stakes[heads[clause], row]
                into, truth, size = sums[clause, int(stake < 0)], atoms[row], abs(stake)
                for atom in range(len(truth)):
                    into[atom] += size * truth[atom]
