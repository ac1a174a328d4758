"""learn_dpp beside the paper's recipe, and the optimal design beside learn_dpp."""

from functools import partial

import gradients
import numpy as np
import pytest
import recipe
from scipy.stats import gmean

import batchproof as bp

pytestmark = pytest.mark.usefixtures("one_thread")


def real_gradients(name, seed):
    return gradients.after_training(*gradients.real_data(name), np.random.default_rng(seed))


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.slow) for name in gradients.REAL]
)
def test_learn_dpp(versus, name):
    vectors = real_gradients(name, seed=1)

    def check(learned, kernel):
        # Both stop at a local minimum, so they are equal only to about a percent.
        assert learned.variance(vectors) <= 1.01 * bp.KDPP(kernel, 5).variance(vectors)

    peers = {"the paper's recipe": partial(recipe.learn_kernel, vectors, 5)}
    versus(partial(bp.learn_dpp, vectors, 5), peers, check=check, size=30, target=5)


@pytest.mark.slow
def test_optimal_design(benchmark):
    problems = [real_gradients(name, seed) for name in gradients.REAL for seed in (1, 2, 3)]
    designs = benchmark.pedantic(lambda: [bp.optimal_design(x, 5) for x in problems], rounds=1)
    gains = [
        bp.learn_dpp(x, 5).variance(x) / d.variance(x)
        for x, d in zip(problems, designs, strict=True)
    ]
    assert min(gains) >= 1
    facts = {"size": 30, "per": len(problems), "peer": "learn_dpp, in variance", "target": 3}
    benchmark.extra_info.update(
        facts, ratio=float(gmean(gains)), note=f"least gain {min(gains):.2f}"
    )


@pytest.mark.parametrize("n", [300, 1000, pytest.param(10_000, marks=pytest.mark.slow)])
def test_compare(benchmark, n):
    vectors = np.random.default_rng(n).normal(size=(n, 64))
    result = benchmark.pedantic(bp.compare, (vectors, 32), rounds=1)
    best, *others = result.designs
    assert best.name == "optimal"
    assert all(0.9 < row.ratio < 1.2 for row in others)  # weights cannot gain much on noise
    benchmark.extra_info.update(size=n)


@pytest.mark.parametrize("n", [10**4, pytest.param(10**5, marks=pytest.mark.slow)])
def test_systematic_variance(versus, n):
    rng = np.random.default_rng(n)
    inclusion, vectors = bp.capped_marginals(rng.lognormal(size=n), 256), rng.normal(size=(n, 16))
    exact = bp.Systematic(inclusion).law.exact_inclusion

    def check(found, theirs):
        assert found == pytest.approx(theirs, rel=1e-9)

    peers = {"in Fractions": lambda: bp.Systematic(exact).variance(vectors)}
    versus(lambda: bp.Systematic(inclusion).variance(vectors), peers, check=check, size=n, growth=1)
