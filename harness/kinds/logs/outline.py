"""A log that is cut into epochs: which of them are whole, and what is missing."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from batchproof.findings import Remark, counted
from batchproof.kinds.epochs.checks.epochs import BETWEEN, Occasion
from batchproof.oracle.values import Array, Indices

from .cuts import Cut
from .gaps import STRAGGLING, Absence, gaps_in, logged_worlds
from .log import Log

SHOWN_PARTS = 3


class Outline:
    def __init__(self, log: Log, cut: Cut, n: int) -> None:
        self.log, self.cut, self.n = log, cut, n
        if log.has_whole_epochs:  # of which one may be empty
            self.numbers, self.units = np.arange(cut.epochs.max() + 1), cut.epochs
        else:
            self.numbers, self.units = np.unique(cut.epochs, return_inverse=True)
        self.count = len(self.numbers)
        cells = self.units * log.width + log.ranks
        self.lengths = np.bincount(cells, minlength=self.count * log.width).reshape(self.count, -1)
        self.totals = np.bincount(self.units, log.sizes, self.count).astype(np.int64)
        self.step = max(int(log.sizes.max()), 1) * log.width  # the most items in one
        self.at_time = np.zeros(log.length, np.int64)  # the latest epoch that any rank is in
        np.maximum.at(self.at_time, log.times, self.units)

    @cached_property
    def worlds(self) -> Indices:
        """The world size at each time.

        If it was not logged, ranks that come or go at a restart may only have lost their files.
        That they have not, it takes a full epoch to show.
        """
        log, stated = self.log, logged_worlds(self.log)
        if log.timeline.worlds is not None or not log.restarts:
            return stated
        launches = np.searchsorted([one.time for one in log.restarts], range(log.length), "right")
        sizes = np.zeros(len(log.restarts) + 1, np.int64)
        np.maximum.at(sizes, launches[log.times], log.ranks + 1)
        is_full = (self.totals > self.n - self.step)[self.at_time]
        is_shown = np.bincount(launches, is_full, len(sizes)) > 0
        return np.where(is_shown[launches], sizes[launches], stated)

    @cached_property
    def gaps(self) -> list[Absence]:
        return [gap for gap in gaps_in(self.log, self.worlds) if not self._is_a_lag(gap)]

    def _is_a_lag(self, gap: Absence) -> bool:
        """Whether a rank lacks these steps only since it takes fewer in an epoch."""
        log, rank = self.log, gap.rank
        if rank is None:
            return False
        row = np.searchsorted(self._cells, rank * log.length + gap.start) - 1
        if row < 0 or log.ranks[row] != rank:
            return False
        epoch = self.units[row]
        is_complete = self.totals[epoch] >= self.n or log.has_whole_epochs
        if gap.end < log.length:
            is_the_rest = self.at_time[gap.end - 1] == epoch < self.at_time[gap.end]
            return is_the_rest and (is_complete or log.timeline.is_by_epoch)
        if epoch < self.count - 1:
            is_just_begun = epoch == self.count - 2 and self.lengths[-1].max() <= STRAGGLING
            return is_just_begun and is_complete
        steps, earlier = self.lengths[epoch], self.lengths[:epoch, rank]
        has_its_share = epoch > 0 and steps[rank] >= earlier.max()
        return is_complete or has_its_share or steps[rank] >= steps.max() - STRAGGLING

    @cached_property
    def _cells(self) -> Indices:
        return self.log.ranks * self.log.length + self.log.times

    @cached_property
    def has_gaps(self) -> Array:
        """For each epoch."""
        has_gaps = np.zeros(self.count, dtype=bool)
        for gap in self.gaps:
            has_gaps[self.at_time[gap.start : gap.end]] = True
        return has_gaps

    @cached_property
    def is_whole(self) -> Array:
        """So is one that the log goes on around, one that is like those, and one with n items."""
        if self.log.has_whole_epochs:
            return ~self.has_gaps
        latest = np.zeros(self.log.width, np.int64)
        np.maximum.at(latest, self.log.ranks, self.units)
        cut_off = [gap.rank for gap in self.gaps if gap.end == self.log.length]
        latest[[rank for rank in cut_off if rank is not None]] = self.count - 1
        unfinished = latest[: self.worlds[-1]].min()
        is_enclosed = ~self.has_gaps & (np.arange(self.count) < unfinished)
        # The steps before the log cannot have held more than this.
        unseen = (float(self.log.timeline.steps[0]) + 1) * self.step
        is_enclosed[0] &= self.cut.begins_whole or self.totals[0] + unseen < self.n
        # A kill may cut off a last batch that only pads, and so leave every item and unequal steps.
        is_padded = self.totals[is_enclosed].max(initial=0) > self.n
        is_even = np.ptp(self.lengths[:, : self.worlds[-1]], axis=1) == 0
        is_done = np.where(is_even, self.totals >= self.n, (self.totals == self.n) & ~is_padded)
        for other in np.flatnonzero(is_enclosed)[:1]:
            has_its_steps = (self.lengths == self.lengths[other]).all(axis=1)
            is_done |= has_its_steps & (self.totals == self.totals[other])
        if self.cut.length and self.log.parts is None:
            is_done |= (self.lengths == self.cut.length).all(axis=1)
        return is_enclosed | (is_done & ~self.has_gaps)

    @cached_property
    def occasions(self) -> list[Occasion]:
        log, stops = self.log, dict[int, tuple[int, ...]]()
        starts = np.searchsorted(np.maximum.accumulate(self.at_time), range(self.count + 1))
        for restart in log.restarts:
            epoch = int(self.at_time[restart.time])
            stop = int(restart.time - starts[epoch]) or (BETWEEN if epoch else 0)
            stops[epoch] = (*stops.get(epoch, ()), stop)
        resumed = min(stops, default=self.count)
        occasions = [
            Occasion(number, stops=stops.get(at, ()), was_resumed=at >= resumed, is_whole=is_whole)
            for at, (number, is_whole) in enumerate(
                zip(self.numbers.tolist(), self.is_whole.tolist(), strict=True)
            )
        ]
        for epoch in np.unique(self.at_time[self.worlds < log.width]).tolist():
            occasions[epoch] = self._in_its_world(occasions[epoch], *starts[epoch : epoch + 2])
        return occasions

    def _in_its_world(self, occasion: Occasion, start: int, end: int) -> Occasion:
        log, world = self.log, self.worlds[end - 1]
        (others,) = np.nonzero(self.worlds[start:end] != world)
        since = start + others.max(initial=-1) + 1
        ranks = np.arange(world) * log.length
        steps = np.searchsorted(self._cells, ranks + end) - np.searchsorted(
            self._cells, ranks + since
        )
        return occasion._replace(last_steps=tuple(steps.tolist()), is_resized=bool(len(others)))

    def chunks(self, items: int) -> Iterator[tuple[slice, Indices]]:
        """Epochs in a row with about so many items, and their batches by epoch, rank and step."""
        order = np.argsort(self.units, kind="stable")
        rows, ends = np.append(0, self.lengths.sum(axis=1).cumsum()), self.totals.cumsum()
        first = 0
        while first < self.count:
            most = np.searchsorted(ends, ends[first] - self.totals[first] + items, "right")
            last = max(min(most, first + items // self.n), first + 1)
            yield slice(first, last), order[rows[first] : rows[last]]
            first = last

    @property
    def reading(self) -> str:
        lengths = self.lengths[self.is_whole]
        if not len(lengths):
            text = "parts of epochs" if self.count > 1 else "part of an epoch"
        else:
            low, high = lengths[lengths > 0].min(initial=lengths.max()), int(lengths.max())
            text = (
                f"epochs of {f'{low:,} to ' * int(low < high)}{counted(high, 'batch', 'batches')}"
            )
        return text + (f" on each of {self.log.width:,} ranks" if self.log.width > 1 else "")

    def parts(self) -> list[Remark]:
        """What a pass says of the epochs that it had only a part of."""
        sentences = []
        for epoch in np.flatnonzero(~self.is_whole)[:SHOWN_PARTS].tolist():
            is_from_one = self.log.timeline.steps[0] == 1 and self.count == 1
            is_begun = epoch == 0 and not self.cut.begins_whole and not is_from_one
            state = "was begun before the log" if is_begun else "is unfinished"
            total = self.totals[epoch]
            sentences.append(
                f"Epoch {self.numbers[epoch]} {state}, with {counted(total, 'item')} "
                f"({_percent(total / self.n)}), so it was not checked for any that never come."
            )
        return [Remark("Parts", " ".join(sentences), is_caveat=True)] if sentences else []


def _percent(share: float) -> str:
    """Never rounded up to all."""
    return f"{min(100 * share, 99.9):.3g}%" if share < 1 else f"{share:.0%}"
