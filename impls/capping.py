"""Importance sampling without replacement: inclusion in proportion to the norms, capped at 1."""

from typing import Any

import numpy as np

from batchproof.oracle import inputs
from batchproof.oracle.arithmetic import floats
from batchproof.oracle.values import Floats


def capped_marginals(norms: Any, k: int) -> Floats:
    """The inclusion p that minimises Σ norms[i]² / p[i], with 0 ≤ p ≤ 1 and Σp = k.

    It is min(1, norms / level) for the one level that gives the sum k: Proposition 5 of Mariet et
    al., as corrected in docs/claims.md. A norm of zero gets 0. The cost is O(n + k log k).
    """
    values, k = inputs.subset_weights(norms, k, "norms")
    return capped(floats(values), k)


def capped(norms: Floats, k: int) -> Floats:
    """`capped_marginals` of checked norms, which it overwrites."""
    largest = norms[norms.argmax()]
    with np.errstate(over="ignore"):
        total = norms.sum()
        if not 1e-290 < largest < total / k < np.inf:
            # Only the k largest can be capped. Measured in the k-th, the rest cannot overflow.
            ranked = np.partition(norms, len(norms) - k)
            unit = ranked[-k]
            norms /= unit
            ranked /= unit
            top = np.sort(ranked[-k:])
            # levels[j]: the level if top[j] is the largest that is not capped.
            levels = (ranked[:-k].sum() + top.cumsum()) / np.arange(1, k + 1)
            norms /= levels.min()
            return np.minimum(norms, 1, out=norms)
    norms /= total / k
    return norms
