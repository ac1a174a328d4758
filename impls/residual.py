"""Residual resampling."""

from functools import cached_property
from typing import Any

import numpy as np

from batchproof.oracle.laws import ResidualLaw
from batchproof.oracle.values import Floats, Indices

from . import kernels
from .design import Design
from .spread import scatter


class Residual(Design):
    """With m = k·w / Σw: ⌊m_i⌋ copies of item i, and independent draws by m − ⌊m⌋ for the rest."""

    law: ResidualLaw

    def __init__(self, weights: Any, k: int) -> None:
        self.law = ResidualLaw(weights, k)

    def _first(self) -> Floats:
        return np.add(*self.law.split)

    def _pairs(self) -> Floats:
        copies, rest = self.law.split
        drawn = rest * np.sqrt(1 - 1 / max(self.law.k - int(copies.sum()), 1))
        mixed = np.outer(copies, copies / 2 + rest)
        pairs = mixed + mixed.T + np.outer(drawn, drawn)
        np.fill_diagonal(pairs, copies * (copies - 1 + 2 * rest) + drawn**2)
        return pairs

    def _spread(self, terms: Floats) -> float:
        return scatter(self.law.split[1], terms)

    @cached_property
    def _tables(self) -> tuple[Indices, kernels.alias.Alias]:
        copies, rest = self.law.split
        return np.repeat(np.arange(self.n), copies), kernels.alias.table(rest)

    def _draw(self, size: int, rng: np.random.Generator) -> Indices:
        out = np.empty((size, self.law.k), dtype=np.int64)
        kernels.alias.fill_after(*self._tables, kernels.bits.stream(rng), out)
        return out
