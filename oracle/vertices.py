"""The worst gradient in a box, found by trying every vertex."""

from itertools import product
from typing import Any

import numpy as np

from . import inputs
from .arithmetic import exactly
from .errors import InputError
from .values import Number


def worst_case(
    probabilities: Any, lower: Any, upper: Any, smoothness: Any, *, limit: float = 2**16
) -> Number:
    """The supremum of (Σ L_i c_i² / p_i) / ‖c‖² over lower ≤ c ≤ upper, as a Fraction or infinity.

    The ratio is linear-fractional in the squares. So its supremum is at a vertex, or is the limit
    L_i / p_i along an edge with no end.
    """
    lower, upper, smoothness = map(exactly, inputs.box(lower, upper, smoothness))
    chances = exactly(inputs.weights(probabilities, "probabilities"))
    if len(chances) != len(lower):
        raise InputError(f"probabilities has {len(chances)} entries, but the box has {len(lower)}.")
    inputs.outcome_count(2 ** len(lower), limit)
    live = upper > 0
    if (chances[live] == 0).any():
        return np.inf
    costs, lower, upper = smoothness[live] / chances[live], lower[live], upper[live]
    endless = upper == np.inf
    vertices = map(
        np.array, product(*zip(lower**2, np.where(endless, lower, upper) ** 2, strict=True))
    )
    ratios = [costs @ squares / squares.sum() for squares in vertices if squares.any()]
    return max([*ratios, *costs[endless]])
