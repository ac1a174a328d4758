"""Validation's power beside exact and χ² tests, its false alarms, and its cost for each draw."""

from functools import partial
from itertools import cycle

import numpy as np
import pytest
from scipy.stats import binom, chi2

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


def bonferroni_rejects(counts, members, due):
    """Exact binomial tests of every item and pair. A row of `members` has an outcome's."""
    hits, draws, chances = counts @ members, counts.sum(axis=1, keepdims=True), due @ members
    tails = np.minimum(binom.cdf(hits, draws, chances), binom.sf(hits - 1, draws, chances))
    return 2 * members.shape[1] * tails.min(axis=1) <= ALPHA


def least_draws(power_at, low=1000, high=10**5):
    """The fixed number of draws at which a test has the power, by bisection."""
    while high > 1.04 * low:
        middle = int(np.sqrt(low * high))
        low, high = (low, middle) if power_at(middle) >= POWER else (middle, high)
    return high


@pytest.mark.slow
@pytest.mark.parametrize("items", [[0], [0, 1]], ids=["item", "pair"])
@pytest.mark.parametrize(("n", "k"), [(12, 4), (20, 5)])
def test_draws_to_catch_a_fault(benchmark, n, k, items):
    design, rng = bp.Uniform(n, k), np.random.default_rng(0)
    (batches, due, real), claim = tilted(design, items, 1.3), bp.Claim.of(design)

    def draws(count):
        return batches[rng.choice(len(real), count, p=real)]

    counts = Batches(batches, n).counts
    low, high = np.triu_indices(n)
    members = counts[:, low] * counts[:, high]

    def exact_power(count):
        return bonferroni_rejects(rng.multinomial(count, real, 4 * RUNS), members, due).mean()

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

    theirs = least_draws(exact_power)
    ours = benchmark.pedantic(least_draws, (our_power, theirs / 2, 2 * theirs), rounds=1)
    live = np.median([stops_after() for _ in range(10)])
    note = f"{ours:,} saved draws against {theirs:,}; a live sampler is stopped after {live:,.0f}"
    facts = {"size": len(due), "peer": "Bonferroni, in draws", "ratio": theirs / ours}
    benchmark.extra_info.update(facts, note=note)


FACTORS = {
    "scattered": lambda n, rng: rng.choice([0.8, 1.2], n),
    "a stretch": lambda n, rng: np.where(np.arange(n) < n // 16, 0.8, 1),
    "ten items": lambda n, rng: np.where(rng.permutation(n) < 10, 5, 1),
}


@pytest.mark.slow
@pytest.mark.parametrize("fault", FACTORS)
def test_draws_to_catch_a_fault_among_many_items(benchmark, fault):
    """χ² on the items' counts is valid here only because the draws in a batch are independent."""
    n, k, rng = 50_000, 256, np.random.default_rng(0)
    real, claim = bp.Multinomial(FACTORS[fault](n, rng), k), bp.Multinomial(np.ones(n), k)

    def chi_squares_power(count):
        counts = rng.multinomial(count * k, real.inclusion() / k, RUNS)
        return pearson_rejects(counts, np.full(n, 1 / n), ALPHA).mean()

    def our_power(count):
        reports = (bp.validate_draws(real.sample(count, rng), claim) for _ in range(20))
        return np.mean([report.verdict == "fail" for report in reports])

    theirs = least_draws(chi_squares_power, 30, 8000)
    ours = benchmark.pedantic(least_draws, (our_power, 30, 8000), rounds=1)
    facts = {"size": n, "peer": "χ² on item counts, in draws", "ratio": theirs / ours}
    benchmark.extra_info.update(facts, note=f"{ours:,} batches against {theirs:,}")


@pytest.mark.parametrize("spread", [pytest.param(0, marks=pytest.mark.slow), 2])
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
