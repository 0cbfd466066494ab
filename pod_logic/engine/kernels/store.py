"""The state store: numbers each distinct state, merging those that differ by interchangeable objects."""

from typing import NamedTuple

from pod_logic.engine.jit import helper, inline, kernel
from pod_logic.engine.kernels.bits import Array, mix, prefetch, stir

# What is known of a state.
NEW, QUEUED, OPEN, GOAL, DEAD_END = range(5)
# The store's counters. `order[:EXPANDED]` have been expanded, and the queue goes on to `order[:ENQUEUED]`.
STATES, EXPANDED, ENQUEUED, PAIRS, DISTRIBUTIONS, OUTCOMES, GOALS = range(7)

_LOW = 2**32 - 1
_PREFETCHED = 64


class Symmetry(NamedTuple):
    fixed: Array  # [word]: the bits of no interchangeable object
    groups: Array  # [group, (first chunk, objects, chunks of each object)]
    chunks: Array  # [chunk, (word, shift, mask)]
    taken: Array  # scratch, [object]


class Store(NamedTuple):
    counters: Array
    words: Array  # [state, word], with the object names under which the state was first reached
    slots: Array  # open addressing: the top half of a hash, and the state's number plus 1
    status: Array  # [state]
    order: Array  # states in the order of expansion
    first_pair: Array  # [state]
    pair_count: Array  # [state]
    # State-action pairs. A target of 0 or more is the one successor, and ~target is otherwise a distribution.
    actions: Array
    targets: Array
    rewards: Array  # a single entry where every step costs 1
    # Distributions, which pairs share. An outcome's bonus adds to its pair's reward.
    distribution_slots: Array
    first_outcome: Array  # [distribution + 1]
    successors: Array
    probabilities: Array
    bonuses: Array


@inline
def home(entry: int, slots: Array) -> int:
    """Where probing starts. It rises with the hash, so that a table can be regrown in one pass."""
    return (((entry >> 33) & (2**31 - 1)) * len(slots)) >> 31


@helper
def _hash_rows(symmetry: Symmetry, rows: Array, n: int, hashes: Array, records: Array) -> None:
    for i in range(n):
        hashes[i] = 0
    for word in range(len(symmetry.fixed)):
        mask, row = symmetry.fixed[word], rows[word]
        if mask:
            for i in range(n):
                hashes[i] = stir(hashes[i] ^ (row[i] & mask))
    for group in range(len(symmetry.groups)):
        first, parts, salt = symmetry.groups[group, 0], symmetry.groups[group, 2], mix(group)
        # Adding the objects' hashes ignores their order, so nothing needs sorting.
        for chunk in range(first, first + symmetry.groups[group, 1] * parts):
            row, shift, mask = (
                rows[symmetry.chunks[chunk, 0]],
                symmetry.chunks[chunk, 1] & 63,
                symmetry.chunks[chunk, 2],
            )
            if parts == 1:
                for i in range(n):
                    hashes[i] += stir(salt ^ ((row[i] >> shift) & mask))
                continue
            part = (chunk - first) % parts
            carried, last = -int(part > 0), -int(part == parts - 1)
            for i in range(n):
                records[i] = stir(((records[i] & carried) + salt) ^ ((row[i] >> shift) & mask))
                hashes[i] += records[i] & last
    for i in range(n):
        hashes[i] = mix(hashes[i])


@inline
def _is_permutation(symmetry: Symmetry, known: Array, rows: Array, i: int) -> bool:
    chunks, taken = symmetry.chunks, symmetry.taken
    for word in range(len(known)):
        if (known[word] ^ rows[word, i]) & symmetry.fixed[word]:
            return False
    for group in range(len(symmetry.groups)):
        first, count, parts = symmetry.groups[group, 0], symmetry.groups[group, 1], symmetry.groups[group, 2]
        for a in range(count):
            taken[a] = 0
        for a in range(count):
            found = False
            for offset in range(count):
                b = a + offset if a + offset < count else a + offset - count
                found = taken[b] == 0
                for part in range(parts if found else 0):
                    p, q = first + a * parts + part, first + b * parts + part
                    if ((known[chunks[p, 0]] >> chunks[p, 1]) ^ (rows[chunks[q, 0], i] >> chunks[q, 1])) & chunks[p, 2]:
                        found = False
                if found:
                    taken[b] = 1
                    break
            if not found:
                return False
    return True


