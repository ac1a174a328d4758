"""What some batches show. Intervals are normal ones, from long stretches of the batches."""

from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from batchproof.checks.betting import CONFIDENCE
from batchproof.checks.observations import Batches
from batchproof.checks.rules import shown
from batchproof.oracle.values import Array, Floats, Indices
from batchproof.pages import Page

from .plots import plot_items, plot_shares

STRETCHES = 32  # of batches in a row, which are nearly independent even where batches are not
TENTHS = 10
SHOWN_GROUPS = 20
CELLS = 1 << 22  # of the batch means that are held at a time


class Share(NamedTuple):
    """A part of all the items drawn, with its 99% interval."""

    share: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Measurement:
    """
    shares:               for each group, its part of the items drawn.
    never_drawn:          the items that no batch had. `unseen_by_chance` is how many uniform
                          independent draws would miss.
    repeats:              the part of the items drawn that repeat another in their batch.
    effective_batch_size: the size of a batch of independent uniform draws whose mean is as noisy.
    """

    n: int
    batches: int
    batch_size: float
    shares: dict[Any, Share]
    shares_of_items: dict[Any, float]
    never_drawn: Indices
    unseen_by_chance: float
    repeats: float
    effective_batch_size: float
    effective_interval: tuple[float, float]
    effective_for: str
    drawn: Batches = field(repr=False)

    @property
    def details(self) -> dict[str, str]:
        (low, high), never = self.effective_interval, self.never_drawn
        some = f": {shown(never)}" if len(never) else ""
        chance = f"Uniform draws would miss about {self.unseen_by_chance:,.0f}"
        effective = f"{self.effective_batch_size:.3g} ({low:.3g} to {high:.3g})"
        return {
            "Drawn": f"{self.batches:,} batches of {self.batch_size:.4g}, from {self.n:,} items",
            "Effective batch size": f"{effective}, for {self.effective_for}",
            "Never drawn": f"{len(never):,} items{some}. {chance}",
            "Repeats": f"{self.repeats:.2%} of the items drawn repeat another in their batch",
        }

    def cells(self, most: int = SHOWN_GROUPS) -> list[list[str]]:
        """The shares as text, under their headings."""
        rows = [
            [
                str(label),
                f"{share:.2%}",
                f"{low:.2%} to {high:.2%}",
                f"{self.shares_of_items[label]:.2%}",
            ]
            for label, (share, low, high) in list(self.shares.items())[:most]
        ]
        if len(self.shares) > most:
            rows.append([f"and {len(self.shares) - most:,} more", "", "", ""])
        return [["Group", "Of the draws", f"{CONFIDENCE:.0%} interval", "Of the items"], *rows]

    def __str__(self) -> str:
        lines = [f"{label}: {text}" for label, text in self.details.items()]
        return "\n".join(lines + ["{:24}{:>14}{:>20}{:>14}".format(*row) for row in self.cells()])

    __repr__ = __str__

    def save(self, path: str | Path) -> None:
        """Write one self-contained HTML page, with plots."""
        page = Page("Measured batches")
        page.table([], self.details.items())
        with page.figure(
            "Each group's share of the draws, beside its share of the items"
        ) as figure:
            plot_shares(figure, self.shares, self.shares_of_items)
        with page.figure("The items in the order drawn, and how often each came") as figure:
            plot_items(figure, self.drawn)
        headings, *rows = self.cells(most=len(self.shares))
        page.table(headings, rows)
        page.save(Path(path))

    def as_json(self) -> dict[str, Any]:
        def finite(number: float) -> float | None:
            return number if np.isfinite(number) else None

        return {
            "schema": "batchproof/measure/1",
            "n": self.n,
            "batches": self.batches,
            "batch_size": self.batch_size,
            "shares": {str(label): share._asdict() for label, share in self.shares.items()},
            "never_drawn": self.never_drawn.tolist(),
            "repeats": self.repeats,
            "effective_batch_size": finite(self.effective_batch_size),
            "effective_interval": list(map(finite, self.effective_interval)),
        }


