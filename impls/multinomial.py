"""Independent draws by weight."""

from functools import cached_property
from typing import Any

import numpy as np

from batchproof.oracle.arithmetic import FLOAT, floats, shares
from batchproof.oracle.laws import MultinomialLaw
from batchproof.oracle.values import Floats, Indices

from . import kernels
from .design import Design
from .spread import scatter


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

    def _spread(self, terms: Floats) -> float:
        return scatter(self._inclusion, terms)

    @cached_property
    def _alias(self) -> kernels.alias.Alias:
        return kernels.alias.table(self._inclusion)

    def _draw(self, size: int, rng: np.random.Generator) -> Indices:
        law = self.law
        if not kernels.alias.repays(size * law.k, law.n):
            weights = law.weights if law.weights.dtype is FLOAT else floats(law.weights)
            return kernels.cumulative.drawn(weights, size * law.k, rng).reshape(size, law.k)
        out = np.empty((size, law.k), np.int64)
        kernels.alias.fill(self._alias, kernels.bits.stream(rng), out.ravel())
        return out
