"""Group-by and join kernels for policy tables.

The join matches a state against a table under every mapping of the table's objects, one object (a *level*) at a
time. The facts among the objects mapped so far are hashed with levels standing for names, and the search goes on only
if some row has that hash as a prefix.
"""

from typing import NamedTuple

from pod_logic.engine.jit import inline, kernel
from pod_logic.engine.kernels.bits import Array, mix, signed, uniform, unsigned
from pod_logic.engine.kernels.store import home

# A state's mappings are all tried if that takes at most this many steps. Otherwise a seeded sample is.
EXHAUSTIVE_STEPS = 600
SAMPLES = 24
SIEVE_SIZE = 2**15
_SAMPLE_STEPS = 150
# States in one time slice, and how many of them a sampled one counts as.
_SLICE, _SAMPLING_COST = 8192, 64
# Ties between mean Q-values are judged to this share of their size.
_TIE = 1e-9


class Scene(NamedTuple):
    """Some states of one task, prepared for matching."""

    cells: Array  # [state, column]
    # [state, object + 1]: a hash of each object's own changing facts, and last of the facts about no object.
    records: Array
    order: Array  # [state, position]: objects by colour, and within a colour by record
    first_relation: Array  # [object + 1], into `incident`
    incident: Array
    relations: Array  # [relation, (label, column or -1, value if no column, arity, objects...)]


class Index(NamedTuple):
    """A table, prepared for matching."""

    # [level, (first position, end position, how many later levels must take later positions, or -1 if unordered)]
    levels: Array
    sieve: Array  # by `_sieve_slot`: whether some row may have that record at that level
    keys: Array  # open addressing: prefix hashes
    heads: Array  # beside `keys`: a row with that whole hash
    next_row: Array
    # [row, (action's hash without objects, objects, then each one's parameter position and level...)]
    actions: Array


class Search(NamedTuple):
    level_of: Array  # [object], or -1
    positions: Array  # [level]
    tried: Array  # [level]
    offsets: Array  # [level]
    prefixes: Array  # [level + 1]
    rng: Array


@kernel
def describe(cells: Array, owners: Array, labels: Array, colour_starts: Array, records: Array, order: Array) -> None:
    """Fill a scene's `records`, and sort each colour in `order`. A column's owner is -1 if it is a relation."""
    for state in range(len(cells)):
        record, ranked = records[state], order[state]
        for column in range(len(owners)):
            if owners[column] >= 0 and cells[state, column]:
                record[owners[column]] += mix(labels[column] + cells[state, column])
        for position in range(len(ranked)):
            moved, at = ranked[position], position
            while at > colour_starts[position] and record[ranked[at - 1]] > record[moved]:
                ranked[at] = ranked[at - 1]
                at -= 1
            ranked[at] = moved


@inline
def _extend(scene: Scene, state: int, level_of: Array, candidate: int, prefix: int) -> int:
    """The hash once `candidate` is mapped: its own facts, and its relations with objects already mapped."""
    total = scene.records[state, candidate]
    for k in range(scene.first_relation[candidate], scene.first_relation[candidate + unsigned(1)]):
        relation = scene.incident[k]
        column = scene.relations[relation, 1]
        value = scene.cells[state, column] if column >= 0 else scene.relations[relation, 2]
        if value:
            digest, mapped = scene.relations[relation, 0] + value, True
            for argument in range(4, 4 + scene.relations[relation, 3]):
                level = level_of[scene.relations[relation, argument]]
                mapped &= level >= 0
                digest = digest * 1_000_003 + level
            total += mix(digest) if mapped else 0
    return mix(prefix + total) | 1


@inline
def _slot(keys: Array, key: int) -> int:
    slot = home(key, keys)
    while keys[unsigned(slot)] and keys[unsigned(slot)] != key:
        slot = slot + 1 if slot + 1 < len(keys) else 0
    return unsigned(slot)


@inline
def object_term(position: int, number: int) -> int:
    """An object's part in the hash of an action. The parts are added, so a set's order does not matter."""
    return mix((position << 32) + number)


@inline
def _sieve_slot(record: int, level: int) -> int:
    return unsigned((record + level * 40_503) & (SIEVE_SIZE - 1))


@inline
def _may_match(scene: Scene, index: Index, state: int) -> bool:
    """Whether each level has an object whose record some row has there. This spares most states the large index."""
    position = 0
    for level in range(len(index.levels)):
        low, high, later = index.levels[level, 0], index.levels[level, 1], index.levels[level, 2]
        position = position + 1 if level > 0 and index.levels[level - 1, 2] > 0 else low
        high -= max(later, 0)
        while (
            position < high and not index.sieve[_sieve_slot(scene.records[state, scene.order[state, position]], level)]
        ):
            position += 1
        if position >= high:
            return False
    return True