def measured(drawn: Batches, labels: Array | None, values: Floats | None) -> Measurement:
    from scipy.sparse import csr_array

    n, ordered, items = drawn.n, drawn.sorted_rows, int(drawn.sizes.sum())
    names, groups = _tenths(n) if labels is None else np.unique(labels, return_inverse=True)
    members = csr_array((np.ones(n), (np.arange(n), groups)))
    present = drawn.rows[drawn.rows < n]
    counts = csr_array(
        (np.ones(items), present, np.append(0, drawn.sizes.cumsum())), (len(drawn), n)
    )
    if values is not None:
        what, points = "the values", values - values.mean(axis=0)
    elif labels is not None:
        what, points = "the groups", members
    else:
        what, points = (
            "the items' positions",
            (np.arange(n, dtype=np.float64) - (n - 1) / 2)[:, None],
        )
    effective, *interval = _effective_size(counts, drawn.sizes, points)
    repeats = np.count_nonzero((np.diff(ordered) == 0) & (ordered[:, 1:] < n))
    return Measurement(
        n=n,
        batches=len(drawn),
        batch_size=items / len(drawn),
        shares=dict(zip(names.tolist(), _shares(counts @ members), strict=True)),
        shares_of_items=dict(zip(names.tolist(), (np.bincount(groups) / n).tolist(), strict=True)),
        never_drawn=np.flatnonzero(np.bincount(present, minlength=n) == 0),
        unseen_by_chance=n * (1 - 1 / n) ** items,
        repeats=float(repeats / max(items, 1)),
        effective_batch_size=effective,
        effective_interval=(interval[0], interval[1]),
        effective_for=what,
        drawn=drawn,
    )


def _tenths(n: int) -> tuple[Array, Indices]:
    """The items by position. Up to twenty are each a group, named by its number."""
    if n <= 2 * TENTHS:
        return np.arange(n), np.arange(n)
    starts = -(-np.arange(TENTHS + 1) * n // TENTHS)
    names = [f"items {start} to {end - 1}" for start, end in pairwise(starts)]
    return np.array(names), np.arange(n) * TENTHS // n


def _by_stretch(of_batches: Any) -> Floats:
    """The sums over stretches of batches in a row."""
    from scipy.sparse import csr_array

    count = of_batches.shape[0]
    stretches = np.arange(count) * min(STRETCHES, count) // count
    sums = csr_array((np.ones(count), (stretches, np.arange(count)))) @ of_batches
    return sums.toarray() if hasattr(sums, "toarray") else sums


def _critical(stretches: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(max(stretches - 1, 1), (1 + CONFIDENCE) / 2))


def _shares(counts: Any) -> list[Share]:
    """Wilson's interval, for as many independent items as would be this noisy, or as were drawn."""
    sums = _by_stretch(counts)
    sizes, z = sums.sum(axis=1), _critical(len(sums))
    total = max(sizes.sum(), 1)
    shares = sums.sum(axis=0) / total
    variances = (sums - sizes[:, None] * shares).var(axis=0, ddof=1) * len(sums) / total**2
    usual = shares * (1 - shares)
    # A group that is never seen, or always, may still come in whole batches.
    items = np.where(usual > 0, np.minimum(usual / (variances + 1e-300), total), counts.shape[0])
    centres = (shares + z**2 / (2 * items)) / (1 + z**2 / items)
    margins = z * np.sqrt(usual / items + (z / items) ** 2 / 4) / (1 + z**2 / items)
    lows, highs = np.clip(centres - margins, 0, shares), np.clip(centres + margins, shares, 1)
    return list(map(Share, shares.tolist(), lows.tolist(), highs.tolist(), strict=True))


def _effective_size(counts: Any, sizes: Indices, points: Any) -> tuple[float, float, float]:
    """The variance of the items' points over that of a batch's mean, and an interval for that."""
    # An epoch's short last batch says nothing of the others. Where sizes vary, all count.
    is_full = sizes == max(sizes.max(), 1)
    kept = is_full if is_full.mean() >= 0.5 else sizes > 0
    if kept.sum() < 2:
        return np.nan, np.nan, np.nan
    weights = counts[kept] / sizes[kept, None]
    weights, rows = weights.tocsr(), max(CELLS // points.shape[1], 1)
    centre = np.ravel(weights.mean(axis=0) @ points)
    squares = []
    for start in range(0, weights.shape[0], rows):
        means = weights[start : start + rows] @ points
        means = means.toarray() if hasattr(means, "toarray") else means
        squares.append(((means - centre) ** 2).sum(axis=1))
    noise = np.concatenate(squares) * kept.sum() / (kept.sum() - 1)
    stretches = _by_stretch(noise) / _by_stretch(np.ones(len(noise)))
    margin = _critical(len(stretches)) * stretches.std(ddof=1) / np.sqrt(len(stretches))
    spread = (points * points).sum() / points.shape[0] - (np.ravel(points.mean(axis=0)) ** 2).sum()
    levels = noise.mean() + np.array([0, margin, -margin])
    # Where the means differ only by rounding, there is no noise.
    ratios = np.divide(spread, levels, out=np.full(3, np.inf), where=levels > 1e-20 * spread)
    return float(ratios[0]), float(ratios[1]), float(ratios[2])
