"""Fits a list of rules to some demonstrations: cover the examples, follow the rules, repair them, and prune."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pod_logic.discovery.lifting.attributes.covering import Judge, cover
from pod_logic.discovery.lifting.attributes.examples import TYPICAL, Examples
from pod_logic.discovery.lifting.attributes.frames import Bench
from pod_logic.discovery.lifting.attributes.trials import Trial, Verdict
from pod_logic.discovery.lifting.demonstrations import Chooser, Walks
from pod_logic.language.definitions import Rule

_MOST_CLAUSES = 160
_ROUNDS = 5
_MOST_REPAIRS = 4000
# A shortfall that needs no repair, and one that is worth paying for fewer rules.
_GOOD, _SLACK = 0.01, 0.005
# What a rule must save to be kept, in typical mistakes.
_PRICES = (64, 16, 8, 4, 2)


class Candidate(NamedTuple):
    rules: list[Rule]
    verdict: Verdict


def choosers(benches: Sequence[Bench], rules: Sequence[Rule]) -> list[Chooser]:
    def chooser(bench: Bench) -> Chooser:
        compiled = bench.compiled(rules)
        return lambda states: compiled.decide(bench.shown.words(states)).actions

    return [chooser(bench) for bench in benches]


def fit(examples: Examples, trial: Trial, admitted: Sequence[np.ndarray], rng: np.random.Generator) -> list[Rule]:
    """`admitted` says of each demonstration's known states whether it may become an example."""
    benches = examples.benches
    attempts: list[tuple[Candidate, list[list[Rule]]]] = []
    for attempt in range(_ROUNDS):
        tables, weights = examples.tables(), examples.weights.copy()
        judge = Judge(tables, weights, TYPICAL)
        clauses = judge.pruned(cover(tables, weights, TYPICAL, _MOST_CLAUSES), TYPICAL)
        rules = examples.rules(clauses)
        following = choosers(benches, rules)
        verdict = trial.judge(following)
        shorter = [examples.rules(judge.pruned(clauses, TYPICAL * price)) for price in _PRICES]
        attempts.append((Candidate(rules, verdict), shorter))
        log(attempt, len(weights), [t.atoms.shape for t in tables], len(rules), verdict[:2])
        if verdict.shortfall <= _GOOD and not verdict.failures:
            break
        for index, walks in enumerate(verdict.walks):
            met = rng.permutation(_met(walks, admitted[index]))[: math.ceil(_MOST_REPAIRS / len(benches))]
            chosen = following[index](met)
            is_wrong = (chosen < 0) | (benches[index].shown.losses(met)[np.arange(len(met)), chosen] > 0)
            examples.add(index, met, most=1)
            examples.add(index, met[is_wrong], 4 * 2**attempt, most=4)
    best, shorter = min(attempts, key=lambda each: each[0].verdict.shortfall)
    for rules in {len(each): each for each in shorter if 0 < len(each) < len(best.rules)}.values():
        verdict = trial.judge(choosers(benches, rules))
        log("shorter", len(rules), verdict[:2])
        if verdict.failures <= best.verdict.failures and verdict.shortfall <= best.verdict.shortfall + _SLACK:
            return rules
    return best.rules


def _met(walks: Walks, admitted: np.ndarray) -> np.ndarray:
    """The admitted states that were visited, once for each walker, or a loop would outweigh everything else."""
    size = len(admitted)
    known = walks.visited < size
    states = np.unique(walks.walkers[known] * size + walks.visited[known]) % size
    return states[admitted[states]]


def log(*a):
    import os
    import time

    if os.environ.get("DBG"):
        print(f"{time.process_time():.2f}", *a)
