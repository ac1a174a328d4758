"""The distribution whose moments are nearest to given ones."""

from typing import Any

import numpy as np
from scipy import sparse

from batchproof.oracle.progress import tracked
from batchproof.oracle.values import Array, Floats, Indices

from .columns import PRECISION, Master
from .pricing import Outcomes, Quadratic, counts_of

GAP = 0.01  # a distance is found to within this share of itself


def flattened(first: Array, second: Array) -> Array:
    """Moments in the order of the features: c_i, then c_i c_j for i ≤ j, then 1."""
    return np.concatenate([first, second[np.triu_indices(len(first))], [1]])


def features(counts: Indices) -> Any:
    columns, (low, high) = sparse.csc_array(counts), np.triu_indices(counts.shape[1])
    ones = np.ones((len(counts), 1), dtype=np.int64)
    return sparse.hstack([columns, columns[:, low] * columns[:, high], ones], format="csr")


def as_quadratic(coefficients: Array, n: int) -> Quadratic:
    """coefficients·features, without the constant."""
    upper = np.full((n, n), coefficients[0] * 0)
    upper[np.triu_indices(n)] = coefficients[n:-1]
    return Quadratic(coefficients[:n], (upper + upper.T) / 2)


class Matching(Master):
    """Minimise the sum of the absolute errors. This LP is always feasible."""

    def __init__(self, outcomes: Outcomes, target: Floats) -> None:
        super().__init__(outcomes, outcomes.n, target)
        self.n = outcomes.n
        slacks = sparse.eye_array(self.rows - 1, self.rows)
        self.add_columns(sparse.vstack([slacks, -slacks]), np.ones(2 * self.rows - 2))
        self.add(np.unique(likely(outcomes, target[: self.n], self.rows), axis=0))

    def features(self, counts: Indices) -> Any:
        return features(counts)

    def costs(self, counts: Indices) -> Floats:
        return np.zeros(len(counts))

    def gain(self, duals: Floats) -> Quadratic:
        return as_quadratic(duals, self.n)

    def converge(self) -> Floats:
        """Solve until the error is gone, or known to within GAP, and return the last duals."""
        for value, gap, duals in tracked(self.rounds(self.rows), None, "Matching the moments"):
            last = duals
            if value <= PRECISION or gap <= GAP * value:
                break
        return last


def likely(outcomes: Outcomes, first: Floats, count: int) -> Indices:
    """Random outcomes with roughly this inclusion, as a start."""
    rng, space, rates = np.random.default_rng(0), outcomes.spaces[0], np.maximum(first, 1e-9)
    if len(outcomes.spaces) > 1:
        return (rng.random((count, space.n)) < rates).astype(np.int64)
    if space.replace:
        return rng.multinomial(space.k, rates / rates.sum(), size=count)
    return counts_of(np.argsort(rng.random((count, space.n)) / rates)[:, : space.k], space.n)
