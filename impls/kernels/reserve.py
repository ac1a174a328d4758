"""One conditional Poisson or Sampford draw, after one pass over the coins.

Tossing until just k heads come up would take about √k attempts. So some rare items are kept in
reserve, and make up the number (Arratia and DeSalvo 2016): their heads are a Poisson number of
independent draws by odds, given that none repeats. Sampford's draw is k − 1 such heads and one more
item by its inclusion, provided that all differ (Grafström 2009).
"""

from math import exp, lgamma, log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchproof.oracle.jit import inline, kernel
from batchproof.oracle.values import Floats, Indices

from .bits import STEP, Stream, uniform, uniform_at
from .bits import stream as new_stream

CLASHES = 1.0  # Σ odds² in the reserve. Its draws then differ more often than not.
ATTEMPTS = 200
SAMPLED = 512  # items


class Division(NamedTuple):
    """The items, as the reserve and the coins that are tossed."""

    inclusion: Floats
    ends: Floats  # the running sum of the reserve's odds, over all items
    tossed: Indices
    chances: Floats  # of the tossed items
    tossed_sum: float


def divided(inclusion: Floats) -> Division:
    n = len(inclusion)
    ends, tossed = np.empty(n), np.empty(n + 1, dtype=np.int64)
    # The rarest items add the most heads for the clashes that they bring. A sample finds them.
    stride = n // SAMPLED + 1
    ranked = np.append(np.sort(inclusion[::stride]), 1)
    rare = ranked[np.searchsorted((stride * ranked**2).cumsum(), CLASHES)]
    count = _divide(inclusion, min(rare, 0.5), ends, tossed)
    chances = inclusion[tossed[:count]]
    return Division(inclusion, ends, tossed[:count], chances, chances.sum())


def draw(division: Division, k: int, rng: np.random.Generator, *, sampford: bool) -> Indices | None:
    """One batch as a row. If no attempt succeeds, another method may draw it with no bias."""
    out, seen = np.empty((1, k), dtype=np.int64), np.zeros(len(division.ends), dtype=np.uint8)
    return out if _attempt(division, k - sampford, seen, new_stream(rng), out[0]) else None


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
def _by_inclusion(division: Division, stream: Stream) -> int:
    while True:
        target = uniform(stream) * (division.tossed_sum + division.ends[-1])
        if target >= division.tossed_sum:
            item = _from_the_reserve(division.ends, stream)
            if uniform(stream) >= division.inclusion[item]:  # which turns its odds into its chance
                return item
            continue
        for place, chance in enumerate(division.chances):
            target -= chance
            if target < 0:
                return division.tossed[place]


@kernel
def _attempt(
    division: Division, wanted: int, seen: NDArray[np.uint8], stream: Stream, out: Indices
) -> bool:
    """Fill `out` with the heads that are wanted, and any further place by inclusion."""
    coins, key = len(division.chances), stream[1]
    for attempt in range(1, ATTEMPTS + 1):
        start, heads = stream[0] + STEP, 0
        stream[0] += STEP * np.uint64(coins)
        for place in range(coins):
            heads += _is_heads(division, start, key, place)
        if not _can_make_up(wanted - heads, division.ends[-1], stream):
            continue
        done = 0
        for place in range(coins):
            if _is_heads(division, start, key, place):
                out[done] = division.tossed[place]
                done += 1
        for place in range(done, wanted):
            out[place] = _from_the_reserve(division.ends, stream)
        for place in range(wanted, len(out)):
            out[place] = _by_inclusion(division, stream)
        repeats = 0
        for item in out:
            repeats += seen[item] == attempt
            seen[item] = attempt
        if not repeats:
            return True
    return False
