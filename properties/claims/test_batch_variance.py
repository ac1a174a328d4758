"""Mariet et al., "Optimal Batch Variance with Second-Order Marginals"."""

from fractions import Fraction as F
from itertools import combinations, product
from math import comb

import numpy as np
import pytest
import sympy
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from proofs import check_proof, exact_capped, two_groups

import batchproof as bp
from batchproof import oracle, strategies
from batchproof.oracle.arithmetic import exactly

tables = strategies.tables() | strategies.tables(repeats=True)
small_norms = (
    st.lists(st.integers(1, 6), min_size=1, max_size=6).map(sorted).map(np.array).map(exactly)
)


def moments(design):
    return tuple(vars(oracle.moments(design.law, exact=True)).values())


def variance(design, values):
    return oracle.variance(design.law, np.reshape(values, (design.n, -1)), exact=True)


def second_moment(design, vectors):
    """E‖estimate‖², from its definition."""
    terms = vectors / moments(design)[0][:, None] / design.n
    chances = oracle.distribution(design.law, exact=True).as_dict()
    return sum(p * (terms[list(batch)].sum(axis=0) ** 2).sum() for batch, p in chances.items())


def two_of_three(inclusion):
    """With n = 3 and k = 2, the inclusion fixes the design."""
    return bp.Table([[1, 2], [0, 2], [0, 1]], [1 - F(p) for p in inclusion], 3)


def objective(norms, inclusion):
    return sum(norm**2 / F(p) for norm, p in zip(norms, inclusion, strict=True) if norm)


def proposition_5(norms, k, as_printed):
    n = len(norms)
    for kappa in range(k, 0, -1):
        free = norms[: n - k + kappa]
        if kappa * (norms if as_printed else free).max() <= free.sum():
            return [*(kappa * free / free.sum()), *[1] * (k - kappa)]
    return None


def meets_constraints(first, second, k):
    rows = second.sum(axis=1) - second.diagonal() == k * first - second.diagonal()
    return ((first >= 0) & (first <= k)).all() and first.sum() == k and rows.all()


def test_m1_independent_draws_can_beat_importance_sampling():
    assert variance(bp.Multinomial([1, 1], 2), [1, -1]) == F(1, 2)
    assert variance(bp.Table([[0, 1]], [1], 2), [1, -1]) == 0


@given(strategies.weights_and_sizes(repeats=True, zeros=False, max_n=4), st.data())
def test_m1_m10_importance_sampling_is_the_best_of_identical_draws(case, data):
    weights, k = case
    values = exactly(data.draw(strategies.vectors(len(weights), max_dim=1).filter(np.any)))[:, 0]
    best = variance(bp.Multinomial(abs(values), k), values)
    assert best == (abs(values).mean() ** 2 - values.mean() ** 2) / k
    other = bp.Multinomial(weights, k)
    is_same = (other.law.shares == abs(values) / abs(values).sum()).all()
    assert variance(other, values) > best or is_same


def test_m2_the_second_moment_is_not_the_variance():
    assert second_moment(bp.Uniform(2, 1), exactly(np.ones((2, 1)))) == 1
    assert variance(bp.Uniform(2, 1), [1, 1]) == 0


@given(tables, st.data())
def test_m2_m4_equation_3_is_the_variance_plus_the_squared_mean(design, data):
    first, second = moments(design)
    assume(first.all())
    x = exactly(data.draw(strategies.vectors(design.n)))
    equation_3 = (second / np.outer(first, first) * (x @ x.T)).sum() / design.n**2
    assert (
        equation_3 == second_moment(design, x) == variance(design, x) + (x.mean(axis=0) ** 2).sum()
    )
    if not design.law.replace:  # which makes it equation (4)
        assert (second.diagonal() == first).all()


def test_m3_an_item_that_is_never_drawn_biases_the_estimate():
    assert oracle.bias(bp.Multinomial([1, 0], 1).law, [[1], [1]], exact=True) == [F(-1, 2)]