@kernel
def hash_prefixes(scene: Scene, positions: Array, level_of: Array, prefixes: Array, sieve: Array) -> None:
    """Fill `sieve` and `prefixes[row, level + 1]` for a table's own rows, whose level n is at `positions[n]`."""
    for row in range(len(prefixes)):
        prefixes[row, 0] = mix(scene.records[row, -1]) | 1
        for level in range(len(positions)):
            candidate = unsigned(scene.order[row, positions[level]])
            level_of[candidate] = level
            sieve[_sieve_slot(scene.records[row, candidate], level)] = True
            prefixes[row, level + 1] = _extend(scene, row, level_of, candidate, prefixes[row, level])
        for each in range(len(level_of)):
            level_of[each] = -1


@kernel
def build_index(prefixes: Array, keys: Array, heads: Array, next_row: Array) -> None:
    for row in range(len(prefixes) - 1, -1, -1):
        for level in range(prefixes.shape[1]):
            slot = _slot(keys, prefixes[row, level])
            keys[slot] = prefixes[row, level]
        next_row[row] = heads[slot]
        heads[slot] = row


@inline
def _emit(
    scene: Scene,
    index: Index,
    search: Search,
    state: int,
    row: int,
    pair_keys: Array,
    first: int,
    end: int,
    found: Array,
    count: int,
) -> int:
    """Add (pair, row) to `found` for each row of a chain whose mapped action is among the state's pairs."""
    while row >= 0:
        key = index.actions[row, 0]
        for k in range(index.actions[row, 1]):
            level = index.actions[row, 3 + 2 * k]
            key += object_term(index.actions[row, 2 + 2 * k], scene.order[state, search.positions[level]])
        for pair in range(first, end):
            if pair_keys[pair] == key:
                if count < len(found):
                    found[count, 0], found[count, 1] = pair, row
                count += 1
        row = index.next_row[row]
    return count


@inline
def _are_twins(scene: Scene, state: int, position: int) -> bool:
    """Whether an object is just like the one before it, so that it would find the same abstract states again."""
    a, b = scene.order[state, position - 1], scene.order[state, position]
    related = (
        scene.first_relation[a + 1] > scene.first_relation[a] or scene.first_relation[b + 1] > scene.first_relation[b]
    )
    return scene.records[state, a] == scene.records[state, b] and not related


@inline
def _search(
    scene: Scene,
    index: Index,
    search: Search,
    state: int,
    pair_keys: Array,
    first: int,
    end: int,
    found: Array,
    count: int,
    sampling: bool,
) -> int:
    """Search depth first. Return the new count, or -1 if out of steps. When sampling, stop at the first match."""
    levels, level_of, positions, tried = index.levels, search.level_of, search.positions, search.tried
    last, steps = len(levels) - 1, _SAMPLE_STEPS if sampling else EXHAUSTIVE_STEPS
    steps += 2 * len(level_of)
    level, entering = 0, True
    while level >= 0:
        low, high, later = levels[level, 0], levels[level, 1], levels[level, 2]
        if later >= 0:
            # Objects without relations are matched in sorted order, so each subset is tried once.
            high -= later
            if level > 0 and levels[level - 1, 2] > 0:
                low = positions[level - 1] + 1
        if entering:
            tried[level], entering = 0, False
            search.offsets[level] = int(uniform(search.rng) * (high - low) / (1 + max(later, 0))) if sampling else 0
        else:
            level_of[scene.order[state, positions[level]]] = -1
        while tried[level] < high - low and steps > 0:
            position = low + search.offsets[level] + tried[level]
            position -= high - low if position >= high else 0
            tried[level] += 1
            candidate = unsigned(scene.order[state, unsigned(position)])
            if level_of[candidate] >= 0:
                continue
            if later >= 0 and position > low and not sampling and _are_twins(scene, state, position):
                continue
            steps -= 1
            level_of[candidate], positions[level] = level, position
            key = _extend(scene, state, level_of, candidate, search.prefixes[level])
            slot = _slot(index.keys, key)
            if index.keys[slot] and level < last:
                search.prefixes[level + 1], entering = key, True
                break
            level_of[candidate] = -1
            if index.keys[slot]:
                count = _emit(scene, index, search, state, index.heads[slot], pair_keys, first, end, found, count)
                steps = 0 if sampling else steps
        level += 1 if entering else -1
    return count if steps > 0 or sampling else -1


