"""Dual volume sampling."""

from functools import cached_property
from typing import Any

import numpy as np

from batchproof.oracle.laws import DualVolumeLaw
from batchproof.oracle.values import Floats, Indices

from . import kernels
from .design import Design
from .kdpp import KDPP


class DualVolume(Design):
    """P(S) ∝ det A_S A_Sᵀ over the subsets of k ≥ dim columns of a (dim, n) matrix A.

    By the Cauchy–Binet formula that is a basis of dim items, drawn from the DPP of AᵀA, and k − dim
    more drawn uniformly from the rest.
    """

    law: DualVolumeLaw

    def __init__(self, matrix: Any, k: int) -> None:
        self.law = DualVolumeLaw(matrix, k)

    @cached_property
    def _basis(self) -> KDPP:
        return KDPP.from_features(self.law.features, self.law.dim)

    def _filling(self, taken: int) -> float:
        """The chance that a given item fills up the batch, once `taken` others have."""
        return max(self.law.k - self.law.dim - taken, 0) / max(self.n - self.law.dim - taken, 1)

    def _first(self) -> Floats:
        leverage = self._basis.inclusion()
        return leverage + (1 - leverage) * self._filling(0)

    def _pairs(self) -> Floats:
        basis = self._basis.moments()
        both, either = basis.second, np.add.outer(basis.first, basis.first) - basis.second
        pairs = both + self._filling(0) * (either - both + (1 - either) * self._filling(1))
        np.fill_diagonal(pairs, 0)
        return np.maximum(pairs, 0)

    def _covariances(self) -> Floats:
        """An item is out if it is out of the basis, and then passed over in filling up."""
        spare, left_out = self.n - self.law.dim, self.n - self.law.k
        if spare == left_out:
            return self._basis._covariances()
        passed, outside = left_out / spare, self._basis._exclusion
        covariances = (left_out - 1) * self._basis._covariances()
        covariances -= self._filling(0) * np.outer(outside, outside)
        covariances *= passed / max(spare - 1, 1)
        np.fill_diagonal(covariances, self._inclusion * outside * passed)
        return covariances

    def _draw(self, size: int, rng: np.random.Generator) -> Indices:
        out, deck = np.empty((size, self.law.k), dtype=np.int64), np.arange(self.n)
        out[:, : self.law.dim] = self._basis.sample(size, rng)
        kernels.uniform.extend(
            self.law.dim, deck, np.zeros_like(deck), kernels.bits.stream(rng), out
        )
        return out
