"""The groups whose shares are measured."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from batchproof.oracle.values import Array, Indices

TENTHS = 10


class Grouping(NamedTuple):
    n: int
    names: list[Any]
    sizes: Indices
    numbers: Indices | None = None  # each item's group, unless that is its tenth

    @staticmethod
    def numbered(numbers: Indices, names: list[Any]) -> Grouping:
        return Grouping(len(numbers), names, np.bincount(numbers), numbers)

    @staticmethod
    def by(labels: Array | None, n: int) -> Grouping:
        """Without labels the items go by position: in tenths, or singly up to twenty."""
        if labels is None and n > 2 * TENTHS:
            starts = -(-np.arange(TENTHS + 1) * n // TENTHS)
            tenths = [f"items {start} to {end - 1}" for start, end in pairwise(starts)]
            return Grouping(n, tenths, np.diff(starts))
        names, numbers = np.unique(np.arange(n) if labels is None else labels, return_inverse=True)
        return Grouping.numbered(numbers, names.tolist())

    def of(self, items: Array) -> Indices:
        if self.numbers is None:
            return items.astype(np.int64) * TENTHS // self.n
        return self.numbers[items]
