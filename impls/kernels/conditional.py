"""Conditional Poisson draws: toss every coin, or split k among blocks and fill those."""

from typing import NamedTuple

import numpy as np

from batchproof.oracle.jit import inline, kernel
from batchproof.oracle.values import Floats, Indices

from .alias import Alias, pick
from .bits import Stream, below, uniform

NEGLIGIBLE = 1e-30  # far below the 2^-53 that a uniform draw resolves


class Splits(NamedTuple):
    """A binary tree over the blocks. Node j has children 2j and 2j + 1, and the leaves come last.

    masses[starts[j] + c] is the chance that the coins under node j show c heads.
    """

    masses: Floats
    starts: Indices


@kernel
def condition(absent: Floats, present: Floats, masses: Floats, out: Floats) -> None:
    """out[i, c]: the chance that coin i shows heads, given c heads among it and those before it."""
    masses[0] = 1.0
    for item in range(len(present)):
        for count in range(len(masses) - 1, 0, -1):
            heads = masses[count - 1] * present[item]
            masses[count] = masses[count] * absent[item] + heads
            out[item, count] = heads / masses[count] if heads else 0.0
        masses[0] *= absent[item]


@kernel
def toss(chances: Floats, scratch: Indices, stream: Stream, out: Indices) -> None:
    """Toss the coins from the last to the first. Many batches go in step, to hide their latency.

    A row of `scratch` has the heads still due, a slot for writes that come too late, and the batch.
    """
    k = out.shape[1]
    for start in range(0, len(out), max(len(scratch), 1)):
        rows = scratch[: len(out) - start]
        rows[:, 0] = k
        for item in range(len(chances) - 1, -1, -1):
            for row in rows:
                due = np.uint64(row[0])
                row[due + np.uint64(1)] = item
                row[0] += below(uniform(stream), chances[item, due])
        for index in range(len(rows)):
            for place in range(k):
                out[start + index, place] = rows[index, place + 2]


@kernel
def count_heads(absent: Floats, present: Floats, bounds: Indices, out: Floats) -> None:
    """out[b, c]: the chance of c heads among the coins of block b. `out` starts as zeros."""
    for block in range(len(bounds) - 1):
        masses, top = out[block], 0
        masses[0] = 1.0
        for item in range(bounds[block], bounds[block + 1]):
            if masses[top] > NEGLIGIBLE and top + 1 < len(masses):
                top += 1
            for count in range(top, 0, -1):
                masses[count] = masses[count] * absent[item] + masses[count - 1] * present[item]
            masses[0] *= absent[item]


@inline
def _split(splits: Splits, node: int, count: int, stream: Stream) -> int:
    """How many of this node's heads fall under its left child."""
    masses, starts = splits
    left, right = starts[2 * node], starts[2 * node + 1]
    most = right - left - 1
    target, chosen = uniform(stream) * masses[starts[node] + count], 0
    for share in range(max(count - most, 0), min(count, most) + 1):
        mass = masses[left + share] * masses[right + count - share]
        chosen = share if mass > 0 else chosen
        target -= mass
        if target < 0:
            break
    return chosen


@kernel
def draw(
    splits: Splits, bounds: Indices, alias: Alias,
    counts: Indices, seen: Indices, stream: Stream, out: Indices,
) -> None:  # fmt: skip
    """Independent draws by weight, given that none repeats, are a conditional Poisson sample."""
    leaves, attempt = len(counts) // 2, 0
    for row in out:
        counts[1] = len(row)
        for node in range(1, leaves):
            left = _split(splits, node, counts[node], stream) if counts[node] else 0
            counts[2 * node], counts[2 * node + 1] = left, counts[node] - left
        done = 0
        for block in range(len(bounds) - 1):
            start, length = bounds[block], bounds[block + 1] - bounds[block]
            place, stop = done, done + counts[leaves + block]
            attempt += 1
            while place < stop:
                item = pick(alias, start, length, stream)
                repeated = seen[item] == attempt
                row[place], seen[item] = item, attempt
                attempt += repeated
                place = done if repeated else place + 1
            done = stop


@kernel
def complete(
    chances: Floats, bound: float, alias: Alias,
    rows: Indices, seen: Indices, stream: Stream, out: Indices,
) -> int:  # fmt: skip
    """Sampford's step: keep a row by the chance outside it, and add one item from there.

    Returns how many rows of `out` are filled.
    """
    done, last = 0, rows.shape[1]
    for index in range(len(rows)):
        row, outside = out[done], last + 1.0
        for place in range(last):
            row[place] = item = rows[index, place]
            outside -= chances[item]
            seen[item] = index + 1
        if uniform(stream) * bound < outside:
            row[last] = pick(alias, 0, len(chances), stream)
            while seen[row[last]] == index + 1:
                row[last] = pick(alias, 0, len(chances), stream)
            done += 1
            if done == len(out):
                break
    return done
