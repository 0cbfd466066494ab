from random import Random

import pytest

from pod_logic.language.brackets import repair
from pod_logic.language.source import Source
from pod_logic.language.tokens import scan
from pod_logic.resources import DOMAINS

LAMPS = """\
(define (domain lamps)
  (:predicates (lit ?l) (broken ?l))
  (:action light
    :parameters (?l)
    :precondition (and (not (lit ?l))
                       (not (broken ?l)))
    :effect (lit ?l))
  (:action smash
    :parameters (?l)
    :effect (and (broken ?l) (not (lit ?l)))))
"""


def tokens(text):
    return scan(Source(text), 0, len(text), flat_forms=False)


def places(found):
    return [(each.line, each.column, each.message) for each in found]


@pytest.mark.parametrize("name", ["taxi", "rooms", "block-dude", "reservoir"])
def test_a_deleted_or_doubled_parenthesis_is_nearly_always_put_right(name):
    text = (DOMAINS / name / "domain.oomdp").read_text()
    original = tokens(text)
    restored = 0
    for token in Random(0).sample([each for each in original if each.type in ("LPAR", "RPAR")], 25):
        for replacement in ("", token.text * 2):
            diagnostics, repaired, _ = repair(tokens(text[: token.start] + replacement + text[token.end :]))
            assert len(diagnostics) == 1
            restored += [each.text for each in repaired] == [each.text for each in original]
    assert restored >= 47


def test_a_missing_and_an_extra_parenthesis_are_both_found_although_they_balance(check):
    text = LAMPS.replace("(and (not (lit ?l))", "(and (not (lit ?l)").replace("(broken ?l) (not", "(broken ?l)) (not")
    assert places(check(text)) == [(5, 37, "a ')' is missing here"), (10, 29, "this ')' is one too many")]


def test_a_section_inside_another(check):
    text = LAMPS.replace("(broken ?l))\n  (:action light", "(broken ?l)\n  (:action light").rstrip() + ")"
    assert [(each.line, each.message) for each in check(text)] == [
        (2, "a ')' is missing here"),
        (10, "this ')' is one too many"),
    ]


def test_shapes_decide_where_there_is_no_indentation(check):
    text = " ".join(LAMPS.split()).replace("(and (not (lit ?l))", "(and (not (lit ?l)")
    [error] = check(text)
    assert error.column == text.index(" (not (broken") + 1


def test_other_mistakes_are_reported_in_the_same_run(check):
    text = LAMPS.replace(":effect (lit ?l))", ":effect (lit ?l)").replace("(and (broken", "(and (brokn")
    assert [each.line for each in check(text)] == [7, 10]


@pytest.mark.parametrize("fault", ["(lit l700", "lit l700)", "(lit l700))", "((lit l700)"])
def test_one_fact_among_thousands(check, fault):
    facts = "\n".join(f"(lit l{n})" if n % 2 == 0 else f"(not (lit l{n}))" for n in range(2000)).replace(
        "(lit l700)", fault
    )
    objects = " ".join(f"l{n}" for n in range(2000))
    problem = f"(define (problem p) (:domain lamps) (:objects {objects})\n(:init\n{facts})\n(:goal (lit l0)))"
    assert [each.line for each in check(LAMPS + problem)] == [713]


@pytest.mark.parametrize("text", ["(" * 5000, ")" * 5000, "(" * 5000 + ")" * 5000, ")(", "(define"])
def test_hopeless_input_gets_few_errors(check, text):
    assert 1 <= len(check(text)) <= 5
