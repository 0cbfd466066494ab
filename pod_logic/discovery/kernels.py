"""Kernels for scoring merges."""

from pod_logic.engine.jit import kernel
from pod_logic.engine.kernels.bits import Array


@kernel
def image(
    rows: Array, starts: Array, links: Array, low: int, high: int, remaining: Array, stamps: Array, out: Array
) -> int:
    """List the remaining rows from `low` to `high` that `rows` link to, once each. Return how many.

    Row r links to `links[starts[r]:starts[r + 1]]`. The last of `stamps` counts the calls.
    """
    stamps[-1] += 1
    stamp, count = stamps[-1], 0
    for row in rows:
        for link in links[starts[row] : starts[row + 1]]:
            if low <= link < high and stamps[link] != stamp and remaining[link]:
                stamps[link] = stamp
                out[count] = link
                count += 1
    return count
