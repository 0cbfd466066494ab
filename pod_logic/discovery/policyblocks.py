"""PolicyBlocks: generate merges, choose the best, subtract it, and repeat (Pickett and Barto, 2002, Table 1)."""

import logging
from collections.abc import Sequence

import numpy as np

from pod_logic.discovery.pooling import aligned, pooled, q_values_of, regrets, with_every_action
from pod_logic.discovery.settings import DiscoverySettings
from pod_logic.discovery.tables import TableOption
from pod_logic.policies.policy import Policy, starts_of
from pod_logic.policies.protocol import Option

DEFAULT_COUNT = 3
# Finding the best merge is NP-hard, so the search for each option stops after scoring this many.
MAX_MERGES = 2**21
_TIE = 1e-9


def policyblocks(sources: Sequence[Policy], settings: DiscoverySettings) -> list[Option]:
    blocks = PowerSet(sources, settings.action_sets).blocks(settings.count or DEFAULT_COUNT)
    return [
        TableOption(f"block-{n}", block, grounding="same-objects", proportional=settings.action_sets)
        for n, (block, _) in enumerate(blocks, 1)
    ]


def _with_optimal_actions(source: Policy) -> Policy:
    q = q_values_of(source, "policyblocks over action sets")
    chosen = q.actions == np.repeat(source.choices, np.diff(q.starts))
    return with_every_action(source, q).take(chosen | (regrets(q) <= _TIE * np.abs(q.values)))


class PowerSet:
    """Holds a partial policy as an integer with a bit for each state-action pair, so that a merge is an `and`.

    Each state has a field of bits, with a spare one on top.
    """

    def __init__(self, sources: Sequence[Policy], action_sets: bool = False) -> None:
        tables = aligned(sources, "policyblocks")
        self._pairs, states, rows = pooled([_with_optimal_actions(each) for each in tables] if action_sets else tables)
        counts = np.bincount(states)
        firsts = starts_of(counts + 1)
        self._positions = np.arange(len(states)) + states
        self._width = int(firsts[-1])
        self._fields, self._spares = self._bits(self._positions), self._bits(firsts[1:] - 1)
        self._policies = [self._bits(self._positions[each]) for each in rows]

    def _bits(self, positions: np.ndarray) -> int:
        flags = np.zeros(self._width, dtype=bool)
        flags[positions] = True
        return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")

    def _table(self, bits: int) -> Policy:
        data = np.frombuffer(bits.to_bytes(self._width // 8 + 1, "little"), dtype=np.uint8)
        return self._pairs.take(np.unpackbits(data, bitorder="little")[self._positions] > 0)

    def _size(self, bits: int) -> int:
        """The number of states with an action: adding a full field carries into the spare bit unless it is empty."""
        return ((bits + self._fields) & self._spares).bit_count()

    def _best(self) -> int:
        """The merge with the highest score, by branch and bound over the subsets."""
        best, best_score, scored = 0, 0, 0
        # A merge, how many policies contain it, the policies that may yet join, and a bound on any score from there.
        stack = [(self._fields, 0, self._policies, self._width * len(self._policies))]
        while stack:
            merge, members, others, bound = stack.pop()
            if bound <= best_score:
                continue
            if scored > MAX_MERGES and best:
                logging.getLogger("pod_logic").warning(
                    "warning: policyblocks kept the best of the first %s merges; a better one may exist",
                    f"{MAX_MERGES:,}",
                )
                break
            scored += len(others)
            merges = [merge & other for other in others]
            members += merges.count(merge)
            if (score := members * self._size(merge)) > best_score:
                best, best_score = merge, score
            sized = sorted(((self._size(m), m) for m in merges if m and m != merge), key=lambda each: -each[0])
            # Each subset is reached through its member that leaves least, which keeps the bounds tight.
            smaller = [each for _, each in sized]
            branches = [
                (each, members + 1, smaller[:rank], size * (members + 1 + rank))
                for rank, (size, each) in enumerate(sized)
            ]
            stack += sorted(branches, key=lambda branch: branch[3])
        return best

    def blocks(self, count: int) -> list[tuple[Policy, int]]:
        """Up to `count` merges with their scores: the size times the number of sources that contain all of it."""
        found: list[tuple[Policy, int]] = []
        while self._policies and len(found) < count:
            block = self._best()
            containing = [policy & block == block for policy in self._policies]
            found.append((self._table(block), self._size(block) * sum(containing)))
            remainders = (policy & ~block if holds else policy for policy, holds in zip(self._policies, containing))
            self._policies = [policy for policy in remainders if policy]
        return found
