"""Draws as their author meant them: as masks or counts, or numbered from 1."""

import numpy as np

from batchproof.kinds.batches.reading import are_masks
from batchproof.oracle import InputError
from batchproof.oracle.values import Array


def are_counts(rows: Array, n: int, k: int | None) -> bool:
    """Whether there is a column for each item, which says how often it was drawn."""
    if rows.shape[1] != n or not (rows >= 0).all():
        return False
    sums = rows.sum(axis=1, dtype=np.int64)
    if rows.max() > 1:
        # Indices have one sum in every row only if they are always the same items.
        has_one_size = bool((sums == (k or sums[0])).all())
        return has_one_size and (k not in (None, n) or len(np.unique(np.sort(rows), axis=0)) > 1)
    if k is None and n == 2 and rows.dtype != bool:
        raise InputError("With two items, 0s and 1s may be indices or masks. Give -k.")
    return bool((sums == n).all()) or are_masks(rows, n, k)


def first_item(items: Array, n: int, possible: Array | None) -> int:
    """0 or 1. `possible` tells for each item whether it can be drawn, unless all can."""
    if items.min() < 1 or (last := items.max()) > n:
        return 0
    fits = [0, 1] if last < n else [1]
    if possible is not None:
        fits = [base for base in fits if possible[items - base].all()]
    if len(fits) == 2 or (not fits and last < n):
        raise InputError(f"Neither 0 nor {n} is drawn. Say which item is the first with --base.")
    return fits[0] if fits else 1
