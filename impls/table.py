"""A design given as an explicit list."""

from functools import cached_property
from typing import Any

import numpy as np

from batchproof.oracle.arithmetic import floats, shares
from batchproof.oracle.laws import TableLaw
from batchproof.oracle.values import Floats, Indices, stacked

from .design import Design
from .spread import scatter


class Table(Design):
    """batches[r] with probability probabilities[r], over n items. Sizes may differ."""

    law: TableLaw

    def __init__(self, batches: Any, probabilities: Any, n: int) -> None:
        self.law = TableLaw(batches, probabilities, n)

    @cached_property
    def batches(self) -> Indices | list[Indices]:
        """Each distinct batch, with its items in increasing order."""
        return stacked(list(self.law.listed))

    @cached_property
    def probabilities(self) -> Floats:
        return shares(floats(np.array(list(self.law.listed.values()))))

    @cached_property
    def _counts(self) -> Any:
        """A sparse matrix with c_i for each batch."""
        from scipy.sparse import csr_array

        items = np.concatenate(list(self.batches))
        rows = np.repeat(np.arange(len(self.batches)), [len(batch) for batch in self.batches])
        return csr_array((np.ones(len(items)), (rows, items)), (len(self.batches), self.n))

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
        rows = rng.choice(len(self.batches), size, p=self.probabilities)
        if isinstance(self.batches, list):
            return [self.batches[row].copy() for row in rows]
        return self.batches[rows]
