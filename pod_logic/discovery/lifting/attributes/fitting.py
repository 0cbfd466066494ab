"""Fits a list of rules to some demonstrations: cover the examples, prune, follow the rules, and repeat."""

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
_MOST_REPAIRS, _REPAIR_WEIGHT = 4000, 8
# For each attempt, the typical mistakes that a rule must save. Short lists get the first chances.
_PRICES = (16, 16, 16, 16, 4, 4, 4, 1, 1)
# A shortfall that needs no repair, and the shortfall that one rule fewer is worth.
_GOOD, _RULE_WORTH = 0.02, 0.0005


class Candidate(NamedTuple):
    rules: list[Rule]
    verdict: Verdict


def choosers(benches: Sequence[Bench], rules: Sequence[Rule]) -> list[Chooser]:
    def chooser(bench: Bench) -> Chooser:
        compiled = bench.compiled(rules)
        return lambda states: compiled.decide(bench.shown.words(states)).actions

    return [chooser(bench) for bench in benches]


def fit(examples: Examples, trial: Trial, admitted: Sequence[np.ndarray], rng: np.random.Generator) -> list[Rule]:
    """Each attempt gives more weight to the mistakes that the last rules made when they were followed.

    `admitted` says of each demonstration's known states whether it may become an example.
    """
    benches, attempts = examples.benches, []
    for price in _PRICES:
        tables, weights = examples.tables(), examples.weights.copy()
        clauses = cover(tables, weights, price, _MOST_CLAUSES)
        rules = examples.rules(Judge(tables, weights, TYPICAL).pruned(clauses, TYPICAL * price))
        following = choosers(benches, rules)
        verdict = trial.judge(following)
        attempts.append(Candidate(rules, verdict))
        if verdict.shortfall <= _GOOD and not verdict.failures:
            break
        for index, walks in enumerate(verdict.walks):
            met = rng.permutation(_met(walks, admitted[index]))[: math.ceil(_MOST_REPAIRS / len(benches))]
            chosen = following[index](met)
            is_wrong = (chosen < 0) | (benches[index].shown.losses(met)[np.arange(len(met)), chosen] > 0)
            examples.add(index, met[is_wrong], _REPAIR_WEIGHT, most=4)
    return min(attempts, key=lambda each: each.verdict.shortfall + _RULE_WORTH * len(each.rules)).rules


def _met(walks: Walks, admitted: np.ndarray) -> np.ndarray:
    """The admitted states that were visited, once for each walker, or a loop would outweigh everything else."""
    size = len(admitted)
    known = walks.visited < size
    states = np.unique(walks.walkers[known] * size + walks.visited[known]) % size
    return states[admitted[states]]
