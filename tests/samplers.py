"""Small samplers as people write them. Each faulty one stands beside its right twin."""

import heapq
import math
import os
import random
from functools import cache
from itertools import accumulate, count

import numpy as np

import batchproof as bp


def choice(weights, k, rng):
    return rng.choice(len(weights), k, replace=False, p=weights / weights.sum())


def global_choice(weights, k, rng):
    return np.random.choice(len(weights), k, replace=False, p=weights / weights.sum())  # noqa: NPY002


def python_sample(weights, k, rng):
    return random.sample(range(len(weights)), k)


def python_choices(weights, k, rng):
    return random.choices(range(len(weights)), weights, k=k)


def permutation(weights, k, rng):
    return rng.permutation(len(weights))[:k]


def sorted_uniforms(weights, k, rng):
    return np.argsort(rng.random(len(weights)))[:k]


def gumbel(weights, k, rng):
    return np.argsort(-(np.log(weights) + rng.gumbel(size=len(weights))))[:k]


def exponential(weights, k, rng):
    return np.argpartition(rng.exponential(size=len(weights)) / weights, k - 1)[:k]


def log_keys(weights, k, rng):
    keys = [(math.log(1 - rng.random()) / w, i) for i, w in enumerate(weights) if w]
    return [i for _, i in heapq.nlargest(k, keys)]


def power_keys(weights, k, rng):
    """Faulty for small weights, where the keys underflow and tie."""
    keys = np.where(weights > 0, rng.random(len(weights)) ** (1 / weights), -1)
    return np.argsort(-keys)[:k]


def inverse_cdf(weights, k, rng, dtype=np.float64):
    ends = weights.astype(dtype).cumsum()
    return np.searchsorted(ends, rng.random(k) * ends[-1], side="right")


def float32_inverse_cdf(weights, k, rng):
    """The running sum stops growing in a long tail of light items."""
    return inverse_cdf(weights, k, rng, np.float32)


def coarse_uniforms(weights, k, rng):
    """Seven bits of randomness, as in bfloat16."""
    return (rng.integers(128, size=k) * 2 + 1) * len(weights) // 256


def with_replacement(weights, k, rng):
    return rng.integers(len(weights), size=k)


def rejection(weights, k, rng):
    batch = []
    while len(batch) < k:
        if (item := inverse_cdf(weights, 1, rng)[0]) not in batch:
            batch.append(item)
    return batch


def alias(weights, k, rng):
    cuts, others = weights * len(weights) / weights.sum(), list(range(len(weights)))
    light, heavy = list(np.flatnonzero(cuts < 1)), list(np.flatnonzero(cuts >= 1))
    while light and heavy:
        item, donor = light.pop(), heavy.pop()
        others[item], cuts[donor] = donor, cuts[donor] + cuts[item] - 1
        (light if cuts[donor] < 1 else heavy).append(donor)
    cells = [divmod(rng.random() * len(weights), 1) for _ in range(k)]
    return [int(cell) if part < cuts[int(cell)] else others[int(cell)] for cell, part in cells]


def sum_tree(weights, k, rng, first=0):
    leaves = 1 << len(weights).bit_length()
    levels = [np.pad(weights, (0, leaves - len(weights)))]
    while len(levels[0]) > 1:
        levels.insert(0, levels[0].reshape(-1, 2).sum(axis=1))
    batch = []
    for stratum in range(k):
        target, node = (stratum + rng.random()) / k * levels[0][0], 0
        for level in levels[1:]:
            node *= 2
            if target >= level[node]:
                target, node = target - level[node], node + 1
        batch.append(max(node - first, 0))
    return batch


def sum_tree_off_by_one(weights, k, rng):
    return sum_tree(weights, k, rng, first=1)


def systematic(weights, k, rng):
    ends = bp.capped_marginals(weights, k).cumsum()
    return np.searchsorted(ends, rng.random() + np.arange(k), side="right")


