"""Conditional Poisson draws: toss every coin, or split k among blocks and fill those."""

from typing import NamedTuple

import numpy as np

from batchproof.oracle.jit import inline, kernel, summing_kernel
from batchproof.oracle.values import Floats, Indices

from .alias import Alias, pick
from .bits import Stream, below, uniform

NEGLIGIBLE = 1e-30  # far below the 2^-53 that a uniform draw resolves


class Splits(NamedTuple):
    """A binary tree over the blocks. Node j has children 2j and 2j + 1, and the leaves come last.

    masses[zeros[j] + c] is the chance that the coins under node j show c heads, for c from
    least[j] to most[j]. Any other count is negligible.
    """

    masses: Floats
    zeros: Indices
    least: Indices
    most: Indices


def node_count(bounds: Indices) -> int:
    return 2 << (len(bounds) - 2).bit_length()


def splits(absent: Floats, present: Floats, bounds: Indices) -> Splits:
    """The tree over the blocks bounds[b]:bounds[b + 1] of the coins."""
    nodes = node_count(bounds)
    room = len(present) * nodes.bit_length() + nodes  # a node has one count more than coins
    tree = Splits(np.empty(room), *np.zeros((3, nodes), dtype=np.int64))
    used = _multiply_up(tree, _count_heads(absent, present, bounds, tree))
    return tree._replace(masses=tree.masses[:used].copy())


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
def _count_heads(absent: Floats, present: Floats, bounds: Indices, tree: Splits) -> int:
    """Fill the leaves, and return how many masses they take. Those past the blocks are empty."""
    leaves, used = len(tree.zeros) // 2, 0
    for block in range(leaves):
        masses, top = tree.masses[used:], 0
        masses[0] = 1.0
        last = len(bounds) - 1
        for item in range(bounds[min(block, last)], bounds[min(block + 1, last)]):
            if masses[top] > NEGLIGIBLE:
                top += 1
                masses[top] = 0.0
            for count in range(top, 0, -1):
                masses[count] = masses[count] * absent[item] + masses[count - 1] * present[item]
            masses[0] *= absent[item]
        tree.zeros[leaves + block], tree.most[leaves + block] = used, top
        used += top + 1
    return used


@summing_kernel
def _multiply_up(tree: Splits, used: int) -> int:
    """Fill the other nodes. Each keeps O(√coins) counts, so a level costs O(n)."""
    masses, zeros, least, most = tree
    for node in range(len(zeros) // 2 - 1, 0, -1):
        left, right = 2 * node, 2 * node + 1
        low, high = least[left] + least[right], most[left] + most[right]
        zero = used - low
        masses[used : zero + high + 1] = 0.0
        factors = masses[zeros[right] + least[right] : zeros[right] + most[right] + 1]
        for share in range(least[left], most[left] + 1):
            mass, sums = masses[zeros[left] + share], masses[zero + share + least[right] :]
            for index in range(len(factors)):
                sums[index] += mass * factors[index]
        while masses[zero + low] < NEGLIGIBLE:
            low += 1
        while masses[zero + high] < NEGLIGIBLE:
            high -= 1
        zeros[node], least[node], most[node] = zero, low, high
        used = zero + high + 1
    return used


@inline
def _split(tree: Splits, node: int, count: int, stream: Stream) -> int:
    """How many of this node's heads fall under its left child."""
    masses, zeros, least, most = tree
    left, right = 2 * node, 2 * node + 1
    low, high = max(count - most[right], least[left]), min(count - least[right], most[left])
    target, chosen = uniform(stream) * masses[zeros[node] + count], 0
    for share in range(low, high + 1):
        mass = masses[zeros[left] + share] * masses[zeros[right] + count - share]
        chosen = share if mass > 0 else chosen
        target -= mass
        if target < 0:
            break
    return chosen


@kernel
def draw(
    tree: Splits, bounds: Indices, alias: Alias,
    counts: Indices, seen: Indices, stream: Stream, out: Indices,
) -> None:  # fmt: skip
    """Independent draws by weight, given that none repeats, are a conditional Poisson sample."""
    leaves, attempt = len(counts) // 2, 0
    for row in out:
        counts[1] = len(row)
        for node in range(1, leaves):
            left = _split(tree, node, counts[node], stream) if counts[node] else 0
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
