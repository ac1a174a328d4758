"""Uniform sampling without replacement."""

import numpy as np

from batchproof.oracle.laws import UniformLaw
from batchproof.oracle.values import Floats, Indices

from . import kernels
from .design import Design
from .spread import scatter


class Uniform(Design):
    """Every subset of k out of n items is equally likely."""

    law: UniformLaw

    def __init__(self, n: int, k: int) -> None:
        self.law = UniformLaw(n, k)

    def _first(self) -> Floats:
        return np.full(self.n, self.law.k / self.n)

    def _pairs(self) -> Floats:
        n, k = self.n, self.law.k
        return (1 - np.eye(n)) * (k * (k - 1) / (n * max(n - 1, 1)))

    def _spread(self, terms: Floats) -> float:
        n, k = self.n, self.law.k
        return scatter(self._inclusion, terms) * (n - k) / max(n - 1, 1)

    def _draw(self, size: int, rng: np.random.Generator) -> Indices:
        out = np.empty((size, self.law.k), dtype=np.int64)
        if self.n > 10_000 * size:  # a deck of n items would cost more than the draws
            for row in out:
                row[:] = rng.choice(self.n, self.law.k, replace=False)
        else:
            kernels.uniform.shuffled(np.arange(self.n), kernels.bits.stream(rng), out)
        return out
