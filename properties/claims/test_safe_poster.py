"""Stich, Raj and Jaggi, "Safe Adaptive Importance Sampling". docs/claims.md has the table."""

from fractions import Fraction as F
from itertools import product

import numpy as np
import pytest
import sympy
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import batchproof as bp
from batchproof import oracle, strategies
from batchproof.impls import kernels
from batchproof.oracle.arithmetic import exactly


def fractions(*values):
    return np.array([F(value) for value in values])


def promised(v, p, c, smoothness):
    """E[τ]: the progress that smoothness guarantees."""
    return c @ c / v - (smoothness * c**2 / p).sum() / (2 * v**2)


def achieved(v, p, gradient, curvature):
    """The expected progress on a quadratic whose Hessian has this diagonal."""
    steps = gradient / (v * p)
    return p @ (steps * gradient - curvature * steps**2 / 2)


@st.composite
def points_in_boxes(draw):
    lower, upper, smoothness = draw(strategies.boxes())
    places = st.lists(st.sampled_from([0, 0.25, 1]), min_size=len(lower), max_size=len(lower))
    gradient = lower + (np.minimum(upper, 99) - lower) * draw(places)
    assume(gradient.any())
    return lower, upper, smoothness, gradient


def test_s1_read_as_a_product_the_progress_bound_is_false():
    x = gradient = 2  # of f = x²/2, with v = p = L = 1
    assert x**2 / 2 - (x - gradient) ** 2 / 2 < gradient**2 * gradient**2 / 2


@given(strategies.kernels(), st.data(), st.fractions(-3, 3), st.integers(0, 2))
def test_s1_with_the_minus_sign_it_holds(hessian, data, rate, slack):
    hessian, i = exactly(hessian), data.draw(st.integers(0, len(hessian) - 1))
    x = exactly(data.draw(strategies.vectors(len(hessian), max_dim=1)))[:, 0]
    gradient, moved = (hessian @ x)[i], x.copy()
    moved[i] -= rate * gradient  # rate stands for 1 / (v·p_i)
    tau = rate * gradient**2 - (hessian[i, i] + slack) * (rate * gradient) ** 2 / 2
    assert (x @ hessian @ x - moved @ hessian @ moved) / 2 >= tau


def test_s2_the_minimum_over_p_is_unbounded():
    ones = fractions(1, 1)
    found = [promised(2, fractions(p, 1 - p), ones, ones) for p in (F(1, 2), F(1, 10), F(1, 100))]
    assert found == [F(1, 2), F(-7, 18), F(-1151, 99)]


@given(points_in_boxes(), st.data())
def test_s2_s3_safe_sampling_is_best_in_the_worst_case_of_relative_progress(case, data):
    *box, gradient = case
    safe, live = bp.safe_sampling(*box), box[1] > 0
    progress = promised(safe.value, safe.probabilities[live], gradient[live], box[2][live])
    assert progress >= gradient @ gradient / (2 * safe.value) * (1 - 1e-12)
    rival = exactly(data.draw(strategies.weights(min_n=len(live), max_n=len(live))))
    assert oracle.worst_case(rival / rival.sum(), *box) >= safe.value * (1 - 1e-12)


def test_s3_it_is_not_best_for_absolute_progress():
    safe, ones = bp.safe_sampling([1, 2], [2, 3], [1, 1]), fractions(1, 1)
    corners = [fractions(*corner) for corner in product([1, 2], [2, 3])]
    assert min(promised(safe.value, safe.probabilities, c, ones) for c in corners) == 5 / 4
    assert min(promised(F(9, 5), fractions(1, 2) / 3, c, ones) for c in corners) == F(25, 18)


def test_s4_a_biased_step_beats_the_optimal_one():
    gradient, p, ones = fractions(1, 2), fractions(1, 2) / 3, fractions(1, 1)
    assert achieved(F(9, 5), p, gradient, ones) == F(25, 18)
    assert p @ (gradient**2 / 2) == F(3, 2)  # the step 1 / L_i


@given(points_in_boxes(), st.data(), st.floats(0.1, 100))
def test_s4_s7_tight_bounds_give_the_best_unbiased_step(case, data, v):
    *_, smoothness, gradient = case
    safe, scores = bp.safe_sampling(gradient, gradient, smoothness), smoothness**0.5 * gradient
    assert_allclose(safe.probabilities, scores / scores.sum(), rtol=1e-13)
    assert safe.value == pytest.approx(scores.sum() ** 2 / (gradient @ gradient), rel=1e-13)
    rival = data.draw(strategies.weights(min_n=len(scores), max_n=len(scores), zeros=False))
    best = gradient @ gradient / (2 * safe.value)
    assert promised(v, rival / rival.sum(), gradient, smoothness) <= best * (1 + 1e-12)


