"""Near ties, inclusion near 0 and 1, and extreme scales. Small numbers must be relatively right."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import batchproof as bp
from batchproof import oracle, strategies
from batchproof.impls.systematic import Line
from batchproof.oracle.arithmetic import exact_sum, exactly, excess_of_sum

FROM_INCLUSION = [bp.ConditionalPoisson.from_inclusion, bp.Sampford]


def assert_relatively_right(design, rtol=1e-11):
    due = oracle.moments(design.law, exact=True).second.astype(float)
    assert_allclose(design.moments().second, due, rtol=rtol, atol=1e-270)
    assert_allclose(oracle.moments(design.law).second, due, rtol=rtol, atol=1e-270)


@st.composite
def edgy_inclusions(draw):
    """Pairs that sum to 1, each within any distance of 0, 1 or a tie."""
    small = st.integers(1, 15).map(lambda digits: 10.0**-digits)
    halves = draw(
        st.lists(small | st.sampled_from([0, 0.3, 0.1 + 0.2, 0.5]), min_size=1, max_size=3)
    )
    tiny = draw(st.lists(st.sampled_from([1e-20, 1e-100, 1e-250]), max_size=1))
    return np.array(draw(st.permutations([*halves, *tiny, *(1 - half for half in halves)])), float)


@pytest.mark.parametrize(
    "law",
    ["multinomial", "successive", "poisson", "conditional-poisson", "max-entropy", "sampford"],
)
@given(data=st.data())
def test_product_laws_are_relatively_right_at_any_scale(law, data):
    decades = data.draw(st.sampled_from([20, 100, 600]))
    assert_relatively_right(data.draw(strategies.designs([law], decades=decades, max_n=6)))


@pytest.mark.parametrize("build", FROM_INCLUSION)
@given(inclusion=edgy_inclusions())
def test_inclusion_near_0_and_1(build, inclusion):
    design = build(inclusion)
    assert_relatively_right(design)
    assert_allclose(
        design.inclusion(),
        inclusion,
        rtol=1e-12,
        atol=2e-20 * (inclusion.round() == inclusion).any(),
    )
    exact = oracle.moments(design.law, exact=True).first
    due = bp.Sampford(inclusion).law.exact_inclusion
    assert_allclose((1 - exact).astype(float), (1 - due).astype(float), rtol=1e-12)


@pytest.mark.parametrize("build", [*FROM_INCLUSION, bp.Systematic, bp.Poisson])
@given(inclusion=edgy_inclusions(), seed=st.integers(0, 2**32))
def test_draws_end_and_are_right_near_0_and_1(build, inclusion, seed):
    design = build(inclusion)
    assert bp.validate_draws(design.sample(5000, seed), design, alpha=1e-9).verdict != "fail"


@given(strategies.designs(decades=600), st.integers(0, 2**32), st.sampled_from([1, 3000]))
def test_draws_end_and_are_right_at_any_scale(design, seed, size):
    assert bp.validate_draws(design.sample(size, seed), design, alpha=1e-9).verdict != "fail"


@given(st.integers(1, 6), st.data(), st.sampled_from([1e-140, 1, 1e140]))
def test_a_k_dpp_is_right_however_its_items_are_scaled(n, data, scale):
    sizes = data.draw(strategies.weights(min_n=n, max_n=n, decades=20)) * scale
    features = np.random.default_rng(n).normal(size=(n, n + 1)) * sizes[:, None]
    k = data.draw(st.integers(1, np.count_nonzero(sizes)))
    for design in bp.KDPP(features @ features.T, k), bp.KDPP.from_features(features, k):
        due = oracle.moments(design.law, exact=True)
        first, second = due.first.astype(float), due.second.astype(float)
        assert_allclose(design.inclusion(), first, rtol=1e-10)
        # This is the accuracy that the variance needs.
        assert (
            abs(design.moments().second - second) <= 1e-10 * np.outer(first**0.5, first**0.5)
        ).all()


@given(strategies.vectors(5, max_dim=7).filter(np.any), st.data())
def test_features_give_the_law_of_their_kernel(features, data):
    k = data.draw(st.integers(1, np.linalg.matrix_rank(features)))
    design = bp.KDPP.from_features(features, k)
    due = oracle.moments(bp.KDPP(features @ features.T, k).law, exact=True).second
    assert (oracle.moments(design.law, exact=True).second == due).all()
    assert_allclose(design.moments().second, due.astype(float), atol=1e-12)
    for scale in 1, 1e-200, 1e200:
        found = oracle.moments(bp.KDPP.from_features(features * scale, k).law).second
        assert_allclose(found, due.astype(float), atol=1e-12)


@pytest.mark.parametrize("build", [bp.Sampford, bp.Systematic])
@given(case=strategies.weights_and_sizes(max_n=6))
def test_the_law_has_exactly_the_inclusion_that_it_was_given(build, case):
    inclusion = bp.capped_marginals(*case)
    law = build(inclusion).law
    first = oracle.moments(law, exact=True).first
    assert (first == law.exact_inclusion).all()
    assert (first[inclusion == 1] == 1).all()
    assert_allclose(first.astype(float), inclusion, atol=1e-14)


@pytest.mark.parametrize("build", [bp.Stratified, bp.Residual])
@given(case=strategies.weights_and_sizes(max_n=5, repeats=True))
def test_resampling_is_exactly_unbiased(build, case):
    weights, k = exactly(case[0]), case[1]
    assert (oracle.moments(build(*case).law, exact=True).first == k * weights / weights.sum()).all()


@pytest.mark.parametrize("build", [*FROM_INCLUSION, bp.Systematic])
@given(inclusion=edgy_inclusions(), error=st.sampled_from([-1e-7, 0, 1e-7]))
def test_an_inclusion_that_is_off_by_rounding_is_repaired(build, inclusion, error):
    inclusion = np.append(inclusion, [0.5 + error, 0.5])
    due = bp.Sampford(inclusion).law.exact_inclusion
    assert due.sum() == round(inclusion.sum())
    assert ((due == 1) == (inclusion == 1)).all()
    assert due.max() <= 1
    for given_as in inclusion, due:
        assert_allclose(build(given_as).inclusion(), due.astype(float), rtol=1e-12)
        assert build(given_as).inclusion().max() <= 1


def test_fractions_keep_an_inclusion_nearer_to_1_than_floats_can():
    lack = Fraction(1, 10**30)
    design = bp.Sampford([1 - lack, Fraction(1, 2) + lack, Fraction(1, 2)])
    assert design.moments().second[1, 2] == pytest.approx(1e-30, rel=1e-12, abs=0)


@given(st.integers(1, 100), st.sampled_from([0.1, 1 / 3, 0.7]))
def test_residual_resampling_keeps_one_copy_of_each_of_n_equal_items(n, weight):
    assert (bp.Residual(np.full(n, weight), n).moments().second == 1).all()


@given(strategies.weights_and_sizes(decades=60, max_n=9))
def test_the_line_has_exactly_k_units_and_no_item_longer_than_one(case):
    inclusion, k = bp.capped_marginals(*case), case[1]
    line = Line(inclusion, k)
    assert sum(line.lengths.tolist()) == k * line.unit
    assert line.lengths.max() <= line.unit
    assert ((line.lengths > 0) == (inclusion > 0)).all()
    assert_allclose(line.lengths / line.unit, inclusion, rtol=0, atol=1e-14)


@pytest.mark.parametrize(
    "law", ["successive", "conditional-poisson", "max-entropy", "sampford", "systematic"]
)
@given(st.lists(st.sampled_from([1e3, 1e6, 1e9]), min_size=1, max_size=2), st.integers(1, 4))
def test_outliers_do_not_cost_the_variance_its_digits(law, outliers, k):
    vectors = np.array([1, -2, 3, *outliers])[:, None]
    design = bp.catalog.NAMED[law].build(abs(vectors[:, 0]), k)
    due = oracle.variance(design.law, vectors, exact=True)
    assert design.variance(vectors) == pytest.approx(due, rel=1e-9, abs=1e-9)


@given(strategies.weights_and_sizes(decades=60, max_n=50))
def test_the_excess_of_a_sum_is_right_far_below_rounding(case):
    inclusion, k = bp.capped_marginals(*case), case[1]
    error = Fraction(excess_of_sum(inclusion, k)) - (exact_sum(inclusion) - k)
    assert abs(error) < 1e-30 * k
