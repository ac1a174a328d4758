"""Checking kernels and features, by finding a factor of full column rank."""

from contextlib import AbstractContextManager, nullcontext

import numpy as np
from threadpoolctl import threadpool_limits

from .arithmetic import EPSILON
from .errors import InputError
from .inputs import SINGLE_ROUNDING, require
from .values import Floats


def one_thread(matrix: Floats) -> AbstractContextManager[object]:
    """Threads change the rounding. Where eigenvalues tie, that changes what a seed draws."""
    return threadpool_limits(1) if matrix.size > 4096 else nullcontext()


def correlation(kernel: Floats) -> Floats:
    """The kernel scaled to a diagonal of ones, or zeros. Rank is judged here, free of scale."""
    root = np.sqrt(kernel.diagonal())
    root[root == 0] = 1
    with np.errstate(over="ignore"):
        return kernel / root / root[:, None]


def of_kernel(kernel: Floats, k: int) -> Floats:
    """F with F Fᵀ = kernel, which exists only if the kernel is positive semidefinite."""
    from scipy.linalg.lapack import dpstrf

    n = len(kernel)
    advice = "The kernel must be positive semidefinite: build it in float64, as F @ F.T"
    require((kernel >= 0) | ~np.eye(n, dtype=bool), kernel, "kernel", f"is a diagonal. {advice}")
    unit = correlation(kernel)
    diagonal = unit.diagonal()
    possible = abs(unit) <= np.outer(diagonal, diagonal) * (1 + SINGLE_ROUNDING)
    require(possible, kernel, "kernel", f"its diagonal allows less. {advice}")
    with one_thread(unit):
        triangle, order, rank, _ = dpstrf(unit, lower=True, tol=8 * n * EPSILON)
    factor = np.tril(triangle[:, :rank])[np.argsort(order)]
    if rank < n and abs(unit - factor @ factor.T).max() > 1e-10:
        lowest = np.linalg.eigvalsh(unit)[0]
        raise InputError(
            f"Scaled to a unit diagonal, kernel has eigenvalue {lowest:.3g}. {advice}."
        )
    _require_rank(rank, k)
    return factor * np.sqrt(kernel.diagonal())[:, None]


def unit_rows(matrix: Floats) -> tuple[Floats, Floats]:
    """The matrix with the largest entry of each row at 1, and a column of the scales."""
    scales = abs(matrix).max(axis=1, keepdims=True)
    return matrix / np.where(scales > 0, scales, 1), scales


def of_full_rank(features: Floats, k: int) -> Floats:
    """Features with the same F Fᵀ, and no more columns than their rank."""
    unit, scales = unit_rows(features)
    with one_thread(unit):
        _, singular, axes = np.linalg.svd(unit, full_matrices=False)
    rank = int((singular > singular[0] * max(unit.shape) * EPSILON).sum())
    _require_rank(rank, k)
    return features if rank == unit.shape[1] else unit @ axes[:rank].T * scales


def _require_rank(rank: int, needed: int) -> None:
    if rank < needed:
        raise InputError(
            f"The matrix has rank {rank}, but needs rank {needed} for any batch to have a "
            "determinant above 0. Lower k, drop dependent rows, or add a ridge to a kernel."
        )
