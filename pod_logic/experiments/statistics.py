"""Confidence intervals and paired tests."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np

CONFIDENCE = 0.95


def mean_and_margin(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean over the first axis, and half of Student's confidence interval for it: 0 with one sample."""
    from scipy.special import stdtrit

    count, mean = len(samples), samples.mean(axis=0)
    if count < 2:
        return mean, np.zeros_like(mean)
    return mean, stdtrit(count - 1, (1 + CONFIDENCE) / 2) * samples.std(axis=0, ddof=1) / np.sqrt(count)


def paired_test(scores: np.ndarray, against: np.ndarray) -> dict[str, Any]:
    """Wilcoxon's two-sided signed-rank test, with the rank-biserial correlation: 1 if `scores` always win."""
    from scipy.stats import rankdata, wilcoxon

    differences = scores - against
    unequal = differences[differences != 0]
    ranks = rankdata(np.abs(unequal))
    return {
        "trials": len(differences),
        "wins": int((differences > 0).sum()),
        "mean_difference": float(differences.mean()),
        "median_difference": float(np.median(differences)),
        "effect_size": float(ranks @ np.sign(unequal) / ranks.sum()) if len(unequal) else 0.0,
        "p_value": float(wilcoxon(unequal).pvalue) if len(unequal) else 1.0,
    }


def holm(p_values: list[float]) -> list[float]:
    """Adjust p-values for having made all these tests."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return list(map(float, np.minimum(adjusted, 1)))


def paired_tests(scores: Mapping[str, np.ndarray]) -> list[dict[str, Any]]:
    """Each method against each one before it."""
    tests = [
        {"method": later, "against": earlier, **paired_test(scores[later], scores[earlier])}
        for earlier, later in combinations(scores, 2)
    ]
    return [test | {"p_holm": p} for test, p in zip(tests, holm([test["p_value"] for test in tests]))]
