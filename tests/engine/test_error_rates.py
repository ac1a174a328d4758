"""The promises of a verdict, measured; and for each family of tests, a fault that it alone sees."""

from itertools import combinations

import numpy as np
import pytest
from scipy.stats import binom

import batchproof as bp
from batchproof.checks.betting import Tally
from batchproof.checks.moments import Items
from batchproof.checks.observations import Batches

RUNS = 200


def at_most(rate):
    """A count that RUNS runs exceed with probability 1e-6, if each counts at this rate."""
    return binom.isf(1e-6, RUNS, rate)


@pytest.mark.slow
@pytest.mark.parametrize(
    "design",
    [
        bp.Successive([1, 2, 3, 4, 5], 2),
        bp.ConditionalPoisson([1e-4, 1e-3, 1, 1, 1e3], 2),
        bp.Multinomial([1e-3, 1, 5], 4),
    ],
    ids=repr,
)
@pytest.mark.parametrize("size", [5, 3000])
def test_false_alarms_stay_under_alpha(design, size):
    claim = bp.Claim.of(design)
    reports = [bp.validate_draws(design.sample(size, rng=s), claim, alpha=0.1) for s in range(RUNS)]
    assert sum(report.verdict == "fail" for report in reports) <= at_most(0.1)


@pytest.mark.slow
def test_false_alarms_stay_under_alpha_at_the_edge_of_allow():
    claim = bp.Table([[0, 1], [2, 3]], [0.5, 0.5], 4)
    strays = bp.Table([[0, 1], [2, 3], [0, 2]], [0.45, 0.5, 0.05], 4)

    def failures(allow):
        draws = (strays.sample(3000, rng=seed) for seed in range(RUNS))
        return sum(
            bp.validate_draws(d, claim, alpha=0.1, allow=allow).verdict == "fail" for d in draws
        )

    assert failures(allow=0.05) <= at_most(0.1)
    assert failures(allow=0.01) == RUNS


@pytest.mark.slow
def test_false_alarms_stay_under_alpha_over_a_whole_search():
    def uniform(weights, k, rng):
        return rng.permutation(len(weights))[:k]

    options = {"alpha": 0.2, "tolerance": 0.3, "inputs": bp.Inputs(max_n=3), "trace": False}
    reports = [bp.validate(uniform, "uniform", seed=seed, **options) for seed in range(RUNS)]
    assert sum(report.verdict == "fail" for report in reports) <= at_most(0.2)


@pytest.mark.slow
def test_an_error_past_the_tolerance_seldom_passes():
    off = bp.Table([[0], [1]], [0.5201, 0.4799], 2)
    claim = bp.Claim([0.5, 0.5], size=1)
    reports = [bp.validate_draws(off.sample(15_000, rng=seed), claim) for seed in range(RUNS)]
    assert sum(report.verdict == "pass" for report in reports) <= at_most(0.01)


@pytest.mark.parametrize("draws", [1, 7, 300])
@pytest.mark.parametrize("mean", [1e-6, 0.03, 0.5, 0.99])
def test_the_bets_are_fair_by_exact_summation(draws, mean):
    hits = np.arange(draws + 1.0)
    tally = Tally(np.full_like(hits, draws), hits, hits, np.ones_like(hits))
    for against in tally.against_at_most, tally.against_at_least:
        assert (
            np.exp(against(np.full_like(hits, mean)) + binom.logpmf(hits, draws, mean)).sum() <= 1
        )


def parity_table(n, tilt):
    """Subsets of any size, tilted by their parity. For n > 2 no inclusion or pair shows it."""
    subsets = [subset for size in range(n + 1) for subset in combinations(range(n), size)]
    return bp.Table(subsets, [(1 + tilt * (-1) ** len(subset)) / 2**n for subset in subsets], n)


@pytest.mark.parametrize(
    ("real", "claimed", "kind"),
    [
        (bp.Successive([1, 2, 3, 4, 5], 2), bp.Claim(np.arange(1, 6) / 7.5, size=2), "inclusion"),
        (
            bp.Table(list(combinations(range(4), 2)), np.array([5, 4, 4, 4, 4, 5]) / 26, 4),
            bp.Claim([0.5] * 4, size=2, pairs=bp.Uniform(4, 2).moments().second),
            "pair",
        ),
        (parity_table(3, 0.998), parity_table(3, 1), "outcome"),
        (parity_table(9, 0.15), parity_table(9, 0), "law"),
    ],
)
def test_each_family_catches_its_fault(real, claimed, kind):
    report = bp.validate_draws(real.sample(100_000, rng=0), claimed)
    assert report.verdict == "fail"
    assert report.finding.kind == kind


def test_the_last_look_catches_what_the_bets_do_not_yet():
    draws = np.random.default_rng(0).permutation([[0]] * 5290 + [[1]] * 4710)  # 5.8 standard errors
    claim = bp.Claim([0.5, 0.5], size=1)
    bets = Items(claim.inclusion, max_count=1, origin="", allow=0)
    bets.add(Batches(draws, 2))
    assert bets.evidence().max() < np.log(1e6)
    assert bp.validate_draws(draws, claim).verdict == "fail"


def test_a_rare_stray_outcome_is_judged_by_its_rate():
    claim = bp.Table([[0, 1], [2, 3]], [0.5, 0.5], 4)
    draws = claim.sample(200_000, rng=0)
    draws[77_777] = [0, 2]
    assert bp.validate_draws(draws, claim).verdict == "pass"
    assert bp.validate_draws(draws, claim, allow=0, alpha=0.1).verdict == "fail"
