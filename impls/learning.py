"""Learning the k-DPP of least variance (Mariet et al., section 2.4), with analytic gradients.

With K(z) = zL(I + zL)⁻¹, the inclusion and the pairs are weighted sums over roots of unity z of
K_ii and of K_ii K_jj − K_ij². These are smooth functions of L, so the gradient never passes
through the eigenvectors, whose own derivative is infinite wherever two eigenvalues tie.
"""

from typing import Any

import numpy as np

from batchproof.oracle import inputs
from batchproof.oracle.errors import TooLarge
from batchproof.oracle.progress import ticking
from batchproof.oracle.values import Floats

from .conditional_poisson import Heads
from .kdpp import KDPP, roots_of_unity

MAX_ITEMS = 2000  # a step costs O(n³)
RIDGE = 1e-9  # keeps every item possible, and so the estimate unbiased


def learn_dpp(vectors: Any, k: int, *, steps: int | None = None) -> KDPP:
    """A k-DPP whose estimate of the mean vector has low variance: a local minimum, by L-BFGS.

    By default it takes up to 400 steps, and fewer as n grows.
    """
    from scipy.optimize import minimize

    points, _ = inputs.reduced_vectors(vectors)
    n, norms = len(points), np.linalg.norm(points, axis=1)
    k = inputs.subset_size(k, n)
    steps = max(min(30_000 // n, 400), 50) if steps is None else inputs.whole(steps, "steps")
    if n > MAX_ITEMS:
        raise TooLarge(f"learn_dpp takes up to {MAX_ITEMS:,} vectors, not {n:,}. Use a subsample.")
    if np.count_nonzero(norms) <= k:  # then every batch can have them all
        return KDPP(np.diag(np.where(norms > 0, 1, 1e-100)), k)
    # Rows are learned in units of their first size, which suits importance sampling.
    sizes = np.sqrt(np.maximum(norms / norms.mean(), 1e-6))[:, None]
    gram, ridge = points @ points.T, RIDGE * np.diag(sizes[:, 0] ** 2)

    def objective(flat: Floats) -> tuple[float, Floats]:
        features = sizes * flat.reshape(n, n)
        variance, slope = variance_and_slope(features @ features.T + ridge, gram, k)
        variance = max(variance, 1e-14 * gram.trace())
        return np.log(variance), (2 / variance * sizes * (slope @ features)).ravel()

    with ticking(steps, "Learning the kernel") as tick:
        start, options = _start(points, norms).ravel(), {"maxiter": steps, "gtol": 1e-8}
        best = minimize(
            objective,
            start,
            jac=True,
            method="L-BFGS-B",
            options=options,
            callback=lambda _: tick(),
        )
    features = sizes * best.x.reshape(n, n)
    return KDPP(features @ features.T + ridge, k)


def _start(points: Floats, norms: Floats) -> Floats:
    """The root of a kernel in which like directions repel. The identity would be a saddle."""
    directions = points / np.where(norms > 0, norms, 1)[:, None]
    values, axes = np.linalg.eigh(
        np.exp(directions @ directions.T - 1) + 0.01 * np.eye(len(points))
    )
    return axes * np.sqrt(np.maximum(values, 0)) @ axes.T


def variance_and_slope(kernel: Floats, gram: Floats, k: int) -> tuple[float, Floats]:
    """n² times the variance under this k-DPP, and its gradient in the kernel."""
    values, axes = np.linalg.eigh(kernel)
    values = np.maximum(values, 1e-16 * values[-1])
    chosen = Heads(values, k)
    roots, weights = roots_of_unity(chosen)
    tilt = chosen.present[-k] / chosen.absent[-k] / values[-k]
    inverses = chosen.absent / (chosen.absent + roots[:, None] * chosen.present)  # of I + z·tilt·L

    scaled = axes * (1 - inverses)[:, None]
    marginals = scaled.real @ axes.T + 1j * (scaled.imag @ axes.T)  # K(z)
    diagonals = marginals.diagonal(axis1=1, axis2=2)
    squares = marginals**2
    first = np.maximum((weights @ diagonals).real, 1e-30)
    pairs = ((diagonals.T * weights) @ diagonals - np.tensordot(weights, squares, 1)).real

    # The variance's derivatives in the pairs and in the inclusion.
    by_pair = gram / np.outer(first, first)
    np.fill_diagonal(by_pair, 0)
    own, shared = gram.diagonal() / first, (by_pair * pairs).sum(axis=1)
    by_item = -(own + 2 * shared) / first

    # Then through each K(z), and through the weight det(I + zL) of each root.
    pulls = diagonals @ by_pair
    scores = ((pulls + by_item) * diagonals).sum(axis=1) - np.tensordot(squares, by_pair)
    by_marginal = -2 * by_pair * marginals
    np.einsum("zii->zi", by_marginal)[:] = 2 * pulls + by_item
    rotated = axes.T @ by_marginal.real.copy() @ axes + 1j * (
        axes.T @ by_marginal.imag.copy() @ axes
    )
    rotated *= inverses[:, None] * inverses[..., None]
    np.einsum("zii->zi", rotated)[:] += (scores - (weights @ scores).real)[:, None] * inverses
    slope = np.tensordot(weights * roots * tilt, rotated, 1).real
    return own.sum() + shared.sum() - gram.sum(), axes @ slope @ axes.T
