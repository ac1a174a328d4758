"""The bets behind every statistic, against the wealth as it is defined."""

import numpy as np
import pytest
from checks.tiny import SURE, close, every_count, seeds, tally
from scipy.special import expit, logit, logsumexp
from scipy.stats import binom

from batchproof.checks.betting import CENTRE, FORESEEN, GRID, WIDTH

PLACES = np.arange(-70, 71)
# The weights are divided by their sum over all whole numbers, to a part in a million.
TOTAL = (1 / (1 + (np.arange(-(10**5), 10**5) / WIDTH) ** 2)).sum() + 2 * WIDTH**2 / 10**5
LOG_WEIGHTS = -np.log(TOTAL * (1 + ((PLACES - CENTRE) / WIDTH) ** 2))


def log_wealth(values, mean, stake):
    return np.log(1 - stake + stake * np.array(values) / mean).sum()


def terms(values, mean):
    return LOG_WEIGHTS + [log_wealth(values, mean, expit(place * GRID)) for place in PLACES]


def evidence(values, max_count, mean, foreseen=None):
    stake = None if foreseen is None else np.array([foreseen])
    return tally(values, max_count).against_at_most(np.array([mean]), stake)[0]


@pytest.mark.parametrize("foreseen", [None, 0.1, 1e6])
@pytest.mark.parametrize(("draws", "chance"), [(1, 0.01), (12, 0.5), (200, 0.03), (200, 0.9)])
def test_an_e_value_has_a_mean_of_one_at_most(draws, chance, foreseen):
    every, chances = every_count(draws, max_count=3), binom.pmf(np.arange(draws + 1), draws, chance)
    means = np.full(draws + 1, 3 * chance)
    stakes = foreseen and np.full(draws + 1, foreseen)
    for bet in every.against_at_most, every.against_at_least:
        assert chances @ np.exp(bet(means, stakes)) <= 1


@pytest.mark.parametrize(
    ("hits", "misses", "max_count", "mean"),
    [(30, 70, 1, 0.1), (9, 1, 5, 2.0), (3, 997, 2, 1e-5), (560, 440, 1, 0.5), (40, 20, 0.5, 0.1)],
)
def test_two_values_win_what_the_stake_nearest_to_the_best_does(hits, misses, max_count, mean):
    values = [max_count] * hits + [0] * misses
    best = (np.mean(values) - mean) / (max_count - mean)  # Kelly's stake
    nearest = abs(PLACES * GRID - logit(best)).argmin()
    assert evidence(values, max_count, mean) == close(terms(values, mean)[nearest], rel=1e-5)


@seeds
def test_any_values_win_no_more_than_all_the_stakes_together(seed):
    values = np.random.default_rng(seed).integers(5, size=200)
    for mean in 0.3, 1, 1.4:
        assert 0 < evidence(values, 4, mean) <= logsumexp(terms(values, mean))


def test_draws_that_all_win_get_nearly_all_that_could_be_won():
    found = evidence([2] * 50, 2, 0.5)
    assert 0.9 * 50 * np.log(4) < found <= logsumexp(terms([2] * 50, 0.5))


@pytest.mark.parametrize("stake", [0.01, 0.2, 0.3, 0.9])
def test_a_foreseen_stake_shares_the_weight_with_the_grid(stake):
    values = [2] * 40 + [0] * 60
    alone, chosen = evidence(values, 2, 0.4), log_wealth(values, 0.4, stake)
    best = max(alone + np.log(1 - FORESEEN), chosen + np.log(FORESEEN))
    assert evidence(values, 2, 0.4, stake / 0.4) == close(best)


def test_no_count_that_would_be_evidence_is_passed_over():
    for max_count, chance in (1, 0.5), (3, 0.02), (0.25, 0.9):
        found = every_count(300, max_count).against_at_most(np.full(301, max_count * chance))
        hits = np.arange(301)
        errors = (hits - 300 * chance) / np.sqrt(300 * chance * (1 - chance))
        assert np.isfinite(found[errors > 3.5]).all()
        assert (found[errors < 1] == -np.inf).all()
        assert np.isfinite(found[errors > 2.01 / np.sqrt(1 - chance)]).all()


def test_an_impossible_mean_is_refuted_at_once():
    assert evidence([0, 0], 1, -1e-9) == np.inf
    assert evidence([0, 0], 1, 0.0) == -np.inf
    assert 100 < evidence([1] * 5 + [0] * 95, 1, 0.0) < np.inf


@seeds
def test_the_mirror_is_the_tally_of_what_is_missing(seed):
    values = np.random.default_rng(seed).integers(4, size=(30, 3))
    mirrored, missing = tally(values, 3).mirrored()[[2, 0]], tally(3 - values[:, [2, 0]], 3)
    for field in "draws", "sums", "squares", "ceilings":
        assert getattr(mirrored, field) == close(getattr(missing, field))
    means, stakes = np.full(3, 2.6), np.full(3, 0.9)
    due = tally(3 - values, 3).against_at_most(3 - means, stakes)
    assert tally(values, 3).against_at_least(means, stakes) == close(due)


@pytest.mark.parametrize(("chance", "margin"), [(0.3, 0.15), (0.02, 0.1)])
def test_a_mean_at_the_margin_is_seldom_shown_below_it_and_the_expected_one_mostly(chance, margin):
    """Each margin is five standard errors, at the variance that it has there."""
    every, expected = every_count(300), np.array([chance])
    variances = expected * (1 - expected)
    shown = np.array([every[[h]].shows_below(expected, margin, variances) for h in range(301)])
    assert binom.pmf(np.arange(301), 300, chance + margin) @ shown <= 0.01
    assert binom.pmf(np.arange(301), 300, chance) @ shown > 0.5
    stakes = np.full(301, 2 / 3 * margin / variances[0])
    assert (shown == (every.against_at_least(np.full(301, chance + margin), stakes) >= SURE)).all()
    assert not every[[0, 300]].shows_below(expected.repeat(2), margin, variances.repeat(2))


@pytest.mark.parametrize("among", [1, 30])
def test_an_interval_ends_where_the_evidence_is_just_enough(among):
    every = every_count(60, max_count=2)
    lows, highs = every.intervals(among)
    for chance in 0.02, 0.3, 0.8:
        misses = (2 * chance < lows) | (highs < 2 * chance)
        assert binom.pmf(np.arange(61), 60, chance) @ misses <= 0.01 / among
    assert (lows[0], highs[-1]) == (0, 2)
    some, lows, highs = every[np.arange(10, 51)], lows[10:51], highs[10:51]
    needed = np.log(2 * among / 0.01)
    assert (some.against_at_most(lows) >= needed).all()
    assert (some.against_at_most(lows + 1e-6) < needed).all()
    assert (some.against_at_least(highs + 1e-12) >= needed).all()
    assert (some.against_at_least(highs - 1e-6) < needed).all()
