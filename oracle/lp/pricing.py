"""Finding the outcomes that score highest on a quadratic function of the counts."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from batchproof.oracle.compiled.masses import CHUNK
from batchproof.oracle.compiled.scores import Scores
from batchproof.oracle.compiled.space import Space
from batchproof.oracle.values import Array, Floats, Indices


@dataclass(frozen=True, eq=False)
class Quadratic:
    """linear·c + cᵀ·quadratic·c, with a symmetric matrix."""

    linear: Array
    quadratic: Array

    def at(self, counts: Indices) -> Array:
        return counts @ self.linear + ((counts @ self.quadratic) * counts).sum(axis=1)


class Outcomes:
    """Every subset or multiset of k out of n items. k=None means subsets of any size."""

    def __init__(self, n: int, k: int | None, replace: bool) -> None:
        self.n = n
        self.spaces = [Space(n, size, replace) for size in (range(n + 1) if k is None else [k])]
        self.count = sum(space.count for space in self.spaces)

    def _scores(self, score: Quadratic) -> Iterator[tuple[Space, int, Floats]]:
        """The score of every outcome, a chunk at a time, with the rank at which it starts."""
        buffer = np.empty(min(CHUNK, self.count) + 2 * self.n)
        for space in self.spaces:
            scores = Scores(space, score.linear + score.quadratic.diagonal(), 2 * score.quadratic)
            for start in range(0, space.count, CHUNK):
                yield space, start, scores.of(range(start, min(start + CHUNK, space.count)), buffer)

    def _counts(self, space: Space, ranks: Indices) -> Indices:
        return counts_of(space.outcomes(ranks), self.n)

    def best(self, score: Quadratic, wanted: int) -> Indices:
        """The counts of about `wanted` high scorers, among which is the highest.

        Each leads its own stretch of ranks. That keeps them diverse, which an LP gains more from
        than from the very best, who differ in one item.
        """
        stretch = min(-(-self.count // wanted), CHUNK)
        leaders = []
        for space, start, scores in self._scores(score):
            whole = len(scores) // stretch * stretch
            ranks = scores[:whole].reshape(-1, stretch).argmax(axis=1) + np.arange(
                0, whole, stretch
            )
            if whole < len(scores):
                ranks = np.append(ranks, whole + scores[whole:].argmax())
            leaders.append(self._counts(space, start + ranks))
        return np.vstack(leaders)

    def above(self, score: Quadratic, floor: float) -> Iterator[Indices]:
        """The counts of all outcomes that score at least `floor`, a few at a time."""
        for space, start, scores in self._scores(score):
            ranks = start + np.flatnonzero(scores >= floor)
            for first in range(0, len(ranks), 4096):
                yield self._counts(space, ranks[first : first + 4096])


def counts_of(batches: Indices, n: int) -> Indices:
    """c_i for each batch."""
    cells = batches + n * np.arange(len(batches))[:, None]
    return np.bincount(cells.ravel(), minlength=len(batches) * n).reshape(-1, n)
