"""A pass bounds the misplaced share at any n, and a right sampler gets one in few draws."""

import numpy as np
import pytest
from scipy.stats import binom

import batchproof as bp
from batchproof.checks.misplaced import BlockProducts, SignedSums
from batchproof.checks.observations import Batches
from batchproof.kinds.names import lookup

TOLERANCE = 0.05
PAST = 1.005 * TOLERANCE
RUNS = 150


def favouring_half(rng, shape, kinds, share):
    """Numbers below `kinds`, of which the upper half get `share` too much."""
    half = kinds // 2
    return (rng.random(shape) < 0.5 + share) * half + rng.integers(half, size=shape)


def independent(n, k):
    return n, k, lambda rng, count, share: favouring_half(rng, (count, k), n, share)


def whole_blocks(blocks, k):
    def draw(rng, count, share):
        return favouring_half(rng, (count, 1), blocks, share) * k + np.arange(k)

    return blocks * k, k, draw


def wrong_one_time_in_thirty(n, k):
    """Such a batch has only the upper half, which misplaces 1/60. The others make up the rest."""

    def draw(rng, count, share):
        rate = 1 / 30 if share else 0
        is_bad = rng.random((count, 1)) < rate
        shares = np.where(is_bad, 0.5, (share - rate / 2) / (1 - rate))
        return favouring_half(rng, (count, k), n, shares)

    return n, k, draw


def wrong_only_now_and_then(n, k):
    def draw(rng, count, share):
        rows = rng.integers(n, size=(count, k))
        rows[rng.random(count) < share * n / (n - 1)] = 0
        return rows

    return n, k, draw


KINDS = {
    "few items": independent(4, 2),
    "independent": independent(400, 16),
    "two blocks": whole_blocks(2, 8),
    "twenty blocks": whole_blocks(20, 2),
    "one batch in thirty": wrong_one_time_in_thirty(16, 64),
    "only rare batches": wrong_only_now_and_then(16, 256),
}


def is_ever_within(n, k, draw, share, seed):
    """The bound alone, with no test to fail the sampler first, at the looks that a run takes."""
    rng, inclusion = np.random.default_rng(seed), np.full(n, k / n)
    limit = SignedSums(inclusion, k, k) if n <= 12 else BlockProducts(inclusion, allow=0)
    limit.add(Batches(draw(rng, 80, share), n))
    while not limit.is_within(TOLERANCE):
        if limit.draws > (2 if share else 8) * limit.draws_needed(TOLERANCE) or limit.draws > 3e4:
            return False
        limit.add(Batches(draw(rng, limit.draws // 8, share), n))
    return True


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_a_sampler_just_past_the_tolerance_seldom_passes(kind):
    passes = sum(is_ever_within(*kind, PAST, seed) for seed in range(RUNS))
    assert passes <= binom.isf(1e-4, RUNS, 0.01)
    assert is_ever_within(*kind, 0, seed=0)


def weights_of(kind, n):
    return np.ones(n) if kind == "flat" else np.random.default_rng(0).lognormal(size=n)


@pytest.mark.parametrize("kind", ["flat", "lognormal"])
@pytest.mark.parametrize("law", ["multinomial", "successive", "poisson", "sampford"])
@pytest.mark.slow
def test_right_samplers_pass_at_a_real_size(law, kind):
    design = lookup(law).build(weights_of(kind, 50_000), 256)
    assert bp.validate_draws(design.sample(15_000, rng=0), design, seconds=600)


@pytest.mark.slow
def test_systematic_sampling_passes_at_a_real_size():
    design = bp.Systematic(np.full(50_000, 256 / 50_000))
    assert bp.validate_draws(design.sample(100_000, rng=0), design, seconds=600)


def test_a_mix_of_three_sources_needs_few_batches():
    design, rng = bp.Multinomial([0.6, 0.3, 0.1], 256), np.random.default_rng(0)
    assert bp.assert_follows(lambda: design.sample(rng=rng), design).draws <= 1000


def test_too_few_draws_are_inconclusive_with_the_bound_and_a_number_that_suffices():
    design = bp.Uniform(20_000, 64)
    report = bp.validate_draws(design.sample(1000, rng=0), design)
    assert report.verdict == "inconclusive"
    assert f"only by {report.inputs[0].bound:.3g}" in report.reason
    needed = int(report.reason.split("about ")[1].split()[0].replace(",", ""))
    assert needed < 50_000
    assert bp.validate_draws(design.sample(needed, rng=0), design, seconds=600)


def test_an_error_that_no_single_inclusion_shows_is_no_pass():
    weights = np.resize([1.12, 0.88], 10)  # each inclusion is off by 0.012, and the share by 0.06
    draws = bp.Multinomial(weights, 1).sample(20_000, rng=0)
    assert bp.validate_draws(draws, bp.Uniform(10, 1), alpha=1e-300).verdict == "inconclusive"


@pytest.mark.parametrize("power", [1, 0.7])
def test_reported_probabilities_are_bounded_at_a_large_n(power):
    weights = weights_of("lognormal", 5000)
    design, said = bp.Multinomial(weights**power, 64), weights / weights.sum()

    def sample(weights, k, rng):
        batch = design.sample(rng=rng)
        return batch, said[batch]

    report = bp.validate(sample, "reported-probabilities", weights=weights, k=64, seconds=600)
    assert report.verdict == ("pass" if power == 1 else "fail")
