"""Checking the probabilities, or importance weights, that a sampler returns with its batches."""

from typing import NamedTuple

import numpy as np

from batchproof.findings import Bounded, Fault, Finding, Flaw, Remark
from batchproof.oracle import InputError
from batchproof.oracle.values import Floats

from .check import Check, Limit
from .forecasts import Scatter
from .misplaced import misplaced_share
from .moments import Items
from .observations import Batches
from .rules import shown

AGREEMENT = 1e-4  # relative: reported values may have been computed in float32
LIGHT = 10  # times less likely than the usual item that is drawn


class Scale(NamedTuple):
    """A value is (inclusion / unit)^power."""

    power: float
    unit: float | None  # None if it is not known
    is_steady: bool  # whether it is the same in every batch


class ReportedItems(Items):
    """c_i for each item, against what the sampler has said of it so far."""

    kind, is_binomial = Flaw.REPORTED, False

    def __init__(self, n: int, k: int, scale: Scale, allow: float, alpha: float) -> None:
        """`alpha` is the chance that the bound on items not yet seen may fail."""
        super().__init__(np.full(n, k / n), k, "what the sampler reports", allow)
        self.k, self.alpha = k, alpha
        self.power, self.unit, self.is_steady = scale
        self.logs = np.full(n, np.nan)  # of the inclusion; with no unit, up to a constant
        self.unknown_share = 0.0
        self.latest: Batches | None = None

    def add(self, batches: Batches) -> None:
        if batches is self.latest:  # each check that relies on it brings it up to date
            return
        self.latest = batches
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
        if not self.is_steady and np.isnan(self.logs).all():
            self.logs[rows[0]] = logs[0]
        while True:
            # A batch's factor is known once one of its items is. That makes more items known.
            offsets = np.fmax.reduce(self.logs[rows] - logs, axis=1, keepdims=True)
            implied = logs if self.is_steady else logs + offsets
            if not (new := np.isnan(self.logs[rows]) & ~np.isnan(implied)).any():
                break
            self.logs[rows[new]] = implied[new]
        errors = np.nan_to_num(abs(self.logs[rows] - implied))
        if errors.max() > AGREEMENT / min(abs(self.power), 1):
            what = (
                f"What is reported for {self.noun} {rows.flat[errors.argmax()]} changes from batch "
                f"to batch, by a factor of {np.exp(errors.max() * abs(self.power)):.6g}."
            )
            advice = "Its probability cannot."
            if self.unit is None:
                divided = (
                    'If each batch is scaled, say normalised="batch". ' if self.is_steady else ""
                )
                advice = f"{divided}If beta is annealed, hold it fixed."
            raise Fault(Finding(self.kind, what, advice=advice))

    @property
    def slack(self) -> Floats:
        return super().slack + self.expected * (2 * AGREEMENT + self.unknown_share)

    def describe(self, index: int) -> str:
        return f"Against what the sampler reports, the inclusion of {self.noun} {index}"


class ReportedScatter(Scatter):
    """An error that is scattered over the items whose values are known.

    The scores are centred on those values, so their mean is 0 whatever the other items take.
    """

    def __init__(self, items: ReportedItems) -> None:
        super().__init__(items.expected, items.k, items.origin, items.allow + AGREEMENT)
        self.items = items

    def learn(self, batches: Batches) -> None:
        self.items.add(batches)

    def scores(self) -> Floats:
        known = self.inclusion * ~np.isnan(self.items.logs)
        scores = super().scores()
        centred = (scores - known @ scores / known.sum()) * (known > 0)
        return centred / max(abs(centred).max(), 1)


class ReportedLight(ReportedScatter):
    """Do the lightest items that have come return as often as is reported of them?

    Each alone is too rare to tell, yet an estimate gives it the most weight. `side` is 1 to bet on
    more, and −1 on fewer.
    """

    kind, share = Flaw.REPORTED, 0.5

    def __init__(self, items: ReportedItems, side: int) -> None:
        super().__init__(items)
        self.side = side

    def scores(self) -> Floats:
        known = self.inclusion * ~np.isnan(self.items.logs)
        usual = known @ known / known.sum()  # the inclusion of a drawn item
        is_light = (known > 0) & (known < usual / LIGHT)
        share = float(known @ is_light / known.sum())
        # Rounding moves each value by a part of itself, and so moves the light ones very little.
        self.allow = self.items.allow + 4 * AGREEMENT / min(abs(self.items.power), 1) * share
        return self.side * (is_light - share) * (known > 0)

    def finding(self, index: int) -> Finding:
        often = "more" if self.side > 0 else "less"
        what = (
            f"The items whose reported probabilities are under 1/{LIGHT} of the usual come {often} "
            f"often than is reported, over {self.draws:,} draws."
        )
        return Finding(self.kind, what)


class ReportedShare(Limit):
    """The misplaced share among the items seen so far, plus the share of those not yet seen."""

    kind, limited = Flaw.MISPLACED_SHARE, Bounded.SHARE

    def __init__(self, items: ReportedItems) -> None:
        self.items = items
        self.seen = misplaced_share(items.expected, items.k, items.k, items.allow)

    def add(self, batches: Batches) -> None:
        self.items.add(batches)
        self.seen.add(batches)

    def is_within(self, tolerance: float) -> bool:
        # Good and Turing: new items come about as often as those that have come just once.
        unseen = np.count_nonzero(self.items.sums == 1) / self.items.sums.sum()
        return bool(unseen < tolerance and self.seen.is_within(tolerance - unseen))

    def draws_needed(self, tolerance: float) -> int:
        to_see_all = len(self.items.sums) * np.log(4 / tolerance) / self.items.k
        return max(self.seen.draws_needed(tolerance), int(to_see_all))


class NeverDrawn(Check):
    """Values can be true and still leave an estimate biased, if some items never come at all."""

    kind = Flaw.NEVER_DRAWN
    AMPLE = 200  # draws of the average item, after which the absence of one is worth a remark

    def __init__(self, items: ReportedItems, weights: Floats) -> None:
        self.items, self.weights = items, weights
        self.matters = weights > weights.max() / 20

    @property
    def unseen(self) -> int:  # type: ignore[override]
        """Nothing is expected of an item that has never come, since nothing was reported."""
        return int(np.count_nonzero((self.weights > 0) & (self.items.sums == 0)))

    def add(self, batches: Batches) -> None:
        pass

    def remarks(self) -> list[Remark]:
        (missing,) = np.nonzero(self.matters & (self.items.sums == 0))
        if not len(missing) or self.items.sums.mean() < self.AMPLE:
            return []
        text = (
            f"{shown(missing)} of {len(self.matters):,} items, in {self.items.draws:,} draws, "
            "though their weights are not small. No reported value can correct for that"
        )
        return [Remark("Never drawn", text, weight=self.items.draws)]
