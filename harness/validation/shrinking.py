"""Simpler inputs to try in place of one that failed."""

from collections.abc import Iterator

import numpy as np

from batchproof.oracle.values import Floats

from .cases import Case


def simpler(case: Case) -> Iterator[tuple[Floats, int]]:
    """Each has fewer items, a smaller k or plainer weights, so shrinking comes to an end."""
    weights, k, n = case.weights, case.k, case.n

    def only(items: slice | list[int]) -> Floats:
        is_kernel = weights.ndim == 2 and len(weights) == n
        return (weights[items] if is_kernel else weights)[..., items]

    if n > 12:
        for items in (
            slice(None, None, n // 4),
            slice(None, None, 4),
            slice(n // 2),
            slice(n // 2, n),
        ):
            yield only(items), min(k, max(only(items).shape[-1] // 2, 1))
    for smaller in sorted({1, 2, k // 2, k - 1} & set(range(1, k))):
        yield weights, smaller
    for dropped in reversed(range(n if 1 < n <= 12 else 0)):
        yield only([item for item in range(n) if item != dropped]), k - (k == n)
    if weights.ndim == 1 and np.isfinite(weights).all():
        ranks = np.unique(np.append(weights, 0), return_inverse=True)[1][:-1].astype(float)
        one_digit = np.array([float(f"{weight:.0e}") for weight in weights[:50]])
        for plain in np.sign(weights), np.minimum(ranks, 2), ranks, one_digit:
            if len(plain) == n and _intricacy(plain) < _intricacy(weights):
                yield plain, k


def _intricacy(weights: Floats) -> tuple[int, float]:
    return sum(len(f"{weight:g}") for weight in weights[:50]), float(weights.max())
