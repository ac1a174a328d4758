"""Whether the batches of one epoch overlap more than independent ones would."""

from dataclasses import replace

import numpy as np

from batchproof.checks.means import Means
from batchproof.checks.observations import Batches
from batchproof.findings import Finding, Flaw
from batchproof.oracle.values import Array, Floats

MAX_LAG = 4096


class Crowding(Means):
    """The mean overlap Σ c_i·c'_i of any two batches of an epoch, then of two at each distance.

    Only an item's nearest earlier batch is counted at a distance. That can only lower the mean.
    """

    kind = Flaw.DEPENDENCE

    def __init__(self, inclusion: Floats, most: int, origin: str, allow: float) -> None:
        lags = int(min(4 * len(inclusion) / inclusion.sum() + 8, MAX_LAG))
        super().__init__(np.full(1 + lags, inclusion @ inclusion), most, origin, 2 * allow)

    def totals(self, batches: Batches) -> tuple[Array, Array]:
        assert batches.units is not None
        n, width, lengths = batches.n, len(self.expected), np.bincount(batches.units)
        overlaps = np.zeros((batches.count, width))
        copies = np.round(batches.unit_counts * lengths[:, None])
        if copies.max() > 1:
            bits = len(batches).bit_length()
            cells = batches.rows + (n + 1) * batches.units[:, None]
            entries = np.sort((cells << bits | np.arange(len(batches))[:, None])[batches.rows < n])
            entries, within = np.unique_counts(entries)
            cells, lags = entries >> bits, np.diff(entries)
            (again,) = np.nonzero((cells[1:] == cells[:-1]) & (lags < width))
            units = cells // (n + 1)
            shared = within[again] * within[again + 1]
            overlaps.ravel()[:] = np.bincount(
                units[again] * width + lags[again], shared, overlaps.size
            )
            overlaps[:, 0] = (copies**2).sum(axis=1) - np.bincount(units, within**2, batches.count)
        pairs = lengths[:, None] - np.arange(width)
        pairs[:, 0] *= lengths - 1
        overlaps = np.minimum(overlaps / np.maximum(pairs, 1), self.ceilings)
        return overlaps.sum(axis=0), (overlaps**2).sum(axis=0)

    def evidence(self) -> Floats:
        return self.tally.against_at_most(self.expected + self.slack)

    @property
    def _deviations(self) -> tuple[Floats, Floats]:
        excess = self.sums / self.draws - self.expected - self.slack
        return excess, (self.variances + 1 / self.draws) / self.draws

    def describe(self, index: int) -> str:
        which = f"a batch and the one {index} later" if index else "any two batches"
        return f"The mean number of items that {which} in an epoch have in common"

    def finding(self, index: int) -> Finding:
        return replace(super().finding(index), limit="at most ")
