from itertools import combinations

from tiny import corridor, lamps

import pod_logic as pod
from pod_logic.discovery.ppb import PowerMerge


def rows(policy):
    return {(state.facts()["x", ("me",)], action.name) for state, action in policy}


def test_each_round_takes_the_merge_that_subtracts_most():
    # Flags at 4, 3 and 0 give RRRR-, RRR-L and -LLLL. The first two share three rows, which subtract six.
    # Then the last two share the one row at 4, and after that nothing is shared.
    blocks = PowerMerge([pod.solve(corridor(flag)).policy for flag in (4, 3, 0)]).blocks(5)
    assert [(rows(block), score) for block, score in blocks] == [
        ({(x, "right") for x in range(3)}, 6),
        ({(4, "left")}, 2),
    ]


def test_sources_of_different_sizes_merge_from_the_largest_down():
    # The same three rows, which stand for two rows each in the source with a coin.
    (block, score), *_ = PowerMerge([pod.solve(task).policy for task in (corridor(3), corridor(4, coins=1))]).blocks(1)
    assert (block.objects, rows(block), score) == (("me",), {(x, "right") for x in range(3)}, 3 + 6)


def test_the_best_merge_equals_a_search_over_sets_of_rows():
    tasks = [pod.load("taxi/city", passengers=2, seed=seed) for seed in range(6)]
    policies = [pod.solve(task).policy for task in tasks]

    def anonymous(task, state):
        records = {name: [] for name in task.objects}
        for (attribute, (name,)), value in sorted(state.facts().items()):
            records[name].append((attribute, value))
        return tuple(sorted(str(record) for record in records.values() if record))

    sets = [{(anonymous(policy.task, state), action) for state, action in policy} for policy in policies]
    merges = [set.intersection(*subset) for size in (2, 3) for subset in combinations(sets, size)]
    assert PowerMerge(policies).blocks(1)[0][1] == max(sum(len(merge & each) for each in sets) for merge in merges)


def test_action_arguments_are_mapped_in_a_merge():
    options = pod.discover([lamps(2), lamps(3), lamps(4)], "ppb")
    assert len(options) == 1 and pod.run(lamps(6), options).steps == 6