@given(tables, st.data())
def test_m3_the_estimate_is_unbiased_if_every_nonzero_item_can_be_drawn(design, data):
    first = moments(design)[0]
    x = exactly(data.draw(strategies.vectors(design.n))) * (first > 0)[:, None]
    chances = oracle.distribution(design.law, exact=True).as_dict()
    mean = sum(p * x[i] / first[i] for batch, p in chances.items() for i in batch) / design.n
    assert (mean == x.mean(axis=0)).all()
    assert not oracle.bias(design.law, x, exact=True).any()


@pytest.mark.parametrize("replace", [False, True])
def test_m4_proposition_1_in_symbols(replace):
    masses, x = sympy.symbols("p:6"), np.array(sympy.symbols("x:3"))
    batches = list(oracle.FunctionLaw(len, 3, 2, replace=replace).outcomes())
    design = bp.Table(batches, masses[: len(batches)], 3)
    first, second = moments(design)
    equation_3 = (second / np.outer(first, first) * np.outer(x, x)).sum() / 9
    field = sympy.QQ.frac_field(*masses, *x)
    assert field.from_sympy(variance(design, x)) == field.from_sympy(equation_3 - x.mean() ** 2)


@given(st.integers(1, 6), st.integers(1, 6))
def test_m5_uniform_sampling_has_inclusion_k_over_n(n, k):
    for design in bp.Multinomial([1] * n, k), bp.Uniform(n, min(k, n)):
        assert moments(design)[0].tolist() == [F(design.k, n)] * n


@given(tables)
def test_m6_the_constraints_are_necessary(design):
    assert meets_constraints(*moments(design), design.k)


def test_m6_the_constraints_are_not_sufficient():
    smallest = np.full(2, F(1, 2)), np.full((2, 2), F(1, 4))
    for question in (*smallest, 1, True), (*two_groups(F(1, 8), F(1, 4)), 3, False):
        assert meets_constraints(*question[:3])
        answer = oracle.feasibility(*question)
        assert not answer.feasible
        check_proof(answer, *question)


@given(st.lists(st.integers(0, 4), min_size=6, max_size=6))
def test_m7_m8_lemma_2_reduces_any_size_to_a_fixed_size(quarters):
    second = np.empty((3, 3), dtype=object)
    second[np.triu_indices(3)] = [F(q, 4) for q in quarters]
    second = np.where(np.tri(3), second.T, second)
    # Halving the pairs gives a fair share of feasible cases.
    second = (second + np.diag(second.diagonal())) / 2
    lifted = oracle.lift(second.diagonal(), second)
    free = oracle.feasibility(second.diagonal(), second, k=None)
    fixed = oracle.feasibility(lifted.first, lifted.second, k=3)
    assert free.feasible == fixed.feasible
    check_proof(fixed, lifted.first, lifted.second, 3)
    if fixed.feasible:
        dropped = [batch[batch < 3] for batch in fixed.witness.batches]
        assert (moments(bp.Table(dropped, fixed.witness.probabilities, 3))[1] == second).all()


@given(strategies.tables(max_n=4, fixed=False))
def test_m7_a_law_of_any_size_lifts_to_the_stated_moments(design):
    n, chances = design.n, design.law.listed
    filled = [[*batch, *(n + i for i in range(n) if i not in batch)] for batch in chances]
    first, second = moments(bp.Table(filled, list(chances.values()), 2 * n))
    lifted = oracle.lift(*moments(design))
    assert (lifted.first == first).all()
    assert (lifted.second == second).all()


@pytest.mark.parametrize(("n", "k"), list(product([2, 3], [1, 2, 3, 4])))
def test_m9_lemma_6_in_symbols(n, k):
    weights = np.array(sympy.symbols(f"w:{n}"))
    p = weights / weights.sum()
    due = k * (k - 1) * np.outer(p, p)
    np.fill_diagonal(due, k * p * (1 - p + k * p))
    assert not any(map(sympy.cancel, (moments(bp.Multinomial(weights, k))[1] - due).flat))


@pytest.mark.parametrize("n", range(1, 7))
def test_m9_identities_7_and_8_in_symbols(n):
    p, q, z = sympy.symbols("p q z")
    terms = [comb(n, i) * p**i * q ** (n - i) for i in range(n + 1)]
    for factor, due in [
        (lambda i: z**i, (p * z + q) ** n),
        (lambda i: i, n * p * (p + q) ** (n - 1)),
        (lambda i: i**2, n * p * (p + q) ** (n - 2) * (n * p + q)),
    ]:
        assert sympy.cancel(sum(factor(i) * term for i, term in enumerate(terms)) - due) == 0


