"""Poisson sampling: an independent coin for each item."""

from functools import cached_property
from typing import Any

import numpy as np

from batchproof.oracle.arithmetic import floats
from batchproof.oracle.laws import PoissonLaw
from batchproof.oracle.values import Floats, Indices

from . import kernels
from .design import Design

MANY = 2000  # items, above which a table costs more than a single draw should


class Poisson(Design):
    """Item i is in the batch with probability inclusion[i], whatever the others do.

    The size varies, so `sample` gives a list of arrays. A draw costs O(Σ inclusion).
    """

    law: PoissonLaw

    def __init__(self, inclusion: Any) -> None:
        self.law = PoissonLaw(inclusion)

    def _first(self) -> Floats:
        return floats(self.law.given)

    def _pairs(self) -> Floats:
        pairs = np.outer(self._inclusion, self._inclusion)
        np.fill_diagonal(pairs, 0)
        return pairs

    def _spread(self, terms: Floats) -> float:
        variances = self._inclusion * floats(1 - self.law.given)
        return float(np.vdot(terms * variances[:, None], terms))

    @cached_property
    def _arrivals(self) -> tuple[float, kernels.alias.Alias, Indices]:
        """An item is drawn if a Poisson process of rate −log(1 − π) has any arrival for it.

        A likely item would arrive many times, so its coin is tossed instead.
        """
        is_likely = self._inclusion > 0.5
        rates = -np.log1p(-self._inclusion * ~is_likely)
        return rates.sum(), kernels.alias.table(rates), np.flatnonzero(is_likely)

    @cached_property
    def _summary(self) -> tuple[float, Indices]:
        chances = floats(self.law.given)
        return chances.sum(), np.flatnonzero(chances > 0.5)

    def _draw_one(self, rng: np.random.Generator) -> Indices:
        """Without a table: arrivals at the rate 2π, of which each item keeps its own rate."""
        chances, (total, likely) = floats(self.law.given), self._summary
        items = kernels.cumulative.drawn(chances, rng.poisson(2 * total), rng)
        items = items[chances[items] <= 0.5]
        is_kept = 2 * chances[items] * rng.random(len(items)) < -np.log1p(-chances[items])
        return np.union1d(items[is_kept], likely[rng.random(len(likely)) < chances[likely]])

    def _draw(self, size: int, rng: np.random.Generator) -> list[Indices]:
        if size == 1 and self.n > MANY and self._summary[0] < self.n / 16:
            return [self._draw_one(rng)]
        rate, alias, likely = self._arrivals
        sizes = rng.poisson(rate, size)
        items = np.empty(sizes.sum() + size * len(likely), dtype=np.int64)
        seen, stream = np.zeros(self.n, dtype=np.int64), kernels.bits.stream(rng)
        kernels.alias.fill_distinct(alias, sizes, likely, self._inclusion, seen, stream, items)
        ends = sizes.cumsum()
        starts = ends - sizes
        return [items[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]


def size_chances(inclusion: Floats) -> Floats:
    """The chance of each size from 0 to n, to about 1e-16 each, in O(n log² n)."""
    level = np.column_stack([1 - inclusion, inclusion])
    while len(level) > 1:
        width = level.shape[1]
        if len(level) % 2:
            level = np.vstack([level, np.arange(width) == 0])
        # With 2^j + 1 terms each, a cyclic product of 2^(j + 1) wraps only its last term round.
        spectra, last = np.fft.rfft(level, 2 * width - 2), level[::2, -1] * level[1::2, -1]
        level = np.column_stack([np.fft.irfft(spectra[::2] * spectra[1::2], 2 * width - 2), last])
        level[:, 0] -= last
    return np.maximum(level[0, : len(inclusion) + 1], 0)
