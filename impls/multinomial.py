"""Independent draws by weight."""

from functools import cached_property
from typing import Any

import numpy as np

from ..oracle.arithmetic import floats, safe_scale, shares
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
        out, stream = np.empty(size * self.law.k, dtype=np.int64), kernels.bits.stream(rng)
        if repays_alias(len(out), self.n):
            kernels.alias.fill(self._alias, stream, out)
        else:
            kernels.weighted.with_replacement(*tree_arguments(self.law.weights), stream, out)
        return out.reshape(size, self.law.k)


def repays_alias(draws: int, n: int) -> bool:
    """Whether so many draws repay building an alias table. A sum tree is far quicker to build."""
    return draws > n // 4 + 128


def tree_arguments(weights: Any) -> tuple[Floats, float, Any, Floats]:
    """What the kernels that draw from a sum tree start with."""
    weights, n = floats(weights), len(weights)
    return weights, safe_scale(weights), np.zeros(n, dtype=np.uint8), kernels.weighted.empty_tree(n)
