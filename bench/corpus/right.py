"""Right samplers, and the helpers that they share with the faulty ones."""

import numpy as np

BLOCK = 256

_STATES = {}


def state_for(owner, weights, k):
    """A dict that lasts while `owner` is called with the same input."""
    key = (weights.tobytes(), k)
    if owner not in _STATES or _STATES[owner][0] != key:
        _STATES[owner] = (key, {})
    return _STATES[owner][1]


def scramble(indices):
    """A 32-bit integer hash."""
    x = np.asarray(indices).astype(np.uint32)
    x = (x ^ (x >> 16)) * np.uint32(0x7FEB352D)
    x = (x ^ (x >> 15)) * np.uint32(0x846CA68B)
    return (x ^ (x >> 16)).astype(np.int64)


def invert_cdf(weights, points):
    """The item of positive weight under each point of [0, 1]."""
    cdf = np.cumsum(weights)
    targets = np.minimum(points * cdf[-1], np.nextafter(cdf[-1], 0))
    return np.searchsorted(cdf, targets, side="right")


def smallest(keys, k):
    return np.argpartition(keys, k - 1)[:k]


def race_keys(weights, noise):
    return np.divide(noise, weights, out=np.full(len(weights), np.inf), where=weights > 0)


def as_blocks(weights):
    """Rows of BLOCK weights, the last padded with zeros."""
    return np.concatenate([weights, np.zeros(-len(weights) % BLOCK)]).reshape(-1, BLOCK)


def pick_in_blocks(blocks, chosen, points):
    cdfs = blocks.cumsum(axis=1)
    targets = np.minimum(points * cdfs[chosen, -1], np.nextafter(cdfs[chosen, -1], 0))
    offsets = np.zeros(len(chosen), dtype=np.int64)
    step = BLOCK // 2
    while step:
        offsets += step * (cdfs[chosen, offsets + step - 1] <= targets)
        step //= 2
    return chosen * BLOCK + offsets


def capped_inclusion(weights, k):
    """Inclusion in proportion to the weights, but at most 1, that sums to k."""
    inclusion = weights * (k / weights.sum())
    capped = np.zeros(len(weights), dtype=bool)
    while (over := inclusion > 1).any():
        capped |= over
        rest = np.where(capped, 0.0, weights)
        total = rest.sum()
        inclusion = rest * ((k - capped.sum()) / total) if total > 0 else rest
        inclusion[capped] = 1.0
    return inclusion


def comb(inclusion, k, offset):
    """Evenly spaced points over the inclusion; certain items are set aside against rounding."""
    certain = inclusion > 1 - 1e-9
    left = k - int(certain.sum())
    if left == 0:
        return np.flatnonzero(certain)
    drawn = invert_cdf(np.where(certain, 0.0, inclusion), (offset + np.arange(left)) / left)
    return np.concatenate([np.flatnonzero(certain), drawn])


def split_copies(weights, k):
    """The sure copies of residual resampling, and the fractions left over."""
    means = weights * (k / weights.sum())
    copies = np.floor(means + 1e-12).astype(np.int64)
    return np.repeat(np.arange(len(weights)), copies), np.maximum(means - copies, 0.0)


def uniform(weights, k, rng):
    return rng.choice(len(weights), k, replace=False)


def uniform_by_keys(weights, k, rng):
    return smallest(rng.random(len(weights)), k)


def uniform_with_replacement(weights, k, rng):
    return rng.integers(len(weights), size=k)


def multinomial(weights, k, rng):
    return invert_cdf(weights, rng.random(k))


def multinomial_by_blocks(weights, k, rng):
    blocks = as_blocks(weights)
    return pick_in_blocks(blocks, multinomial(blocks.sum(axis=1), k, rng), rng.random(k))


def successive(weights, k, rng):
    return smallest(race_keys(weights, rng.exponential(size=len(weights))), k)


def bernoulli(weights, k, rng):
    return np.flatnonzero(rng.random(len(weights)) < k / len(weights))


def poisson(weights, k, rng):
    return np.flatnonzero(rng.random(len(weights)) < capped_inclusion(weights, k))


def systematic(weights, k, rng):
    return comb(capped_inclusion(weights, k), k, rng.random())


def shuffled_systematic(weights, k, rng):
    order = rng.permutation(len(weights))
    return order[systematic(weights[order], k, rng)]


def systematic_resampling(weights, k, rng):
    return invert_cdf(weights, (rng.random() + np.arange(k)) / k)


def stratified_resampling(weights, k, rng):
    return invert_cdf(weights, (rng.random(k) + np.arange(k)) / k)


def residual_resampling(weights, k, rng):
    sure, fractions = split_copies(weights, k)
    if len(sure) == k:
        return sure
    return np.concatenate([sure, multinomial(fractions, k - len(sure), rng)])
