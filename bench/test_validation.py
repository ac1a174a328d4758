"""Validation's power beside Pearson's test, its false alarms, and its own cost for each draw."""

from functools import partial
from itertools import cycle

import numpy as np
import pytest
from scipy.stats import chi2

import batchproof as bp
from batchproof.checks.observations import Batches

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


def least_draws(power_at):
    """The fixed number of draws at which a test has the power, by bisection."""
    low, high = 1000, 10**6
    while high > 1.02 * low:
        middle = int(np.sqrt(low * high))
        low, high = (low, middle) if power_at(middle) >= POWER else (middle, high)
    return high


@pytest.mark.parametrize("items", [[0], [0, 1]], ids=["item", "pair"])
@pytest.mark.parametrize(
    ("n", "k"),
    [(12, 4), *(pytest.param(*size, marks=pytest.mark.slow) for size in [(16, 4), (20, 5)])],
)
def test_draws_to_catch_a_fault(benchmark, n, k, items):
    design, rng = bp.Uniform(n, k), np.random.default_rng(0)
    (batches, due, real), claim = tilted(design, items, 1.3), bp.Claim.of(design)

    def draws(count):
        return batches[rng.choice(len(real), count, p=real)]

    def pearsons_power(count):
        return pearson_rejects(rng.multinomial(count, real, 4 * RUNS), due, ALPHA).mean()

    def our_power(count):
        reports = (bp.validate_draws(draws(count), claim, alpha=ALPHA) for _ in range(RUNS))
        return np.mean([report.verdict == "fail" for report in reports])

    def stops_after():
        def sample(weights, k, rng, size):
            return draws(size)

        options = {"weights": np.ones(n), "k": k, "alpha": ALPHA, "tolerance": 0.002}
        report = bp.validate(bp.Sampler(sample, bulk=True), lambda w, k: claim, **options)
        assert report.verdict == "fail"
        return report.draws

    theirs, ours = (
        least_draws(pearsons_power),
        benchmark.pedantic(least_draws, (our_power,), rounds=1),
    )
    live = np.median([stops_after() for _ in range(10)])
    note = f"{ours:,} saved draws against {theirs:,}; a live sampler is stopped after {live:,.0f}"
    facts = {"size": len(due), "peer": "Pearson, in draws", "ratio": theirs / ours, "target": 3}
    benchmark.extra_info.update(facts, note=note)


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
    ready = cycle(list(design.sample(200_000, rng=0)))  # a sampler that costs next to nothing
    options = {"weights": weights, "k": k, "tolerance": 0.01, "trace": False}
    run = partial(bp.validate, lambda weights, k, rng: next(ready), lambda w, k: design, **options)
    run()
    report = benchmark.pedantic(run, rounds=5)
    each = benchmark.stats.stats.median / report.draws
    assert report.verdict == "pass"
    facts = {"size": n, "per": report.draws, "peer": "a 7 µs sampler", "ratio": 7e-6 / each}
    benchmark.extra_info.update(facts, target=5)
