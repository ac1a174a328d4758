"""Each design's closed forms and sampler against the oracle."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import batchproof as bp
from batchproof import catalog, oracle, strategies

DESIGNS = {entry.name: strategies.designs([entry.name]) for entry in catalog.DESIGNS} | {
    "table": strategies.tables() | strategies.tables(repeats=True, fixed=False)
}
every_design = pytest.mark.parametrize("designs", DESIGNS.values(), ids=DESIGNS)


@every_design
@given(data=st.data())
def test_moments_equal_the_oracles(designs, data):
    design = data.draw(designs)
    due, found = oracle.moments(design.law, exact=True), design.moments()
    assert_allclose(design.inclusion(), due.first.astype(float), rtol=0, atol=1e-12)
    assert_array_equal(found.first, design.inclusion())
    assert_allclose(found.second, due.second.astype(float), rtol=0, atol=1e-12)
    assert_array_equal(found.second, found.second.T)
    assert_array_equal(found.first == 0, due.first == 0)
    assert found.second.min() >= 0


@every_design
@given(data=st.data())
def test_variance_equals_the_oracles(designs, data):
    design = data.draw(designs)
    vectors = data.draw(strategies.vectors(design.n))
    due = oracle.variance(design.law, vectors, exact=True)
    assert design.variance(vectors) == pytest.approx(due, rel=1e-10, abs=1e-11)


@every_design
@given(data=st.data(), seed=st.integers(0, 2**32))
def test_draws_follow_the_law(designs, data, seed):
    design = data.draw(designs)
    report = bp.validate_draws(design.sample(20_000, rng=seed), design, alpha=1e-9, allow=0)
    assert report.verdict != "fail", report


@given(strategies.designs(["sampford", "conditional-poisson", "max-entropy"]), st.integers(0, 99))
def test_single_draws_follow_the_law(design, seed):
    """These have a method of their own for that."""
    rng = np.random.default_rng(seed)
    draws = [design.sample(rng=rng) for _ in range(5000)]
    assert bp.validate_draws(draws, design, alpha=1e-9, allow=0).verdict != "fail"


@every_design
@given(data=st.data())
def test_a_seed_gives_the_same_draws_whatever_came_before(designs, data):
    design = data.draw(designs)
    one, first = design.sample(rng=1), design.sample(500, rng=2)
    assert_array_equal(design.sample(rng=1), one)
    assert_array_equal(np.concatenate(design.sample(500, rng=2)), np.concatenate(first))
    assert len(design.sample(0)) == 0
