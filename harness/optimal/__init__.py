"""The distribution of batches with the least variance."""

from typing import Any

import numpy as np

from batchproof.impls import Table
from batchproof.oracle import TooLarge, inputs
from batchproof.oracle.laws import UniformLaw
from batchproof.oracle.values import batches_of

LIMIT = 10**7  # outcomes, up to which all are priced and the result is proved
MAX_ITEMS = 1000  # the LP has a row for each


class OptimalDesign(Table):
    """A Table, with what is proved of it.

    No design on k distinct items that has the same inclusion has a variance below `lower_bound`.
    That is None if the outcomes were too many to price. The inclusion itself is never proved best.
    """

    lower_bound: float | None = None

    @property
    def guarantee(self) -> str:
        if self.lower_bound is None:
            return (
                "The best found by a search. Nothing is proved: the outcomes are too many to price."
            )
        return (
            f"Proved: with this inclusion no design has a variance below {self.lower_bound:.6g}. "
            "The inclusion is the best found, and another may do better."
        )


def optimal_design(
    vectors: Any, k: int, *, inclusion: Any = None, limit: float = LIMIT
) -> OptimalDesign:
    """The batches of k distinct items, and their probabilities, that best estimate the mean vector.

    With the inclusion fixed that is a linear programme. Unless `inclusion` is given, the inclusion
    is then improved in turn. The estimate is always unbiased.
    """
    from .search import best_design

    points, unit = inputs.reduced_vectors(vectors)
    law = UniformLaw(len(points), k)
    if law.n > MAX_ITEMS:
        raise TooLarge(f"The limit is {MAX_ITEMS:,} vectors, not {law.n:,}. Use a subsample.")
    best = best_design(points, law.k, inclusion, is_enumerable=law.count() <= limit)
    design = OptimalDesign(batches_of(best.counts), best.probabilities, law.n)
    if law.count() <= limit:
        design.lower_bound = float(np.clip(best.bound, 0, design.variance(points))) * unit * unit
    return design
