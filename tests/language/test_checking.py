"""`check` as a whole: several files, lints and the deep search."""

import subprocess
import sys

import pytest

import pod_logic as pod
from pod_logic.language.documents import bundled_names

DOMAIN = """(define (domain lamps)
  (:types lamp)
  (:predicates (lit ?l - lamp) (spare ?l - lamp))
  (:derived (bright) (forall (?l - lamp) (lit ?l)))
  (:action light :parameters (?l - lamp) :effect (lit ?l)))
"""
PROBLEM = "(define (problem p) (:domain lamps) (:objects a - lamp) (:goal (bright)))"


@pytest.fixture
def write(tmp_path):
    def save(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


def messages(found):
    return [each.message for each in found]


def test_bundled_files_are_clean():
    assert pod.check(*bundled_names(), deep=True) == []


def test_a_domain_of_any_name_serves_the_files_checked_with_it(write):
    domain, problem = write("a/rules.pddl", DOMAIN), write("b/p.pddl", PROBLEM)
    assert messages(pod.check(problem)) == ["unknown domain 'lamps'"]
    for files in ((domain, problem), (problem, domain)):
        assert messages(pod.check(*files)) == ["the predicate 'spare' is never used"]


def test_an_unreadable_domain_is_not_also_an_unknown_one(write):
    found = pod.check(write("a/rules.pddl", DOMAIN + '"'), write("b/p.pddl", PROBLEM))
    assert messages(found) == ["this string is not closed on its line"]


def test_a_domains_error_is_given_once_for_all_its_problems(write):
    files = write("domain.pddl", DOMAIN.replace("(lit ?l)))\n", "(lt ?l)))\n")), write("p.pddl", PROBLEM)
    assert len(pod.check(*files, write("q.pddl", PROBLEM))) == 1


def test_a_missing_file_hides_nothing(cli, write, tmp_path):
    done = cli(
        "check", tmp_path / "absent.pddl", write("p.oomdp", "(define (problem p) (:domain taxi) (:gol))"), "--json"
    )
    assert done.status == 1
    assert [each["message"].split(":")[0] for each in done.json["diagnostics"]] == [
        "no such file or bundled problem",
        "unknown problem section '",
    ]


def test_the_settings_of_a_familys_members_are_checked():
    found = pod.check("taxi/city:passengers=2,seed=0..3", "taxi/city:pasengers=2", "taxi/city:passengers=500")
    assert len(found) == 2
    assert "did you mean 'passengers'" in found[0].message and "500 objects need a cell" in found[1].message


def test_loading_does_not_nag_about_unused_names(cli, write):
    write("domain.pddl", DOMAIN)
    done = cli("solve", write("p.pddl", PROBLEM))
    assert (done.status, "never used" in done.err) == (0, False)


def test_a_problem_beside_the_domain_counts_as_a_user(write):
    domain = write("domain.pddl", DOMAIN)
    assert "the derived term 'bright' is never used" in messages(pod.check(domain))
    write("p.pddl", PROBLEM)
    assert "the derived term 'bright' is never used" not in messages(pod.check(domain))


def test_each_kind_of_unused_declaration(check):
    text = """(define (domain d) (:types idle) (:classes (box (size - bool))) (:constants crate - box)
      (:functions (f)) (:effect (e) (and)) (:action a))
      (define (problem p) (:domain d) (:parameters (n 1)) (:goal (and)))"""
    assert [message.split("'")[1] for message in messages(check(text))] == ["idle", "size", "crate", "f", "e", "n"]


def test_the_wrong_domain_is_one_error(write):
    [error] = pod.check("taxi/city-4", domain=write("lamps.pddl", DOMAIN))
    assert error.message == "this problem is for the domain 'taxi', and does not fit 'lamps'"


def test_uses_of_one_unknown_name_are_one_error(check):
    [error] = check(DOMAIN.replace("(lit ?l - lamp)", "(alight ?l - lamp)"))
    assert (error.line, [span.line for span in error.repeats]) == (4, [5])
    assert str(error).endswith("also on line 5")


def test_the_caret_allows_for_tabs_and_wide_characters(check):
    [error] = check("(define (domain d)\n\t(:constants 日本 - nope))")
    assert str(error).splitlines()[1:3] == ["      (:constants 日本 - nope))", " " * 25 + "^~~~"]


def test_options_are_checked_against_their_domain_and_the_problems_at_hand(write):
    write("domain.pddl", DOMAIN)
    options = write("o.oomdp", "(define (options o) (:domain lamps) (:option on (:rule () (goal (lit a)) (ligt a))))")
    assert messages(pod.check(options)) == ["unknown object 'a'", "unknown action 'ligt'"]
    assert messages(pod.check(options, write("p.pddl", PROBLEM))) == ["unknown action 'ligt'"]


def test_check_loads_no_heavy_library():
    code = "import sys, pod_logic; pod_logic.check('taxi/city'); print({'numba', 'numpy', 'sympy'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def never_holds(check, condition):
    text = f"""(define (domain d)
      (:classes (box (n m - (int 0 9)) (r - real) (hue - (enum red green)) (on - bool) (next - box)))
      (:functions (f))
      (:derived (big ?b - box) (> (n ?b) 5))
      (:derived (twice ?k - int) - int (* 2 ?k))
      (:action a :parameters (?a ?b - box) :precondition {condition}))"""
    found = check(text, deep=True)
    assert not [each for each in found if each.severity == "error"]
    return "the precondition of 'a' can never hold" in messages(found)


@pytest.mark.parametrize(
    "condition",
    [
        "(and (on ?a) (not (on ?a)))",
        "(and (imply (on ?a) (on ?b)) (on ?a) (= (on ?b) false))",
        "(and (> (n ?a) 3) (< (n ?a) 4))",
        "(> (+ (n ?a) (m ?b)) 18)",
        "(and (< (n ?a) (n ?b)) (< (n ?b) (n ?a)))",
        "(and (big ?a) (<= (twice (n ?a)) 10))",
        "(= (twice (n ?a)) 7)",
        "(and (= (hue ?a) red) (= (hue ?a) green))",
        "(not (or (= (hue ?a) red) (= green (hue ?a))))",
        "(and (= ?a ?b) (not (= ?b ?a)))",
        "(exists (?k - (int 0 3)) (> ?k 3))",
        "(and (>= (f) 1) (< (/ (f) 2) 0.5))",
    ],
)
def test_contradictions(check, condition):
    assert never_holds(check, condition)


@pytest.mark.parametrize(
    "condition",
    [
        "false",
        "(and (on ?a) (not (on ?b)))",
        "(and (> (r ?a) 3) (< (r ?a) 4))",
        "(>= (+ (n ?a) (m ?b)) 18)",
        "(and (on ?a) (exists (?a - box) (not (on ?a))))",
        "(forall (?c - box) (and (on ?c) (not (on ?c))))",
        "(and (not (< (f) 1)) (not (>= (f) 1)))",
        "(and (= (next ?a) none) (not (= (next ?b) none)))",
        "(and (= (count (?c - box) (= ?c ?a)) 1) (= (count (?c - box) (= (next ?c) ?a)) 0))",
    ],
)
def test_conditions_that_can_hold_or_are_meant(check, condition):
    assert not never_holds(check, condition)


def test_the_deep_search_is_bounded(check):
    doubling = "".join(f"(:derived (f{n + 1} ?k - int) - int (f{n} (+ ?k ?k ?k)))" for n in range(25))
    holes = [[f"(p{pigeon}-{hole})" for hole in range(12)] for pigeon in range(13)]
    homes = " ".join(f"(or {' '.join(row)})" for row in holes)
    apart = " ".join(f"(not (and {a} {b}))" for each in zip(*holes) for a in each for b in each if a < b)
    text = f"""(define (domain d) (:predicates {" ".join(map(" ".join, holes))})
      (:derived (f0 ?k - int) - int ?k) {doubling}
      (:action a :parameters (?k - (int 0 1)) :precondition (> (f25 ?k) 0))
      (:action b :precondition (and {homes} {apart})))"""
    assert "the precondition of 'a' can never hold" not in messages(check(text, deep=True))
