"""The join matcher, the indexes and the fixed points, against plain enumeration over Python sets."""

from itertools import product

import networkx as nx
from hypothesis import given, settings
from hypothesis import strategies as st

import pod_logic as pod
from pod_logic.language.definitions import OptionsText
from pod_logic.language.printer import options_text
from pod_logic.language.source import Source
from pod_logic.language.syntax import Read
from pod_logic.language.types import OBJECT
from pod_logic.model import paths
from pod_logic.model.state import Table
from pod_logic.policies.rules import rule_options

DOMAIN = """
(define (domain world) (:types few many)
  (:predicates (p ?x) (q ?x ?y) (fixed ?x ?y) (done))
  (:action act :parameters (?x ?y) :precondition (not (q ?y ?x)) :effect (and (p ?x) (q ?x ?y))))
"""
ARITIES = {"p": 1, "q": 2, "fixed": 2}


def text(*words):
    return f"({' '.join(words)})"


def world(few, many, facts, goals=()):
    return pod.loads(
        f"{DOMAIN} (define (problem one) (:domain world) (:objects {' '.join(few)} - few {' '.join(many)} - many)"
        f" (:init {' '.join(text(*fact) for fact in facts)})"
        f" (:goal (and (done) {' '.join(text(*goal) for goal in goals)})))"
    )


def bound(task, rules, derived=""):
    source = Source(f"(define (options o) (:domain world) {derived} (:option o {rules}))", "<test>")
    return rule_options(source)[0].bind(task)


def random_facts(rng, objects):
    densities = {name: rng.choice([0.01, 0.1, 0.6]) for name in ARITIES}
    atoms = ((name, *args) for name, arity in ARITIES.items() for args in product(objects, repeat=arity))
    return [atom for atom in atoms if rng.random() < densities[atom[0]]]


def random_test(rng, variables, objects, facts, goals):
    """A condition as text, and as a Python function of a binding."""
    name = rng.choice(list(ARITIES))
    args = rng.choices(variables, k=ARITIES[name])
    a, b = rng.choices(variables, k=2)

    def atom(binding):
        return (name, *(binding[arg] for arg in args))

    return rng.choice(
        [
            *[(text(name, *args), lambda binding: atom(binding) in facts)] * 4,
            (text("not", text(name, *args)), lambda binding: atom(binding) not in facts),
            (text("goal", text(name, *args)), lambda binding: atom(binding) in goals),
            (text("=", a, b), lambda binding: binding[a] == binding[b]),
            (f"(or (p {a}) (p {b}))", lambda binding: ("p", binding[a]) in facts or ("p", binding[b]) in facts),
            (
                f"(exists (?z) (and (q {a} ?z) (p ?z)))",
                lambda binding: any(("q", binding[a], z) in facts and ("p", z) in facts for z in objects),
            ),
        ]
    )


@settings(max_examples=200)
@given(st.randoms(use_true_random=True))
def test_a_rule_decides_by_its_first_binding_with_an_available_action(rng):
    few, many = ["f1", "f0"], [f"m{n}" for n in rng.sample(range(17), 17)]
    members = {"few": few, "many": many, "object": few + many}
    facts, goals = random_facts(rng, few + many), random_facts(rng, few + many)
    task = world(few, many, facts, goals)
    facts, goals = set(facts), set(goals)
    types = {"?a": rng.choice(list(members)), "?b": "object", "?c": "object", "?d": "few"}
    variables = rng.sample(list(types), rng.randint(2, 4))
    parts = [random_test(rng, variables, few + many, facts, goals) for _ in range(rng.randint(0, 4))]
    x, y = rng.choices(variables, k=2)
    declared = " ".join(f"{name} - {types[name]}" for name in variables)
    rules = bound(task, f"(:rule ({declared}) (and {' '.join(part for part, _ in parts)}) (act {x} {y}))")

    state = task.world.initial
    # Later states use the indexes that they inherit.
    for _ in range(3):
        bindings = (dict(zip(variables, values)) for values in product(*(members[types[v]] for v in variables)))
        usable = (each for each in bindings if all(holds(each) for _, holds in parts))
        expected = next(((each[x], each[y]) for each in usable if ("q", each[y], each[x]) not in facts), None)
        decision = rules.decide(state)
        assert (decision and decision[1].args) == expected
        flipped = ("q", *expected[::-1]) if expected else ("q", rng.choice(many), rng.choice(many))
        facts ^= {flipped}
        state = state.changed({("q", flipped[1:]): flipped in facts})


