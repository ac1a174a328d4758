"""From the nearest distribution in floats to a proof of feasibility, or of its opposite."""

import numpy as np

from batchproof.oracle.arithmetic import exactly, floats
from batchproof.oracle.values import (
    Array,
    Distribution,
    Feasibility,
    Floats,
    Indices,
    Moments,
    Separator,
    batches_of,
)

from .interior import approach
from .matching import GAP, Matching, as_quadratic, features, flattened
from .pricing import Outcomes
from .rational import nearest

MANY_ROWS = (
    200  # as for 19 items. With fewer, the simplex method is as quick, and its witness short.
)


def decide(moments: Moments, k: int | None, replace: bool, tolerance: float) -> Feasibility:
    n = len(moments.first)
    convert = floats if tolerance else exactly
    target = convert(flattened(convert(moments.first), convert(moments.second)))
    # An entry outside what any outcome has is pulled in. The same duals separate it.
    clipped = floats(np.clip(target, -1, (k or 1) ** 2 + 1))
    room = tolerance * np.append(np.maximum(abs(clipped[:-1]), 1), 0)

    outcomes = Outcomes(n, k, replace)
    if tolerance and len(target) >= MANY_ROWS:
        counts, probabilities, duals = approach(outcomes, clipped, tolerance / 10)
        errors = abs(probabilities @ features(counts) - target)
        if (errors <= room + 1e-12).all():
            return _matched(counts, probabilities, tolerance)
        refuted = _refutation(outcomes, duals, target, tolerance)
        if refuted.distance > max(abs(duals) @ room, (1 - GAP) * errors.sum()):
            return refuted
    matching = Matching(outcomes, clipped)
    duals = matching.converge()
    refuted = _refutation(outcomes, duals, target, tolerance)
    if refuted.distance > abs(duals) @ room:
        return refuted
    counts, probabilities = matching.support()
    if not tolerance:
        counts, probabilities, residual = nearest(outcomes, target, counts, probabilities)
        if residual.any():
            return _separated(residual / abs(residual[:-1]).max(), target, n, tolerance)
    elif (abs(probabilities @ features(counts) - target) > room + 1e-12).any():
        matching.set_target(clipped - 0.99 * room, clipped + 0.99 * room)
        duals = matching.converge()
        counts, probabilities = matching.support()
        if (abs(probabilities @ features(counts) - target) > room + 1e-12).any():
            return _refutation(outcomes, duals, target, tolerance)
    return _matched(counts, probabilities, tolerance)


def _matched(counts: Indices, probabilities: Array, tolerance: float) -> Feasibility:
    return Feasibility(True, Distribution(batches_of(counts), probabilities), None, 0, tolerance)


def _refutation(outcomes: Outcomes, duals: Floats, target: Array, tolerance: float) -> Feasibility:
    """The inequality that the duals suggest. On a grid of 2^-30, its bound is exact."""
    coefficients = np.round(duals * 2**30) / 2**30 + 0.0
    score = as_quadratic(coefficients, outcomes.n)
    coefficients[-1] = -score.at(outcomes.best(score, 1)).max()
    return _separated(
        coefficients if tolerance else exactly(coefficients), target, outcomes.n, tolerance
    )


def _separated(coefficients: Array, target: Array, n: int, tolerance: float) -> Feasibility:
    score = as_quadratic(coefficients, n)
    separator = Separator(score.linear, score.quadratic, 0 - coefficients[-1])
    return Feasibility(False, None, separator, coefficients @ target, tolerance)
