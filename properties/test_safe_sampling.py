"""Safe sampling against the oracle's worst case. The poster's own claims are in claims/."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import batchproof as bp
from batchproof import oracle, strategies
from batchproof.oracle.lp.whole import cp  # cvxpy, or an error that says how to install it


@st.composite
def batches(draw, **options):
    box = draw(strategies.boxes(**options))
    return box, draw(st.integers(1, np.count_nonzero(box[1])))


@given(batches())
def test_the_value_is_the_worst_case_over_the_vertices(case):
    box, k = case
    safe = bp.safe_sampling(*box, k=k)
    assert safe.probabilities.sum() == pytest.approx(k, rel=1e-13)
    assert safe.probabilities.max() <= 1
    assert ((safe.probabilities == 0) == (box[1] == 0)).all()
    assert safe.value == pytest.approx(oracle.worst_case(safe.probabilities, *box), rel=1e-12)


@given(batches(max_n=5))
def test_cvxpy_finds_no_sampling_with_a_better_worst_case(case):
    box, k = case
    lower, upper, smoothness = (side[box[1] > 0] for side in box)
    ends = np.where(upper < np.inf, upper, lower)
    squares = np.vstack([[*product(*zip(lower, ends, strict=True))], np.diag(upper == np.inf)]) ** 2
    squares = squares[squares.any(axis=1)]
    p = cp.Variable(len(lower))
    worst = cp.max(squares / squares.sum(axis=1)[:, None] * smoothness @ cp.inv_pos(p))
    cp.Problem(cp.Minimize(worst), [p <= 1, cp.sum(p) == k]).solve()
    # The solver's point is made feasible and judged exactly, so its accuracy does not matter.
    rival = oracle.worst_case(bp.capped_marginals(p.value, k), lower, upper, smoothness)
    assert bp.safe_sampling(*box, k=k).value <= rival * (1 + 1e-12)


@given(batches(), st.data())
def test_tighter_bounds_never_hurt(case, data):
    (lower, upper, smoothness), k = case
    cuts = st.lists(st.sampled_from([0.1, 0.5, 1]), min_size=len(lower), max_size=len(lower))
    new_upper = lower + (np.minimum(upper, 99) - lower) * data.draw(cuts)
    new_lower = new_upper - (new_upper - lower) * data.draw(cuts)
    loose = bp.safe_sampling(lower, upper, smoothness, k).value
    assert bp.safe_sampling(new_lower, new_upper, smoothness, k).value <= loose * (1 + 1e-12)


@given(batches(), st.sampled_from([-900, 900]), st.sampled_from([-900, 900]))
def test_scale_does_not_matter(case, box_power, smoothness_power):
    (lower, upper, smoothness), k = case
    plain = bp.safe_sampling(lower, upper, smoothness, k)
    factor = 2.0**box_power
    scaled = bp.safe_sampling(lower * factor, upper * factor, smoothness * 2.0**smoothness_power, k)
    assert scaled.value / 2.0**smoothness_power == pytest.approx(plain.value, rel=1e-12)
    assert_allclose(scaled.probabilities, plain.probabilities, rtol=1e-12)


def test_capping_the_single_draw_is_not_the_best_batch():
    box = [0, 0, 0, 2], [1, 1, 2, 2], [1, 1, 1, 1]
    capped = bp.capped_marginals(bp.safe_sampling(*box).probabilities, 3)
    assert oracle.worst_case(capped, *box) == pytest.approx(5 / 4)
    better = oracle.worst_case(np.array([16, 16, 22, 27]) / 27, *box)
    assert bp.safe_sampling(*box, k=3).value < better == pytest.approx(59 / 48)


@pytest.mark.parametrize("method", ["cauchy-schwarz", "gram", "sgd"])
@given(matrix=strategies.vectors(4, max_dim=4), seed=st.integers(0, 2**32), informed=st.booleans())
def test_true_gradients_stay_inside_the_bounds(method, matrix, seed, informed):
    rng = np.random.default_rng(seed)
    b, x, norms = (
        rng.normal(size=4),
        rng.normal(size=matrix.shape[1]),
        np.linalg.norm(matrix, axis=1),
    )

    def gradient():
        return (matrix @ x - b) * norms if method == "sgd" else matrix.T @ (matrix @ x - b)

    is_gram = method == "gram"
    bounds = (
        bp.ExampleBounds(matrix) if method == "sgd" else bp.CoordinateBounds(matrix, gram=is_gram)
    )
    if informed:
        bounds.observe(slice(None), gradient())
    for index in rng.integers(len(bounds.lower), size=12):
        size, before, widths = rng.normal(0, 0.1), gradient(), bounds.upper.copy()
        if method == "sgd":
            x += size * matrix[index]
            bounds.step(index, size * matrix[index], matrix[index] @ x - b[index])
            drift = abs(size) * norms[index] * norms**2
        else:
            x[index] += size
            bounds.step(index, size, before[index])
            gram = matrix.T @ matrix
            drift = abs(
                size * (gram[index] if is_gram else np.sqrt(gram.diagonal() * gram[index, index]))
            )
        true = abs(gradient())
        assert (np.maximum(bounds.lower - true, true - bounds.upper) <= 1e-10).all()
        assert_allclose([bounds.lower[index], bounds.upper[index]], true[index], atol=1e-10)
        assert_allclose(np.delete(bounds.upper, index), np.delete(widths + drift, index))
        if bounds.upper.any():
            due = np.where(bounds.norms > 0, bounds.norms**2, 1)
            worst = oracle.worst_case(
                bounds.sampling().probabilities, bounds.lower, bounds.upper, due
            )
            assert bounds.sampling().value == pytest.approx(worst, rel=1e-9)


def test_bounds_give_a_batch_and_never_draw_a_column_of_zeros():
    safe = bp.CoordinateBounds([[0, 0.5, 0.5, 0.25]]).sampling(k=2)
    assert_allclose(safe.probabilities, np.array([0, 8, 8, 2]) / 9)


def test_with_no_lower_bounds_a_batch_is_the_capped_smoothness():
    safe = bp.safe_sampling([0, 0, 0], [1, 2, np.inf], [1, 1, 9], k=2)
    assert (safe.probabilities.tolist(), safe.value) == (pytest.approx([0.5, 0.5, 1]), 9)
