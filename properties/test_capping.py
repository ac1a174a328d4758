"""`capped_marginals` solves problem (5)."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from proofs import exact_capped

import batchproof as bp
from batchproof import strategies
from batchproof.oracle.arithmetic import exactly
from batchproof.oracle.lp.whole import cp  # cvxpy, or an error that says how to install it


@given(strategies.weights_and_sizes(decades=600) | strategies.weights_and_sizes())
def test_it_meets_the_exact_optimality_conditions(case):
    norms, k = exactly(case[0]), case[1]
    best = exact_capped(norms, k)
    # What an item gains from more inclusion is one value for all that are free, and more if capped.
    gains = {norm / p for norm, p in zip(norms, best, strict=True) if 0 < p < 1}
    assert best.sum() == k
    assert len(gains) <= 1
    assert all(norm >= gain for norm in norms[best == 1] for gain in gains)
    assert ((best == 0) == (norms == 0)).all()
    assert_allclose(bp.capped_marginals(*case), best.astype(float), rtol=1e-14, atol=1e-300)


@given(strategies.weights_and_sizes(decades=2), st.sampled_from([1e-315, 1e-300, 1e300, 1e307]))
def test_it_is_right_at_any_scale(case, scale):
    norms = case[0] * scale
    due = exact_capped(exactly(norms), case[1]).astype(float)
    assert_allclose(bp.capped_marginals(norms, case[1]), due, rtol=1e-14)


@given(strategies.weights_and_sizes(decades=2, zeros=False))
def test_cvxpy_finds_nothing_better(case):
    norms, k = case
    p = cp.Variable(len(norms))
    best = cp.Problem(cp.Minimize(norms**2 @ cp.inv_pos(p)), [p <= 1, cp.sum(p) == k]).solve()
    assert_allclose(np.sum(norms**2 / bp.capped_marginals(norms, k)), best, rtol=1e-5)
