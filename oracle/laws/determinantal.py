"""Laws whose mass is a determinant."""

from fractions import Fraction
from functools import cached_property
from typing import Any

from batchproof.oracle import factors, inputs
from batchproof.oracle.arithmetic import exact_number, exactly, floats, is_symbolic
from batchproof.oracle.errors import InputError
from batchproof.oracle.values import Array, Floats, Number, Outcome

from .base import COMPILED_LIMIT, STORED_LIMIT, Law


def _exact_matrix(entries: Array) -> Any:
    from sympy.polys.matrices import DomainMatrix

    return DomainMatrix.from_list_sympy(*entries.shape, entries.tolist())


def _determinant(matrix: Any) -> Number:
    value = exact_number(matrix.domain.to_sympy(matrix.det()))
    # The matrix passed its check, so only rounding in its entries makes a minor negative.
    return value if is_symbolic(value) else max(value, Fraction(0))


class KDPPLaw(Law):
    """P(S) ∝ det L_S, the principal minor of a positive semidefinite kernel L."""

    k: int
    limit = COMPILED_LIMIT

    def __init__(self, kernel: Any, k: int) -> None:
        self.kernel = inputs.symmetric(kernel, "kernel")
        self.n = len(self.kernel)
        self.k = inputs.subset_size(k, self.n)
        if not is_symbolic(self.kernel):
            self.features = factors.of_kernel(floats(self.kernel), self.k)

    def float_kernel(self) -> Floats:
        """The kernel, up to a factor."""
        return floats(self.kernel)

    @cached_property
    def _exact_kernel(self) -> Any:
        return _exact_matrix(exactly(self.kernel))

    def mass(self, outcome: Outcome) -> Number:
        return _determinant(self._exact_kernel.extract(outcome, outcome))


class FeatureKDPPLaw(KDPPLaw):
    """The k-DPP with kernel F Fᵀ, which only enumeration forms."""

    def __init__(self, features: Any, k: int) -> None:
        self.given = inputs.finite(features, "features", 2)
        self.n = len(self.given)
        self.k = inputs.subset_size(k, self.n)
        if not is_symbolic(self.given):
            self.features = factors.of_full_rank(floats(self.given), self.k)

    def float_kernel(self) -> Floats:
        inputs.matrix_side(self.n)
        scaled = floats(self.given) / abs(floats(self.given)).max() * 1e140
        return scaled @ scaled.T

    @cached_property
    def _exact_kernel(self) -> Any:
        features = _exact_matrix(exactly(self.given))
        return features * features.transpose()


class DualVolumeLaw(Law):
    """P(S) ∝ det A_S A_Sᵀ, where A_S has the columns S of a (dim, n) matrix of rank dim ≤ k."""

    k: int
    limit = STORED_LIMIT

    def __init__(self, matrix: Any, k: int) -> None:
        self.matrix = inputs.finite(matrix, "matrix", 2)
        self.dim, self.n = self.matrix.shape
        self.k = inputs.subset_size(k, self.n)
        if self.k < self.dim:
            raise InputError(
                f"matrix has {self.dim} rows, so every batch of k = {k} columns has volume 0. "
                "Raise k, or transpose the matrix if its rows are the items."
            )
        if not is_symbolic(self.matrix):
            # Scaling a row scales every mass alike.
            rows = factors.unit_rows(floats(self.matrix))[0]
            self.features = factors.of_full_rank(rows.T, self.dim)

    @cached_property
    def _exact_matrix(self) -> Any:
        return _exact_matrix(exactly(self.matrix))

    def mass(self, outcome: Outcome) -> Number:
        columns = self._exact_matrix.extract(range(self.dim), outcome)
        return _determinant(columns * columns.transpose())
