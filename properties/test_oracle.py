"""The compiled path against the plain one."""

import operator
from functools import reduce
from itertools import pairwise, permutations
from math import comb

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import batchproof as bp
from batchproof import catalog, oracle, strategies
from batchproof.oracle.arithmetic import exactly

every_law = pytest.mark.parametrize("law", [entry.name for entry in catalog.DESIGNS])


@every_law
@given(data=st.data())
def test_float_moments_equal_exact_ones(law, data):
    law = data.draw(strategies.designs([law], decades=60)).law
    exact, found = oracle.moments(law, exact=True), oracle.moments(law)
    assert_allclose(found.first, exact.first.astype(float), rtol=0, atol=1e-12)
    assert_allclose(found.second, exact.second.astype(float), rtol=0, atol=1e-12)


@every_law
@given(data=st.data())
def test_float_probabilities_equal_exact_ones(law, data):
    law = data.draw(strategies.designs([law])).law
    exact = oracle.distribution(law, exact=True).as_dict()
    assert sum(exact.values()) == 1
    assert oracle.distribution(law).as_dict() == pytest.approx(exact, rel=0, abs=1e-12)


@every_law
@given(data=st.data())
def test_float_bias_and_variance_equal_exact_ones(law, data):
    law = data.draw(strategies.designs([law], decades=4)).law
    vectors = data.draw(strategies.vectors(law.n))
    assumed = data.draw(st.none() | strategies.weights(min_n=law.n, max_n=law.n, decades=2))
    exact = oracle.accuracy(law, vectors, inclusion=assumed, exact=True)
    found = oracle.accuracy(law, vectors, inclusion=assumed)
    assert found.variance == pytest.approx(exact.variance, rel=1e-12, abs=1e-12)
    assert_allclose(found.bias, exact.bias.astype(float), rtol=1e-12, atol=1e-12)


@every_law
@given(data=st.data())
def test_ranges_add_up_wherever_they_are_cut(law, data):
    law = data.draw(strategies.designs([law], min_n=4, max_n=10)).law
    job = oracle.job(law)
    cuts = sorted(data.draw(st.sets(st.integers(0, job.count), max_size=5)) | {0, job.count})
    parts = [job.sums(range(*ends)) for ends in pairwise(cuts)]
    added = reduce(operator.add, parts).moments()
    assert_allclose(added.first, oracle.moments(law).first, rtol=0, atol=1e-13)
    assert_allclose(added.second, oracle.moments(law).second, rtol=0, atol=1e-13)


@given(strategies.weights_and_sizes(max_n=5))
def test_the_successive_recursion_equals_a_sum_over_orders(case):
    weights, k = exactly(case[0]), case[1]

    def chance(order):
        return np.prod(
            [weights[i] / np.delete(weights, order[:at]).sum() for at, i in enumerate(order)]
        )

    found = oracle.distribution(bp.Successive(weights, k).law, exact=True).as_dict()
    assert found == {batch: sum(map(chance, permutations(batch))) for batch in found}


@given(strategies.tables(fixed=False) | strategies.tables(repeats=True))
def test_a_law_given_as_a_function_equals_its_table(table):
    law = oracle.FunctionLaw(table.law.mass, table.n, table.k, replace=table.law.replace)
    due = oracle.moments(table.law, exact=True).second
    assert (oracle.moments(law, exact=True).second == due).all()
    assert_allclose(oracle.moments(law).second, due.astype(float), rtol=0, atol=1e-12)


@given(strategies.designs())
def test_a_law_counts_its_outcomes_and_has_no_mass_elsewhere(design):
    law = design.law
    outcomes = set(law.outcomes())
    if isinstance(
        design, bp.Successive | bp.Systematic
    ):  # their counts are of work, and are bounds
        assert len(outcomes) <= law.count()
    else:
        assert len(outcomes) == law.count()
    everything = oracle.FunctionLaw(len, law.n, law.k, replace=law.replace).outcomes()
    if not isinstance(design, bp.Poisson):
        assert not any(law.mass(outcome) for outcome in set(everything) - outcomes)


@given(strategies.designs(["multinomial", "successive", "poisson", "residual-resampling"]))
def test_these_masses_are_probabilities(design):
    assert sum(map(design.law.mass, design.law.outcomes())) == 1


@given(st.integers(1, 3000), st.data())
def test_counting_is_exact_until_it_is_past_any_limit(n, data):
    k = data.draw(st.integers(1, n))
    count = bp.Uniform(n, k).law.count()
    assert count == comb(n, k) or 10**300 < count <= comb(n, k) * 2


def test_a_minor_that_rounding_makes_negative_counts_as_zero():
    kernel = np.eye(3)
    kernel[0, 1] = kernel[1, 0] = np.nextafter(1, 2)
    assert bp.KDPP(kernel, 2).law.mass((0, 1)) == 0


def test_determinantal_laws_take_symbols():
    a = sympy.Symbol("a")
    features = np.array([[a, 0], [0, 1], [1, 1]])
    for design in (
        bp.KDPP(features @ features.T, 2),
        bp.KDPP.from_features(features, 2),
        bp.DualVolume(features.T, 2),
    ):
        assert sympy.expand(design.law.mass((0, 2)) - a**2) == 0
