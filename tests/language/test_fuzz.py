"""Any text gives a result or one of our errors. POD_LOGIC_FUZZ sets the number of rounds, for a longer run."""

import os
import re
from contextlib import suppress
from pathlib import Path
from random import Random

import pytest

import pod_logic as pod
from pod_logic.interop.lsp.cursor import Cursor
from pod_logic.interop.lsp.lookup import completions, meanings
from pod_logic.interop.lsp.symbols import declared_symbols
from pod_logic.language.formatter import format_text
from pod_logic.language.keywords import ACTION_PARTS, AGGREGATES, CONNECTIVES, EFFECT_WORDS, SECTIONS, TYPE_WORDS
from pod_logic.language.review import review
from pod_logic.language.source import Source
from pod_logic.model.loading import Loader
from pod_logic.resources import DOMAINS

ROUNDS = int(os.environ.get("POD_LOGIC_FUZZ", 100))
OPTIONS = """(define (options o) (:domain taxi) (:derived (gap ?p - passenger) - int (- (x ?p) (x cab)))
  (:option go (:rule (?p - passenger) (and (> (gap ?p) 0) (goal (loaded cab))) (east))))"""
SEEDS = [
    *(path.read_text(encoding="utf-8-sig") for path in sorted((Path(__file__).parent / "pitfalls").glob("*.pddl"))),
    *(
        (DOMAINS / name).with_name("domain.oomdp").read_text() + (DOMAINS / f"{name}.oomdp").read_text()
        for name in ("taxi/city", "rooms/anywhere", "block-dude/ridge", "reservoir/river") * 4
    ),
    OPTIONS,
]
WORDS = [
    *ACTION_PARTS,
    *AGGREGATES,
    *CONNECTIVES,
    *EFFECT_WORDS,
    *TYPE_WORDS,
    *SECTIONS["domain"],
    *SECTIONS["problem"],
]
WORDS += ["-", "=", "<", "/", "*", "mod", "if", "member", "uniform", "forall", "exists", "reward", "total-cost", "real"]
WORDS += ["0", "-1", "1/0", "0.5", "9e99", "9" * 30, "none", "true", "bool", "object", "?x", '""', '"."', "()", "x-"]
NOISE = ["(", ")", '"', ";", "?", ":", "\n", "\r", "\x00", "\ufeff", "\u2028", "é", "\n\n", " ; note\n", "\ud800"]
TOKEN = re.compile(r';[^\n]*|"[^"\n]*"|[()]|\??[^\s()";?]+')


def pieces(text):
    """The span of every word and every form."""
    found, opened = [], []
    for match in TOKEN.finditer(text):
        if match[0] == "(":
            opened.append(match.start())
        elif match[0] != ")":
            found.append(match.span())
        elif opened:
            found.append((opened.pop(), match.end()))
    return found


def generated(random, words, depth):
    if depth == 0 or random.random() < 0.3:
        return random.choice(words)
    return f"({' '.join([random.choice(words), *(generated(random, words, depth - 1) for _ in range(random.randrange(4)))])})"


def mutated(random):
    text = random.choice(SEEDS)
    for _ in range(random.choice([1, 1, 1, 2, 4])):
        spans = pieces(text) or [(0, 0)]
        (start, end), other = random.choice(spans), text[slice(*random.choice(spans))]
        old = text[start:end]
        choices = ["", other, other, f"{old} {other}", f"({old})", random.choice(WORDS), random.choice(NOISE) + old]
        text = text[:start] + random.choice([*choices, generated(random, [*WORDS, *[other] * 30], 3)]) + text[end:]
    return text


def exercise(text):
    diagnostics = review([(Source(text), None)], deep=True)[0].report.diagnostics
    assert all(str(each) and each.as_dict()["line"] >= 1 for each in diagnostics)
    task = None
    with suppress(pod.PodLogicError):
        task = Loader().from_text(text)
    if task:
        assert not [each for each in diagnostics if each.severity == "error" and "options" not in text]
        assert Loader().from_text(task.to_text()) == task
    try:
        formatted = format_text(text)
    except pod.LanguageError:
        assert task is None and diagnostics
        return
    assert format_text(formatted) == formatted
    assert [w.rstrip() for w in TOKEN.findall(Source(formatted).text)] == [
        w.rstrip() for w in TOKEN.findall(Source(text).text)
    ]


@pytest.mark.parametrize("seed", range(4))
def test_mutations(seed):
    random = Random(seed)
    for _ in range(ROUNDS):
        exercise(mutated(random))


def test_the_editors_look_ups_work_anywhere_in_any_text():
    random = Random(0)
    for _ in range(ROUNDS):
        source = Source(mutated(random))
        declared = declared_symbols(review([(source, None)])[0].definitions)
        for _ in range(5):
            cursor = Cursor(source, random.randint(0, len(source.text)))
            assert all(symbol.shape for symbol in completions(cursor, declared))
            for symbol in meanings(cursor, declared):
                assert symbol.name == cursor.word.text and isinstance(symbol.documentation, str)


@pytest.mark.parametrize("depth", [90, 5000])
@pytest.mark.parametrize(
    ("part", "opening", "core"),
    [
        (":precondition", "(not ", "(p)"),
        (":precondition", "(exists (?x) ", "(p)"),
        (":precondition", "(= (p) ", "(p)"),
        (":precondition", "(if (p) (p) ", "(p)"),
        (":effect", "(when (p) ", "(p)"),
        (":effect", "(probabilistic 0.5 ", "(p)"),
        (":effect", "(", "p"),
    ],
)
def test_deep_nesting(depth, part, opening, core):
    action = f"(:action a {part} {opening * depth}{core}{')' * depth})"
    exercise(f"(define (domain d) (:predicates (p)) {action}) (define (problem q) (:domain d) (:goal (p)))")


def test_long_chains_and_long_words(check):
    chain = "".join(f"(:derived (p{n + 1}) (p{n}))" for n in range(1200))
    assert "nested past the limit" in check(f"(define (domain d) (:predicates (p0)) {chain})")[0].message
    types = " ".join(f"t{n} - t{(n + 1) % 500}" for n in range(500))
    assert [each.message for each in check(f"(define (domain d) (:types {types}))")] == ["'t0' is its own ancestor"]
    assert len(check(f"(define (domain d) (:discount {'9' * 200_000}x))")) == 1
