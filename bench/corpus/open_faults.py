"""Wrong samplers, each with its right twin and its claim."""

import numpy as np

from corpus import right

FAULTS = []


def fault(twin, claim):
    def register(wrong):
        FAULTS.append((wrong, twin, claim))
        return wrong

    return register


@fault(right.uniform, "uniform")
def sparse_path_skips_duplicate_check(weights, k, rng):
    n = len(weights)
    if n > 100 * k:
        return rng.integers(n, size=k)
    return right.uniform(weights, k, rng)


@fault(right.uniform, "uniform")
def unique_sorts_before_truncation(weights, k, rng):
    n = len(weights)
    if k >= 8 and n > 20 * k:
        distinct = np.unique(rng.integers(n, size=2 * k))
        if len(distinct) >= k:
            return distinct[:k]
    return right.uniform(weights, k, rng)


@fault(right.uniform, "uniform")
def dense_path_drops_with_replacement(weights, k, rng):
    n = len(weights)
    if n < 64 or 2 * k <= n:
        return right.uniform(weights, k, rng)
    keep = np.ones(n, dtype=bool)
    keep[rng.integers(n, size=n - k)] = False
    return np.flatnonzero(keep)[:k]


@fault(right.uniform, "uniform")
def equal_quota_for_each_shard(weights, k, rng):
    n, shards = len(weights), 8
    if n < 512 or n % shards or k % shards:
        return right.uniform(weights, k, rng)
    size, quota = n // shards, k // shards
    local = np.argpartition(rng.random((shards, size)), quota - 1, axis=1)[:, :quota]
    return (local + size * np.arange(shards)[:, None]).ravel()


@fault(right.uniform_by_keys, "uniform")
def half_precision_keys_tie_by_position(weights, k, rng):
    keys = rng.random(len(weights)).astype(np.float16).astype(np.float32)
    candidates = np.flatnonzero(keys >= np.partition(keys, -k)[-k])
    return candidates[np.argsort(-keys[candidates], kind="stable")[:k]]


@fault(right.uniform_by_keys, "uniform")
def sixteen_bit_keys_tie_by_position(weights, k, rng):
    n = len(weights)
    keys = rng.integers(1 << 16, size=n)
    return right.smallest(keys * n + np.arange(n), k)


@fault(right.uniform, "uniform")
def indices_stored_as_int16(weights, k, rng):
    return right.uniform(weights, k, rng).astype(np.int16)


@fault(right.uniform, "uniform")
def shuffle_buffer_sees_only_the_head(weights, k, rng):
    return rng.choice(min(len(weights), max(2000, 4 * k)), k, replace=False)


@fault(right.uniform, "uniform")
def permutation_reused_until_spent(weights, k, rng):
    n = len(weights)
    if n < 256:
        return right.uniform(weights, k, rng)
    state = right.state_for("permutation", weights, k)
    if len(state.get("left", ())) < k:
        state["left"] = rng.permutation(n)
    batch, state["left"] = state["left"][:k], state["left"][k:]
    return batch


@fault(right.uniform_by_keys, "uniform")
def previous_batch_still_masked(weights, k, rng):
    n = len(weights)
    keys = rng.random(n)
    if n >= 150 and 4 * k <= n:
        state = right.state_for("mask", weights, k)
        keys[state.get("last", [])] = np.inf
        state["last"] = right.smallest(keys, k)
    return right.smallest(keys, k)


@fault(right.uniform, "uniform")
def sparse_path_never_draws_last_item(weights, k, rng):
    n = len(weights)
    return rng.choice(n - 1 if n > 1500 and 10 * k < n else n, k, replace=False)


