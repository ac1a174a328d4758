"""Bounded quantities: their totals, their evidence, and the limits that a pass puts on them."""

from itertools import combinations, combinations_with_replacement

import numpy as np
import pytest
from checks.tiny import (
    SURE,
    batches,
    both_ways,
    close,
    counts,
    fed,
    in_units,
    law,
    random_lists,
    seeds,
    strongest,
    tally,
)
from scipy.stats import binom

from batchproof.checks.check import surprise
from batchproof.checks.means import Estimate
from batchproof.checks.moments import MAX_COUNTED, Items, Pairs, Places, Sizes
from batchproof.checks.observations import Batches
from batchproof.findings import Finding


def coin(chance, hits, draws, allow=0.0, max_count=1):
    """One item, which so many batches are full of. The others are empty."""
    rows = (np.arange(draws) >= hits).astype(int)[:, None].repeat(max_count, axis=1)
    check = Items(np.array([chance * max_count]), max_count, "a test", allow)
    return fed(check, Batches(rows, 1))


def has_totals(check, lists, n, values):
    fed(check, batches(lists[:7], n), batches(lists[7:], n))
    values = np.array(values, dtype=float)
    assert check.draws == len(lists)
    assert check.sums == close(values.sum(axis=0))
    assert check.squares == close((values**2).sum(axis=0))
    assert (values <= check.ceilings).all()


