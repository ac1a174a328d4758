"""Finishing a feasibility proof in exact arithmetic, from where floats left off.

This is Lawson and Hanson's method for non-negative least squares. Its residual is orthogonal to
the outcomes in use and is rescaled for each pricing, so a distance of 1e-100 is as plain as one of
1. Each step shortens the residual, so degeneracy cannot make it cycle.
"""

from fractions import Fraction
from itertools import count
from math import lcm
from typing import Any

import numpy as np
from flint import fmpz_mat

from batchproof.oracle.arithmetic import exactly, floats
from batchproof.oracle.progress import tracked
from batchproof.oracle.values import Array, Floats, Indices

from .matching import as_quadratic, features
from .pricing import Outcomes

MARGIN = 1e-9  # far above the rounding of a score whose coefficients are at most 1


def nearest(
    outcomes: Outcomes, target: Array, counts: Indices, start: Floats
) -> tuple[Indices, Array, Array]:
    """Outcomes, their weights and the residual: zero, or coefficients that separate the target."""
    weights = exactly(start)
    for _ in tracked(count(), None, "Solving exactly"):
        fitted, residual = _least_squares(counts, target)
        if (fitted < 0).any():
            # Move towards the fit only until the first weight reaches zero.
            falling = fitted < 0
            weights += (weights[falling] / (weights - fitted)[falling]).min() * (fitted - weights)
            kept = (weights > 0) | (fitted > 0)
            counts, weights = counts[kept], weights[kept]
            continue
        counts, weights = counts[fitted > 0], fitted[fitted > 0]
        if not residual.any() or (entering := _violator(outcomes, residual)) is None:
            break
        counts, weights = np.vstack([counts, entering]), np.array([*weights, Fraction(0)])
    return counts, weights, residual


def _integers(fractions: Array) -> tuple[Array, int]:
    scale = lcm(*(entry.denominator for entry in fractions))
    return np.array([int(entry * scale) for entry in fractions], dtype=object), scale


def _times(matrix: Any, integers: Array) -> Array:
    """A sparse matrix times a vector of Python's integers, which SciPy cannot hold."""
    entries, product = matrix.tocoo(), np.zeros(matrix.shape[0], dtype=object)
    np.add.at(product, entries.row, entries.data.astype(object) * integers[entries.col])
    return product


def _least_squares(counts: Indices, target: Array) -> tuple[Array, Array]:
    if len(counts) == 0:
        return np.empty(0, dtype=object), target
    rows, (whole, scale) = features(counts), _integers(target)
    gram = fmpz_mat((rows @ rows.T).toarray().tolist())
    solution, divisor = gram.solve(fmpz_mat(_times(rows, whole)[:, None].tolist())).numer_denom()
    numerators = np.array([int(entry) for entry in solution.entries()], dtype=object)
    unit = Fraction(1, int(divisor) * scale)
    return numerators * unit, (whole * int(divisor) - _times(rows.T, numerators)) * unit


def _violator(outcomes: Outcomes, residual: Array) -> Indices | None:
    """An outcome with residual·features > 0. Floats find the candidates, and integers judge."""
    rounded, (whole, _) = floats(residual / abs(residual).max()), _integers(residual)
    score = as_quadratic(rounded, outcomes.n)
    # If the leader is clearly above zero, only its near ties are candidates.
    leader = score.at(outcomes.best(score, 1)).max()
    for candidates in outcomes.above(score, max(leader, -rounded[-1]) - MARGIN):
        values = _times(features(candidates), whole)
        if values.max() > 0:
            return candidates[values.argmax()]
    return None
