"""Families, and the printer's round trip."""

from fractions import Fraction

import pytest

import pod_logic as pod
from pod_logic.language.documents import bundled_names, locate
from pod_logic.language.formatter import format_text

DOMAIN = """(define (domain keys)
  (:classes (thing (x y - (int 0 9)))
            (key - thing (colour - (enum red blue)) (teeth - (int 1 3)))
            (coin (worth - real)))
  (:constants hero - thing)
  (:functions (rate) (steps) - number (lives) - int)
  (:legend ("k" key (teeth (uniform 1 3))) ("@" hero))
  (:action wait :effect (increase (steps) 1))
  (:discount 0.5))
"""


def member(sections, **settings):
    placed = "" if ":map" in sections else '(:map "@")'
    return pod.loads(f"{DOMAIN} (define (problem p) (:domain keys) {placed} {sections})", **settings)


def value(task, expression):
    return task.evaluate(task.initial_states()[0][1], expression)


def test_parameters_stand_wherever_a_number_can():
    sections = """(:parameters (n 2) (half (/ n 4)) (far-end 5))
      (:legend ("b" key (teeth n))) (:map "@b...")
      (:scatter (- n 1) (key (teeth (uniform n n))) ".")
      (:init (= (rate) (* half 10)) (= (steps) 0))
      (:start (probabilistic half (assign (x hero) far-end)))
      (:goal (exists (?i - (int n far-end)) (= (x hero) ?i)))
      (:goal-reward n) (:discount half)"""
    task = member(sections, n=3, far_end=7)
    assert (task.discount, task.objective.goal_reward) == (0.75, 3)
    assert value(task, "(rate)") == Fraction(15, 2)
    assert value(task, "(sum (?k - key) (teeth ?k))") == 9
    assert {task.evaluate(state, "(x hero)"): p for p, state in task.initial_states()} == {7: 0.75, 0: 0.25}
    assert pod.loads(task.to_text()) == task


def test_scatters_take_distinct_marked_cells():
    sections = """(:map "aabb" "....") (:scatter 1 hero "a") (:scatter 3 (key (colour blue) (teeth 1)) "ab")
      (:scatter 2 (coin (worth 1)))"""
    heroes = set()
    for seed in range(12):
        task = member(sections, seed=seed)
        things = [name for name, kind in task.objects.items() if kind != "coin"]
        assert {(value(task, f"(x {name})"), value(task, f"(y {name})")) for name in things} == {
            (x, 1) for x in range(4)
        }
        assert value(task, "(count (?k - key) (= (colour ?k) blue))") == 3
        assert {"coin-1", "coin-2"} <= task.objects.keys()
        assert pod.loads(task.to_text()) == task == member(sections, seed=seed)
        heroes.add(value(task, "(x hero)"))
    assert heroes == {0, 1}


def test_uniform_is_whole_only_where_it_must_be():
    sections = """(:map "@k") (:scatter 1 (coin (worth (uniform 0 1))))
      (:init (= (rate) (uniform 0 1)) (= (steps) (uniform 0 1)) (= (lives) (uniform 0 1)))"""
    tasks = [member(sections, seed=seed) for seed in range(25)]
    drawn = {term: {value(task, f"({term})") for task in tasks} for term in ("teeth key-1-0", "steps", "lives")}
    assert drawn == {"teeth key-1-0": {1, 2, 3}, "steps": {0, 1}, "lives": {0, 1}}
    for term in ("(rate)", "(worth coin-1)"):
        assert len({value(task, term) for task in tasks if 0 < value(task, term) <= 1}) == 25
    assert all(pod.loads(task.to_text()) == task for task in tasks)


@pytest.mark.parametrize(
    ("sections", "settings", "message"),
    [
        ('(:map "@.") (:scatter 2 (key (teeth 1)) ".")', {}, "2 objects need a cell"),
        ('(:map "@.") (:scatter 1 key ".")', {}, "have no 'teeth'"),
        ('(:map "@.") (:scatter 1 hero ".")', {}, "placed on the map twice"),
        ("(:parameters (n 1)) (:scatter n (coin (worth 1)))", {"n": -1}, "the count is -1"),
        ("(:parameters (keys 1))", {"kyes": 2}, "did you mean 'keys'"),
        ("(:parameters (n 1))", {"n": "many"}, "must be a number"),
        ("(:parameters (seed 1))", {}, "no parameter can have that name"),
        ("(:init (= (steps) (uniform 0 0.5)))", {}, "bounds must be whole"),
        ("(:init (= (rate) (uniform 2 1)))", {}, "low bound is above"),
        ("(:goal (= (rate) (uniform 0 1)))", {}, "only give an initial value"),
    ],
)
def test_mistakes(sections, settings, message):
    with pytest.raises(pod.PodLogicError, match=message):
        member(sections, **settings)


@pytest.mark.parametrize("name", [name for name in bundled_names() if "(problem" in locate(name).read_text()])
def test_bundled_problems_print_back_equal_and_formatted(name):
    task = pod.load(name, seed=3)
    text = task.to_text()
    assert pod.loads(text) == task
    assert format_text(text) == text
