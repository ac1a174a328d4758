"""The two bounds on the misplaced share."""

from itertools import product

import numpy as np
import pytest
from checks.tiny import SURE, batches, close, counts, fed, in_units, random_lists, seeds, tally
from scipy.optimize import brentq
from scipy.stats import binom

from batchproof.checks import misplaced
from batchproof.checks.misplaced import (
    BLOCKS,
    LEAST_BLOCKS,
    MAX_SIGNED,
    BlockProducts,
    ChiSquare,
    SignedSums,
    Z,
    misplaced_share,
)
from batchproof.checks.observations import Batches


def test_signs_are_tested_while_few_items_can_be_drawn():
    few = misplaced_share(np.append(np.full(MAX_SIGNED, 0.25), 0), 2, 3, 0.1)
    assert (type(few), set(few.highest)) == (SignedSums, {0, 2, 3})
    many = misplaced_share(np.full(MAX_SIGNED + 1, 0.25), 2, 3, 0.1)
    assert (type(many), many.allow, len(many.inclusion)) == (BlockProducts, 0.1, MAX_SIGNED + 1)


@seeds
@pytest.mark.parametrize("n", [3, 4])
def test_every_pattern_of_signs_is_totalled(seed, n):
    lists = random_lists(np.random.default_rng(seed), 12, 3, 2, repeats=True)
    limit = SignedSums(np.array([0.5, 0.5, 1, 0][:n]), 2, 2)
    assert not fed(limit, batches(lists[:4], n)).is_within(0.01)
    fed(limit, in_units(lists[4:8], n, [2, 2]), batches(lists[8:], n))
    assert sorted(map(tuple, limit.signs)) == list(product([-1, 1], repeat=3))
    dense = counts(lists, 3)
    means = np.vstack([dense[:4], dense[4:8].reshape(2, 2, 3).mean(axis=1), dense[8:]])
    due = tally(means @ limit.signs.T, 2 * (limit.signs > 0).any(axis=1))
    for field in "draws", "sums", "squares", "ceilings":
        assert getattr(limit.tally, field) == close(getattr(due, field))


@pytest.mark.parametrize("k", [1, 3])
def test_signed_sums_seldom_pass_a_share_at_the_tolerance(k):
    def after(hits, draws):
        rows = (np.arange(draws) >= hits).astype(int)[:, None].repeat(k, axis=1)
        return fed(SignedSums(k * np.array([0.4, 0.6]), k, k), Batches(rows, 2))

    draws = after(40, 100).draws_needed(0.2)
    assert 5.5 < 0.2 / np.sqrt(0.24 / draws) < 7  # standard errors
    hits = np.arange(draws + 1)
    is_met = [after(count, draws).is_within(0.2) for count in hits]
    assert max(binom.pmf(hits, draws, real) @ is_met for real in (0.2, 0.6)) <= 0.01
    assert binom.pmf(hits, draws, 0.4) @ is_met > 0.9


@pytest.mark.parametrize("draws", [5, BLOCKS + 7, 3 * BLOCKS])
def test_the_estimate_is_the_mean_product_of_two_blocks(draws, monkeypatch):
    monkeypatch.setattr(misplaced, "COLUMNS", 2)
    lists = random_lists(np.random.default_rng(0), draws, 4, 3, repeats=True, ragged=True)
    inclusion, dense = np.array([0.2, 0.4, 0.6, 0.8, 0]), counts(lists, 5)
    shares = inclusion / 2
    errors = np.array(
        [dense[b::BLOCKS].mean(axis=0) / 2 - shares for b in range(min(draws, BLOCKS))]
    )
    products = errors / (shares + 1 / 4) @ errors.T
    due = products[~np.eye(len(errors), dtype=bool)].mean()
    twice = [batch for batch in lists[4:] for _ in range(2)]
    for rest in batches(lists[4:], 5), in_units(twice, 5, [2] * (draws - 4)):
        limit = fed(BlockProducts(inclusion, 0), batches(lists[:4], 5))
        assert np.isfinite(limit.suspicion())
        assert fed(limit, rest).chi_square.estimate == close(due, rel=1e-4)


@pytest.mark.parametrize(("dimensions", "spike"), [(1, 1), (300, 1), (300, 100)])
def test_the_variance_of_the_estimate_is_that_of_its_formula(dimensions, spike):
    rng, variances = np.random.default_rng(0), np.append(spike, np.ones(dimensions - 1))
    samples = (3 + np.sqrt(variances) * rng.normal(size=(32, dimensions)) for _ in range(150))
    _, slope, noise = np.mean([misplaced.chi_square_of(d @ d.T) for d in samples], axis=0)
    # Each is a mean of 150 estimates whose relative error is about a half at most.
    assert noise == close(2 * (variances**2).sum() / (32 * 31), rel=0.2)
    assert slope >= 0.8 * 4 * spike / 32
    assert slope == close(4 * spike / 32, rel=0.2) or spike < dimensions / 32


@pytest.mark.parametrize("estimate", [-0.01, 0, 0.02])
def test_the_limit_is_the_largest_value_within_some_standard_errors(estimate):
    found, seen = ChiSquare(estimate, 0.003, 1e-5), max(estimate, 0)
    most = brentq(lambda x: x - seen - Z * np.sqrt(0.003 * x + 1e-5), seen, 9, xtol=1e-14)
    assert found.share_bound(np.inf) == close(np.sqrt(most / 2))
    for draws in 10, 100:
        rare = SURE / draws  # the rate of bad batches that could all have been missed
        least = max(np.sqrt(most / 2), np.sqrt(seen / 2) + rare)
        assert least < found.share_bound(draws) < np.sqrt(most / 2) + 1.1 * rare
    assert found.share_bound(1) == 1


