"""A quadratic function of the counts, at each outcome of a range."""

from dataclasses import dataclass

import numpy as np

from batchproof.oracle.values import Floats

from . import mass_kernels
from .space import Space


@dataclass(frozen=True, eq=False)
class Scores:
    """Σ singles[item] over an outcome's places + Σ pairs[item, item] over each two of them."""

    space: Space
    singles: Floats
    pairs: Floats

    def of(self, ranks: range, buffer: Floats) -> Floats:
        """The buffer needs room for 2n more than the scores."""
        space = self.space
        if space.k == 0:
            return np.zeros(1)
        digits, offset = space.seek(ranks.start, 1)
        scratch = np.tile(self.singles, (space.k + 1, 1)), np.zeros(space.k + 1)
        stop = offset + len(ranks)
        mass_kernels.quadratics(space.runs, space.gap, self.pairs, *scratch, digits, stop, buffer)
        return buffer[offset:stop]
