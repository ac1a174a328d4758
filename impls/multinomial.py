"""Independent draws by weight."""

from functools import cached_property
from typing import Any

import numpy as np

from ..oracle.arithmetic import floats, shares
from ..oracle.laws import MultinomialLaw
from ..oracle.values import Floats, Indices
from . import kernels
from .design import Design


class Multinomial(Design):
    """k independent draws, each of item i with probability w_i / Σw. Items may repeat.

    The moments are Lemma 6 of Mariet et al. A draw costs O(k) after O(n) of set-up.
    """

    law: MultinomialLaw

    def __init__(self, weights: Any, k: int) -> None:
        self.law = MultinomialLaw(weights, k)

    def _first(self) -> Floats:
        return self.law.k * shares(floats(self.law.weights))

    def _pairs(self) -> Floats:
        scaled = self._inclusion * np.sqrt(1 - 1 / self.law.k)
        return np.outer(scaled, scaled)

    def _spread(self, points: Floats) -> float:
        return float(np.vdot(points / self._divisors[:, None], points))

    @cached_property
    def _alias(self) -> "kernels.alias.Alias":
        return kernels.alias.table(self._inclusion)

    def _draw(self, size: int, rng: np.random.Generator) -> Indices:
        n, k = self.law.n, self.law.k
        out, stream = np.empty(size * k, dtype=np.int64), kernels.bits.stream(rng)
        if kernels.alias.repays(size * k, n):
            kernels.alias.fill(self._alias, stream, out)
        else:
            scratch = np.empty(size * k + n // kernels.cumulative.BLOCK + 1)
            kernels.cumulative.fill(floats(self.law.weights), scratch, stream, out)
        return out.reshape(size, k)
