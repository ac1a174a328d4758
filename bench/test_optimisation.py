"""Feasibility beside the whole LP; capping and safe sampling beside one sort."""

from functools import partial
from math import comb

import numpy as np
import pytest

import batchproof as bp
from batchproof.oracle.lp import whole


def feasible_moments(n, k):
    features = np.random.default_rng(n).normal(size=(n, 2 * k))
    return bp.KDPP(features @ features.T, k).moments().second


def infeasible_moments(n, k):
    """They meet every linear identity, but the count in a third of the items varies too little."""
    group, size = np.arange(n) < n // 3, n // 3
    mean = k * size / n
    variance = 0.9 * (mean % 1) * (1 - mean % 1) if mean % 1 else -0.05
    centred = group - size / n
    uniform = bp.Uniform(n, k).moments().second
    direction = np.outer(centred, centred)
    shift = np.outer(direction.diagonal(), np.ones(n)) / (n - 2)
    direction += shift + shift.T - direction.trace() / ((n - 1) * (n - 2))
    np.fill_diagonal(direction, 0)
    excess = group @ uniform @ group - mean**2 - variance
    return uniform - excess / (group @ direction @ group) * direction


@pytest.mark.parametrize("moments", [feasible_moments, infeasible_moments])
@pytest.mark.parametrize(
    ("n", "k"),
    [
        (14, 4),
        (20, 4),
        *(pytest.param(*size, marks=pytest.mark.slow) for size in [(36, 5), (50, 6)]),
    ],
)
def test_feasibility(versus, moments, n, k):
    second = moments(n, k)

    def check(answer, *distances):
        assert answer.feasible == (moments is feasible_moments)
        assert distances == pytest.approx([answer.distance] * len(distances), rel=0.011, abs=1e-6)

    ours = partial(bp.oracle.feasibility, second.diagonal(), second, k)
    peers = {"whole LP": partial(whole.distance, second.diagonal(), second, k)} if n < 50 else {}
    versus(ours, peers, check=check, size=comb(n, k), target=30 if n == 36 else None, once=n == 50)


@pytest.mark.parametrize("n", [10**4, 10**5, 10**6])
@pytest.mark.parametrize("spread", [1, 4])
def test_capped_marginals(versus, n, spread):
    norms, k = np.random.default_rng(n).lognormal(0, spread, size=n), n // 100

    def check(found, _):
        assert found.sum() == pytest.approx(k)
        assert np.ptp((norms / found)[found < 1]) < 1e-9 * norms.max()

    ours, sort = partial(bp.capped_marginals, norms, k), partial(np.sort, norms)
    versus(ours, {"np.sort": sort}, check=check, size=n, target=1 if n == 10**6 else None, growth=1)


@pytest.mark.parametrize("n", [10**4, 10**5, 10**6])
@pytest.mark.parametrize("spread", [1, 4])
def test_safe_sampling(versus, n, spread):
    lower, width, smoothness = np.random.default_rng(n).lognormal(0, spread, size=(3, n))
    upper = lower + width

    def check(safe, _):
        costs = smoothness / safe.probabilities
        worst = np.where(costs > safe.value, upper, lower) ** 2
        assert worst @ costs / worst.sum() == pytest.approx(safe.value, rel=1e-9)

    ours, sort = partial(bp.safe_sampling, lower, upper, smoothness), partial(np.sort, lower)
    versus(
        ours, {"np.sort": sort}, check=check, size=n, target=0.2 if n == 10**6 else None, growth=1
    )
