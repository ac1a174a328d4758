"""Inputs on which other packages give wrong numbers, with the right ones."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

import batchproof as bp

max_entropy = bp.ConditionalPoisson.from_inclusion


@pytest.mark.parametrize(
    ("build", "inclusion", "pair", "due"),
    [
        (max_entropy, [0.3, 0.1 + 0.2, 0.6, 0.8], (0, 1), pytest.approx(0.0347, abs=5e-5)),
        (max_entropy, [0.9999, 0.5, 0.5001], (1, 2), pytest.approx(1e-4, rel=1e-10)),
        (max_entropy, [1, 0.5, 0.5], (1, 2), 0),
        (bp.Sampford, [1, 0.5, 0.5], (1, 2), 0),
        (max_entropy, [1e-12, 0.5 - 1e-12, 0.7, 0.8], (0, 1), pytest.approx(1.9e-13, abs=5e-15)),
    ],
)
def test_pairs(build, inclusion, pair, due):
    assert build(inclusion).moments().second[pair] == due


def test_sampford_near_1():
    design = bp.Sampford([0.9999, *[7.0001 / 9] * 9])
    assert_allclose(design.moments().second, bp.oracle.moments(design.law).second, rtol=1e-13)
    hard = bp.Sampford([0.9999, 0.7, 0.7, 0.6001])
    assert bp.validate_draws(hard.sample(50_000, rng=0), hard)


@pytest.mark.parametrize(
    "inclusion",
    [[0.2, 0.4, 0.6, 0.8], bp.capped_marginals(np.random.default_rng(0).pareto(1, 3000), 700)],
)
def test_the_fit_is_tight(inclusion):
    assert_allclose(max_entropy(inclusion).inclusion(), inclusion, rtol=1e-12)


@pytest.mark.parametrize(
    ("build", "n", "k"),
    [
        (lambda: bp.ConditionalPoisson(np.ones(5000), 256), 5000, 256),
        (lambda: bp.KDPP(100 * np.eye(1000), 128), 1000, 128),
        (lambda: bp.KDPP(1e-12 * np.eye(30), 28), 30, 28),
        (lambda: bp.KDPP(np.diag([1e-12, 1e12]), 2), 2, 2),
    ],
)
def test_overflow_and_scale(build, n, k):
    design = build()
    assert_allclose(design.moments().second, bp.Uniform(n, k).moments().second, rtol=1e-10)
    assert len(np.unique(design.sample(600, rng=0))) == n


def test_capping_huge_norms():
    assert_allclose(bp.capped_marginals([1e308, 1e308, 1], 1), [0.5, 0.5, 0], atol=1e-300)


@pytest.mark.parametrize(
    "law",
    [
        "multinomial",
        "successive",
        "conditional-poisson",
        "max-entropy",
        "sampford",
        "systematic",
        "poisson",
        "residual-resampling",
        "stratified-resampling",
    ],
)
@pytest.mark.parametrize("k", [20, 250])
@pytest.mark.slow
def test_draws_from_many_skewed_weights(law, k):
    design = bp.catalog.NAMED[law].build(np.random.default_rng(0).pareto(0.7, 300), k)
    report = bp.validate_draws(design.sample(20_000, rng=0), design)
    assert report.verdict != "fail", report


@pytest.mark.parametrize(
    "build",
    [
        lambda w: bp.KDPP.from_features(np.column_stack([w, w**2, np.sin(w)]), 2),
        lambda w: bp.DualVolume([w, w**2], 20),
        lambda w: bp.ConditionalPoisson(w, 20),
        lambda w: bp.Successive(w, 20),
        lambda w: bp.Sampford(bp.capped_marginals(w, 20)),
    ],
)
def test_drawing_and_inclusion_need_linear_memory(build):
    weights = np.random.default_rng(0).lognormal(size=100_000)
    build(weights[:50]).sample(50)
    tracemalloc.start()
    design = build(weights)
    design.sample(50)
    assert design.inclusion().sum() == pytest.approx(design.k)
    assert tracemalloc.get_traced_memory()[1] < 200 * weights.nbytes
    tracemalloc.stop()