def test_m9_the_printed_binomial_is_upside_down():
    assert sum(comb(i, 1) * F(1, 2) for i in range(2)) == F(1, 2) != (F(1, 2) + F(1, 2)) ** 1


@given(strategies.weights_and_sizes(max_n=5, decades=2))
def test_m11_any_inclusion_that_meets_the_constraints_has_a_design(case):
    inclusion, k = exact_capped(exactly(case[0]), case[1]), case[1]
    # Lay the items end to end, and take those under u, u + 1, …, for a uniform u.
    ends = inclusion.cumsum()
    cuts = sorted({0, 1, *(ends % 1)})
    batches = [np.searchsorted(ends, u + np.arange(k), side="right") for u in cuts[:-1]]
    design = bp.Table(batches, np.diff(cuts), len(ends))
    assert not design.law.replace
    assert (moments(design)[0] == inclusion).all()


def test_m12_proposition_5_as_printed_fails_once_the_cap_is_active():
    assert proposition_5(exactly(np.array([1, 2])), 2, as_printed=True) is None
    norms = exactly(np.array([1, 1, 1, 2]))
    assert objective(norms, proposition_5(norms, 3, as_printed=True)) == 9
    assert objective(norms, proposition_5(norms, 3, as_printed=False)) == F(17, 2)


@given(small_norms, st.data())
def test_m12_proposition_5_holds_for_the_items_that_are_not_capped(norms, data):
    k = data.draw(st.integers(1, len(norms)))
    due = np.array(proposition_5(norms, k, as_printed=False), dtype=float)
    assert_allclose(bp.capped_marginals(norms, k), due, rtol=1e-14)


def test_m13_zero_norms_spoil_uniqueness_and_positivity():
    assert objective([0, 0, 1], [F(1, 3), F(2, 3), 1]) == objective([0, 0, 1], [1, 0, 1]) == 1
    assert bp.capped_marginals([0, 1], 1).tolist() == [0, 1]


@given(strategies.weights_and_sizes(), st.data())
def test_m13_the_minimum_is_unique_with_k_positive_norms(case, data):
    norms, k = exactly(case[0]), case[1]
    other = exact_capped(
        exactly(data.draw(strategies.weights(min_n=len(norms), max_n=len(norms), zeros=False))), k
    )
    best = exact_capped(norms, k)
    assert objective(norms, other) > objective(norms, best) or (other == best).all()


def test_m14_an_item_with_a_share_under_one_in_k_can_be_capped():
    assert F(2, 7) < F(1, 3)
    assert bp.capped_marginals([1, 1, 2, 3], 3).tolist() == [0.5, 0.5, 1, 1]


@given(small_norms, st.data())
def test_m14_m15_lemmas_8_and_9(norms, data):
    k = data.draw(st.integers(1, len(norms)))
    found = bp.capped_marginals(norms, k)
    if k * norms[-1] <= norms.sum():
        assert_allclose(found, (k * norms / norms.sum()).astype(float), rtol=1e-14)
    else:
        assert_allclose(found, [*bp.capped_marginals(norms[:-1], k - 1), 1], rtol=1e-14)
        assert (found[k * norms > norms.sum()] == 1).all()


def test_m16_capped_marginals_can_lose_to_uniform_and_do_not_fix_the_variance():
    x = [1, -1, 2]
    assert variance(two_of_three(bp.capped_marginals(np.abs(x), 2)), x) == F(4, 9)
    assert variance(bp.Uniform(3, 2), x) == F(7, 18)
    assert variance(two_of_three([F(1, 3), 1, F(2, 3)]), x) == 0
    halves = [bp.Table(pairs, [0.5, 0.5], 4) for pairs in ([[0, 2], [1, 3]], [[0, 1], [2, 3]])]
    assert [variance(design, [1, 1, -1, -1]) for design in halves] == [0, 1]


