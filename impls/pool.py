"""Any number of coins, carried by about a hundred.

A coin of rate w shows heads at time t with chance 1 − e^−wt. That is smooth in w, so a sum over
many coins is a weighted sum over a few Chebyshev nodes, and an answer found at the nodes can be
interpolated. The chance of k − 1 heads is a sum over the few roots of unity that lie near 1.
"""

from itertools import pairwise

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from batchproof.oracle.values import Array, Floats

TAIL = 42.0  # e^-42 is below float64's rounding
CERTAIN = 60.0  # past this w·t, even millions of coins all show heads
NODES = 22  # for each unit of log(1 + rate), which gives full precision
# The rates on either side of the k-th that stay as they are. A fair coin's polynomial vanishes at
# −1, which spoils interpolation; beyond these, so many coins are in doubt that −1 has no weight.
KEPT = 32

POINTS = chebpts1(NODES)
TO_SERIES = np.linalg.inv(chebvander(POINTS, NODES - 1))


class Stretch:
    """Increasing rates that are close together, and the nodes that stand for them."""

    def __init__(self, rates: Floats, counts: Floats, *, is_kept: bool, is_top: bool) -> None:
        self.rates, self.counts = rates, counts
        self._basis: Floats | None = None
        if is_kept or len(rates) <= NODES:
            return
        logs = np.log1p(rates)
        span = max(logs[-1] - logs[0], 1e-15 * logs[0])
        self.rates = np.expm1(logs[0] + span * (POINTS + 1) / 2)
        self._basis = chebvander(2 * (logs - logs[0]) / span - 1, NODES - 1)
        # Heads vanish with the rate, and dividing that out keeps a small chance relatively right.
        self._sizes, self._node_sizes = rates / (1 + rates), self.rates / (1 + self.rates)
        if is_top:  # here tails are summed, which do not vanish
            self.counts = counts @ self._basis @ TO_SERIES
        else:
            self.counts = (counts * self._sizes) @ self._basis @ TO_SERIES / self._node_sizes

    def interpolate(self, at_nodes: Floats) -> Floats:
        if self._basis is None:
            return at_nodes
        return self._basis @ (TO_SERIES @ (at_nodes / self._node_sizes)) * self._sizes


class Pool:
    """Coins of positive rates, of which about k show heads, at times up to 1.

    There are `counts[j]` coins of rate `rates[j]`; a count may be fractional or negative.
    """

    def __init__(self, rates: Floats, k: int) -> None:
        self._n = len(rates)
        levels, self._places, ties = np.unique(rates, return_inverse=True, return_counts=True)
        # Tails are counted among the top k or so, and heads among the rest. Both numbers are
        # small where few coins are in doubt, so their difference keeps its digits.
        split = int(np.searchsorted(ties.cumsum() - ties / 2, self._n - k))
        self._surplus = int(ties[split:].sum()) - (k - 1)
        kept = range(max(split - KEPT, 0), min(split + KEPT, len(levels)))
        cuts = np.searchsorted(levels, np.expm1(np.arange(1, np.log1p(levels[-1])))).tolist()
        outer = (cut for cut in cuts if cut not in kept)
        bounds = sorted({0, kept.start, split, kept.stop, len(levels), *outer})
        self._stretches = [
            Stretch(
                levels[start:stop],
                ties[start:stop].astype(float),
                is_kept=start in kept,
                is_top=start >= split,
            )
            for start, stop in pairwise(bounds)
        ]
        self.rates = np.concatenate([stretch.rates for stretch in self._stretches])
        self.counts = np.concatenate([stretch.counts for stretch in self._stretches])
        sides = [1 if start < split else -1 for start in bounds[:-1]]
        self._lengths = [len(stretch.rates) for stretch in self._stretches]
        self._signs = np.repeat(sides, self._lengths)

    def interpolate(self, at_nodes: Floats) -> Floats:
        """For each of the original coins, a value that is smooth in the rate and 0 at rate 0."""
        ends = np.cumsum(self._lengths)
        parts = zip(self._stretches, np.split(at_nodes, ends[:-1]), strict=True)
        return np.concatenate([stretch.interpolate(part) for stretch, part in parts])[self._places]

    def exposures(self, times: Floats) -> Floats:
        """w·t, a row for each of the increasing times. One node stands for all certain ones."""
        return np.outer(times, self.rates[: np.searchsorted(self.rates, CERTAIN / times[0]) + 1])

    def excess(self, absent: Floats, present: Floats) -> tuple[Floats, Floats]:
        """The mean and variance, at each time, of the number of heads less k − 1."""
        signs, counts = self._signs[: absent.shape[1]], self.counts[: absent.shape[1]]
        mean = np.where(signs > 0, present, -absent) @ counts + self._surplus
        return mean, np.maximum((absent * present) @ counts, 1e-300)

    def roots(self, absent: Floats, present: Floats) -> tuple[Array, Array]:
        """Roots z and weights, a row for each time, that pick out the term with k − 1 heads.

        With G(z) = Π (absent + present·z), that term of G(z)·f(z) is Re Σ weights·f(z), if f
        takes out at most two coins. The error is absolute.
        """
        mean, variance = self.excess(absent, present)
        # No likely number of heads is a whole turn from k − 1. An odd order avoids z = −1.
        orders = np.minimum(abs(mean) + np.sqrt(2 * TAIL * variance) + 16, self._n).astype(int) | 1
        # |G| is at most exp(−variance·(1 − cos angle)).
        widest = np.arccos(np.maximum(1 - TAIL / variance, -1))
        turns = np.arange(int((widest * orders).max() / (2 * np.pi)) + 1)
        angles = 2 * np.pi * turns / orders[:, None]
        sines, versines = np.sin(angles)[..., None], 2 * np.sin(angles / 2)[..., None] ** 2

        signs, counts = self._signs[: absent.shape[1]], self.counts[: absent.shape[1]]
        unusual = np.where(signs > 0, present, absent)[:, None]
        log_sizes = np.log1p(-2 * versines * (absent * present)[:, None]) @ counts / 2
        phases = np.arctan2(unusual * sines, 1 - unusual * versines) @ (signs * counts)
        logs = np.where(angles <= widest[:, None], log_sizes, -np.inf)
        weights = np.exp(logs + 1j * (phases + self._surplus * angles)) / orders[:, None]
        weights[:, 1:] *= 2  # each root also stands for its conjugate
        return np.exp(1j * angles), weights
