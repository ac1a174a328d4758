"""Poisson sampling: an independent coin for each item."""

from functools import cached_property
from typing import Any

import numpy as np

from batchproof.oracle.arithmetic import floats
from batchproof.oracle.laws import PoissonLaw
from batchproof.oracle.values import Floats, Indices

from . import kernels
from .design import Design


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

    def _spread(self, points: Floats) -> float:
        return float(np.vdot(points * ((1 - self._inclusion) / self._divisors)[:, None], points))

    @cached_property
    def _arrivals(self) -> tuple[float, "kernels.alias.Alias"]:
        """An item is drawn if a Poisson process of rate −log(1 − π) has any arrival for it."""
        rates = -np.log1p(-self._inclusion * (self._inclusion < 1))
        return rates.sum(), kernels.alias.table(rates)

    def _draw(self, size: int, rng: np.random.Generator) -> list[Indices]:
        (rate, alias), held = self._arrivals, np.array(self.law.held, dtype=np.int64)
        sizes = rng.poisson(rate, size)
        items, seen = np.empty(sizes.sum(), dtype=np.int64), np.zeros(self.n, dtype=np.int64)
        kernels.alias.fill_distinct(alias, sizes, seen, kernels.bits.stream(rng), items)
        ends = sizes.cumsum()
        batches = [
            items[start:end]
            for start, end in zip((ends - sizes).tolist(), ends.tolist(), strict=True)
        ]
        return [np.concatenate([batch, held]) for batch in batches] if len(held) else batches
