"""What some batches show. Intervals are normal ones, from long stretches of the batches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from batchproof.checks.betting import CONFIDENCE
from batchproof.checks.observations import PIECE, of_lists, pieces
from batchproof.checks.rules import shown
from batchproof.kinds.epochs.checks.epochs import Occasion
from batchproof.kinds.logs.gaps import gaps_in, in_words, logged_worlds
from batchproof.kinds.logs.log import Log
from batchproof.kinds.logs.observed import LoggedEpochs
from batchproof.oracle.values import Array, Floats, Indices
from batchproof.pages import Page

from .course import Course
from .groups import Grouping
from .plots import plot_items, plot_shares

STRETCHES = 32  # of batches in a row, which are nearly independent even where batches are not
SHOWN_GROUPS = 20
CELLS = 1 << 22  # of the batch means that are held at a time
MAX_LISTED, FIRST_LISTED = 1 << 24, 1000  # items that were never drawn: all, or else the first


class Share(NamedTuple):
    """A part of all the items drawn, with its 99% interval."""

    share: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Measurement:
    """
    shares:               for each group, its part of the items drawn.
    never_drawn:          the items that no batch had, or the first 1,000 if they are over 2²⁴.
                          `unseen_by_chance` is how many uniform independent draws would miss.
    repeats:              the part of the items drawn that repeat another in their batch.
    effective_batch_size: the size of a batch of independent uniform draws whose mean is as noisy.
    """

    n: int
    batches: int
    batch_size: float
    shares: dict[Any, Share]
    shares_of_items: dict[Any, float]
    never_drawn: Indices
    never_drawn_count: int
    unseen_by_chance: float
    repeats: float
    effective_batch_size: float
    effective_interval: tuple[float, float]
    effective_for: str
    notes: dict[str, str]  # on a log: how it was read, its restarts, and what it lacks
    course: Course = field(repr=False)

    @property
    def details(self) -> dict[str, str]:
        (low, high), never = self.effective_interval, self.never_drawn
        some = f": {shown(never)}" if len(never) else ""
        chance = f"Uniform draws would miss about {self.unseen_by_chance:,.0f}"
        effective = f"{self.effective_batch_size:.3g} ({low:.3g} to {high:.3g})"
        return {
            "Drawn": f"{self.batches:,} batches of {self.batch_size:.4g}, from {self.n:,} items",
            "Effective batch size": f"{effective}, for {self.effective_for}",
            "Never drawn": f"{self.never_drawn_count:,} items{some}. {chance}",
            "Repeats": f"{self.repeats:.2%} of the items drawn repeat another in their batch",
        } | self.notes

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
            plot_items(figure, self.course.log, self.n)
        self.course.add_to(page)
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
            "never_drawn_count": self.never_drawn_count,
            "notes": self.notes,
            "repeats": self.repeats,
            "effective_batch_size": finite(self.effective_batch_size),
            "effective_interval": list(map(finite, self.effective_interval)),
        }


def measured(log: Log, n: int, labels: Array | None, values: Floats | None) -> Measurement:
    grouping, items = Grouping.by(labels, n), len(log.items)
    what, points = _points(grouping, labels is not None, values)
    effective, *interval = _effective_size(log, points)
    as_one = LoggedEpochs(log, n, np.zeros(len(log), np.int64), [Occasion(0)])
    missing = in_words(log, gaps_in(log, logged_worlds(log))) if log.timeline.is_numbered else ""
    never = int(as_one.dropped[0])
    return Measurement(
        n=n,
        batches=len(log),
        batch_size=items / len(log),
        shares=dict(zip(grouping.names, _shares(log, grouping), strict=True)),
        shares_of_items=dict(zip(grouping.names, (grouping.sizes / n).tolist(), strict=True)),
        never_drawn=as_one.never(0, never if never <= MAX_LISTED else FIRST_LISTED),
        never_drawn_count=never,
        unseen_by_chance=n * (1 - 1 / n) ** items,
        repeats=_repeats(log, n) / max(items, 1),
        effective_batch_size=effective,
        effective_interval=(interval[0], interval[1]),
        effective_for=what,
        notes=log.notes | ({"Missing": missing} if missing else {}),
        course=Course(log, grouping),
    )


def _repeats(log: Log, n: int) -> int:
    """The items that repeat another in their batch."""
    count = 0
    for rows, _ in pieces(log.sizes):
        ordered = of_lists(log.only(np.arange(rows.start, rows.stop)).batches(), n).sorted_rows
        count += int(((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] < n)).sum())
    return count


def _stretches(times: Indices) -> Indices:
    """The stretch that each batch is in, where batches go by their time."""
    stretches = np.empty(len(times), np.int64)
    in_turn = np.arange(len(times)) * min(STRETCHES, len(times)) // len(times)
    stretches[np.argsort(times, kind="stable")] = in_turn
    return stretches


def _critical(stretches: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(max(stretches - 1, 1), (1 + CONFIDENCE) / 2))


def _shares(log: Log, grouping: Grouping) -> list[Share]:
    """Wilson's interval, for as many independent items as would be this noisy, or as were drawn."""
    stretches, groups = _stretches(log.times), len(grouping.names)
    sums = np.zeros((stretches.max() + 1, groups))
    for rows, span in pieces(log.sizes):
        cells = (stretches[rows] * groups).repeat(log.sizes[rows]) + grouping.of(log.items[span])
        np.add.at(sums.ravel(), cells, 1.0)
    sizes, z = sums.sum(axis=1), _critical(len(sums))
    total = max(sizes.sum(), 1)
    shares = sums.sum(axis=0) / total
    variances = (sums - sizes[:, None] * shares).var(axis=0, ddof=1) * len(sums) / total**2
    usual = shares * (1 - shares)
    # A group that is never seen, or always, may still come in whole batches.
    items = np.where(usual > 0, np.minimum(usual / (variances + 1e-300), total), len(log))
    centres = (shares + z**2 / (2 * items)) / (1 + z**2 / items)
    margins = z * np.sqrt(usual / items + (z / items) ** 2 / 4) / (1 + z**2 / items)
    lows, highs = np.clip(centres - margins, 0, shares), np.clip(centres + margins, shares, 1)
    return list(map(Share, shares.tolist(), lows.tolist(), highs.tolist(), strict=True))


