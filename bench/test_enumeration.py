"""The oracle beside NumPy baselines."""

from functools import partial

import baselines
import numpy as np
import pytest
from numpy.testing import assert_allclose

import batchproof as bp


def sizes(quick, slow):
    return [*quick, *(pytest.param(*size, marks=pytest.mark.slow) for size in slow)]


# The last three of each have a small k, or n near 2k.
SUBSETS = sizes(
    [(72, 4), (23, 10)], [(33, 6), (126, 4), (32, 8), (33, 10), (280, 3), (26, 13), (25, 14)]
)
MULTISETS = sizes(
    [(70, 4), (14, 10)], [(28, 6), (123, 4), (25, 8), (24, 10), (280, 3), (13, 13), (11, 15)]
)


def weights(n):
    return np.random.default_rng(n).lognormal(size=n)


def compare(versus, design, baseline, target):
    def check(found, theirs):
        assert_allclose(found.second, theirs, rtol=1e-9)
        assert_allclose(found.second, design.moments().second, rtol=1e-11)

    ours = partial(bp.oracle.moments, design.law)
    versus(ours, {"NumPy": baseline}, check=check, size=design.law.count(), target=target, growth=1)


@pytest.mark.parametrize(("n", "k"), SUBSETS)
def test_conditional_poisson(versus, n, k):
    design = bp.ConditionalPoisson(weights(n), k)
    compare(versus, design, partial(baselines.conditional_poisson, weights(n), k), target=50)


@pytest.mark.parametrize(("n", "k"), SUBSETS)
def test_kdpp(versus, n, k):
    kernel = np.cov(np.random.default_rng(n).normal(size=(n, 2 * n)))
    compare(versus, bp.KDPP(kernel, k), partial(baselines.kdpp, kernel, k), target=50)


@pytest.mark.parametrize(("n", "k"), MULTISETS)
def test_multinomial(versus, n, k):
    design = bp.Multinomial(weights(n), k)
    compare(versus, design, partial(baselines.multinomial, weights(n), k), target=50)


@pytest.mark.parametrize(("n", "k"), [(20, 5), (30, 5)])
def test_successive(versus, n, k):
    design = bp.Successive(weights(n), k)
    compare(versus, design, partial(baselines.successive, weights(n), k), target=100)