@given(points_in_boxes())
def test_s5_the_value_lies_between_the_optimal_one_and_the_trace(case):
    lower, upper, smoothness, gradient = case
    optimal = (smoothness**0.5 @ gradient) ** 2 / (gradient @ gradient)
    value = bp.safe_sampling(lower, upper, smoothness).value
    assert optimal * (1 - 1e-13) <= value <= smoothness.sum() * (1 + 1e-13)


def test_s6_real_progress_can_be_less_than_importance_samplings():
    gradient, curvature = fractions(3, 2), fractions(1, 4)
    safe = bp.safe_sampling(gradient, gradient, [4, 4])
    assert achieved(safe.value, safe.probabilities, gradient, curvature) == pytest.approx(
        4901 / 4000
    )
    assert achieved(8, fractions(1, 1) / 2, gradient, curvature) == F(79, 64) > F(4901, 4000)


@given(strategies.boxes())
def test_s6_the_guarantee_is_strictly_better_unless_the_box_holds_a_multiple_of_root_l(box):
    lower, upper, smoothness = box
    is_tied = upper.all() and max(lower / smoothness**0.5) <= min(upper / smoothness**0.5)
    assert (bp.safe_sampling(*box).value == pytest.approx(smoothness.sum(), rel=1e-12)) == is_tied


def test_s8_no_information_does_not_give_uniform_sampling():
    box = [0, 0], [np.inf, np.inf], [1, 4]
    assert (bp.safe_sampling(*box).value, oracle.worst_case([0.5, 0.5], *box)) == (5, 8)


@given(strategies.weights(zeros=False))
def test_s8_no_information_gives_fixed_importance_sampling(smoothness):
    safe = bp.safe_sampling(0 * smoothness, np.inf * smoothness, smoothness)
    assert_allclose(safe.probabilities, smoothness / smoothness.sum(), rtol=1e-13)
    assert safe.value == pytest.approx(smoothness.sum(), rel=1e-13)


@pytest.mark.parametrize("n", [10, 1000, 30_000])
@pytest.mark.parametrize("spread", [0.1, 1, 20])
def test_s9_it_takes_a_logarithmic_number_of_linear_passes(n, spread, monkeypatch):
    passes, one_pass = [], kernels.clipping.clipped_sums
    monkeypatch.setattr(
        kernels.clipping, "clipped_sums", lambda *a: passes.append(0) or one_pass(*a)
    )
    lower, width, smoothness = np.random.default_rng(n).lognormal(0, spread, size=(3, n))
    bp.safe_sampling(lower, lower + width, smoothness)
    assert 0 < len(passes) <= 4 * np.log2(n)


A, X, B, GAMMA = (
    sympy.Matrix(3, 2, sympy.symbols("a:6")),
    sympy.Matrix(sympy.symbols("x:2")),
    sympy.Matrix(sympy.symbols("b:3")),
    sympy.Symbol("gamma"),
)


def change(function, direction):
    """How the gradient of a function of X changes over the step γ·direction."""
    gradient = sympy.Matrix([function]).jacobian(X).T
    return (
        gradient.subs(zip(X, X + GAMMA * direction, strict=True), simultaneous=True) - gradient
    ).expand()


def test_s10_the_coordinate_descent_identity_in_symbols():
    residual = A @ X - B
    for j in range(2):
        assert (
            change(residual.dot(residual) / 2, sympy.eye(2)[:, j])
            == (GAMMA * A.T @ A[:, j]).expand()
        )


def test_s11_the_sgd_identity_needs_a_step_along_the_example():
    for i, j in product(range(3), range(2)):
        loss, due = (
            (A[i, :].dot(X) - B[i]) ** 2 / 2,
            (GAMMA * A[i, :].dot(A[j, :]) * A[i, :].T).expand(),
        )
        assert change(loss, sympy.eye(2)[:, j]) != due
        assert change(loss, A[j, :].T) == due


@pytest.mark.parametrize("kind", [bp.CoordinateBounds, bp.ExampleBounds])
def test_s12_the_bounds_keep_nothing_larger_than_a_vector(kind):
    bounds = kind(np.ones((40, 40)))
    assert max(np.size(value) for value in vars(bounds).values()) == 40


def test_s13_example_3_1():
    gradient, ones = fractions(2, 2), fractions(1, 1)

    def expected_loss(weights):
        p = weights / weights.sum()
        return 4 - achieved((gradient**2 / p).sum() / 8, p, gradient, ones)

    losses = [expected_loss(fractions(*weights)) for weights in [(1, 1), (2, 3), (1, 2)]]
    assert losses == [2, F(52, 25), F(20, 9)]
    safe = bp.safe_sampling([1, 2], [2, 3], [1, 1])
    assert (safe.probabilities.tolist(), safe.value) == ([0.5, 0.5], 2)