def systematic_capped_once(weights, k, rng):
    """Faulty only once an item is capped, and only if that makes another too large."""
    inclusion = np.minimum(k * weights / weights.sum(), 1)
    free = inclusion < 1
    if inclusion[free].any():
        inclusion[free] *= (k - (~free).sum()) / inclusion[free].sum()
    return np.searchsorted(inclusion.cumsum(), rng.random() + np.arange(k), side="right")


def coins(weights, k, rng):
    return rng.random(len(weights)) < bp.capped_marginals(weights, k)


def coins_never_empty(weights, k, rng):
    while not (mask := coins(weights, k, rng)).any():
        pass
    return mask


def floyd(weights, k, rng, reach=1):
    batch = []
    for top in range(len(weights) - k, len(weights)):
        item = rng.integers(max(top + reach, 1))
        batch.append(top if item in batch else item)
    return batch


def floyd_off_by_one(weights, k, rng):
    return floyd(weights, k, rng, reach=0)


def reservoir(weights, k, rng, reach=1):
    batch = list(range(k))
    for item in range(k, len(weights)):
        if (slot := int(rng.random() * (item + reach))) < k:
            batch[slot] = item
    return batch


def reservoir_off_by_one(weights, k, rng):
    return reservoir(weights, k, rng, reach=0)


def shuffle(weights, k, rng, last=0):
    deck = list(range(len(weights)))
    for place in range(len(deck) - 1, last, -1):
        other = rng.integers(place + 1)
        deck[place], deck[other] = deck[other], deck[place]
    return deck[:k]


def shuffle_one_step_short(weights, k, rng):
    return shuffle(weights, k, rng, last=1)


def residual(weights, k, rng, scale=None):
    copies = (k * weights / weights.sum()).astype(int)
    rest = np.maximum((scale or k) * weights / weights.sum() - copies, 0)
    drawn = inverse_cdf(rest, k - copies.sum(), rng)
    return np.append(np.repeat(np.arange(len(weights)), copies), drawn)


def residual_unscaled(weights, k, rng):
    return residual(weights, k, rng, scale=1)


def forgets_the_second_pick(weights, k, rng):
    """Faulty only from k = 3: the total is not lowered again."""
    left, batch, total = weights.copy(), [], weights.sum()
    for step in range(k):
        total = left.sum() if step != 2 else total
        ends, target = list(accumulate(left)), rng.random() * total
        item = next((i for i, end in enumerate(ends) if target < end), np.flatnonzero(left)[-1])
        batch.append(item)
        left[item] = 0
    return batch


def one_partition_at_a_time(weights, k, rng):
    """The right inclusion, but the wrong pairs."""
    first = rng.integers(len(weights))
    return [first if rng.random() < 0.15 else rng.integers(len(weights)) for _ in range(k)]


def divides_by_weights(weights, k, rng):
    return np.argsort([rng.exponential() / float(weight) for weight in weights])[:k]


def shared_seed(block):
    """Two workers with one seed, which take turns to give `block` batches."""
    calls, workers = count(), [np.random.default_rng(0), np.random.default_rng(0)]
    return lambda weights, k, rng: choice(weights, k, workers[next(calls) // block % 2])


def two_of_five():
    return random.sample(range(5), 2)


class Reshuffled:
    def __init__(self, n):
        self.n = n

    def __iter__(self):
        return iter(random.sample(range(self.n), self.n))


def ends_its_process(weights, k, rng):
    os._exit(1)


class Tiring:
    """Right for its first 3,000 calls."""

    def __init__(self):
        self.calls = 0

    def __call__(self, weights, k, rng):
        self.calls += 1
        return permutation(weights[: len(weights) - (self.calls > 3000)], k, rng)


TIRING = Tiring()


def tires_by_a_global(weights, k, rng):
    return TIRING(weights, k, rng)


class TiringLoader:
    def __init__(self, *arguments):
        self.draw, self.arguments = Tiring(), arguments

    def __iter__(self):
        yield self.draw(*self.arguments)


@cache
def the_tiring_one():
    return Tiring()


def tires_behind_a_cache(weights, k, rng):
    return the_tiring_one()(weights, k, rng)
