"""Determinantal point processes of a fixed size."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from batchproof.oracle.arithmetic import EPSILON
from batchproof.oracle.errors import InputError
from batchproof.oracle.factors import one_thread
from batchproof.oracle.laws import FeatureKDPPLaw, KDPPLaw
from batchproof.oracle.values import Array, Floats, Indices

from . import kernels
from .conditional_poisson import Heads
from .design import Design

# Past this ratio between the norms of the items, an ordinary SVD blurs the small ones.
GRADED = 100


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
            vectors, singular = _left_singular(self.law.features)
        with np.errstate(over="ignore"):
            values = np.minimum((singular / singular[self.law.k - 1]) ** 2, 1e300)
        return vectors, Heads(values, self.law.k)

    def _first(self) -> Floats:
        vectors, chosen = self._spectrum
        return vectors**2 @ chosen.inclusion()

    def _exclusion(self) -> Floats:
        vectors, chosen = self._spectrum
        is_full_rank = vectors.shape[1] == self.n
        return vectors**2 @ chosen.exclusion() if is_full_rank else super()._exclusion()

    def _pairs(self) -> Floats:
        vectors, chosen = self._spectrum
        pairs = np.zeros((self.n, self.n))
        for weight, profile in zip(*pair_factors(chosen), strict=True):
            kernel = (vectors * profile) @ vectors.T
            pairs += weight * (np.outer(kernel.diagonal(), kernel.diagonal()) - kernel * kernel.T)
        return np.maximum(pairs, 0)

    @cached_property
    def _alias(self) -> "kernels.alias.Alias":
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


def pair_factors(chosen: Heads) -> tuple[Floats, Floats]:
    """Weights s and profiles f with P(m and l are both chosen) = Σ_r s[r] f[r, m] f[r, l].

    The size is fixed by a sum over roots of unity z, each of which gives the profile
    qz / (1 − q + qz). That divides by no difference of eigenvalues, so ties are harmless. The sum
    has a low rank, and each profile costs a matrix product, so it is compressed.
    """
    absent, present = chosen.absent, chosen.present
    if chosen.k == 1:
        return np.empty(0), np.empty((0, len(present)))
    roots, weights = roots_of_unity(chosen)
    heads = roots[:, None] * present
    scaled = heads / (absent + heads) * np.sqrt(weights)[:, None]
    profiles, signs = np.vstack([scaled.real, scaled.imag]), np.repeat([1.0, -1.0], len(roots))
    # Compress relative to each eigenvector's own chance, so that small ones stay accurate.
    norms = np.where(present > 0, present, 1)
    basis, triangle = np.linalg.qr((profiles / norms).T)
    values, mixes = np.linalg.eigh((triangle * signs) @ triangle.T)
    kept = abs(values) > 4 * EPSILON * abs(values).max()
    return values[kept], (basis @ mixes[:, kept]).T * present


def _left_singular(features: Floats) -> tuple[Floats, Floats]:
    """The left singular vectors, and the singular values from the largest down."""
    sizes = abs(features).max(axis=1)
    live = sizes > 0
    scaled = features[live] / sizes.max()
    if sizes.max() / GRADED < sizes[live].min():
        found, singular, _ = np.linalg.svd(scaled, full_matrices=False)
    else:
        from scipy.linalg.lapack import dgejsv

        # Jacobi's method with full pivoting (joba=2) is accurate whatever the scale of the rows.
        singular, found, *_, failed = dgejsv(scaled, joba=2, jobu=0, jobv=0, jobr=0, jobp=0)
        if failed:
            raise InputError("The kernel's eigenvectors did not converge. Rescale its items.")
    vectors = np.zeros((len(features), len(singular)))
    vectors[live] = found
    return vectors, singular
