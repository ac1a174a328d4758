"""Successive sampling: the law of NumPy's `choice` and `torch.multinomial` without replacement."""

from functools import cached_property
from typing import Any

import numpy as np

from batchproof.oracle.arithmetic import floats, safe_scale, shares
from batchproof.oracle.laws import SuccessiveLaw
from batchproof.oracle.values import Array, Floats, Indices

from . import kernels
from .coin_design import CoinDesign
from .finish import successive_inclusion
from .race import Race


class Successive(CoinDesign):
    """Draw an item by weight, remove it, and repeat k times. A batch is in the order drawn.

    The inclusion is not in proportion to the weights, and has no closed form: it is an integral.
    """

    law: SuccessiveLaw

    def __init__(self, weights: Any, k: int) -> None:
        self.law = SuccessiveLaw(weights, k)

    def _first(self) -> Floats:
        return successive_inclusion(floats(self.law.weights), self.law.k)

    @cached_property
    def _race(self) -> Race:
        return Race(floats(self.law.weights), self.law.k)

    @cached_property
    def _exclusion(self) -> Floats:
        if self._inclusion.max() < 1 - 1e-4:
            return 1 - self._inclusion
        return self._race.exclusion()

    def _pairs(self) -> Floats:
        return self._race.pairs()

    def _flipped_pairs(self, flipped: Array) -> Floats:
        return self._race.flipped_pairs(flipped, self._exclusion)

    @cached_property
    def _alias(self) -> kernels.alias.Alias:
        return kernels.alias.table(shares(floats(self.law.weights)))

    @cached_property
    def _is_crowded(self) -> bool:
        """Whether a batch takes so much of the weight that most draws by weight would repeat."""
        distinct = -np.expm1(-4 * self.law.k * shares(floats(self.law.weights))).sum()
        return bool(distinct < self.law.k)

    def _draw_by_clocks(self, rng: np.random.Generator, out: Indices) -> None:
        """The first k exponential clocks to ring. In logarithms, no scale overflows."""
        with np.errstate(divide="ignore"):
            log_weights = np.log(floats(self.law.weights))
        for row in out:
            times = -rng.gumbel(size=self.n) - log_weights
            first = np.argpartition(times, len(row) - 1)[: len(row)]
            row[:] = first[times[first].argsort()]

    def _draw(self, size: int, rng: np.random.Generator) -> Indices:
        out = np.empty((size, self.law.k), dtype=np.int64)
        if self.law.k > 128 + self.n // 8 and self._is_crowded:
            self._draw_by_clocks(rng, out)
            return out
        alias = self._alias if kernels.alias.repays(out.size, self.n) else kernels.alias.NONE
        weights, taken = floats(self.law.weights), np.zeros(self.n, dtype=np.uint8)
        tree = weights, safe_scale(weights), taken, kernels.tree.empty(self.n)
        kernels.tree.successive(*tree, alias, kernels.bits.stream(rng), out)
        return out
