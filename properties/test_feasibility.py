"""Feasibility's answers carry proofs, and agree with the whole LP."""

from fractions import Fraction
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from proofs import check_proof, two_groups

from batchproof import ConditionalPoisson, oracle, strategies
from batchproof.oracle.lp import proofs, whole

designs = strategies.designs(max_n=5) | strategies.tables() | strategies.tables(fixed=False)


@given(designs)
def test_a_designs_exact_moments_are_feasible(design):
    moments = oracle.moments(design.law, exact=True)
    question = moments.first, moments.second, design.k, design.law.replace
    answer = oracle.feasibility(*question)
    assert (answer.feasible, answer.tolerance) == (True, 0)
    check_proof(answer, *question)


@given(designs, st.sampled_from([np.copy, lambda x: x.astype(np.float32), lambda x: x.round(6)]))
def test_a_designs_rounded_moments_are_feasible(design, rounded):
    moments = design.moments()
    question = rounded(moments.first), rounded(moments.second), design.k, design.law.replace
    answer = oracle.feasibility(*question)
    assert answer.feasible
    check_proof(answer, *question)


@given(designs, st.data(), st.sampled_from([0, 2, 9, 15, 40]))
def test_moments_pushed_past_another_designs_get_a_proof_either_way(design, data, digits):
    """Extrapolating keeps every linear identity, so only the polytope's faces can decide."""
    law, step = design.law, Fraction(1, 10**digits)
    masses = st.lists(st.integers(0, 2), min_size=1).filter(lambda masses: masses[0])
    table = dict(zip(law.outcomes(), data.draw(masses), strict=False))
    other = oracle.FunctionLaw(lambda s: table.get(s, 0), law.n, law.k, replace=law.replace)
    start, end = oracle.moments(law, exact=True), oracle.moments(other, exact=True)
    first, second = (
        b + step * (b - a) for a, b in zip(vars(start).values(), vars(end).values(), strict=True)
    )
    check_proof(
        oracle.feasibility(first, second, law.k, law.replace), first, second, law.k, law.replace
    )


@given(designs, st.integers(0, 2**32), st.sampled_from([1e-3, 0.1, 50]))
def test_the_distance_is_that_of_the_whole_lp(design, seed, size):
    moments, noise = design.moments(), np.random.default_rng(seed).normal(0, size, (design.n,) * 2)
    question = moments.first, moments.second + noise + noise.T, design.k, design.law.replace
    answer, due = oracle.feasibility(*question), whole.distance(*question)
    check_proof(answer, *question)
    assert 0.99 * due - 1e-5 <= answer.distance <= due + 1e-7


@given(designs, st.integers(0, 2**32), st.sampled_from([0, 1e-3, 0.1, 50]))
def test_the_interior_point_method_gives_such_proofs_too(design, seed, size):
    moments, noise = design.moments(), np.random.default_rng(seed).normal(0, size, (design.n,) * 2)
    question = moments.first, moments.second + noise + noise.T, design.k, design.law.replace
    with patch.object(proofs, "MANY_ROWS", 0):
        answer, due = oracle.feasibility(*question), whole.distance(*question)
    check_proof(answer, *question)
    assert 0.99 * due - 1e-5 <= answer.distance <= due + 1e-7


@pytest.mark.parametrize("size", [0, 1e-3])
def test_many_items_need_no_simplex(size):
    moments = ConditionalPoisson(np.arange(1, 21), 4).moments()
    noise = np.random.default_rng(0).normal(0, size, (20, 20))
    question = moments.first, moments.second + noise + noise.T, 4, False
    with patch.object(proofs, "Matching", None):
        answer = oracle.feasibility(*question)
    assert answer.feasible == (size == 0)
    check_proof(answer, *question)


@pytest.mark.parametrize("digits", [3, 15, 100])
@pytest.mark.parametrize("side", [-1, 0, 1])
def test_exact_input_is_right_at_any_distance_from_the_boundary(digits, side):
    within = Fraction(1, 6) + side * Fraction(1, 10**digits)
    first, second = two_groups(within, (1 - 2 * within) / 3)
    answer = oracle.feasibility(first, second, k=3)
    assert answer.feasible == (side >= 0)
    check_proof(answer, first, second, 3)


@pytest.mark.parametrize(("off", "feasible"), [(5e-7, True), (3e-6, False)])
def test_floats_are_judged_by_the_tolerance(off, feasible):
    first, second = np.full(2, 0.5), np.array([[0.5, off], [off, 0.5]])
    assert oracle.feasibility(first, second, k=1).feasible == feasible
    assert oracle.feasibility(first, second, k=1, tolerance=1e-5).feasible
    assert not oracle.feasibility(first, second, k=1, tolerance=0).feasible
