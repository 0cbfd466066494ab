"""The oddities of published PDDL, and what is refused."""

import pytest

import pod_logic as pod

BASE = """(define (domain d)
  (:types place)
  (:predicates (at ?p - place) (done))
  (:action go :parameters (?p - place) :precondition (not (at ?p)) :effect (at ?p))
  (:action end :precondition (forall (?p - place) (at ?p)) :effect (done)))
(define (problem p)
  (:domain d)
  (:objects a b - place)
  (:init (at a))
  (:goal (done)))
"""


def shortest_plan(task):
    [(_, start)] = task.initial_states()
    layer = {start}
    for steps in range(10):
        if any(map(task.is_goal, layer)):
            return steps
        layer = {task.outcomes(state, action)[0][1] for state in layer for action in task.actions(state)}


@pytest.mark.parametrize(
    ("usual", "odd", "warning"),
    [
        (BASE, BASE.upper(), None),
        ("place", "int", None),
        ("place", "number", None),
        *(("done", name, None) for name in ("count", "choose", "max", "assign", "reward", "unknown", "goal", "end")),
        *(("(at ", f"({name} ", None) for name in ("member", "reward", "sum", "if", "uniform", "place", "always")),
        ("(at ?p))", "(at?p))", None),
        (":parameters", ":vars", None),
        ("a b - place", "a 1 - place", None),
        ("(:types place)", "(:types place - spot place - site)", None),
        ("(?p - place) :pre", "(?p - (either place place)) :pre", None),
        ("(:init", "(:init (not (done)) (at a) (= (total-cost) 0)", None),
        (":effect (done)", ":effect (and (done) (decrease reward 1))", None),
        ("(:goal", "(:metric minimize total-time) (:goal", None),
        ("a b - place", "a b - place b - object", "'b' is declared twice"),
        ("(not (at ?p)) :effect", "(and (at a) (not (at ?p))) :effect", "only the problem declares 'a'"),
        (":effect (done)", ":effect done", "should be in parentheses"),
        ("a b - place", "a b -place", "a space is missing"),
        ("a b - place", "a b- place", "a space is missing"),
        ("(?p - place) :pre", "(?p- place) :pre", "a space is missing"),
        ("(:predicates", "(:predicates (= ?x ?y)", "'=' is built in"),
        ("(:predicates", "(:predicates (done)", "declared twice"),
        ("(:action go", "(:action wait) (:action wait) (:action go", "declared twice"),
        ("(define (domain", '(in-package "PDDL") (define (domain', "left over from Lisp"),
        ("(:goal", "(:length (:serial 2)) (:goal", "':length'"),
    ],
)
def test_oddities(check, usual, odd, warning):
    assert usual in BASE
    text = BASE.replace(usual, odd)
    task = pod.loads(text)
    assert shortest_plan(task) == 2
    assert pod.loads(task.to_text()) == task
    found = [each.message for each in check(text) if "never use" not in each.message]
    assert [warning in message for message in found] == ([True] if warning else [])


def test_a_predicate_called_reward_is_part_of_the_state():
    assert pod.solve(pod.loads(BASE.replace("(at ", "(reward "))).expected_cost == pytest.approx(2)


@pytest.mark.parametrize(
    ("usual", "other", "named"),
    [
        ("(:action go", "(:durative-action go", "durative actions"),
        ("(:action go", "(:process go", "processes"),
        ("(:action go", "(:event go", "events"),
        ("(:action go", "(:method go", "hierarchical"),
        ("(:types", "(:axiom :vars (?x) :context (p) :implies (q)) (:types", "axioms"),
        ("(:goal", "(:htn :parameters () :subtasks (and (t (end))) (:more)) (:goal", "hierarchical"),
        (":effect (done)", ":effect (oneof (done) (and))", "'oneof'"),
        (":effect (done)", ":observe (done)", "partial observability"),
        ("(:goal (done))", "(:goal (preference wish (done)))", "preferences"),
        ("(:goal (done))", "(:goal (done)) (:metric minimize (is-violated wish))", "preferences"),
        ("(:goal (done))", "(:goal (done)) (:metric minimize (fuel))", ":metric"),
        ("(:goal (done))", "(:goal (sometime (done)))", "trajectory constraints"),
        ("(:goal", "(:constraints (always (at a))) (:goal", "trajectory constraints"),
        ("(:init", "(:init (at 10 (done))", "timed initial literals"),
        ("(:init", "(:init (unknown (done))", "'unknown'"),
    ],
)
def test_refusals_name_the_construct(check, usual, other, named):
    [error] = check(BASE.replace(usual, other))
    assert error.severity == "error" and named in error.message and "not supported" in error.message


def test_one_of_several_problems(tmp_path):
    path = tmp_path / "all.pddl"
    path.write_text(BASE + "(define (problem q) (:domain d) (:objects a b c - place) (:goal (done)))")
    assert shortest_plan(pod.load(path, problem="p")) == 2
    assert shortest_plan(pod.load(f"{path}:problem=Q")) == 4
    with pytest.raises(pod.PodLogicError, match=r"several problems \(p, q\)"):
        pod.load(path)


@pytest.mark.parametrize("name", ["domain.pddl", "p01-domain.pddl", "domain_p01.pddl"])
def test_a_domain_beside_the_problem(tmp_path, name):
    domain, _, problem = BASE.partition("(define (problem")
    (tmp_path / name).write_text(domain)
    (tmp_path / "p01.pddl").write_text("(define (problem" + problem)
    assert pod.load(tmp_path / "p01.pddl") == pod.loads(BASE)
