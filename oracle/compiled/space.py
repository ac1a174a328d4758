"""Numbering the subsets or multisets of one size.

An outcome is a non-decreasing sequence of `digits` below `width`. Place p holds the item
`digits[p] + p·gap`, where gap is 1 for subsets and 0 for multisets, so one walk serves both.
Outcomes are ranked in colexicographic order: the highest place changes last.

Kernels split an outcome into a tail, its lowest `depth` places, and a head. The outcomes that
share a head are a run of consecutive ranks, and their tails are the start of one fixed list.
That makes every inner loop a plain pass over contiguous memory.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from batchproof.oracle.jit import inline
from batchproof.oracle.values import Indices

SHORTEST_RANGE = 1 << 20  # outcomes, about a millisecond's worth
HEAD = 40  # cells of a table over the tails, which cost as much as going on to another head
MAX_CELLS = 1 << 20  # of such a table, so that it stays in the last cache


@dataclass(frozen=True)
class Space:
    """The subsets, or multisets, of k out of n items."""

    n: int
    k: int
    replace: bool

    @property
    def gap(self) -> int:
        return 0 if self.replace else 1

    @property
    def width(self) -> int:
        return self.n - (self.k - 1) * self.gap

    @cached_property
    def runs(self) -> Indices:
        """runs[p, d]: how many ways there are to fill the lowest p places with digits up to d."""
        runs = np.ones((self.k + 1, self.width), dtype=np.int64)
        for place in range(self.k):
            np.cumsum(runs[place], out=runs[place + 1])
        return runs

    @property
    def count(self) -> int:
        return int(self.runs[-1, -1])

    def outcomes(self, ranks: range | Indices, places: int | None = None) -> Indices:
        """The items of these outcomes, a row each; or of these tails, given their length."""
        places = self.k if places is None else places
        left = np.arange(ranks.start, ranks.stop) if isinstance(ranks, range) else ranks.copy()
        rows = np.empty((len(ranks), places), dtype=np.int64)
        for place in reversed(range(places)):
            digit = np.searchsorted(self.runs[place + 1], left, side="right")
            left -= self.runs[place + 1, digit] - self.runs[place, digit]
            rows[:, place] = digit + place * self.gap
        return rows

    @cached_property
    def tails(self) -> Indices:
        """Every tail. Longer ones leave fewer heads, and larger tables for each range to fold."""
        depths = np.arange(min(self.k - 1, 1), self.k) if self.k else np.zeros(1, dtype=int)
        tails, heads = self.runs[depths, -1].astype(float), self.runs[self.k - depths, -1]
        cells, ranges = tails * (self.n + depths**2), np.clip(self.count / SHORTEST_RANGE, 1, 8)
        costs = np.where(cells <= MAX_CELLS, HEAD * heads.astype(float) + ranges * cells, np.inf)
        depth = int(depths[costs.argmin()])
        rows = np.empty((self.runs[depth, -1], depth), dtype=np.int64)
        _list(np.append(np.zeros(depth, dtype=np.int64), self.width), self.gap, rows)
        return rows

    @property
    def depth(self) -> int:
        return self.tails.shape[1]

    def seek(self, rank: int, depth: int) -> tuple[Indices, int]:
        """The digits of this outcome, with the bound above them, and its offset in its run."""
        digits = np.empty(self.k + 1, dtype=np.int64)
        return digits, _seek(self.runs, rank, depth, digits)


@inline
def _seek(runs: Indices, rank: int, depth: int, digits: Indices) -> int:
    k = len(runs) - 1
    digits[k] = runs.shape[1] - 1
    for place in range(k - 1, depth - 1, -1):
        digit = 0
        while runs[place + 1, digit] <= rank:
            digit += 1
        rank -= runs[place + 1, digit] - runs[place, digit]
        digits[place] = digit
    return rank


@inline
def _list(digits: Indices, gap: int, out: Indices) -> None:
    """The items of as many outcomes as `out` has rows, from these digits on."""
    for row in range(len(out)):
        if row:
            advance(digits, 0)
        for place in range(out.shape[1]):
            out[row, place] = digits[place] + place * gap


@inline
def next_place(digits: Indices, depth: int) -> int:
    """The place whose digit rises in the next head. There must be a next head."""
    place = depth
    while digits[place] == digits[place + 1]:
        place += 1
    return place


@inline
def advance(digits: Indices, depth: int) -> int:
    """Move to the next head, and return the highest place that changed."""
    place = next_place(digits, depth)
    digits[place] += 1
    for lower in range(depth, place):
        digits[lower] = 0
    return place
