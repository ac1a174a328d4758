"""Factoring features whose rows differ widely in size, with each row accurate to its own size."""

from typing import Any

import numpy as np

from batchproof.oracle.errors import InputError
from batchproof.oracle.values import Floats, Indices

# Up to this ratio between the norms of the items, an ordinary SVD keeps 11 digits of the least
# inclusion. Past it, it blurs the small items, and a method that takes five times as long is used.
GRADED = 2000


def _sorted_qr(features: Floats, mode: str) -> tuple[Indices, Any, Floats]:
    """(order, Q, R). With the largest rows first and pivoted columns, no row blurs another."""
    from scipy.linalg import qr

    sizes = abs(features).max(axis=1)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    rotation, triangle, _ = qr(features[order] / sizes.max(), mode=mode, pivoting=True)
    return order, rotation, triangle


def left_singular(features: Floats) -> tuple[Floats, Floats]:
    """The left singular vectors, and the singular values from the largest down."""
    from scipy.linalg.lapack import dgejsv

    sizes, vectors = abs(features).max(axis=1), np.zeros(features.shape)
    live = sizes > 0
    if sizes.max() / GRADED < sizes[live].min():
        scaled = features[live] / sizes.max()
        vectors[live], singular, _ = np.linalg.svd(scaled, full_matrices=False)
        return vectors, singular
    order, rotation, triangle = _sorted_qr(features, "economic")
    # Jacobi's method is accurate whatever the scale of the columns. Its right vectors also keep
    # the tiny share that a large item has in a small direction, which its left vectors lose.
    singular, _, mixes, *_, failed = dgejsv(triangle.T, joba=0, jobu=0, jobv=0, jobr=0, jobp=0)
    if failed:
        raise InputError("The kernel's eigenvectors did not converge. Rescale its items.")
    vectors[order] = rotation @ mixes
    return vectors, singular


def outside_span(features: Floats, items: Indices) -> Floats:
    """1 − leverage for these items: the squared distance of each one's axis from the columns."""
    from scipy.linalg.lapack import dormqr

    order, reflectors, _ = _sorted_qr(features, "raw")
    axes = np.equal.outer(order, items) * 1.0
    rotated, *_ = dormqr("L", "T", *reflectors, axes, lwork=64 * len(items))
    return (rotated[features.shape[1] :] ** 2).sum(axis=0)
