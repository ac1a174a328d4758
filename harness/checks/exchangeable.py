"""Tests of dependence that need no claim.

Independent draws from any law come in a uniformly random order. So, given which batches a chunk
has, the next is equally likely to be any that is left, and the forecasts follow from that.
"""

import numpy as np

from batchproof.oracle.values import Array, Floats, Indices

from .dependence import Echoes
from .forecasts import CatchingUp, Overlaps
from .observations import Batches

ORIGIN = "the same batches in a random order"
PILOT = 400  # batches, from which the likeliest outcome is bounded


class OwnOverlaps(Overlaps):
    """Does a batch have too many, or too few, of the distinct items of the last few?"""

    needs_the_law = False

    def __init__(self, n: int, k: int, allow: float) -> None:
        super().__init__(np.full(n, k / n), k, ORIGIN, allow)

    def overlaps(self, batches: Batches) -> tuple[Floats, Floats]:
        times, waits, later = _appearances(batches)
        total = len(batches)
        counts, means = np.zeros((2, len(self.windows), total))
        for row, window in enumerate(self.windows):
            is_near = (waits <= window) & (later > 0)
            counts[row] = np.bincount((times + waits)[is_near], minlength=total)
            # Until it comes again or leaves the window, an item is in `later` of the batches left.
            ends = np.minimum(times + np.minimum(waits, window), total - 1)
            changes = np.bincount(times + 1, later, total + 1)
            changes -= np.bincount(ends + 1, later, total + 1)
            means[row] = changes.cumsum()[:total] / np.arange(total, 0, -1)
        return counts, means


def _appearances(batches: Batches) -> tuple[Indices, Indices, Indices]:
    """For each item in each batch: when that is, the wait for its next, and how many follow."""
    total = len(batches)
    codes = np.sort((batches.rows * total + np.arange(total)[:, None]).ravel())
    items, times = np.divmod(codes[np.diff(codes, prepend=-1) > 0], total)
    later = np.bincount(items).cumsum()[items] - 1 - np.arange(len(items))
    return times, np.where(later > 0, np.diff(times, append=0), total), later


class OwnCatchingUp(CatchingUp):
    """Counts that are too even: what is behind its share of the chunk is then drawn more."""

    def __init__(self, n: int, k: int, allow: float) -> None:
        super().__init__(np.full(n, k / n), k, ORIGIN, allow)

    def forecast(self, counts: Array) -> tuple[Array, Array]:
        left = counts[::-1].cumsum(axis=0)[::-1] / np.arange(len(counts), 0, -1)[:, None]
        is_behind = (left > left[0]).astype(float)
        return is_behind, np.einsum("ij,ij->i", is_behind, left)


class OwnEchoes(Echoes):
    """`alpha` is the chance that the bound on the likeliest outcome fails."""

    def __init__(self, alpha: float, wanted: float) -> None:
        super().__init__(1, wanted)
        self.alpha, self.is_bounded = alpha, False

    def add(self, batches: Batches) -> None:
        if not self.is_bounded and len(self.keys) + len(batches) >= PILOT:
            pilot = np.append(self.keys, batches.keys)[:PILOT]
            # By the Dvoretzky–Kiefer–Wolfowitz inequality, at both ends of an outcome's step.
            margin = 2 * np.sqrt(np.log(2 / self.alpha) / (2 * PILOT))
            self.expect(np.unique_counts(pilot).counts.max() / PILOT + margin)
            self.is_bounded = True
        super().add(batches)
