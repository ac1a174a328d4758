"""The variance where items are nearly certain, and their vectors are as large as their weights."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import batchproof as bp
from batchproof import catalog, oracle, strategies
from batchproof.oracle.arithmetic import exactly


def features(weights, dim, rng):
    return rng.normal(size=(len(weights), dim)) * np.sqrt(weights)[:, None]


def full_rank_kdpp(weights, k, rng):
    rows = features(weights, 2 * len(weights), rng)
    return bp.KDPP(rows @ rows.T, k)


def low_rank_kdpp(weights, k, rng):
    dim = rng.integers(k, np.count_nonzero(weights) + 1)
    return bp.KDPP.from_features(features(weights, dim, rng), k)


def dual_volume(weights, k, rng):
    return bp.DualVolume(features(weights, rng.integers(1, k + 1), rng).T, k)


def table(weights, k, rng):
    law = oracle.distribution(bp.ConditionalPoisson(weights, k).law)
    return bp.Table(law.batches, law.probabilities, len(weights))


def from_catalog(entry):
    # With repeats, k may exceed the number of items.
    return lambda weights, k, rng: entry.build(weights, k + entry.repeats * int(rng.integers(3)))


BUILDERS = {
    entry.name: from_catalog(entry)
    for entry in catalog.DESIGNS
    if entry.given in ("weights", "ones")
} | {build.__name__: build for build in (full_rank_kdpp, low_rank_kdpp, dual_volume, table)}


@st.composite
def lopsided_weights(draw):
    """A few ordinary weights, and up to three huge ones that may tie."""
    scales = st.sampled_from([1e3, 1e6, 1e8, 1e12, 1e16, 1e24, 1e40])
    factors = st.sampled_from([1, 1, 2, 0.7])
    shared = draw(scales)
    heavy = [draw(st.just(shared) | scales) * draw(factors) for _ in range(draw(st.integers(1, 3)))]
    light = draw(strategies.weights(max_n=3, decades=2))
    weights = np.array(draw(st.permutations([*heavy, *light])))
    return weights, draw(st.integers(1, int(np.count_nonzero(weights))))


def uncorrelated_variance(design, vectors):
    """What the variance would be if the counts were uncorrelated: the scale of its rounding."""
    moments = oracle.moments(design.law, exact=True)
    seen = moments.first > 0
    relative = moments.second.diagonal()[seen] / moments.first[seen] ** 2 - 1
    return float(relative @ (exactly(vectors)[seen] ** 2).sum(axis=1)) / design.n**2


@pytest.mark.parametrize("build", BUILDERS.values(), ids=BUILDERS)
@given(case=lopsided_weights(), seed=st.integers(0, 2**32), power=st.sampled_from([1, 1, 0.5, 0]))
def test_the_variance_keeps_ten_digits(build, case, seed, power):
    rng = np.random.default_rng(seed)
    weights, k = case
    design = build(weights, k, rng)
    vectors = rng.normal(size=(len(weights), 2)) * weights[:, None] ** power
    expected = oracle.variance(design.law, vectors, exact=True)
    rounding = 1e-10 * uncorrelated_variance(design, vectors)
    assert design.variance(vectors) == pytest.approx(float(expected), rel=1e-10, abs=rounding)


ONE_DRAW = {
    "features": lambda weights: bp.KDPP.from_features(np.sqrt(weights)[:, None], 1),
    "kernel": lambda weights: bp.KDPP(np.diag(weights), 1),
    "dual-volume": lambda weights: bp.DualVolume(np.sqrt(weights)[None], 1),
    "table": lambda weights: bp.Table([[0], [1], [2]], weights / weights.sum(), 3),
} | {
    build.__name__: lambda weights, build=build: build(weights, 1)
    for build in (bp.Multinomial, bp.Successive, bp.ConditionalPoisson, bp.Stratified, bp.Residual)
}


@pytest.mark.parametrize("build", ONE_DRAW.values(), ids=ONE_DRAW)
@pytest.mark.parametrize("heavy", [1e8, 1e16, 1e40])
def test_one_draw_that_is_nearly_certain(build, heavy):
    weights = np.array([heavy, 1, 2])
    variance = build(weights).variance((weights * [1, -1, 1])[:, None])
    assert variance == pytest.approx(4 * (heavy + 2) / 9, rel=1e-12)


@pytest.mark.parametrize(
    "build", [bp.Poisson, bp.Sampford, bp.Systematic, bp.ConditionalPoisson.from_inclusion]
)
@pytest.mark.parametrize("digits", [6, 12, 30])
def test_an_inclusion_of_fractions_near_1(build, digits):
    lack = Fraction(1, 10**digits)
    design = build([1 - lack, lack, 1 - 2 * lack, 2 * lack + Fraction(1, 3), Fraction(2, 3)])
    vectors = np.array([10.0**digits, 1, -(10.0**digits), 1, 2])[:, None]
    expected = oracle.variance(design.law, vectors, exact=True)
    assert design.variance(vectors) == pytest.approx(float(expected), rel=1e-10)
