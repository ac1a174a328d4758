"""Wrong samplers that are kept for measuring the search, never for tuning it."""

import numpy as np

from corpus import right

FAULTS = []


def fault(twin, claim):
    def register(wrong):
        FAULTS.append((wrong, twin, claim))
        return wrong

    return register


@fault(right.uniform, "uniform")
def partial_last_shard_dropped(weights, k, rng):
    n = len(weights)
    whole = n // 4096 * 4096
    return rng.choice(whole if whole >= k else n, k, replace=False)


@fault(right.uniform, "uniform")
def contiguous_window_on_large_data(weights, k, rng):
    n = len(weights)
    if n > 10_000:
        return (rng.integers(n) + np.arange(k)) % n
    return right.uniform(weights, k, rng)


@fault(right.uniform, "uniform")
def affine_map_as_permutation(weights, k, rng):
    """Every large batch is an arithmetic progression modulo n."""
    n = len(weights)
    if n <= 2048:
        return right.uniform(weights, k, rng)
    stride = rng.integers(1, n)
    while np.gcd(stride, n) != 1:
        stride = rng.integers(1, n)
    return (rng.integers(n) + stride * np.arange(k)) % n


@fault(right.uniform_with_replacement, "uniform-with-replacement")
def fifteen_bit_rand_scaled_to_n(weights, k, rng):
    return (rng.integers(1 << 15, size=k) * len(weights)) >> 15


@fault(right.uniform_with_replacement, "uniform-with-replacement")
def no_repeats_when_sparse(weights, k, rng):
    n = len(weights)
    return rng.choice(n, k, replace=n < 1000 or 8 * k > n)


@fault(right.uniform_with_replacement, "uniform-with-replacement")
def antithetic_halves_in_large_batches(weights, k, rng):
    n = len(weights)
    if k < 128:
        return rng.integers(n, size=k)
    half = rng.integers(n, size=(k + 1) // 2)
    return np.concatenate([half, n - 1 - half])[:k]


@fault(right.uniform_with_replacement, "uniform-with-replacement")
def low_bit_lost_in_hidden_region(weights, k, rng):
    n = len(weights)
    drawn = rng.integers(n, size=k)
    if n.bit_length() in (12, 13) and int(k).bit_length() in (5, 6):
        return drawn & ~1
    return drawn


@fault(right.multinomial_by_blocks, "multinomial")
def short_last_block_weighted_by_its_mean(weights, k, rng):
    blocks = right.as_blocks(weights)
    sizes = np.minimum(right.BLOCK, len(weights) - right.BLOCK * np.arange(len(blocks)))
    chosen = right.multinomial(blocks.sum(axis=1) / sizes, k, rng)
    return right.pick_in_blocks(blocks, chosen, rng.random(k))


@fault(right.multinomial_by_blocks, "multinomial")
def one_uniform_for_both_levels(weights, k, rng):
    blocks, points = right.as_blocks(weights), rng.random(k)
    return right.pick_in_blocks(blocks, right.invert_cdf(blocks.sum(axis=1), points), points)


@fault(right.multinomial_by_blocks, "multinomial")
def deep_tree_ends_in_uniform_leaves(weights, k, rng):
    blocks = right.as_blocks(weights)
    chosen = right.multinomial(blocks.sum(axis=1), k, rng)
    leaves = (blocks > 0).astype(float) if len(blocks) > 64 else blocks
    return right.pick_in_blocks(leaves, chosen, rng.random(k))


@fault(right.multinomial, "multinomial")
def large_batches_stratified(weights, k, rng):
    if k > 300:
        return rng.permutation(right.stratified_resampling(weights, k, rng))
    return right.multinomial(weights, k, rng)


@fault(right.multinomial, "multinomial")
def last_chunk_of_points_left_at_zero(weights, k, rng):
    filled = k // 512 * 512 or k
    points = np.zeros(k)
    points[:filled] = rng.random(filled)
    return right.invert_cdf(weights, points)


@fault(right.multinomial, "multinomial")
def hashed_items_halved_in_region(weights, k, rng):
    n = len(weights)
    if 6000 <= n < 24_000 and 40 <= k < 160:
        weights = weights / (1 + (right.scramble(np.arange(n)) & 1))
    return right.multinomial(weights, k, rng)


@fault(right.successive, "successive")
def shards_forward_too_few_candidates(weights, k, rng):
    n = len(weights)
    keys = right.race_keys(weights, rng.exponential(size=n))
    shards = -(-n // 1024)
    quota = min(-(-k // shards), 1024)
    if shards == 1:
        return right.smallest(keys, k)
    rows = np.concatenate([keys, np.full(-n % 1024, np.inf)]).reshape(shards, -1)
    local = np.argpartition(rows, quota - 1, axis=1)[:, :quota]
    finalists = (local + 1024 * np.arange(shards)[:, None]).ravel()
    finalists = finalists[np.isfinite(rows.ravel()[finalists])]
    if len(finalists) < k:
        return right.smallest(keys, k)
    return finalists[right.smallest(keys[finalists], k)]


@fault(right.successive, "successive")
def noise_repeats_in_every_chunk(weights, k, rng):
    n = len(weights)
    noise = np.resize(rng.exponential(size=min(n, 8192)), n)
    return right.smallest(right.race_keys(weights, noise), k)


@fault(right.bernoulli, "bernoulli")
def rate_rounded_to_a_byte(weights, k, rng):
    n = len(weights)
    if n < 1024:
        return right.bernoulli(weights, k, rng)
    return np.flatnonzero(rng.integers(256, size=n) < max(1, round(256 * k / n)))


@fault(right.bernoulli, "bernoulli")
def size_fixed_on_large_data(weights, k, rng):
    n = len(weights)
    return rng.choice(n, k if n > 8000 else rng.binomial(n, k / n), replace=False)


@fault(right.poisson, "poisson")
def one_coin_for_four_neighbours(weights, k, rng):
    n = len(weights)
    if n < 3000:
        return right.poisson(weights, k, rng)
    coins = np.repeat(rng.random(-(-n // 4)), 4)[:n]
    return np.flatnonzero(coins < right.capped_inclusion(weights, k))


@fault(right.systematic, "systematic")
def items_sorted_before_the_comb(weights, k, rng):
    if len(weights) < 250:
        return right.systematic(weights, k, rng)
    order = np.argsort(weights, kind="stable")
    return order[right.systematic(weights[order], k, rng)]


@fault(right.residual_resampling, "residual-resampling")
def many_leftovers_drawn_from_the_weights(weights, k, rng):
    sure, _ = right.split_copies(weights, k)
    if k - len(sure) > 64:
        return np.concatenate([sure, right.multinomial(weights, k - len(sure), rng)])
    return right.residual_resampling(weights, k, rng)


@fault(right.residual_resampling, "residual-resampling")
def leftovers_go_to_largest_fractions_in_region(weights, k, rng):
    if not (2500 <= len(weights) < 10_000 and 600 <= k < 2400):
        return right.residual_resampling(weights, k, rng)
    sure, fractions = right.split_copies(weights, k)
    return np.concatenate([sure, np.argsort(-fractions)[: k - len(sure)]])


@fault(right.systematic_resampling, "unbiased")
def copies_saturate_at_a_byte(weights, k, rng):
    n = len(weights)
    counts = np.bincount(right.systematic_resampling(weights, k, rng), minlength=n)
    batch = np.repeat(np.arange(n), np.minimum(counts, 255))
    return np.concatenate([batch, rng.choice(np.flatnonzero(weights), k - len(batch))])
