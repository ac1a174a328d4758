"""Walker's alias tables: one weighted draw in constant time."""

from typing import NamedTuple

import numpy as np

from batchproof.oracle.jit import inline, kernel
from batchproof.oracle.values import Floats, Indices

from .bits import STEP, Stream, below, uniform, uniform_at


class Alias(NamedTuple):
    """Cell i gives item i with probability cuts[i], and otherwise item others[i]."""

    cuts: Floats
    others: Indices


NONE = Alias(np.empty(0), np.empty(0, dtype=np.int64))


def repays(draws: int, n: int) -> bool:
    """Whether so many draws repay building a table. Sums over blocks are far quicker to build."""
    return draws > n // 4 + 128


def table(weights: Floats, bounds: Indices | None = None) -> Alias:
    """One table for each stretch bounds[b]:bounds[b + 1] of the weights, or for all of them.

    Each stretch must have a finite sum.
    """
    alias = Alias(weights.copy(), np.arange(len(weights)))
    edges = np.array([0, len(weights)]) if bounds is None else bounds
    _build(alias, edges, np.empty(len(weights), dtype=np.int64))
    return alias


@kernel
def _build(alias: Alias, bounds: Indices, stacks: Indices) -> None:
    cuts, others = alias
    for block in range(len(bounds) - 1):
        start, stop = bounds[block], bounds[block + 1]
        total = 0.0
        for item in range(start, stop):
            total += cuts[item]
        # Items under the mean stack up from `start`, and the others down from `stop`.
        light, heavy = start, stop
        for item in range(start, stop):
            cuts[item] = cuts[item] / total * (stop - start)
            if cuts[item] < 1:
                stacks[light] = item
                light += 1
            else:
                heavy -= 1
                stacks[heavy] = item
        # An item that rounding leaves over is still its own alias, which is right.
        while light > start and heavy < stop:
            filled, donor = stacks[light - 1], stacks[heavy]
            others[filled] = donor
            cuts[donor] = (cuts[donor] + cuts[filled]) - 1
            if cuts[donor] < 1:
                stacks[light - 1] = donor
                heavy += 1
            else:
                light -= 1


@inline
def _item_at(alias: Alias, start: int, position: float) -> int:
    offset = np.int64(position)
    cell = np.uint64(start + offset)  # unsigned, so that numba does not test for a negative index
    other = alias.others[cell]
    return other + ((start + offset - other) & below(position - offset, alias.cuts[cell]))


@inline
def pick(alias: Alias, start: int, length: int, stream: Stream) -> int:
    """One item of the stretch that begins at `start`."""
    return _item_at(alias, start, uniform(stream) * length)


@kernel
def fill(alias: Alias, stream: Stream, out: Indices) -> None:
    counter, key = stream[0], stream[1]  # in registers, where no write to `out` can reach them
    for index in range(len(out)):
        counter += STEP
        out[index] = _item_at(alias, 0, uniform_at(counter, key) * len(alias.cuts))
    stream[0] = counter


@kernel
def fill_after(held: Indices, alias: Alias, stream: Stream, out: Indices) -> None:
    """Each row starts with the held items, and ends with draws."""
    for row in out:
        for place in range(len(held)):
            row[place] = held[place]
        fill(alias, stream, row[len(held) :])


@kernel
def fill_distinct(
    alias: Alias, arrivals: Indices, tossed: Indices, chances: Floats,
    seen: Indices, stream: Stream, out: Indices,
) -> None:  # fmt: skip
    """Draw arrivals[b] times for batch b, and keep each item once. `arrivals` gets the sizes.

    Each `tossed` item joins a batch with its own chance.
    """
    done = 0
    for batch in range(len(arrivals)):
        start = done
        for _ in range(arrivals[batch]):
            out[done] = item = pick(alias, 0, len(seen), stream)
            done += seen[item] <= batch
            seen[item] = batch + 1
        for item in tossed:
            out[done] = item
            done -= below(uniform(stream), chances[item])
        arrivals[batch] = done - start
