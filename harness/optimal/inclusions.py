"""How often to draw each item, where the batches are to be balanced by swaps."""

from typing import NamedTuple

import numpy as np

from batchproof.impls import capped_marginals
from batchproof.oracle.values import Floats, Indices

LEAST_INCLUSION = 1e-7  # well above what the LP solver rounds to zero
LIGHTEST = 1e-9  # of the mean weight, for a vector that is not zero
MAX_DIRECTIONS, MAX_SAMPLED = 32, 4096
CLEARLY = 0.5  # of the variance before balancing, for which a longer table is worth having


class Choice(NamedTuple):
    inclusion: Floats
    rows: float  # in the first layer


def is_one_epoch(inclusion: Floats | None, k: int) -> bool:
    """Whether the items that are ever drawn come equally often, and fill whole batches."""
    if inclusion is None:
        return False
    drawn = inclusion[inclusion > 0]
    return len(drawn) % k == 0 and np.allclose(drawn, k / len(drawn), rtol=1e-12, atol=0)


def chosen(points: Floats, k: int, copies: float, rng: np.random.Generator) -> Choice:
    """With about so many `copies` of the average item."""
    n, is_needed = len(points), points.any(axis=1)
    if is_needed.sum() <= k:
        always = np.zeros(n)
        always[np.argsort(~is_needed, kind="stable")[:k]] = 1
        return Choice(always, 1)

    def inclusion_by(weights: Floats) -> Floats:
        return capped_marginals(np.maximum(weights, LIGHTEST * weights.mean()) * is_needed, k)

    norms, rows = np.sqrt(np.einsum("ij,ij->i", points, points)), int(copies * n / k) + 1
    by_norm = Choice(inclusion_by(norms), rows)
    if k == 1:  # nothing can be balanced, and this is the best inclusion
        return by_norm
    wanted = inclusion_by(_unbalanced_norms(points, norms, k, rng))
    best = Choice(_apportioned(wanted, rows, k) / rows, rows)
    # Where the vectors are nearly alike, or nearly parallel, rounding is most of the variance.
    for other in Choice(inclusion_by(np.ones(n)), round(copies) * is_needed.sum() / k), by_norm:
        if _spread(points, norms, other) < CLEARLY * _spread(points, norms, best):
            best = other
    return best


def _unbalanced_norms(points: Floats, norms: Floats, k: int, rng: np.random.Generator) -> Floats:
    """The norms, with the main directions shrunk, since swaps cancel most of the error in those."""
    (needed,) = np.nonzero(norms > 1e-100)
    sample = rng.choice(needed, min(len(needed), MAX_SAMPLED), replace=False)
    scaled = points[sample] / np.sqrt(norms[sample, None])  # as if drawn by their norms
    count = min(k, MAX_DIRECTIONS, *scaled.shape)
    # Subspace iteration (Halko, Martinsson and Tropp 2011), which is linear in the dimension.
    basis = scaled[:count].T
    for _ in range(3):
        basis = np.linalg.qr(scaled.T @ (scaled @ basis))[0]
    projected = scaled @ basis
    variances, turn = np.linalg.eigh(projected.T @ projected)
    level = np.vdot(scaled, scaled) / (4 * k)
    cancelled = np.maximum(1 - level / np.maximum(variances, level), 0)
    return np.sqrt(np.maximum(norms**2 - (points @ (basis @ turn)) ** 2 @ cancelled, 0))


def _apportioned(inclusion: Floats, rows: int, k: int) -> Indices:
    """From 1 to `rows` copies of each item that has an inclusion, near it, and rows·k in all."""
    wanted, least = inclusion * rows, inclusion > 0

    def copies_at(scale: float) -> Indices:
        return np.clip(np.rint(wanted * scale), least, rows).astype(np.int64)

    low, high = 0.0, 2.0
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (middle, high) if copies_at(middle).sum() <= rows * k else (low, middle)
    copies = copies_at(low)
    (tied,) = np.nonzero(copies_at(high) > copies)
    copies[tied[: rows * k - copies.sum()]] += 1
    return copies


def _spread(points: Floats, norms: Floats, choice: Choice) -> float:
    """Σ π·‖x/π − their mean‖² over the items that vary: the variance of independent draws."""
    is_free = (choice.inclusion > 0) & (choice.inclusion < 1)
    inclusion, total = choice.inclusion[is_free], is_free @ points
    squares = float(norms[is_free] ** 2 @ (1 / inclusion))
    # Rounding leaves a trace of the squares, which then decides nothing.
    return max(squares - float(total @ total / (inclusion.sum() or 1)), 1e-12 * squares)
