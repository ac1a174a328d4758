"""The plain path: each answer is its definition, summed one outcome at a time.

It takes Fractions, SymPy expressions and floats alike. The compiled path is checked against it.
"""

from collections.abc import Iterable
from itertools import product

import numpy as np

from .sums import Sums, normalised
from .values import Array, Distribution, Moments, Number, Outcome, stacked

type Masses = Iterable[tuple[Outcome, Number]]


def moments(masses: Masses, n: int) -> Moments:
    total, first, second = 0, np.zeros(n, dtype=object), np.zeros((n, n), dtype=object)
    for outcome, mass in masses:
        total += mass
        for i in outcome:
            first[i] += mass
        for i, j in product(outcome, outcome):
            second[i, j] += mass
    return Sums(total, first, second).moments()


def distribution(masses: Masses) -> Distribution:
    outcomes, values = zip(*masses, strict=True)
    return Distribution(stacked(list(outcomes)), normalised(np.array(values), sum(values)))


def squared_distance(masses: Masses, terms: Array, target: Array) -> Number:
    """E‖Σ_i c_i terms[i] − target‖²."""
    total = weighted = 0
    for outcome, mass in masses:
        error = terms[list(outcome)].sum(axis=0) - target
        total += mass
        weighted += mass * (error @ error)
    return normalised(weighted, total)
