"""Safe adaptive importance sampling (Stich, Raj and Jaggi): the best sampling for the worst case.

Write s = √L and c(m) = clip(s·m, lower, upper). The worst gradient is c(m) at the root of the
non-increasing function h(m) = Σ c_i (c_i − s_i m), and the best sampling against it is p ∝ s·c.
docs/claims.md has the proof.
"""

from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from batchproof.oracle import inputs
from batchproof.oracle.arithmetic import floats
from batchproof.oracle.values import Floats

from . import kernels
from .capping import capped

REACH = 2.0**200  # how far from the largest bound a level is looked for


@dataclass(frozen=True, eq=False)
class SafeSampling:
    """With these probabilities, the step 1 / (value·p_i) gains ‖gradient‖² / (2·value) or more."""

    probabilities: Floats
    value: float


def safe_sampling(lower: Any, upper: Any, smoothness: Any, k: int | None = None) -> SafeSampling:
    """The p that minimises the largest (Σ L_i c_i² / p_i) / ‖c‖² over lower ≤ c ≤ upper.

    `upper` may be infinite, and a coordinate where it is 0 is never drawn. With k, p is the
    inclusion of a batch without replacement: each at most 1, and k in all. The cost is O(n).
    """
    lower, upper, smoothness = map(floats, inputs.box(lower, upper, smoothness))
    k = 1 if k is None else inputs.whole(k, "k")
    if k > 1:
        inputs.subset_weights(upper > 0, k, "upper")
    # The answer does not depend on the scale of the box, and its value is linear in that of L.
    scale, unit = smoothness.max(), lower.max() or 1.0
    roots = np.sqrt(smoothness, out=smoothness)
    roots /= np.sqrt(scale)
    lower /= unit
    with np.errstate(over="ignore"):
        upper /= unit
    probabilities, value = (
        _single(lower, upper, roots) if k == 1 else _batch(lower, upper, roots, k)
    )
    return SafeSampling(probabilities, float(value * scale))


def _single(lower: Floats, upper: Floats, roots: Floats) -> tuple[Floats, float]:
    if not lower.any():
        worst = roots * (upper > 0)  # m = 0 is a spurious root: every small m is one too
    else:
        worst = roots * _root(lower, upper, roots)
        np.minimum(np.maximum(worst, lower, out=worst), upper, out=worst)
    worst /= worst.max()
    squares = np.einsum("i,i", worst, worst)
    worst *= roots
    total = worst.sum()
    worst /= total
    return worst, total**2 / squares


def _root(lower: Floats, upper: Floats, roots: Floats) -> float:
    """Newton's method, which is exact on the last linear piece of h, within a bracket."""
    # A root is ‖c‖² / Σ s·c, where no s is above 1 and some c is 1 or more. Past 1 / min s no
    # entry is clipped from below.
    low, high = 0.5 / len(roots), 2 / float(roots.min())
    level = 1.0
    for step in count():
        squares, products = kernels.clipping.clipped_sums(lower, upper, roots, level)
        if products == 0 or (newton := squares / products) == level:
            break
        low, high = (level, high) if newton > level else (low, level)
        level = newton if low < newton < high and step < 50 else np.sqrt(low) * np.sqrt(high)
        if not low < level < high:
            break
    return level


def _batch(lower: Floats, upper: Floats, roots: Floats, k: int) -> tuple[Floats, float]:
    """The scores s·c(m), capped. Bisect on m until c(m) is their worst case."""
    inclusion, live = np.sign(upper), upper > 0
    lower, upper, roots = lower[live], upper[live], roots[live]
    low, high = 1 / REACH, REACH
    for _ in range(64 if live.sum() > k else 0):
        level = np.sqrt(low * high)
        worst = np.clip(roots * level, lower, upper)
        inclusion[live] = chances = capped(roots * worst, k)
        free = chances < 1
        value = (roots * worst)[free].sum() / chances[free].sum() / level
        # How far the worst case exceeds `value`: Σ c² (L/p − value), over free and capped items.
        excess = value * worst[free] @ (roots * level - worst)[free]
        excess += _excess(lower[~free], upper[~free], roots[~free] ** 2, value)
        low, high = (low, level) if excess > 0 else (level, high)
    return inclusion, _worst_ratio(lower, upper, roots**2 / inclusion[live])


def _excess(lower: Floats, upper: Floats, costs: Floats, value: float) -> float:
    with np.errstate(over="ignore"):
        return float(np.where(costs > value, upper, lower) ** 2 @ (costs - value))


def _worst_ratio(lower: Floats, upper: Floats, costs: Floats) -> float:
    """The largest Σ costs·c² / ‖c‖² in the box. Its vertex is high on the items that cost most."""
    if not lower.any():
        return float(costs.max())
    order = np.argsort(-costs)
    low, costs = lower[order] ** 2, costs[order]
    raised = np.minimum(upper[order], REACH) ** 2 - low
    ratios = (low @ costs + (raised * costs).cumsum()) / (low.sum() + raised.cumsum())
    return float(ratios.max())
