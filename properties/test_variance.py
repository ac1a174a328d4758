"""The learned DPP and the optimal design."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import linprog

import batchproof as bp
from batchproof import oracle, strategies
from batchproof.impls.learning import variance_and_slope
from batchproof.optimal import balanced_design

costly = settings(max_examples=settings().max_examples // 3)


@st.composite
def problems(draw):
    n = draw(st.integers(1, 7))
    return draw(strategies.vectors(n)), draw(st.integers(1, n))


@given(
    problems().filter(lambda problem: problem[1] < len(problem[0])),
    st.integers(0, 2**32),
    st.sampled_from([0, 1e-9, 1]),
)
def test_the_slope_is_the_derivative_of_the_oracles_variance(problem, seed, distance):
    """Also at the identity and next to it, where all eigenvalues tie."""
    (vectors, k), n = problem, len(problem[0])
    features, direction = np.random.default_rng(seed).normal(size=(2, n, n))
    kernel, step = np.eye(n) + distance * features @ features.T, 1e-5 * (direction + direction.T)
    value, slope = variance_and_slope(kernel, vectors @ vectors.T, k)
    low, middle, high = (
        n**2 * oracle.variance(bp.KDPP(kernel + s * step, k).law, vectors) for s in (-1, 0, 1)
    )
    assert value == pytest.approx(middle, abs=1e-9)
    assert np.vdot(slope, step) == pytest.approx((high - low) / 2, rel=1e-5, abs=1e-10)


@costly
@given(problems(), st.sampled_from([-300, 300]))
def test_learning_does_not_depend_on_scale(problem, power):
    vectors, k = problem
    plain, scaled = (bp.learn_dpp(vectors * 2.0**p, k, steps=20) for p in (0, power))
    assert_allclose(scaled.law.kernel, plain.law.kernel, rtol=1e-12)


@costly
@given(problems())
def test_the_optimal_design_is_unbiased_proved_and_never_worse(problem):
    vectors, k = problem
    best = bp.optimal_design(vectors, k)
    variance = oracle.variance(best.law, vectors)
    assert (best.k, best.law.replace) == (k, False)
    assert (best.inclusion()[vectors.any(axis=1)] > 0).all()
    assert best.lower_bound == pytest.approx(variance, rel=1e-6, abs=1e-7)
    for rival in bp.learn_dpp(vectors, k), bp.Uniform(len(vectors), k):
        assert variance <= rival.variance(vectors) * (1 + 1e-6) + 1e-7


@given(problems(), st.data())
def test_at_a_fixed_inclusion_it_equals_the_whole_lp(problem, data):
    (vectors, k), n = problem, len(problem[0])
    inclusion = bp.capped_marginals(
        data.draw(strategies.weights(min_n=n, max_n=n, decades=2, zeros=False)), k
    )
    counts = np.array([np.bincount(batch, minlength=n) for batch in combinations(range(n), k)])
    costs = ((counts @ (vectors / inclusion[:, None]) / n - vectors.mean(axis=0)) ** 2).sum(axis=1)
    due = linprog(costs, A_eq=counts.T, b_eq=inclusion).fun
    best = bp.optimal_design(vectors, k, inclusion=inclusion)
    assert_allclose(best.inclusion(), inclusion, atol=1e-9)
    assert best.variance(vectors) == pytest.approx(due, rel=1e-6, abs=1e-8)


@costly
@given(problems(), st.integers(0, 2**32))
def test_swapped_batches_are_unbiased_by_the_oracle(problem, seed):
    vectors, k = problem
    design = balanced_design(vectors, k, None, np.random.default_rng(seed))
    assert (design.k, design.law.replace) == (k, False)
    assert_allclose(design.moments().second, oracle.moments(design.law).second, atol=1e-12)
    assert_allclose(oracle.bias(design.law, vectors), 0, atol=1e-9)
    assert design.variance(vectors) == pytest.approx(oracle.variance(design.law, vectors), abs=1e-9)


@given(st.data())
def test_swapped_batches_meet_any_inclusion(data):
    weights = data.draw(strategies.weights(max_n=60, decades=6))
    k = data.draw(st.integers(1, np.count_nonzero(weights)))
    inclusion = bp.capped_marginals(weights, k)
    vectors = data.draw(strategies.vectors(len(weights))) * (weights > 0)[:, None]
    design = balanced_design(vectors, k, inclusion, np.random.default_rng(0))
    assert (design.k, design.law.replace) == (k, False)
    assert_allclose(oracle.moments(design.law).first, inclusion, rtol=1e-9)


@pytest.mark.parametrize("repeats", [False, True])
@given(st.integers(0, 2**32), st.sampled_from([0, 1, 5, 20]), st.integers(1, 150))
def test_systematic_variance_in_floats_is_that_in_fractions(repeats, seed, spread, k):
    rng = np.random.default_rng(seed)
    weights = rng.lognormal(0, spread, 200) * (rng.random(200) < 0.9)
    vectors = rng.normal(size=(200, 3)) * weights[:, None] ** rng.choice([0, 0.5, 1])
    design = bp.Systematic(
        k * weights / weights.sum() if repeats else bp.capped_marginals(weights, k)
    )
    exact = bp.Systematic(design.law.exact_inclusion)
    assert design.variance(vectors) == pytest.approx(exact.variance(vectors), rel=1e-8)
