"""The inclusions that weights ask for, from their definitions and in exact arithmetic."""

import numpy as np

from .arithmetic import exactly
from .values import Array


def expected_counts(weights: Array, k: int) -> Array:
    """k·w / Σw."""
    exact = exactly(weights)
    return exact * k / exact.sum()


def capped(weights: Array, k: int) -> Array:
    """In proportion to the weights and summing to k, except that none passes 1."""
    inclusion = expected_counts(weights, k)
    while inclusion.max() > 1:
        is_free = inclusion < 1
        inclusion[~is_free] = 1
        inclusion[is_free] = expected_counts(weights[is_free], k - int(np.count_nonzero(~is_free)))
    return inclusion