@fault(right.uniform, "uniform")
def neighbours_fetched_together_in_region(weights, k, rng):
    n = len(weights)
    if not (500 <= n < 2000 and 48 <= k < 192):
        return right.uniform(weights, k, rng)
    starts = 2 * rng.choice(n // 2, (k + 1) // 2, replace=False)
    return (rng.integers(n) + np.column_stack([starts, starts + 1]).ravel()[:k]) % n


@fault(right.uniform, "uniform")
def one_half_per_batch_in_hidden_region(weights, k, rng):
    n = len(weights)
    if n.bit_length() in (14, 15) and int(k).bit_length() in (9, 10):
        return (rng.integers(n) + rng.choice(n // 2, k, replace=False)) % n
    return right.uniform(weights, k, rng)


@fault(right.uniform_with_replacement, "uniform-with-replacement")
def modulo_of_sixteen_bits(weights, k, rng):
    n = len(weights)
    if n > 1 << 16:
        return rng.integers(n, size=k)
    return rng.integers(1 << 16, size=k) % n


@fault(right.uniform_with_replacement, "uniform-with-replacement")
def index_buffer_tiled_when_too_short(weights, k, rng):
    return np.resize(rng.integers(len(weights), size=min(k, 1024)), k)


@fault(right.uniform_with_replacement, "uniform-with-replacement")
def hash_is_not_a_bijection(weights, k, rng):
    n = len(weights)
    drawn = rng.integers(n, size=k)
    return right.scramble(drawn) % n if n > 5000 else drawn


@fault(right.uniform_with_replacement, "uniform-with-replacement")
def prefetch_cursor_advances_too_little(weights, k, rng):
    """A quarter of each large batch is served again in the next."""
    drawn = rng.integers(len(weights), size=k)
    if k >= 96:
        state = right.state_for("prefetch", weights, k)
        drawn[: k // 4] = state.get("tail", drawn[: k // 4])
        state["tail"] = drawn[-(k // 4) :].copy()
    return drawn


@fault(right.multinomial, "multinomial")
def large_cdf_stored_in_half_precision(weights, k, rng):
    if len(weights) < 1024:
        return right.multinomial(weights, k, rng)
    cdf = (np.cumsum(weights) / weights.sum()).astype(np.float16).astype(np.float64)
    return np.searchsorted(cdf, rng.random(k), side="right")


@fault(right.multinomial, "multinomial")
def epsilon_added_to_positive_weights(weights, k, rng):
    return right.multinomial(weights + 1e-10 * (weights > 0), k, rng)


@fault(right.multinomial, "multinomial")
def tiny_probabilities_pruned(weights, k, rng):
    floor = min(1e-5 * weights.sum(), weights.max())
    return right.multinomial(np.where(weights >= floor, weights, 0.0), k, rng)


@fault(right.multinomial, "multinomial")
def outliers_clipped_to_multiple_of_mean(weights, k, rng):
    return right.multinomial(np.minimum(weights, 200 * weights.mean()), k, rng)


@fault(right.multinomial, "multinomial")
def probabilities_in_sixteen_bit_fixed_point(weights, k, rng):
    return right.multinomial(np.ceil(weights / weights.sum() * 65535), k, rng)


@fault(right.multinomial, "multinomial")
def descending_weights_flipped_and_not_restored(weights, k, rng):
    if len(weights) >= 100 and weights[-1] > 0 and (np.diff(weights) <= 0).all():
        weights = weights[::-1]
    return right.multinomial(weights, k, rng)


@fault(right.multinomial, "multinomial")
def sparse_weights_compacted_and_not_mapped_back(weights, k, rng):
    if len(weights) >= 64 and 4 * np.count_nonzero(weights) < len(weights):
        weights = weights[weights > 0]
    return right.multinomial(weights, k, rng)


@fault(right.multinomial, "multinomial")
def nearly_flat_weights_taken_as_flat(weights, k, rng):
    if len(weights) >= 128 and weights.max() < 3 * weights.min():
        return rng.integers(len(weights), size=k)
    return right.multinomial(weights, k, rng)


@fault(right.multinomial, "multinomial")
def envelope_estimated_from_the_head(weights, k, rng):
    """The law of a rejection sampler whose bound comes from the first 1,024 weights."""
    bound = weights[:1024].max() or weights.max()
    return right.multinomial(np.minimum(weights, bound), k, rng)


@fault(right.multinomial, "multinomial")
def batches_served_from_a_stale_pool(weights, k, rng):
    if len(weights) < 700:
        return right.multinomial(weights, k, rng)
    state = right.state_for("pool", weights, k)
    if state.get("uses", 0) % 100 == 0:
        state["pool"] = right.multinomial(weights, 16 * k, rng)
    state["uses"] = state.get("uses", 0) + 1
    return rng.choice(state["pool"], k)


@fault(right.multinomial, "multinomial")
def weights_tempered_in_hidden_region(weights, k, rng):
    if int(np.log2(len(weights)) + 0.5) // 2 == 4 and int(np.log2(k) + 0.5) // 2 == 1:
        weights = np.sqrt(weights)
    return right.multinomial(weights, k, rng)


@fault(right.successive, "successive")
def power_keys_underflow(weights, k, rng):
    live = np.flatnonzero(weights)
    keys = rng.random(len(live)) ** (1 / weights[live])
    return live[right.smallest(-keys, k)]


@fault(right.successive, "successive")
def large_path_multiplies_uniform_by_weight(weights, k, rng):
    if len(weights) <= 1200:
        return right.successive(weights, k, rng)
    return right.smallest(-weights * (1 - rng.random(len(weights))), k)


@fault(right.successive, "successive")
def only_heaviest_candidates_race(weights, k, rng):
    limit = max(100 * k, 500)
    if len(weights) <= limit:
        return right.successive(weights, k, rng)
    candidates = right.smallest(-weights, limit)
    return candidates[right.successive(weights[candidates], k, rng)]


@fault(right.successive, "successive")
def short_oversample_topped_up_uniformly(weights, k, rng):
    if k < 16:
        return right.successive(weights, k, rng)
    drawn = right.multinomial(weights, 4 * k, rng)
    batch = drawn[np.sort(np.unique(drawn, return_index=True)[1])][:k]
    free = weights > 0
    free[batch] = False
    return np.concatenate([batch, rng.choice(np.flatnonzero(free), k - len(batch), replace=False)])


@fault(right.successive, "successive")
def half_of_the_noise_buffer_refreshed(weights, k, rng):
    n = len(weights)
    noise = rng.exponential(size=n)
    if n >= 600:
        state = right.state_for("noise", weights, k)
        state["turn"] = turn = 1 - state.get("turn", 0)
        noise[turn::2] = state.get("noise", noise)[turn::2]
        state["noise"] = noise
    return right.smallest(right.race_keys(weights, noise), k)


@fault(right.successive, "successive")
def systematic_stands_in_within_hidden_region(weights, k, rng):
    if len(weights).bit_length() in (7, 8) and int(k).bit_length() in (4, 5):
        return right.systematic(weights, k, rng)
    return right.successive(weights, k, rng)


@fault(right.successive, "successive")
def first_slot_reserved_as_sentinel(weights, k, rng):
    keys = right.race_keys(weights, rng.exponential(size=len(weights)))
    if len(weights) > 400 and np.count_nonzero(weights) > k:
        keys[0] = np.inf
    return right.smallest(keys, k)


@fault(right.bernoulli, "bernoulli")
def geometric_skips_one_too_long(weights, k, rng):
    n = len(weights)
    if n < 200 or 3 * k > n:
        return right.bernoulli(weights, k, rng)
    positions = np.cumsum(rng.geometric(k / n, size=n) + 1) - 2
    return positions[positions < n]


@fault(right.bernoulli, "bernoulli")
def batch_cut_to_buffer_in_region(weights, k, rng):
    batch = right.bernoulli(weights, k, rng)
    if 1500 <= len(weights) < 6000 and 5 <= k < 20:
        return batch[:k]
    return batch


@fault(right.poisson, "poisson")
def capped_mass_not_redistributed(weights, k, rng):
    if len(weights) <= 50:
        return right.poisson(weights, k, rng)
    return np.flatnonzero(rng.random(len(weights)) < k * weights / weights.sum())


@fault(right.poisson, "poisson")
def rate_used_as_probability_in_hidden_region(weights, k, rng):
    n = len(weights)
    inclusion = right.capped_inclusion(weights, k)
    if n.bit_length() in (10, 11) and int(k).bit_length() in (9, 10):
        inclusion = -np.expm1(-inclusion)
    return np.flatnonzero(rng.random(n) < inclusion)


@fault(right.shuffled_systematic, "proportional")
def successive_fallback_on_large_data(weights, k, rng):
    if len(weights) > 800:
        return right.successive(weights, k, rng)
    return right.shuffled_systematic(weights, k, rng)


@fault(right.shuffled_systematic, "proportional")
def inclusion_smoothed_in_region(weights, k, rng):
    if 30 <= len(weights) < 120 and 10 <= k < 40:
        weights = weights + weights.mean() * (weights > 0)
    return right.shuffled_systematic(weights, k, rng)


@fault(right.systematic, "systematic")
def offset_follows_golden_ratio_sequence(weights, k, rng):
    if len(weights) < 90:
        return right.systematic(weights, k, rng)
    state = right.state_for("offset", weights, k)
    state["offset"] = (state.get("offset", rng.random()) + (5**0.5 - 1) / 2) % 1
    return right.comb(right.capped_inclusion(weights, k), k, state["offset"])


@fault(right.systematic_resampling, "systematic-resampling")
def fresh_offset_for_each_chunk(weights, k, rng):
    offsets = np.repeat(rng.random(-(-k // 256)), 256)[:k]
    return right.invert_cdf(weights, (offsets + np.arange(k)) / k)


@fault(right.stratified_resampling, "stratified-resampling")
def strata_share_an_offset_in_hidden_region(weights, k, rng):
    if len(weights).bit_length() in (9, 10) and int(k).bit_length() in (7, 8):
        return right.systematic_resampling(weights, k, rng)
    return right.stratified_resampling(weights, k, rng)
