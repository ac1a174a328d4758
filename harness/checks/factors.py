"""Checks of the factor that importance weights share."""

import numpy as np

from batchproof.findings import Fault, Finding, Flaw
from batchproof.oracle.values import Floats

from .check import Check, Statistic
from .observations import Batches
from .reported import AGREEMENT, ReportedItems


class LargestInBatch(Check):
    """The largest weight of each batch is 1."""

    kind = Flaw.FACTOR

    def add(self, batches: Batches) -> None:
        assert batches.values is not None
        largest = batches.values.max(axis=1)
        for wrong in largest[abs(largest - 1) > AGREEMENT][:1]:
            what = f"The largest weight in a batch is {wrong:.6g}, where 1 is expected."
            raise Fault(Finding(self.kind, what))


class LargestInBuffer(Statistic):
    """No weight is above 1, and the rarest item's is 1.

    The other items' weights imply how often an item of weight 1 comes. If none has come in T draws
    at a rate of q or more, (1 − q)^−T is evidence that there is none.
    """

    kind, share = Flaw.FACTOR, 0.2

    def __init__(self, items: ReportedItems) -> None:
        self.items, self.largest = items, 0.0

    def add(self, batches: Batches) -> None:
        assert batches.values is not None
        self.items.add(batches)
        self.largest = max(self.largest, float(batches.values.max()))
        if self.largest > 1 + AGREEMENT:
            what = f"A weight is {self.largest:.6g}, where at most 1 is expected."
            raise Fault(Finding(self.kind, what))
        if self._falls_short and self.items.sums.all():
            raise Fault(self.finding(0))

    @property
    def _falls_short(self) -> bool:
        return self.largest < 1 - AGREEMENT

    def evidence(self) -> Floats:
        if not self._falls_short:
            return np.array([-np.inf])
        items = self.items
        known_share = 1 - items.unknown_share - 2 * AGREEMENT / min(abs(items.power), 1)
        rate = known_share / np.nansum(np.exp(items.logs)) - items.allow
        return np.array([-items.draws * np.log1p(-max(rate, 0))])

    def finding(self, index: int) -> Finding:
        what = f"The largest weight of any item is {self.largest:.6g}, where 1 is expected."
        return Finding(self.kind, what)