@kernel
def match(
    scene: Scene, index: Index, search: Search, starts: Array, pair_keys: Array, seed: int, state: int, found: Array
) -> tuple[int, int]:
    """List matches from `state` on, until `found` or a time slice is full. Return the next state and the count."""
    count, stop = signed(0), min(len(scene.cells), state + _SLICE)
    while state < stop:
        first, end, after = starts[state], starts[state + 1], count
        search.prefixes[0] = mix(scene.records[state, -1]) | 1
        slot = _slot(index.keys, search.prefixes[0])
        is_possible = first < end and index.keys[slot] != 0 and _may_match(scene, index, state)
        if is_possible and len(index.levels) == 0:
            after = _emit(scene, index, search, state, index.heads[slot], pair_keys, first, end, found, count)
        elif is_possible:
            # The first attempt is exhaustive. Only if it runs out of steps do the samples follow.
            for sample in range(-1, SAMPLES):
                # Every state starts its samples from the same mappings, so that the option keeps to one purpose.
                search.rng[0] = mix(seed + sample)
                after = _search(scene, index, search, state, pair_keys, first, end, found, after, sample >= 0)
                if after < 0:
                    after, stop = count, max(state + 1, stop - _SAMPLING_COST)
                elif sample < 0:
                    break
        if after > len(found):
            break
        count = after
        state += 1
    return state, count


@kernel
def elect(votes: Array, starts: Array, names: Array, proportional: bool) -> None:
    """Turn each state's votes for its pairs into probabilities, in place. Pairs of one action name are adjacent.

    By majority, the name is chosen before the arguments: otherwise an action with many symmetric instances would
    split its votes and lose to one with few.
    """
    for state in range(len(starts) - 1):
        first, end = starts[state], starts[state + 1]
        top, top_first, top_end, total = 0.0, first, first, 0.0
        pair = first
        while pair < end and not proportional:
            begun, share = pair, 0.0
            while pair < end and names[pair] == names[begun]:
                share += votes[pair]
                pair += 1
            if share > top:
                top, top_first, top_end = share, begun, pair
        winner = top_first
        for pair in range(top_first, top_end):
            winner = pair if votes[pair] > votes[winner] else winner
        for pair in range(first, end):
            total += votes[pair]
        for pair in range(first, end if total > 0 else first):
            votes[pair] = votes[pair] / total if proportional else 1.0 if pair == winner else 0.0


@kernel
def consensus(
    rows: Array,
    groups: Array,
    choices: Array,
    q_starts: Array,
    q_actions: Array,
    q_values: Array,
    usable: Array,
    tallies: Array,
    touched: Array,
    winners: Array,
    out_starts: Array,
    out_actions: Array,
    out_values: Array,
) -> None:
    """Equation 2 for each group `rows[groups[g]:groups[g + 1]]`: the usable action with the highest mean Q-value.

    An action that only some rows have is judged by how far it falls below the best in those rows. Ties, and tables
    without Q-values, go to the action that most rows take. `tallies` is zeroed [action, (sum, rows, votes)].
    """
    written = 0
    for group in range(len(groups) - 1):
        size, n, mean_best = groups[group + 1] - groups[group], 0, 0.0
        for row in rows[groups[group] : groups[group + 1]]:
            best = -1e308
            for k in range(q_starts[row], q_starts[row + 1]):
                best = max(best, q_values[k])
            mean_best += best / size
            for k in range(q_starts[row], q_starts[row + 1]):
                action = q_actions[k]
                if usable[action]:
                    touched[n] = action
                    n += tallies[action, 1] == 0
                    tallies[action, 0] += q_values[k] - best
                    tallies[action, 1] += 1
                    tallies[action, 2] += action == choices[row]
        winner, top, top_votes, margin = -1, -1e308, 0.0, _TIE * abs(mean_best) / size
        for action in touched[:n]:
            mean, votes = tallies[action, 0] / tallies[action, 1], tallies[action, 2]
            out_actions[written], out_values[written] = action, mean_best + mean
            written += 1
            mean = 1e308 if votes == size else mean
            tied = mean >= top - margin and (votes > top_votes or (votes == top_votes and action < winner))
            if mean > top + margin or tied:
                winner, top, top_votes = action, mean, votes
            tallies[action, 0] = tallies[action, 1] = tallies[action, 2] = 0
        winners[group], out_starts[group + 1] = winner, written


@kernel
def add_object_terms(keys: Array, terms: Array) -> None:
    """`terms` is [term, (action, parameter position, object)]."""
    for term in range(len(terms)):
        keys[terms[term, 0]] += object_term(terms[term, 1], terms[term, 2])
