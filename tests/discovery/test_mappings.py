from collections import Counter, defaultdict
from itertools import permutations

import pytest
from tiny import corridor, lamps, parcels

import pod_logic as pod
from pod_logic.discovery.mappings import MappingSearch
from pod_logic.discovery.morphisms import (
    class_counts,
    embedding,
    greatest_common_generalization,
    mapping_count,
    static_graph,
)
from pod_logic.discovery.tables import TableOption
from pod_logic.policies.abstraction import Abstraction


def test_the_gcg_takes_the_least_count_of_each_class():
    counts = [class_counts(lamps(*sizes)) for sizes in ((4, 1), (2, 3), (3, 2))]
    assert greatest_common_generalization(counts) == {"lamp": 2, "bell": 1}


def test_equation_1_counts_injective_maps():
    assert mapping_count(Counter(lamp=7, bell=3), Counter(lamp=2, bell=3)) == 7 * 6 * 3 * 2 * 1


def test_static_unary_predicates_are_the_classes_of_an_untyped_domain():
    assert class_counts(parcels(3)) == {"town": 2, "parcel": 3}


def test_an_embedding_preserves_static_relations_and_goal_literals():
    source, target = parcels(1), parcels(1, ("a", "b", "c"))
    graphs = [static_graph(task, task.objects) for task in (source, target)]
    assert embedding(*graphs) == {"p0": "p0", "west": "c", "east": "b"}
    assert embedding(graphs[0], static_graph(parcels(1, both_ways=False), source.objects)) is None


def test_a_static_relation_is_ignored_when_that_serves_better_than_dropping_objects():
    fit = MappingSearch(pod.solve(parcels(2)).policy).fit(parcels(3, both_ways=False))
    assert fit.ignored == {"road"} and len(fit.mapping) == 4


@pytest.mark.parametrize("seed", range(4))
def test_greedy_search_against_exhaustive(seed):
    policy = pod.solve(pod.load("taxi/city", passengers=4, seed=seed)).policy
    search = MappingSearch(policy)

    def scores(passengers):
        counts = Counter(taxi=1, passenger=passengers)
        return [Abstraction(policy, kept).score for kept in (search.greedy(counts), search.exhaustive(counts))]

    assert scores(3)[0] == scores(3)[1]
    greedy, best = scores(2)
    assert 0.9 * best <= greedy <= best


def test_greedy_search_keeps_the_object_that_matters():
    domain = """(define (domain dials) (:classes (dial (at - (int 0 2)) (live - bool)))
        (:action spin :parameters (?d - dial) :effect (assign (at ?d) (mod (+ (at ?d) 1) 3)))
        (:goal (forall (?d - dial) (imply (live ?d) (= (at ?d) 2)))))"""
    init = "(= (at a) 0) (= (at b) 0) (= (at c) 0) (live b)"
    policy = pod.solve(
        pod.loads(f"{domain} (define (problem p) (:domain dials) (:objects a b c - dial) (:init {init}))")
    ).policy
    assert MappingSearch(policy).greedy(Counter(dial=1)) == ("b",)


def test_per_state_grounding_equals_trying_every_mapping():
    source, target = pod.solve(parcels(2)).policy, parcels(3)
    option = TableOption("votes", source, proportional=True).bind(target)
    table = {frozenset(state.facts()): action for state, action in source}
    for state, _ in pod.solve(target).policy:
        votes = defaultdict(int)
        for images in permutations(("p0", "p1", "p2"), 2):
            forward = dict(zip(("p0", "p1", "east", "west"), (*images, "east", "west")))
            back = {image: name for name, image in forward.items()}
            seen = frozenset(
                (name, tuple(map(back.get, args))) for name, args in state.facts() if set(args) <= set(back)
            )
            if seen in table:
                votes[pod.Action(table[seen].name, tuple(map(forward.get, table[seen].args)))] += 1
        assert option.distribution(state) == pytest.approx(
            {action: n / sum(votes.values()) for action, n in votes.items()}
        )


def test_an_option_is_undefined_where_no_row_matches():
    target = corridor(4)
    option = pod.discover([corridor(2)], "ptops").bind(target)[0]
    advice = [option.distribution(target.state(f"(= (x me) {x})")) for x in range(4)]
    assert advice == [{pod.Action("right"): 1}, {pod.Action("right"): 1}, {}, {pod.Action("left"): 1}]


def test_too_many_mappings_to_list_are_sampled():
    # 40 * 39 * 38 mappings in each state. All agree that some parcel must be loaded.
    target = parcels(40)
    (action,) = pod.discover([parcels(3)], "ptops").bind(target)[0].distribution(target.initial_states()[0][1])
    assert action.name == "load"


def test_a_table_for_two_lamps_lights_any_number():
    assert [pod.run(lamps(count), pod.discover([lamps(2)], "ptops")).steps for count in (1, 2, 9)] == [1, 2, 9]


def test_tops_uses_the_users_mapping_alone():
    options = pod.discover([lamps(1)], "tops", mapping={"l0": "l2"})
    episode = pod.run(lamps(3), options)
    assert list(map(str, episode.plan)) == ["(light l2)"] and "stuck" in episode.failure


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        ({"l0": "b0"}, "takes the lamp"),
        ({"l0": "l1", "l1": "l1"}, "two objects"),
        ({"l0": "l9"}, "l9"),
        ({"x": "l0"}, "'x'"),
    ],
)
def test_a_bad_mapping_is_refused(mapping, cause):
    with pytest.raises(pod.PodLogicError, match=cause):
        pod.discover([lamps(2)], "tops", mapping=mapping).bind(lamps(2, bells=1))


def test_a_random_mapping_is_seeded_and_preserves_what_is_static():
    def mapping(seed):
        return pod.discover([parcels(1)], "rtops", seed=seed).bind(parcels(6))[0].describe()["mapping"]

    assert mapping(0) == mapping(0) and len({mapping(seed)["p0"] for seed in range(8)}) > 1
    assert all(mapping(seed)["west"] == "west" for seed in range(8))
