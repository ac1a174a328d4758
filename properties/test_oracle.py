"""The compiled path against the plain one."""

import operator
from functools import reduce
from itertools import pairwise, permutations

import numpy as np
import pytest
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
    assert len(exact) <= law.count()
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