class Points(NamedTuple):
    """A point for each item, whose mean a batch estimates."""

    summed: Callable[[Array, Indices], Floats]  # for batches with these items and sizes
    dimensions: int
    spread: float  # the variance of all


def _points(grouping: Grouping, has_labels: bool, values: Floats | None) -> tuple[str, Points]:
    from scipy.sparse import csr_array

    n, groups = grouping.n, len(grouping.names)

    def counts(columns: Array, sizes: Indices, width: int) -> Any:
        starts = np.append(0, sizes.cumsum())
        return csr_array((np.ones(len(columns)), columns, starts), (len(sizes), width))

    if values is not None:
        centred = values - values.mean(axis=0)
        return "the values", Points(
            lambda items, sizes: counts(items, sizes, n) @ centred,
            centred.shape[1],
            (centred**2).sum() / n,
        )
    if has_labels:
        return "the groups", Points(
            lambda items, sizes: counts(grouping.of(items), sizes, groups).toarray(),
            groups,
            1 - ((grouping.sizes / n) ** 2).sum(),
        )

    def positions(items: Array, sizes: Indices) -> Floats:
        sums = np.append(0, items.cumsum(dtype=np.int64))[np.append(0, sizes.cumsum())]
        return (np.diff(sums) - sizes * (n - 1) / 2)[:, None]

    return "the items' positions", Points(positions, 1, (n**2 - 1) / 12)


def _effective_size(log: Log, points: Points) -> tuple[float, float, float]:
    """The variance of the items' points over that of a batch's mean, and an interval for that."""
    # An epoch's short last batch says nothing of the others. Where sizes vary, all count.
    is_full = log.sizes == max(log.sizes.max(), 1)
    kept = is_full if is_full.mean() >= 0.5 else log.sizes > 0
    if (count := kept.sum()) < 2:
        return np.nan, np.nan, np.nan

    def means() -> Iterator[Floats]:
        for rows, span in pieces(log.sizes, min(PIECE, CELLS // points.dimensions + 1)):
            sizes = log.sizes[rows]
            yield points.summed(log.items[span], sizes)[kept[rows]] / sizes[kept[rows], None]

    centre = sum(some.sum(axis=0) for some in means()) / count
    squares = np.concatenate([((some - centre) ** 2).sum(axis=1) for some in means()])
    noise, places, spread = (
        squares * count / (count - 1),
        _stretches(log.times[kept]),
        points.spread,
    )
    stretches = np.bincount(places, noise) / np.bincount(places)
    margin = _critical(len(stretches)) * stretches.std(ddof=1) / np.sqrt(len(stretches))
    levels = noise.mean() + np.array([0, margin, -margin])
    # Where the means differ only by rounding, there is no noise.
    ratios = np.divide(spread, levels, out=np.full(3, np.inf), where=levels > 1e-20 * spread)
    return float(ratios[0]), float(ratios[1]), float(ratios[2])
