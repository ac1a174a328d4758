"""Checking the probabilities, or importance weights, that a sampler returns with its batches."""

import numpy as np

from batchproof.findings import Fault, Finding
from batchproof.oracle import InputError
from batchproof.oracle.values import Floats

from .check import Limit
from .misplaced import misplaced_share
from .moments import Items
from .observations import Batches

AGREEMENT = 1e-4  # relative: reported values may have been computed in float32


class ReportedItems(Items):
    """c_i for each item, against what the sampler has said of it so far.

    A value is (inclusion / unit)^power. With no unit, each batch has a factor of its own.
    """

    kind, is_binomial = "reported", False

    def __init__(
        self, n: int, k: int, power: float, unit: float | None, allow: float, alpha: float
    ):
        """`alpha` is the chance that the bound on items not yet seen may fail."""
        super().__init__(np.full(n, k / n), k, "what the sampler reports", allow)
        self.k, self.power, self.unit, self.alpha = k, power, unit, alpha
        self.logs = np.full(n, np.nan)  # of the inclusion; with no unit, up to a constant
        self.unknown_share = 0.0

    def add(self, batches: Batches) -> None:
        self._learn(batches)
        super().add(batches)
        known = ~np.isnan(self.logs)
        expected = np.nan_to_num(np.exp(self.logs))
        if self.unit is None:
            expected *= self.k / expected.sum()
            # The unknown items take some of k. This bound on it fails with probability alpha.
            bounds = 2 * self.sums + 4 * self.k * np.log(len(expected) / self.alpha)
            self.unknown_share = bounds[~known].sum() / self.draws / self.k
        self.expected[:] = np.where(known, expected, self.sums / self.draws)

    def _learn(self, batches: Batches) -> None:
        rows, values = batches.rows, batches.values
        if values is None:
            raise InputError("To check what it reports, a sampler must return (indices, values).")
        if not ((values > 0) & (values < np.inf)).all():
            what = "An item was drawn, but its reported value is not above 0."
            raise Fault(Finding(self.kind, what))
        logs = np.log(values) / self.power + np.log(self.unit or 1)
        if self.unit is None and np.isnan(self.logs).all():
            self.logs[rows[0]] = logs[0]
        while True:
            # A batch's factor is known once one of its items is. That makes more items known.
            offsets = 0 if self.unit else np.fmax.reduce(self.logs[rows] - logs, axis=1)[:, None]
            implied = logs + offsets
            if not (new := np.isnan(self.logs[rows]) & ~np.isnan(implied)).any():
                break
            self.logs[rows[new]] = implied[new]
        errors = np.nan_to_num(abs(self.logs[rows] - implied))
        if errors.max() > AGREEMENT / min(abs(self.power), 1):
            what = (
                f"What is reported for item {rows.flat[errors.argmax()]} changes from batch to "
                f"batch, by a factor of {np.exp(errors.max()):.4g}. Its probability cannot."
            )
            raise Fault(Finding(self.kind, what))

    @property
    def slack(self) -> Floats:
        return super().slack + self.expected * (2 * AGREEMENT + self.unknown_share)

    def describe(self, index: int) -> str:
        return f"Against what the sampler reports, the inclusion of item {index}"


class ReportedShare(Limit):
    """The misplaced share among the items seen so far, plus the share of those not yet seen."""

    kind = limited = "misplaced share"

    def __init__(self, items: ReportedItems) -> None:
        self.items = items
        self.seen = misplaced_share(items.expected, items.k, items.k, items.allow)

    def add(self, batches: Batches) -> None:
        self.seen.add(batches)

    def is_within(self, tolerance: float) -> bool:
        # Good and Turing: new items come about as often as those that have come just once.
        unseen = np.count_nonzero(self.items.sums == 1) / self.items.sums.sum()
        return bool(unseen < tolerance and self.seen.is_within(tolerance - unseen))

    def draws_needed(self, tolerance: float) -> int:
        to_see_all = len(self.items.sums) * np.log(4 / tolerance) / self.items.k
        return max(self.seen.draws_needed(tolerance), int(to_see_all))
