"""Validation's power beside Pearson's test, its false alarms, and its own cost for each draw."""

import time
from functools import partial
from itertools import cycle

import numpy as np
import pytest
from scipy.stats import chi2

import batchproof as bp
from batchproof.validation.batches import Batches

ALPHA, POWER, RUNS = 1e-6, 0.9, 100


def tilted(design, items, factor):
    """The design's outcomes, and their probabilities with and without a tilt to these items."""
    law = bp.oracle.distribution(design.law)
    real = law.probabilities * np.where(
        np.isin(law.batches, items).sum(axis=1) == len(items), factor, 1
    )
    return law.batches, law.probabilities, real / real.sum()


def pearson_rejects(counts, due, alpha):
    expected = counts.sum(axis=-1, keepdims=True) * due
    return ((counts - expected) ** 2 / expected).sum(axis=-1) > chi2.isf(alpha, len(due) - 1)


def pearson_draws(due, real, rng):
    """The fixed number of draws at which Pearson's test has the power, by bisection."""
    low, high = 100, 10**8
    while high > 1.02 * low:
        middle = int(np.sqrt(low * high))
        power = pearson_rejects(rng.multinomial(middle, real, 4 * RUNS), due, ALPHA).mean()
        low, high = (low, middle) if power >= POWER else (middle, high)
    return high


@pytest.mark.parametrize("items", [[0], [0, 1]], ids=["item", "pair"])
@pytest.mark.parametrize(
    ("n", "k"),
    [(12, 4), *(pytest.param(*size, marks=pytest.mark.slow) for size in [(16, 4), (20, 5)])],
)
def test_draws_to_catch_a_fault(benchmark, n, k, items):
    design, rng = bp.Uniform(n, k), np.random.default_rng(0)
    (batches, due, real), claim = tilted(design, items, 1.3), bp.Claim.of(design)
    theirs = pearson_draws(due, real, rng)

    def caught_after():
        report = bp.validate_draws(
            batches[rng.choice(len(real), theirs, p=real)], claim, alpha=ALPHA
        )
        return report.draws if report.verdict == "fail" else np.inf

    stops = benchmark.pedantic(lambda: [caught_after() for _ in range(RUNS)], rounds=1)
    ours = np.quantile(stops, POWER, method="higher")
    assert ours < np.inf
    facts = {"size": len(due), "peer": "Pearson, in draws", "ratio": theirs / ours, "target": 3}
    benchmark.extra_info.update(facts, note=f"{ours:,.0f} draws against {theirs:,}")


@pytest.mark.parametrize("spread", [0, 2])
def test_false_alarms(benchmark, spread):
    """At alpha = 0.01. Pearson's test is only asymptotic, which shows where outcomes are rare."""
    design = bp.ConditionalPoisson(np.random.default_rng(0).lognormal(0, spread, 12), 4)
    claim, law = bp.Claim.of(design), bp.oracle.distribution(design.law)
    keys = Batches(law.batches, 12).keys
    order, runs = np.argsort(keys), [design.sample(2000, seed) for seed in range(3 * RUNS)]
    cells = (order[np.searchsorted(keys[order], Batches(run, 12).keys)] for run in runs)
    theirs = sum(
        pearson_rejects(np.bincount(c, minlength=len(keys)), law.probabilities, 0.01) for c in cells
    )

    def alarms():
        return sum(bp.validate_draws(run, claim, alpha=0.01).verdict == "fail" for run in runs)

    ours = benchmark.pedantic(alarms, rounds=1)
    assert ours <= 14  # which a rate of 0.01 exceeds less than once in a million runs
    benchmark.extra_info.update(size=len(keys), note=f"{ours} of {len(runs)}; Pearson {theirs}")


@pytest.mark.parametrize(("n", "k"), [(5, 2), (12, 4), (20, 5)])
def test_own_work_for_each_draw(benchmark, n, k):
    weights = np.arange(1.0, n + 1)
    design = bp.ConditionalPoisson(weights, k)
    ready = cycle(list(design.sample(200_000, rng=0)))
    options = {"weights": weights, "k": k, "tolerance": 0.01, "trace": False}
    run = partial(bp.validate, lambda weights, k, rng: next(ready), lambda w, k: design, **options)
    run()
    start = time.perf_counter()
    report = benchmark.pedantic(run, rounds=1)
    each = (time.perf_counter() - start) / report.draws
    assert report.verdict == "pass"
    facts = {"size": n, "per": report.draws, "peer": "a 7 µs sampler", "ratio": 7e-6 / each}
    benchmark.extra_info.update(facts, target=5)
