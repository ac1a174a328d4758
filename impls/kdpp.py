"""Determinantal point processes of a fixed size."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from batchproof.oracle import inputs
from batchproof.oracle.arithmetic import EPSILON
from batchproof.oracle.factors import one_thread
from batchproof.oracle.laws import FeatureKDPPLaw, KDPPLaw
from batchproof.oracle.values import Array, Floats, Indices

from . import kernels
from .conditional_poisson import Heads
from .design import Design
from .graded import left_singular, outside_span


class KDPP(Design):
    """P(S) ∝ det L_S over the subsets of k items: diverse batches, for a kernel L of similarities.

    It is a mixture: choose k eigenvectors of L by conditional Poisson sampling of the eigenvalues,
    then draw from the DPP that projects onto them (Kulesza and Taskar). Set-up costs O(n³), and a
    draw O(k³ log k).
    """

    law: KDPPLaw

    def __init__(self, kernel: Any, k: int) -> None:
        self.law = KDPPLaw(kernel, k)

    @classmethod
    def from_features(cls, features: Any, k: int) -> Self:
        """The k-DPP with kernel F Fᵀ, for F of shape (n, dim). It never forms the kernel."""
        design = cls.__new__(cls)
        design.law = FeatureKDPPLaw(features, k)
        return design

    @cached_property
    def _spectrum(self) -> tuple[Floats, Heads]:
        """The eigenvectors, and the law by which k of them are chosen."""
        with one_thread(self.law.features):
            vectors, singular = left_singular(self.law.features)
        with np.errstate(over="ignore"):
            values = np.minimum((singular / singular[self.law.k - 1]) ** 2, 1e300)
        return vectors, Heads(values, self.law.k)

    def _first(self) -> Floats:
        vectors, chosen = self._spectrum
        return vectors**2 @ chosen.inclusion()

    @cached_property
    def _exclusion(self) -> Floats:
        vectors, chosen = self._spectrum
        exclusion, likely = 1 - self._inclusion, np.flatnonzero(self._inclusion > 0.99)
        if len(likely):
            outside = outside_span(self.law.features, likely)
            exclusion[likely] = vectors[likely] ** 2 @ chosen.exclusion() + outside
        return exclusion

    def _covariances(self) -> Floats:
        """Given the eigenvectors, with projection K, a pair has the chance K_ii K_jj − K_ij²."""
        inputs.matrix_side(self.n)
        vectors, chosen = self._spectrum
        mean = (vectors * chosen.inclusion()) @ vectors.T
        # I − K is semidefinite too. Between nearly certain items, that bound is below rounding.
        covariances = -np.minimum(mean * mean.T, np.outer(self._exclusion, self._exclusion))
        for weight, profile in zip(*covariance_factors(chosen), strict=True):
            change = (vectors * profile) @ vectors.T
            diagonal = change.diagonal()
            covariances += weight * (np.outer(diagonal, diagonal) - change * change.T)
        np.fill_diagonal(covariances, self._inclusion * self._exclusion)
        return covariances

    def _pairs(self) -> Floats:
        if self.law.k == 1:
            return np.zeros((self.n, self.n))
        pairs = self._covariances() + np.outer(self._inclusion, self._inclusion)
        np.fill_diagonal(pairs, 0)
        return np.maximum(pairs, 0)

    @cached_property
    def _alias(self) -> kernels.alias.Alias:
        squares = self._spectrum[0].T.ravel() ** 2
        return kernels.alias.table(squares, np.arange(0, len(squares) + 1, self.n))

    def _draw(self, size: int, rng: np.random.Generator) -> Indices:
        (vectors, chosen), k = self._spectrum, self.law.k
        columns, out = chosen.draw(size, rng), np.empty((size, k), dtype=np.int64)
        stream = kernels.bits.stream(rng)
        kernels.projection.draw(vectors, self._alias, columns, np.empty((k + 1, k)), stream, out)
        return out


def roots_of_unity(chosen: Heads) -> tuple[Array, Array]:
    """Roots z, and weights whose real part keeps, of a polynomial in z, the term with k heads."""
    absent, present = chosen.absent, chosen.present
    # An odd number of roots avoids z = −1, where a fair coin's polynomial vanishes.
    count = min(int(9 * np.sqrt(absent @ present)) + 14, len(present) + 1) | 1
    roots = np.exp(2j * np.pi * np.arange(count // 2 + 1) / count)
    weights = (absent + roots[:, None] * present).prod(axis=1) / roots**chosen.k
    weights[1:] *= 2  # each root also stands for its conjugate
    return roots, weights / weights.real.sum()


def covariance_factors(chosen: Heads) -> tuple[Floats, Floats]:
    """Weights s and profiles f with Cov(m is chosen, l is chosen) = Σ_r s[r] f[r, m] f[r, l].

    The size is fixed by a sum over roots of unity z, each of which gives the profile
    qz / (1 − q + qz), less its mean. That divides by no difference of eigenvalues, so ties are
    harmless. The sum has a low rank, and each profile costs a matrix product, so it is compressed.
    """
    absent, present = chosen.absent, chosen.present
    roots, weights = roots_of_unity(chosen)
    # A profile less q has the factor q(1 − q). It is left out until the end, so that eigenvectors
    # that are nearly always or nearly never chosen stay accurate.
    changes = (roots[:, None] - 1) / (absent + roots[:, None] * present)
    scaled = (changes - (weights @ changes).real) * np.sqrt(weights)[:, None]
    profiles, signs = np.vstack([scaled.real, scaled.imag]), np.repeat([1.0, -1.0], len(roots))
    basis, triangle = np.linalg.qr(profiles.T)
    values, mixes = np.linalg.eigh((triangle * signs) @ triangle.T)
    kept = abs(values) > 4 * EPSILON * abs(values).max()
    return values[kept], (basis @ mixes[:, kept]).T * (absent * present)
