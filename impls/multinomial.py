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
    def _alias(self) -> "kernels.alias.Alias":
        return kernels.alias.table(self._inclusion)

    def _draw(self, size: int, rng: np.random.Generator) -> Indices:
        law, few = self.law, kernels.cumulative
        out, stream = np.empty((size, law.k), np.int64), kernels.bits.stream(rng)
        if kernels.alias.repays(out.size, law.n):
            kernels.alias.fill(self._alias, stream, out.ravel())
        else:
            weights = law.weights if law.weights.dtype is FLOAT else floats(law.weights)
            few.fill(weights, np.empty(out.size + law.n // few.BLOCK + 1), stream, out)
        return out
