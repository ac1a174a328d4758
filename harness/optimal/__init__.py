"""The distribution of batches with the least variance."""

from math import comb
from typing import Any

import numpy as np

from batchproof.impls import Systematic, Table
from batchproof.oracle import InputError, TooLarge, inputs
from batchproof.oracle.values import Floats, Seed, batches_of
from batchproof.sharing import one_blas_thread

from .inclusions import LEAST_INCLUSION, is_one_epoch

LIMIT = 10**7  # outcomes, up to which all are priced and the result is proved
MAX_ITEMS = 10**6
RAREST = 1e-12  # inclusion that a table meets to many digits
MAX_PROGRAMMED = 1000  # items. The LP has a row for each.
# Without a proof the LP may still beat the swaps: on so few items, or up to this n·k.
FEW_ITEMS, FEW_ENTRIES = 150, 6000


class OptimalDesign(Table):
    """A Table, with what is proved of it.

    No design on k distinct items that has the same inclusion has a variance below `lower_bound`.
    That is None if the outcomes were too many to price. The inclusion itself is never proved best.
    """

    lower_bound: float | None = None

    @property
    def guarantee(self) -> str:
        if self.lower_bound is None:
            return "The best found. Nothing is proved: the batches are too many to try them all."
        return (
            f"Proved: with this inclusion no design has a variance below {self.lower_bound:.6g}. "
            "The inclusion is the best found, and another may do better."
        )


def optimal_design(
    vectors: Any, k: int, *, inclusion: Any = None, limit: float = LIMIT, rng: Seed = 0
) -> OptimalDesign:
    """The batches of k distinct items, and their probabilities, that best estimate the mean vector.

    Up to `limit` possible batches, that is solved as a linear programme. Past it, items are swapped
    between batches until they balance. The estimate is always unbiased. `inclusion` fixes how often
    each item comes. Past the limit, an equal one gives a single epoch if k divides n.
    """
    with one_blas_thread:  # so that no sum, and no tie that it breaks, depends on the threads
        points, unit = inputs.reduced_vectors(vectors)
        n, k = len(points), inputs.subset_size(k, len(points))
        if n > MAX_ITEMS:
            raise TooLarge(f"The limit is {MAX_ITEMS:,} vectors, not {n:,}. Take them in shards.")
        fixed = None if inclusion is None else _checked(inclusion, points, k)
        generator = inputs.generator(rng)
        has_rare = fixed is not None and (fixed < LEAST_INCLUSION * points.any(axis=1)).any()
        can_programme = n <= MAX_PROGRAMMED and not has_rare
        if can_programme and comb(n, k) <= limit:
            return _programmed(points, k, fixed, unit, is_enumerable=True)
        designs = [balanced_design(points, k, fixed, generator)]
        is_small = n <= FEW_ITEMS or n * min(k, n - k) <= FEW_ENTRIES
        if can_programme and is_small and not is_one_epoch(fixed, k):
            designs.append(_programmed(points, k, fixed, unit, is_enumerable=False))
        return _least(designs, points)


def balanced_design(
    points: Floats, k: int, fixed: Floats | None, rng: np.random.Generator
) -> OptimalDesign:
    """By swaps alone, which are quick at any size."""
    from .swaps import balanced

    n, inclusions = len(points), [fixed]
    if fixed is None and n <= MAX_PROGRAMMED:
        inclusions.append(np.full(n, k / n))  # which is often better in a few dimensions
    with one_blas_thread:
        designs = [OptimalDesign(*balanced(points, k, one, rng), n) for one in inclusions]
        return _least(designs, points)


def _programmed(
    points: Floats, k: int, fixed: Floats | None, unit: float, *, is_enumerable: bool
) -> OptimalDesign:
    from .programme import best_design

    best = best_design(points, k, fixed, is_enumerable=is_enumerable)
    design = OptimalDesign(batches_of(best.counts), best.probabilities, len(points))
    if is_enumerable:
        design.lower_bound = float(np.clip(best.bound, 0, design.variance(points))) * unit * unit
    return design


def _least(designs: list[OptimalDesign], points: Floats) -> OptimalDesign:
    return min(designs, key=lambda one: one.variance(points)) if designs[1:] else designs[0]


def _checked(inclusion: Any, points: Floats, k: int) -> Floats:
    design, n = Systematic(inclusion), len(points)
    if (design.n, design.k, design.law.replace) != (n, k, False):
        raise InputError(f"inclusion must have {n} entries of at most 1 that sum to {k}.")
    fixed = design.inclusion()
    rule = f"it must be at least {RAREST:g} where a vector is not zero"
    inputs.require(fixed >= RAREST * points.any(axis=1), fixed, "inclusion", rule)
    return fixed
