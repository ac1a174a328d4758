"""One Sampford draw after one pass over the inclusion.

A draw is k − 1 heads of independent coins, and one more item by its inclusion, provided that all
differ (Grafström 2009). Tossing until just k − 1 come up would take about √k attempts. So some rare
items are kept in reserve, and make up the number (Arratia and DeSalvo 2016): in the reserve, the
heads are a Poisson number of independent draws by odds, given that none repeats.
"""

from math import exp, lgamma, log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchproof.oracle.jit import inline, kernel
from batchproof.oracle.values import Floats, Indices

from .bits import STEP, Stream, uniform, uniform_at

CLASHES = 1.0  # Σ odds² in the reserve. Its draws then differ more often than not.
ATTEMPTS = 200


class Division(NamedTuple):
    """The items, as the reserve and the coins that are tossed."""

    ends: Floats  # the running sum of the reserve's odds, over all items
    tossed: Indices
    chances: Floats  # of the tossed items
    tossed_sum: float


def divided(inclusion: Floats, k: int) -> Division:
    n = len(inclusion)
    ends, tossed = np.empty(n), np.empty(n + 1, dtype=np.int64)
    # The rarer an item, the more heads it adds to the reserve for the clashes that it brings.
    count = _divide(inclusion, min(max(2 / k, 1.01 * k / n), 0.5), ends, tossed)
    chances = inclusion[tossed[:count]]
    return Division(ends, tossed[:count], chances, chances.sum())


@kernel
def _divide(inclusion: Floats, rare: float, ends: Floats, tossed: Indices) -> int:
    count, total, clashes = 0, 0.0, 0.0
    for item, chance in enumerate(inclusion):
        is_kept = (chance <= rare) & (clashes < CLASHES)
        kept = chance * is_kept
        odds = kept / (1 - kept)
        total += odds
        clashes += kept * kept
        ends[item] = total
        tossed[np.uint64(count)] = item
        count += not is_kept
    return count


@inline
def _is_heads(division: Division, start: np.uint64, key: np.uint64, place: int) -> bool:
    """A function of the place, so that the coins can be counted first, in SIMD lanes."""
    return uniform_at(start + STEP * np.uint64(place), key) < division.chances[place]


@inline
def _can_make_up(wanted: int, mean: float, stream: Stream) -> bool:
    """True with the Poisson chance of this number, over that of the likeliest."""
    if wanted < 0 or mean == 0:
        return wanted == 0
    mode = int(mean)
    log_ratio = (wanted - mode) * log(mean) - lgamma(wanted + 1) + lgamma(mode + 1)
    return uniform(stream) < exp(log_ratio)


@inline
def _from_the_reserve(ends: Floats, stream: Stream) -> int:
    target, low, span = uniform(stream) * ends[-1], 0, len(ends)
    while span > 1:
        half = span >> 1
        low += half * (ends[np.uint64(low + half - 1)] <= target)
        span -= half
    return low


@inline
def _by_inclusion(inclusion: Floats, division: Division, stream: Stream) -> int:
    while True:
        target = uniform(stream) * (division.tossed_sum + division.ends[-1])
        if target >= division.tossed_sum:
            item = _from_the_reserve(division.ends, stream)
            if uniform(stream) >= inclusion[item]:  # which turns its odds into its chance
                return item
            continue
        for place, chance in enumerate(division.chances):
            target -= chance
            if target < 0:
                return division.tossed[place]


@kernel
def draw(
    inclusion: Floats, division: Division, seen: NDArray[np.uint8], stream: Stream, out: Indices
) -> bool:
    """Whether an attempt succeeded. If none does, another method may draw with no bias."""
    coins, key, last = len(division.chances), stream[1], len(out) - 1
    for attempt in range(1, ATTEMPTS + 1):
        start, heads = stream[0] + STEP, 0
        stream[0] += STEP * np.uint64(coins)
        for place in range(coins):
            heads += _is_heads(division, start, key, place)
        if not _can_make_up(last - heads, division.ends[-1], stream):
            continue
        done = 0
        for place in range(coins):
            if _is_heads(division, start, key, place):
                out[done] = division.tossed[place]
                done += 1
        for place in range(done, last):
            out[place] = _from_the_reserve(division.ends, stream)
        out[last] = _by_inclusion(inclusion, division, stream)
        repeats = 0
        for item in out:
            repeats += seen[item] == attempt
            seen[item] = attempt
        if not repeats:
            return True
    return False
