"""Steps many environments at once."""

from pod_logic.engine.jit import kernel
from pod_logic.engine.kernels.bits import Array, uniform
from pod_logic.engine.kernels.store import Store, sample_outcome


@kernel
def advance(store: Store, pairs: Array, rng: Array, states: Array, rewards: Array) -> None:
    """Move each state along its pair. Those whose pair is negative are left alone."""
    for i in range(len(pairs)):
        if pairs[i] >= 0:
            states[i], rewards[i] = sample_outcome(store, pairs[i], uniform(rng))