@kernel
def intern(
    store: Store, symmetry: Symmetry, rows: Array, n: int, numbers: Array, scratch: Array, queue_end: int
) -> None:
    """Number the states `rows[:, :n]`, and queue new ones while `queue_end` allows.

    The caller ensures room for n more states. `scratch` is [2, n].
    """
    slots, words, counters, hashes = store.slots, store.words, store.counters, scratch[0]
    width = words.shape[1]
    _hash_rows(symmetry, rows, n, hashes, scratch[1])
    for start in range(0, n, _PREFETCHED):
        end = min(n, start + _PREFETCHED)
        for i in range(start, end):
            prefetch(slots, home(hashes[i], slots))
        for i in range(start, end):
            prefetch(words, max(0, (slots[home(hashes[i], slots)] & _LOW) - 1) * width)
        for i in range(start, end):
            slot = home(hashes[i], slots)
            while slots[slot]:
                if (slots[slot] ^ hashes[i]) >> 32 == 0:
                    state = (slots[slot] & _LOW) - 1
                    differences = 0
                    for word in range(width):
                        differences |= words[state, word] ^ rows[word, i]
                    if differences == 0 or _is_permutation(symmetry, words[state], rows, i):
                        break
                slot = slot + 1 if slot + 1 < len(slots) else 0
            if slots[slot] == 0:
                state = counters[STATES]
                counters[STATES] += 1
                slots[slot] = (hashes[i] & ~_LOW) | (state + 1)
                store.status[state] = NEW
                for word in range(width):
                    words[state, word] = rows[word, i]
            state = numbers[i] = (slots[slot] & _LOW) - 1
            if store.status[state] == NEW and counters[ENQUEUED] < queue_end:
                store.status[state] = QUEUED
                store.order[counters[ENQUEUED]] = state
                counters[ENQUEUED] += 1


@inline
def intern_distribution(store: Store, count: int) -> int:
    """Number the distribution of `count` outcomes just written after the last one kept."""
    counters, slots, starts = store.counters, store.distribution_slots, store.first_outcome
    first = counters[OUTCOMES]
    digest = 0
    for k in range(first, first + count):
        digest += mix(store.successors[k] + (int((store.probabilities[k] + store.bonuses[k]) * 2**30) << 30))
    slot = home(digest, slots)
    while slots[slot]:
        number = (slots[slot] & _LOW) - 1
        other = starts[number]
        if (slots[slot] ^ digest) >> 32 == 0 and starts[number + 1] - other == count:
            same = True
            for k in range(count):
                same &= store.successors[other + k] == store.successors[first + k]
                same &= store.probabilities[other + k] == store.probabilities[first + k]
                same &= store.bonuses[other + k] == store.bonuses[first + k]
            if same:
                return number
        slot = slot + 1 if slot + 1 < len(slots) else 0
    number = counters[DISTRIBUTIONS]
    counters[DISTRIBUTIONS] += 1
    counters[OUTCOMES] += count
    starts[number + 1] = counters[OUTCOMES]
    slots[slot] = (digest & ~_LOW) | (number + 1)
    return number


@kernel
def rehash(old: Array, new: Array) -> None:
    for entry in old:
        if entry:
            slot = home(entry, new)
            while new[slot]:
                slot = slot + 1 if slot + 1 < len(new) else 0
            new[slot] = entry


@inline
def sample_outcome(store: Store, pair: int, point: float) -> tuple[int, float]:
    """The successor and reward of a pair, given a point in [0, 1). A goal reward is not included."""
    target, reward = store.targets[pair], store.rewards[pair] if len(store.rewards) > 1 else store.rewards[0]
    if target >= 0:
        return target, reward
    k, last = store.first_outcome[~target], store.first_outcome[~target + 1] - 1
    while k < last and point >= store.probabilities[k]:
        point -= store.probabilities[k]
        k += 1
    return store.successors[k], reward + store.bonuses[k]