@given(st.lists(st.dictionaries(st.integers(0, 40), st.sampled_from([None, 0, 1, 2]), max_size=2), max_size=12))
def test_inherited_indexes_hold_the_new_rows_and_leave_the_old_table_alone(updates):
    rows = {(n % 5, n): n % 3 for n in range(30)}
    history = [(Table(dict(rows)), rows)]
    for update in updates:
        table, rows = history[-1]
        table.matching((0,), (0,)), table.matching((2,), (0,))
        values = {(n % 5, n): value for n, value in update.items()}
        history.append((table.changed(values), {k: v for k, v in (rows | values).items() if v is not None}))
    for (table, rows), column, key in product(history, (0, 2), range(3)):
        expected = [row for args, value in rows.items() if (row := (*args, value))[column] == key]
        assert table.rows == rows and sorted(table.matching((column,), (key,))) == sorted(expected)


@settings(max_examples=40)
@given(st.sets(st.tuples(st.sampled_from("abcde"), st.sampled_from("abcde")), max_size=10))
def test_the_path_definitions_compare_shortest_paths_however_they_are_evaluated(edges):
    graph = nx.DiGraph(sorted(edges))
    graph.add_nodes_from("abcde")
    lengths = dict(nx.all_pairs_shortest_path_length(graph))
    task = world("a", "bcde", [(name, *edge) for edge in sorted(edges) for name in ("q", "fixed")])
    # A relation that can change gets the plain fixed point, and a static one the breadth-first search.
    for relation in ("q", "fixed"):
        reaches = paths.reaches("reaches", (), OBJECT, Read(relation, (paths.HERE, paths.NEXT)))
        derived = {"reaches": reaches, "nearer": paths.nearer("nearer", reaches)}
        printed = options_text(OptionsText("o", "world", {"o": ()}, derived))
        evaluator = rule_options(Source(printed, "<test>"))[0].bind(task).evaluator
        assert bool(evaluator.path_test("nearer")) == (relation == "fixed")
        for a, b, target in product("abcde", repeat=3):
            expected = lengths[a].get(target, 99) < lengths[b].get(target, 99)
            assert evaluator.derive("nearer", (a, b, target), task.world.initial) == expected
            assert evaluator.derive("reaches", (a, target), task.world.initial) == (target in lengths[a])


@settings(max_examples=60)
@given(st.randoms(use_true_random=True))
def test_unary_recursion_finds_the_least_fixed_point(rng):
    objects = list("abcdefgh")
    graph = nx.gnp_random_graph(8, rng.choice([0.1, 0.25]), rng.randrange(10**6), directed=True)
    graph = nx.relabel_nodes(graph, dict(enumerate(objects)))
    task = world("a", objects[1:], [("p", "a"), *(("q", *edge) for edge in graph.edges)])
    evaluator = bound(
        task,
        "",
        "(:derived (leads ?x) (or (p ?x) (exists (?y) (and (q ?x ?y) (leads ?y)))))"
        "(:derived (ends ?x) (forall (?y) (imply (q ?x ?y) (ends ?y))))",
    ).evaluator
    state = task.world.initial
    for _ in range(2):
        onward = {name: {name, *nx.descendants(graph, name)} for name in objects}
        for name in objects:
            assert evaluator.derive("leads", (name,), state) == ("a" in onward[name])
            assert evaluator.derive("ends", (name,), state) == nx.is_directed_acyclic_graph(
                graph.subgraph(onward[name])
            )
        edge = tuple(rng.sample(objects, 2))
        graph.add_edge(*edge)
        state = state.changed({("q", edge): True})