def favouring(rng, draws, share, n=20, k=8):
    return Batches(
        (rng.random((draws, k)) < 0.5 + share) * 10 + rng.integers(10, size=(draws, k)), n
    )


def test_block_products_seldom_pass_a_share_at_the_tolerance():
    rng, inclusion = np.random.default_rng(0), np.full(20, 0.4)
    draws = BlockProducts(inclusion, 0).draws_needed(0.1)
    passes = {
        share: sum(
            fed(BlockProducts(inclusion, 0), favouring(rng, draws, share)).is_within(0.1)
            for _ in range(60)
        )
        for share in (0, 0.1)
    }
    assert passes[0.1] <= binom.isf(1e-4, 60, 0.01)
    assert passes[0] > 30


@pytest.mark.parametrize("pilot", [LEAST_BLOCKS, 200])
def test_the_draws_that_are_planned_suffice_and_are_not_ten_times_too_many(pilot):
    def after(draws):
        return fed(BlockProducts(np.full(20, 0.4), 0), favouring(rng, draws, 0))

    rng = np.random.default_rng(0)
    needed = after(pilot).draws_needed(0.03)
    assert after(needed).is_within(0.03)
    assert not after(needed // 10).is_within(0.03)


def test_nothing_is_bounded_from_too_few_blocks():
    limit = fed(BlockProducts(np.ones(2), 0), batches([[0, 1]] * 3, 2))
    assert limit.suspicion() == -np.inf
    assert fed(limit, batches([[0, 1]] * (LEAST_BLOCKS - 4), 2)).bound(0.5) == 1
    bound = fed(limit, batches([[0, 1]], 2)).bound(0.5)
    assert SURE / LEAST_BLOCKS < bound < 0.5
    assert (limit.is_within(bound), limit.is_within(0.99 * bound)) == (True, False)


def test_an_error_is_suspected_unless_it_is_allowed():
    chunk = favouring(np.random.default_rng(0), 2000, 0.1)
    assert fed(BlockProducts(np.full(20, 0.4), 0), chunk).suspicion() > 20
    assert fed(BlockProducts(np.full(20, 0.4), 0.1), chunk).suspicion() == 0


def test_the_noise_is_not_understated_by_few_blocks():
    """Overstating it, as few blocks do by a little, only delays a pass."""
    samples = np.random.default_rng(0).normal(size=(600, 8, 50))
    noise = np.mean([misplaced.chi_square_of(d @ d.T).noise for d in samples])
    # Each has about 20 degrees of freedom, so this is five standard errors.
    assert noise >= 2 * 50 / (8 * 7) * (1 - 5 * np.sqrt(2 / 20 / 600))


@pytest.mark.parametrize("allow", [0, 0.01])
def test_suspicion_is_of_the_estimate_past_what_is_allowed(allow):
    chunk = favouring(np.random.default_rng(0), 200, 0.2)
    limit = fed(BlockProducts(np.full(20, 0.4), allow), chunk)
    estimate, slope, noise = limit.chi_square
    excess = estimate - 2 * allow
    assert limit.suspicion() == close(excess**2 / (noise + slope * excess / 4) / 2)


@pytest.mark.parametrize("tolerance", [0.01, 0.1])
def test_the_first_plan_grows_as_the_root_of_n_and_is_in_observations(tolerance):
    def planned(n, k, lengths):
        chunk = in_units([[0] * k] * sum(lengths), n, lengths)
        return fed(BlockProducts(np.full(n, k / n), 0), chunk).draws_needed(tolerance) - rare

    rare = BlockProducts(np.full(20, 1e9), 0).draws_needed(tolerance)  # with no noise at all
    assert SURE / tolerance < rare < 2 * SURE / tolerance
    base = planned(100, 1, [1, 1])
    assert 1 < base * tolerance**2 / np.sqrt(100) < 10
    others = planned(400, 1, [1]), planned(100, 2, [1]), planned(100, 1, [4, 4])
    assert others == pytest.approx((2 * base, base / 2, base / 4), abs=2)


def test_a_plan_is_made_even_while_nothing_is_bounded():
    def after(draws):
        rows = rng.integers(5000, size=(draws, 1))
        return fed(BlockProducts(np.full(5000, 1 / 5000), 0), Batches(rows, 5000))

    rng = np.random.default_rng(0)
    pilot = after(BLOCKS)
    assert pilot.bound(0.2) == 1
    needed = pilot.draws_needed(0.2)
    assert after(2 * needed).is_within(0.2)
    assert not after(needed // 10).is_within(0.2)


@pytest.mark.parametrize("k", [1, 8])
def test_draws_too_few_to_meet_each_other_bound_nothing(k):
    """Half of 2,000 blocks of k items never come, so the misplaced share is a half."""
    rng, inclusion = np.random.default_rng(0), np.full(2000 * k, 1 / 2000)
    chunks = (k * rng.integers(1000, size=(32, 1)) + np.arange(k) for _ in range(20))
    limits = [fed(BlockProducts(inclusion, 0), Batches(chunk, 2000 * k)) for chunk in chunks]
    assert sum(limit.is_within(0.4) for limit in limits) <= binom.isf(1e-4, 20, 0.01)
    assert all(limit.draws_needed(0.4) > 32 for limit in limits)
