"""A design given as an explicit list."""

from functools import cached_property
from typing import Any

import numpy as np

from batchproof.oracle.arithmetic import floats, shares
from batchproof.oracle.laws import TableLaw
from batchproof.oracle.values import Floats, Indices

from .design import Design
from .spread import scatter


class Table(Design):
    """batches[r] with probability probabilities[r], over n items. Sizes may differ."""

    law: TableLaw

    def __init__(self, batches: Any, probabilities: Any, n: int) -> None:
        self.law = TableLaw(batches, probabilities, n)

    @cached_property
    def _distinct(self) -> tuple[Indices | list[Indices], Floats]:
        given, places = self.law.batches, dict[bytes, int]()
        merged = np.array([places.setdefault(batch.tobytes(), len(places)) for batch in given])
        first = np.unique(merged, return_index=True)[1]
        batches = [given[row] for row in first] if isinstance(given, list) else given[first]
        return batches, shares(floats(np.bincount(merged, floats(self.law.shares))))

    @property
    def batches(self) -> Indices | list[Indices]:
        """Each distinct batch, with its items in increasing order."""
        return self._distinct[0]

    @property
    def probabilities(self) -> Floats:
        return self._distinct[1]

    @cached_property
    def _counts(self) -> Any:
        """A sparse matrix with c_i for each batch."""
        from scipy.sparse import csr_array

        items, ends = np.concatenate(self.batches), np.cumsum([0, *map(len, self.batches)])
        counts = csr_array((np.ones(len(items)), items, ends), (len(self.batches), self.n))
        counts.sum_duplicates()
        return counts

    @cached_property
    def _cumulative(self) -> Floats:
        sums = self.probabilities.cumsum()
        return sums / sums[-1]

    def _first(self) -> Floats:
        return self.probabilities @ self._counts

    def _pairs(self) -> Floats:
        pairs = (self._counts.T @ (self._counts * self.probabilities[:, None])).toarray()
        np.fill_diagonal(pairs, self.probabilities @ (self._counts**2 - self._counts))
        return (pairs + pairs.T) / 2

    def _spread(self, terms: Floats) -> float:
        # An item that nearly every batch has cancels here exactly, whatever its size.
        likeliest = np.full(len(self.batches), self.probabilities.argmax())
        return scatter(self.probabilities, (self._counts - self._counts[likeliest]) @ terms)

    def _draw(self, size: int, rng: np.random.Generator) -> Indices | list[Indices]:
        rows = self._cumulative.searchsorted(rng.random(size), side="right")
        if isinstance(self.batches, list):
            return [self.batches[row].copy() for row in rows]
        return self.batches[rows]
