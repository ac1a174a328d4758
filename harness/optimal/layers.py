"""Any inclusion, exactly, as whole numbers of copies in rows that are drawn alike.

With R rows, an item in m of them has inclusion m / R however they are arranged. An inclusion that
is no such fraction is rounded down, and what that leaves goes to a further layer of rarer rows.
"""

from dataclasses import dataclass

import numpy as np

from batchproof.impls import capped_marginals
from batchproof.impls.systematic import Line
from batchproof.oracle.values import Floats, Indices

from .kernels import Singles

ROUNDING = 1e-12  # relative, of an inclusion
RARE = 0.01  # of the squared terms, below which systematic sampling serves for all that is left
CORRECTIONS, MAX_REMOVED = 12, 1 << 24  # passes, and the numbers in the terms that one takes out
MAX_SYSTEMATIC = 64  # k, above which its n rows take more room than further layers


@dataclass(frozen=True, eq=False)
class Layer:
    """Rows that hold so many copies of each item. Each row is drawn with its chance."""

    copies: Indices
    chances: Floats

    def load(self, loads: Floats) -> float:
        return float(self.chances[0] * self.copies @ loads)

    def dealt(self, order: Indices) -> Indices:
        """Like cards, so that each row gets one item from each stretch of the order."""
        return order.repeat(self.copies[order]).reshape(-1, len(self.chances)).T.copy()


@dataclass(frozen=True, eq=False)
class Rest:
    """An inclusion that is met by systematic sampling, whose rows have this chance in all."""

    inclusion: Floats
    chance: float

    def rows(self, order: Indices, k: int) -> tuple[Indices, Floats]:
        line = Line(self.inclusion[order], k)
        starts = np.unique(line.ends % line.unit)
        points = starts[:, None] + line.unit * np.arange(k)
        chances = np.diff(starts, append=line.unit) / line.unit * self.chance
        return order[line.ends.searchsorted(points, side="right")], chances


def layered(
    inclusion: Floats, k: int, rows: float, terms: Singles, loads: Floats
) -> tuple[list[Layer], Rest | None]:
    """The first layer has about so many `rows`, which need not be a whole number.

    `loads` are the items' squared terms, scaled so that a batch has 1 in the mean.
    """
    layers: list[Layer] = []
    left, chance = inclusion, 1.0
    copies_each = rows * k / np.count_nonzero(inclusion)
    while chance > ROUNDING * inclusion[inclusion > 0].min():
        copies = _rounded_down(left * rows, k, rows, terms)
        if copies is None or (chance * max(float(left @ loads), 1) < RARE and k <= MAX_SYSTEMATIC):
            return layers, Rest(left, chance)
        count = copies.sum() // k
        layers.append(Layer(copies, np.full(count, chance / rows)))
        if rows - count <= ROUNDING * rows:
            break
        unmet = left * rows - copies
        left = capped_marginals(unmet * (unmet > ROUNDING * left * rows), k)
        chance *= 1 - count / rows
        rows = max(copies_each, 2) * np.count_nonzero(left) / k
    return layers, None


def _rounded_down(wanted: Floats, k: int, rows: float, terms: Singles) -> Indices | None:
    """Copies that fill whole rows, and leave no item lacking more than the other rows can hold."""
    most = np.floor(wanted * (1 + ROUNDING)).astype(np.int64)
    most = _without_offset(most, wanted, k, rows, terms)
    count, step = int(most.sum()) // k, 1
    while count > 0:
        high = np.minimum(most, count)
        low = np.maximum(np.ceil(wanted * (1 - ROUNDING) - (rows - count)), 0).astype(np.int64)
        if (low <= high).all() and low.sum() <= count * k <= high.sum():
            return high - _spread(high.sum() - count * k, high - low)
        count -= step
        step *= 2
    return None


def _without_offset(
    copies: Indices, wanted: Floats, k: int, rows: float, terms: Singles
) -> Indices:
    """Fewer copies, whose terms add up to about 0 as the wanted ones do.

    Rounding down takes the most from rare items. That would leave an error in every row of the
    layer, which no swap can remove.
    """
    spare = int(copies.sum()) // 2
    for _ in range(CORRECTIONS):
        later_rows = rows - copies.sum() / k
        (able,) = np.nonzero((copies > 0) & (wanted - copies + 1 <= later_rows))
        if not len(able):
            break
        offset = (copies - wanted).astype(np.float32) @ terms
        ranked = able[np.argsort(-(terms @ offset)[able], kind="stable")]
        ranked = ranked[: min(spare, len(ranked) // 4, MAX_REMOVED // terms.shape[1])]
        left = np.vstack([offset, offset - terms[ranked].cumsum(axis=0)])
        count = int(np.einsum("ij,ij->i", left, left).argmin())
        if not count:
            break
        copies[ranked[:count]] -= 1
        spare -= count
    return copies


def _spread(total: int, room: Indices) -> Indices:
    """Whole parts of a total, in proportion to the room for each."""
    return np.diff(room.cumsum() * total // max(int(room.sum()), 1), prepend=0)