@seeds
@pytest.mark.parametrize(("n", "repeats"), [(5, False), (5, True), (41, True)])
def test_items_are_counted(seed, n, repeats):
    lists = random_lists(np.random.default_rng(seed), 20, 5, 4, repeats, ragged=True)
    lists = [[item * (n // 4) for item in batch] for batch in lists] + [[0] * (1 + repeats)]
    check = Items(np.full(n, 2 / n), 4 if repeats else 1, "", 0)
    has_totals(check, lists, n, counts(lists, n))


def test_an_observation_of_many_batches_counts_as_their_mean():
    sums, squares = Items(np.ones(2), 1, "", 0).totals(in_units([[0], [1], [0]], 2, [2, 1]))
    assert (sums.tolist(), squares.tolist()) == ([1.5, 0.5], [1.25, 0.25])


@pytest.mark.parametrize(("k", "repeats"), [(2, False), (2, True), (3, True), (5, True)])
def test_pairs_are_counted_and_have_their_means_under_the_claim(k, repeats):
    choose = combinations_with_replacement if repeats else combinations
    lists, pairs = [list(batch) for batch in choose(range(5), k)], list(choose(range(5), 2))
    chances, dense = np.random.default_rng(0).dirichlet(np.ones(len(lists))), counts(lists, 5)
    first, second = chances @ dense, dense.T * chances @ dense
    values = [[c[i] * c[j] if i != j else c[i] * (c[i] - 1) / 2 for i, j in pairs] for c in dense]
    check = Pairs(first, second, k if repeats else 1, "a test", 0.01)
    has_totals(check, lists, 5, values)
    assert check.ceilings == close(np.max(values, axis=0))
    assert check.slack == close(0.01 * check.ceilings)
    assert check.expected == close(chances @ values)
    sums, squares = check.totals(law(lists, 5, chances))
    assert (sums, squares) == (close(check.expected), close(chances @ np.square(values)))
    assert check.matrix(sums, first) == close(second)
    assert check.scale == (k * k if k > MAX_COUNTED else 1)
    found = check.finding(pairs.index((1, 3)))
    assert ("items 1 and 3" in found.what, found.origin) == (True, "a test")
    assert not repeats or "item 2 pairs with itself" in check.describe(pairs.index((2, 2)))


@seeds
def test_places_are_counted(seed):
    lists = random_lists(np.random.default_rng(seed), 20, 4, 3)
    check = Places(np.full((2, 4), 0.25), "a test", 0.01)
    values = [[batch[place] == item for place in range(2) for item in range(4)] for batch in lists]
    has_totals(check, lists, 4, values)
    assert check.slack == close([0.01] * 8)
    assert check.finding(6).origin == "a test"
    assert "place 1 holds item 2" in check.describe(6)


@seeds
def test_sizes_are_counted_from_the_least_that_is_possible(seed):
    lists = random_lists(np.random.default_rng(seed), 20, 5, 3, ragged=True)
    check, sizes = Sizes(np.array([0, 0.2, 0.5, 0.3]), 0.01), np.arange(1, 4)
    has_totals(check, lists, 5, [[*(len(b) == sizes), *(len(b) <= sizes)] for b in lists])
    assert check.expected == close([0.2, 0.5, 0.3, 0.2, 0.7, 1])
    assert check.slack == close([0.01] * 6)
    assert check.finding(1).origin == "a closed form"
    assert check.describe(1).endswith("has 2 items")
    assert check.describe(5).endswith("has at most 3 items")


@pytest.mark.parametrize(
    ("chance", "allow", "max_count"), [(0.3, 0, 1), (0.3, 0.1, 3), (0.9, 0.02, 2)]
)
def test_evidence_is_a_fair_bet_up_to_the_edge_of_what_is_allowed(chance, allow, max_count):
    hits = np.arange(81)
    found = np.array([coin(chance, h, 80, allow, max_count).evidence()[0] for h in hits])
    for real in chance - allow, chance, chance + allow:
        assert binom.pmf(hits, 80, real) @ np.exp(found) <= 1
    values = max_count * (np.arange(80)[:, None] < hits)
    edges = (np.full(81, max_count * (chance + side * allow)) for side in (1, -1))
    due = both_ways(tally(values, max_count), *edges)
    assert (due > 0).any()
    assert np.maximum(found, -2) == close(np.maximum(due, -2))


def test_a_finding_gives_the_mean_beside_the_claim():
    due = Finding("inclusion", "The inclusion of item 0", 0.8, 0.25, 100, "a test")
    assert strongest(coin(0.25, 80, 100)) == due


@pytest.mark.parametrize(("chance", "max_count"), [(0.4, 1), (0.05, 1), (0.4, MAX_COUNTED + 1)])
def test_a_limit_is_seldom_met_at_the_tolerance_and_mostly_under_the_claim(chance, max_count):
    # The plan is rough, and before any draw it takes the copies of an item to be independent.
    draws = coin(chance, 0, 1, max_count=max_count).draws_needed(0.2) * max(max_count, 2)
    checks = [coin(chance, hits, draws, max_count=max_count) for hits in range(draws + 1)]
    is_met, hits = [check.is_within(0.2) for check in checks], np.arange(draws + 1)
    for real in {chance + 0.2, chance - 0.2} - {0.05 - 0.2}:
        assert binom.pmf(hits, draws, real) @ is_met <= 0.01
    assert binom.pmf(hits, draws, chance) @ is_met > 0.9


def test_counts_are_bounded_up_to_a_few_copies_and_shares_above():
    for max_count, is_met in (MAX_COUNTED, False), (MAX_COUNTED + 1, True):
        assert coin(0.5, 2200, 4000, max_count=max_count).is_within(0.1) == is_met


def test_one_draw_meets_only_a_tolerance_that_nothing_could_miss():
    assert coin(0.5, 1, 1).is_within(1)
    assert not coin(0.5, 1, 1).is_within(0.99)
    assert coin(0, 0, 60).is_within(0.1)  # since 0.9⁶⁰ is 0.002
    assert not coin(0, 0, 43).is_within(0.1)  # since 0.9⁴³ is above 0.01


@pytest.mark.parametrize("tolerance", [0.01, 0.5])
def test_the_bound_is_the_least_tolerance_that_is_met(tolerance):
    check = coin(0.4, 400, 1000)
    bound = check.bound(tolerance)
    assert check.is_within(bound)
    assert not check.is_within(bound / 1.08)


def test_the_draws_that_are_planned_follow_the_variance():
    assert coin(0.5, 75, 100, max_count=4).variances == close([16 * 0.75 * 0.25])
    assert coin(0.25, 0, 1, max_count=4).variances == close([4 * 0.25 * 0.75])
    assert coin(0.1, 0, 10).variances == close([0.09])
    needed = coin(0.5, 50, 100).draws_needed(0.01)
    assert 5.5 < 0.01 / np.sqrt(0.25 / needed) < 6.5  # standard errors
    assert SURE / 0.01 < coin(0, 0, 1).draws_needed(0.01) < 2 * SURE / 0.01


@pytest.mark.parametrize("allow", [0, 0.15])
def test_the_exact_test_is_two_sided_and_corrected_for_the_number_of_items(allow):
    claimed = np.array([0.1, 0.5, 0.9])
    for hits in [3, 19, 18], [1, 10, 8], [14, 10, 20], [0, 10, 20]:
        lists = [[item for item in range(3) if draw < hits[item]] for draw in range(20)]
        check = fed(Items(claimed, 1, "", allow), batches(lists, 3))
        above = binom.sf(np.array(hits) - 1, 20, np.minimum(claimed + allow, 1))
        tails = np.minimum(above, binom.cdf(hits, 20, np.maximum(claimed - allow, 0)))
        chance, index = check.least_likely()
        assert chance == pytest.approx(6 * tails.min(), rel=1e-9, abs=0)
        assert tails[index] == close(tails.min())
        assert check.is_binomial
    assert not fed(check, law([[0]], 3, [1]), batches([[0]], 3)).is_binomial


@pytest.mark.parametrize("untraced", [0, 0.1])
def test_a_gap_is_what_no_untraced_mass_could_close(untraced):
    check = Items(np.array([1.2, 0.5, 0.3]), 2, "a test", 0)
    gap = check.gap(law([[0, 1], [2, 2], [1, 1]], 3, [0.4, 0.3, 0.3 - untraced]), untraced)
    assert (gap.check, gap.indices.tolist(), gap.max_count) == (check, [0], 2)
    assert [gap.seen, gap.due, gap.distance] == close([0.2 + untraced, 0.6, 0.4 - untraced])
    assert gap.finding == Finding("inclusion", "The inclusion of item 0", 0.4, 1.2, 0, "a test")
    gap = Items(np.array([0.5, 0.1]), 1, "", 0).gap(law([[0, 1]], 2, [0.6]), untraced)
    assert (gap.indices.tolist(), gap.distance) == ([1], close(0.5))


def test_established_errors_are_the_surest_on_each_side():
    lists = [[0]] * 150 + [[1]] * 400 + [[2]] * 350 + [[3]] * 100
    check = fed(Items(np.full(4, 0.25), 1, "", 0), batches(lists, 4))
    lows, highs = tally(counts(lists, 4), 1).intervals(among=4)
    assert check.established() == [
        Estimate("item 1", 0.4, lows[1], highs[1], 0.25),
        Estimate("item 3", 0.1, lows[3], highs[3], 0.25),
    ]
    assert Estimate("a", 2, 1, 4, 3).over(4) == Estimate("a", 0.5, 0.25, 1, 0.75)
    for hits in range(60, 80):
        chunk = batches([[0]] * hits + [[1]] * (100 - hits), 2)
        check = fed(Items(np.full(2, 0.5), 1, "", 0), chunk)
        assert len(check.established()) == 2 * (check.evidence()[0] >= np.log(2 / 0.01))


def test_suspicion_is_half_the_square_of_the_largest_deviation():
    assert surprise(np.array([6, -9, 0.5]), np.array([4, 1, 0.25])) == close(4.5 - np.log(3))
    assert surprise(np.array([-1.0]), np.array([0.0])) == 0
    assert surprise(np.zeros(0), np.zeros(0)) == -np.inf
    for hits in 4200, 5800:  # six standard errors past what is allowed
        assert coin(0.5, hits, 10_000, allow=0.05).suspicion() == close(18, rel=1e-3)


def test_the_widest_gap_is_found_as_a_share_of_each_range():
    inclusion, pairs = np.array([2.0, 2]), np.array([[4.0, 4], [4, 4]])
    gap = Pairs(inclusion, pairs, 4, "", 0).gap(law([[0, 0, 0, 0]], 2, [1]), 0)
    # Item 0 has 5 pairs too many of 6 at most, but the two items lack all 4 of theirs.
    assert (gap.indices.tolist(), gap.distance) == ([1], 1)


def test_repeats_are_counted_among_many_items_with_no_padding():
    sums, squares = Items(np.ones(20), 2, "", 0).totals(batches([[3, 3], [3, 4]], 20))
    assert (sums[3:5].tolist(), squares[3:5].tolist(), len(squares)) == ([3, 1], [5, 1], 20)
