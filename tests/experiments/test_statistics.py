from itertools import product

import numpy as np
import pytest

from pod_logic.experiments.statistics import holm, mean_and_margin, paired_test, paired_tests


def test_the_p_value_counts_the_sign_patterns_as_extreme():
    differences = np.array([1.0, -2, 3, 4, -5, 6, 7, 8, 0])
    extreme = sum(abs(np.dot(signs, range(1, 9))) >= 29 - 7 for signs in product((-1, 1), repeat=8))
    test = paired_test(100 + differences, np.full(9, 100.0))
    assert test["p_value"] == pytest.approx(extreme / 2**8)
    assert (test["effect_size"], test["wins"], test["median_difference"]) == (pytest.approx((29 - 7) / 36), 6, 3)


def test_equal_methods_do_not_differ():
    (test,) = paired_tests({"a": np.arange(5.0), "b": np.arange(5.0)})
    assert (test["method"], test["against"], test["p_value"], test["effect_size"]) == ("b", "a", 1, 0)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_the_margin_is_students():
    # With 4 degrees of freedom, the tables give t = 2.776.
    assert mean_and_margin(np.arange(1.0, 6)) == pytest.approx((3, 2.776 * (2.5 / 5) ** 0.5), rel=1e-3)
