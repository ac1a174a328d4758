"""Bad input gets one error type, with a message that names the cause."""

import numpy as np
import pytest

import batchproof as bp


def first(weights, k, rng):
    return range(k)


@pytest.mark.parametrize("build", [bp.Successive, bp.ConditionalPoisson, bp.capped_marginals])
@pytest.mark.parametrize(
    ("weights", "k", "cause"),
    [
        ([1, -2, 3], 1, r"\[1\] is -2.*negative"),
        ([1, 2, np.nan], 1, r"\[2\] is nan.*finite"),
        ([np.inf, 2], 1, r"\[0\] is inf.*finite"),
        ([1, 0, 0], 2, "1 positive entries, but a batch needs 2"),
        ([1, 2], 3, "k is 3, but there are only 2 items"),
        ([1, 2], 0, "k must be a whole number, at least 1"),
        ([1, 2], 1.5, "k must be a whole number"),
        ([], 1, "not be empty"),
        ([[1, 2]], 1, r"1 dimension.*\(1, 2\)"),
        (["a"], 1, "real numbers"),
        ([1, None], 1, "real numbers"),
        ([1j], 1, "real numbers"),
    ],
)
def test_weights(build, weights, k, cause):
    with pytest.raises(bp.InputError, match=cause):
        build(weights, k)


@pytest.mark.parametrize(
    ("kernel", "cause"),
    [
        ([[1, 2, 3]], "square"),
        ([[2, 1], [0, 2]], r"kernel\[0, 1\] is 1.*symmetric"),
        ([[1, 2], [2, 1]], "positive semidefinite"),
        ([[-1, 0], [0, 1]], "positive semidefinite"),
        ([[0, 1], [1, 1]], "positive semidefinite"),
        (1.9 * np.eye(3) - 0.9, "eigenvalue -0.8"),
        ([[1, 1], [1, 1]], "rank 1"),
        (np.zeros((2, 2)), "rank 0"),
    ],
)
def test_kernels(kernel, cause):
    with pytest.raises(bp.InputError, match=cause):
        bp.KDPP(kernel, 2)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: bp.Multinomial([0, 0], 1), "0 positive"),
        (lambda: bp.Table([[0, 5]], [1], 3), r"batches\[0\]\[1\] is 5"),
        (lambda: bp.Table([[0], [1]], [0.5, 0.4], 3), "sum to 0.9"),
        (lambda: bp.Table([[0]], [0.5, 0.5], 3), "one batch for each of 2"),
        (lambda: bp.Uniform(3, 2).variance(np.ones((2, 2))), "2 rows"),
        (lambda: bp.Uniform(3, 2).sample(-1), "size must be"),
        (lambda: bp.Uniform(3, 2).sample(rng="x"), "rng must be"),
        (lambda: bp.Uniform(10**6, 2).moments(), "limit is 20,000"),
        (lambda: bp.oracle.moments(bp.Uniform(3, 2)), "design.law"),
        (lambda: bp.oracle.moments(bp.oracle.FunctionLaw(lambda s: -1, 2, 1)), r"mass\(\(0,\)\)"),
        (lambda: bp.oracle.moments(bp.oracle.FunctionLaw(lambda s: 0, 2, 1)), "add up to 0"),
        (lambda: bp.safe_sampling([1, 3], [2, 2], [1, 1]), r"upper\[1\] is 2.*at least lower"),
        (lambda: bp.safe_sampling([-1], [2], [1]), r"lower\[0\] is -1"),
        (lambda: bp.safe_sampling([1], [np.nan], [1]), r"upper\[0\] is nan"),
        (lambda: bp.safe_sampling([1], [2], [0]), r"smoothness\[0\] is 0"),
        (lambda: bp.safe_sampling([1], [2, 3], [1]), "1, 2 and 1 entries"),
        (lambda: bp.safe_sampling([0], [0], [1]), "nothing to draw"),
        (lambda: bp.safe_sampling([0, 0], [0, 1], [1, 1], k=2), "1 positive"),
        (lambda: bp.oracle.feasibility([1, 1], [[1, 1], [0, 1]], 2), r"second\[0, 1\] is 1"),
        (lambda: bp.oracle.feasibility([1], np.eye(2), 1), r"1 entries.*\(2, 2\)"),
        (lambda: bp.oracle.feasibility(np.ones(60), np.eye(60), 30), "limit is 1,000,000,000"),
        (lambda: bp.Sampford([1.5, 0.5]), r"inclusion\[0\] is 1.5"),
        (lambda: bp.Sampford([0.5, 0.6]), "sums to 1.1"),
        (lambda: bp.Uniform(0, 1), "n must be"),
        (lambda: bp.Multinomial([1], 0), "k must be"),
        (lambda: bp.Table([[0]], [-1], 1), r"probabilities\[0\]"),
        (lambda: bp.capped_marginals([-1], 1), r"norms\[0\]"),
        (lambda: bp.DualVolume(np.eye(2), 1), "Raise k"),
        (lambda: bp.DualVolume([[np.nan]], 1), r"matrix\[0, 0\]"),
        (lambda: bp.KDPP.from_features([[np.nan]], 1), r"features\[0, 0\]"),
        (lambda: bp.oracle.FunctionLaw(None, 1, 1), "function of an outcome"),
        (lambda: bp.oracle.FunctionLaw(len, 2, 3), "only 2 items"),
        (lambda: bp.oracle.FunctionLaw(lambda s: "a", 1, 1).mass((0,)), "finite number"),
        (lambda: bp.oracle.FunctionLaw(lambda s: np.inf, 1, 1).mass((0,)), "finite number"),
        (lambda: bp.oracle.worst_case([1], [0, 0], [1, 1], [1, 1]), "the box has 2"),
        (lambda: bp.oracle.worst_case(*np.ones((4, 17))), "131,072"),
        (lambda: bp.Claim([0.5, 0.6], size=1), "sums to 1.1"),
        (lambda: bp.Claim([1.5, 0.5], size=2), r"inclusion\[0\] is 1.5"),
        (lambda: bp.validate(first, "sucessive"), "Choose from: uniform"),
        (lambda: bp.validate(first, 3), "lambda weights, k"),
        (lambda: bp.validate(first, lambda weights, k: None), "a design or a Claim"),
        (lambda: bp.validate(None, "uniform"), "cannot be called"),
        (lambda: bp.validate(first, "uniform", alpha=2), "alpha must be"),
        (lambda: bp.validate(first, "uniform", alhpa=0.1), "no option 'alhpa'"),
        (lambda: bp.validate(first, "successive", weights=[1, 0], k=2), "1 positive"),
        (lambda: bp.validate(first, "successive", inputs=[1, 2]), r"\(weights, k\) pairs"),
        (lambda: bp.validate_draws([], bp.Uniform(3, 2)), "empty"),
    ],
)
def test_calls(call, cause):
    with pytest.raises(bp.InputError, match=cause):
        call()
