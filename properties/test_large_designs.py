"""Designs too large to enumerate, against slower formulas that subtract nothing."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import batchproof as bp
from batchproof import catalog
from batchproof.impls.coins import Coins, exactly_heads, tilted
from batchproof.impls.poisson import size_chances
from batchproof.impls.race import Race
from batchproof.impls.smooth_pairs import smooth_pairs

costly = settings(max_examples=settings().max_examples // 3)
# 1e-13 for the design, and as much again for the slower formula.
RTOL = 2e-13


@st.composite
def clusters(draw, max_size):
    """Weights in clusters, tied or spread out, and a k that is often near a cluster's end."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    sizes = draw(st.lists(st.sampled_from([1, 3, max_size // 4, max_size]), min_size=1, max_size=3))
    spreads, gaps = st.sampled_from([0, 1e-9, 0.1, 1, 3]), st.sampled_from([1, 30, 1e4, 1e9])
    scale, parts = draw(st.sampled_from([1e-12, 1, 1e12])), []
    for size in sizes:
        parts.append(scale * rng.lognormal(0, draw(spreads), size))
        scale /= draw(gaps)
    n = sum(sizes)
    k = draw(st.sampled_from([1, sizes[0], n // 10, n // 2, n])) + draw(st.integers(-2, 2))
    zeros = np.zeros(draw(st.integers(0, 2)))
    return rng.permutation(np.concatenate([*parts, zeros])), int(np.clip(k, 1, n))


@given(clusters(1000))
def test_conditional_poisson_inclusion_equals_a_product_of_all_coins(case):
    weights, k = case
    absent, present = tilted(weights, k)
    coins = Coins(absent, present, k)
    expected = present * coins.without_one(exactly_heads(k - 1)) / coins.heads()[k]
    assert_allclose(bp.ConditionalPoisson(weights, k).inclusion(), expected, rtol=RTOL)


@given(clusters(200))
def test_conditional_poisson_pairs_equal_a_product_of_all_coins(case):
    weights, k = case
    absent, present = tilted(weights, k)
    coins = Coins(absent, present, k)
    expected = coins.without_two(exactly_heads(k - 2) / coins.heads()[k], present)
    found = bp.ConditionalPoisson(weights, k).moments().second
    np.fill_diagonal(found, 0)
    assert_allclose(found, expected, rtol=RTOL)


def test_the_thin_product_serves_usual_weights_and_declines_what_it_cannot_resolve():
    weights = np.random.default_rng(0).lognormal(size=300)
    assert smooth_pairs(*tilted(weights, 30), 30) is not None
    assert smooth_pairs(*tilted(weights, 3), 3) is None
    assert smooth_pairs(*tilted(np.append(weights, 1e6), 11), 11) is None


@costly
@given(clusters(120))
def test_successive_inclusion_equals_a_race_of_all_clocks(case):
    weights, k = case
    race, expected = Race(weights, k), np.zeros(len(weights))
    for time in race.times:
        x = race.rates * time
        room = Coins(np.exp(-x), -np.expm1(-x), k).without_one(np.ones(k))
        expected += race.step * x * np.exp(-x) * room
    assert_allclose(bp.Successive(weights, k).inclusion(), expected, rtol=RTOL)


def heavy_draws(heavy, light, ratio, k):
    """The chance of each number of heavy items in a successive sample, one draw at a time."""
    taken, chances = np.arange(min(heavy, k) + 1), np.zeros(min(heavy, k) + 1)
    chances[0] = 1
    for drawn in range(k):
        heavy_left, light_left = ratio * (heavy - taken), np.maximum(light - drawn + taken, 0)
        chances /= np.maximum(heavy_left + light_left, 1)
        chances = chances * light_left + np.append(0, (chances * heavy_left)[:-1])
    return chances / chances.sum()


@pytest.mark.parametrize("ratio", [3.0, 1e4, 1e9])
@pytest.mark.parametrize(
    ("heavy", "light", "k"),
    [(1, 99_999, 1), (300, 99_700, 301), (2000, 48_000, 5000), (1500, 1500, 2990)],
)
def test_successive_inclusion_at_two_levels_of_weight(heavy, light, ratio, k):
    chances = heavy_draws(heavy, light, ratio, k)
    taken = np.arange(len(chances))
    levels = np.repeat([ratio, 1], [heavy, light])
    expected = np.repeat([chances @ taken / heavy, chances @ (k - taken) / light], [heavy, light])
    assert_allclose(bp.Successive(levels, k).inclusion(), expected, rtol=RTOL)
    # Near ties are interpolated. An inclusion moves about as much as the weights do.
    nudged = levels * (1 + np.linspace(-1e-14, 1e-14, len(levels)))
    assert_allclose(bp.Successive(nudged, k).inclusion(), expected, rtol=RTOL)


@costly
@given(clusters(5000))
def test_the_fit_reaches_a_large_inclusion(case):
    inclusion = bp.capped_marginals(*case)
    fitted = bp.ConditionalPoisson.from_inclusion(inclusion).inclusion()
    assert_allclose(fitted, bp.Sampford(inclusion).inclusion(), rtol=RTOL)


@pytest.mark.parametrize("law", ["successive", "poisson", "conditional-poisson", "sampford"])
@costly
@given(case=clusters(2000), seed=st.integers(0, 2**32))
def test_large_draws_have_the_inclusion(law, case, seed):
    design = catalog.NAMED[law].build(*case)
    claim = bp.Claim(design.inclusion(), size=design.k, distinct=True)
    assert bp.validate_draws(design.sample(300, seed), claim, alpha=1e-9).verdict != "fail"


def test_a_crowded_successive_batch_is_in_the_order_drawn():
    weights = np.geomspace(1, 1e-12, 200)
    starts = bp.Successive(weights, 190).sample(5000, rng=0)[:, :2]
    assert bp.validate_draws(starts, bp.Successive(weights, 2), alpha=1e-9).verdict != "fail"


@pytest.mark.parametrize("build", [bp.Successive, bp.ConditionalPoisson])
def test_near_ties_are_like_ties_where_the_top_k_span_many_scales(build):
    crowd, above = np.linspace(1, 1 + 5e-14, 20_000), np.geomspace(2, 1e4, 300)
    tied = build(np.append(np.ones(len(crowd)), above), 500).inclusion()
    assert_allclose(build(np.append(crowd, above), 500).inclusion(), tied, rtol=RTOL)


@pytest.mark.parametrize(
    ("n", "k", "spread"), [(300, 5, 1), (300, 40, 0), (60, 20, 2), (40, 37, 1)]
)
@pytest.mark.parametrize("name", ["sampford", "systematic", "conditional-poisson"])
def test_single_draws_pass(name, n, k, spread):
    rng = np.random.default_rng(0)
    design = catalog.NAMED[name].build(rng.lognormal(0, spread, n), k)
    assert bp.validate(lambda: design.sample(rng=rng), design, seconds=3600)


def test_single_poisson_draws_of_many_items_pass():
    rng = np.random.default_rng(0)
    design = bp.Poisson(np.r_[np.linspace(0, 1, 50), np.full(2500, 0.002)])
    assert bp.validate(lambda: design.sample(rng=rng), design, seconds=3600)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=40))
def test_the_chances_of_poisson_sizes_equal_a_product_of_all_coins(inclusion):
    expected = np.ones(1)
    for chance in inclusion:
        expected = np.convolve(expected, [1 - chance, chance])
    found = size_chances(np.array(inclusion))
    assert found.min() >= 0
    assert_allclose(found, expected, rtol=0, atol=RTOL)
