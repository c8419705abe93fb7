import numpy as np
from pytest import approx

from surgphase.metrics.statistics import bootstrap_interval, sign_flip_test

VALUES = np.random.default_rng(1).normal(80, 10, 100)


def test_the_interval_agrees_with_normal_theory():
    margin = 1.96 * VALUES.std() / 10
    assert bootstrap_interval(VALUES) == approx((VALUES.mean() - margin, VALUES.mean() + margin), abs=0.1)


def test_the_interval_depends_on_the_seed_and_not_on_order_or_undefined_values():
    assert bootstrap_interval(VALUES) == bootstrap_interval([np.nan, *VALUES[::-1]])
    assert bootstrap_interval(VALUES) != bootstrap_interval(VALUES, seed=1)


def test_sign_flips_agree_with_the_exact_test():
    assert sign_flip_test([1, 2, 3, 4, 5]) == approx(2 / 32, abs=0.01)
    assert sign_flip_test([0, 0, 0]) == 1