@given(strategies.weights_and_sizes(max_n=5, zeros=False), st.data())
def test_m16_capped_marginals_are_optimal_for_orthogonal_vectors(case, data):
    norms, k = exactly(case[0]), case[1]
    rival = bp.Successive(
        data.draw(strategies.weights(min_n=len(norms), max_n=len(norms), zeros=False)), k
    )
    least = (objective(norms, exact_capped(norms, k)) - norms @ norms) / len(norms) ** 2
    assert variance(rival, np.diag(norms)) >= least


def test_m15_the_swap_in_lemma_9_has_its_indices_exchanged():
    norms, swapped = [1, 1, 3], [F(1, 2), F(1, 2), 1]
    assert objective(norms, swapped) == 13
    assert objective(norms, [1, F(1, 2), F(1, 2)]) == 21  # what the display adds up instead


def normaliser(kernel, given, k):
    """Z^A, by the paper's formula."""
    rest = [item for item in range(kernel.rows) if item not in given]
    if k == len(given):
        return 1
    shifted = kernel + sympy.diag(*[int(item in rest) for item in range(kernel.rows)])
    conditional = shifted.inv()[rest, rest].inv() - sympy.eye(len(rest))
    return (-conditional).charpoly().all_coeffs()[k - len(given)]


@given(strategies.kernels(min_n=2, max_n=4), st.data())
def test_m17_m18_the_k_dpps_inclusion_and_corrected_pairs(kernel, data):
    n = len(kernel)
    kernel, k = sympy.Matrix(kernel.astype(int)) + sympy.eye(n), data.draw(st.integers(2, n))
    _, second = moments(bp.KDPP(kernel.tolist(), k))
    total = normaliser(kernel, [], k)
    for items in map(list, [*combinations(range(n), 1), *combinations(range(n), 2)]):
        due = normaliser(kernel, items, k) / total * kernel[items, items].det()
        assert second[items[0], items[-1]] == F(due.p, due.q)


def test_m17_the_formula_is_undefined_for_duplicate_items():
    with pytest.raises(ValueError, match="not invertible"):
        normaliser(sympy.diag(sympy.ones(2), 1, 1), [0, 1], 3)


def test_m18_the_printed_pair_formula_gives_a_probability_of_2():
    kernel = sympy.diag(1, 2)
    both, none, one, other = (normaliser(kernel, items, 2) for items in ([0, 1], [], [0], [1]))
    assert both * none / (one * other) * kernel.det() == 2
    assert moments(bp.KDPP([[1, 0], [0, 2]], 2))[1][0, 1] == 1


@given(strategies.designs(["kdpp", "dual-volume"]))
def test_m19_pairs_are_negatively_dependent(design):
    first, second = moments(design)
    assert (second - np.diag(first) <= np.outer(first, first)).all()


@given(strategies.inputs("dual-volume"))
def test_m19_dual_volume_marginals_in_closed_form(case):
    matrix, k = sympy.Matrix(case[0].astype(int)), case[1]
    (dim, n), (first, second) = matrix.shape, moments(bp.DualVolume(*case))
    residual = sympy.eye(n) - matrix.T * (matrix * matrix.T).inv() * matrix
    for i in range(n):
        assert (1 - first[i]) * (n - dim) == residual[i, i] * (n - k)
    for i, j in combinations(range(n), 2):
        neither = 1 - first[i] - first[j] + second[i, j]
        assert neither * comb(n - dim, 2) == residual[[i, j], [i, j]].det() * comb(n - k, 2)


def test_m20_drawing_by_the_norms_does_not_give_the_capped_marginals():
    norms, capped = [1, 1, 2], [F(1, 2), F(1, 2), 1]
    assert moments(bp.Successive(norms, 2))[0].tolist() == [F(7, 12), F(7, 12), F(5, 6)]
    assert moments(bp.ConditionalPoisson(norms, 2))[0].tolist() == [F(3, 5), F(3, 5), F(4, 5)]
    law = bp.Successive(norms, 2).law
    assert oracle.bias(law, [[1], [-1], [2]], inclusion=capped, exact=True) == [F(5, 9) - F(2, 3)]


@given(strategies.weights_and_sizes(max_n=6))
def test_m20_fitted_weights_do(case):
    capped = bp.capped_marginals(*case)
    found = moments(bp.ConditionalPoisson.from_inclusion(capped))[0]
    assert_allclose(found.astype(float), capped, rtol=0, atol=1e-13)
