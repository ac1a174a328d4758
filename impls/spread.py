"""Variances of a sum of vectors, arranged so that a large vector that seldom moves is harmless."""

import numpy as np

from batchproof.oracle.values import Floats, Indices


def centred(weights: Floats, terms: Floats) -> Floats:
    """The terms less their weighted mean."""
    # The heaviest term may be nearly the mean. From an exact 0, its distance keeps its digits.
    shifted = terms - terms[weights.argmax()]
    return shifted - weights / (weights.sum() or 1) @ shifted


def scatter(weights: Floats, terms: Floats) -> float:
    """Σ weights[i]·‖terms[i] − their weighted mean‖²."""
    deviations = centred(weights, terms)
    return float(np.vdot(deviations * weights[:, None], deviations))


def quadratic(covariances: Floats, terms: Floats) -> float:
    return float(np.vdot(terms, covariances @ terms))


def split(terms: Floats) -> tuple[Floats, Floats]:
    """A coarse part, any sum of which is exact, and the slight rest.

    A running sum of each does not keep the rounding of a large term that has left it.
    """
    _, exponent = np.frexp(4 * len(terms) * abs(terms).max())
    shift = np.ldexp(1.0, min(exponent, 1023))
    coarse = (terms + shift) - shift
    return coarse, terms - coarse


def range_sums(starts: Indices, stops: Indices, terms: Floats, size: int) -> Floats:
    """out[p] = Σ terms[i] over the i with starts[i] ≤ p < stops[i].

    A running sum would keep the rounding of a large term after its range. A segment tree only adds.
    """
    out = np.zeros((size, terms.shape[1]))
    for depth in range(size.bit_length()):
        level = np.zeros(((size >> depth) + 1, terms.shape[1]))
        # A range leaves its unpaired ends at this level, and passes the pairs between them up.
        left, right = ((end % 2 == 1) & (starts < stops) for end in (starts, stops))
        np.add.at(level, starts[left], terms[left])
        np.add.at(level, stops[right] - 1, terms[right])
        starts, stops = (starts + 1) // 2, stops // 2
        out += level[np.arange(size) >> depth]
    return out
