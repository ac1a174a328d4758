"""Where a log's epochs begin: as it says, as the user says, or in each way that would fit."""

from collections.abc import Callable, Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from batchproof.oracle import inputs
from batchproof.oracle.values import Indices

from .gaps import STRAGGLING, logged_worlds
from .log import Log
from .repeats import Repeats


class Cut(NamedTuple):
    epochs: Indices  # of each batch
    begins_whole: bool = True  # whether the log begins with an epoch
    length: int = 0  # the steps in an epoch, if the user has stated them
    question: str = ""  # to ask, if nothing but the lack of repeats speaks for it


def stated_cut(log: Log, length: int | None) -> Cut | None:
    """`length` is the number of steps in each epoch, if the user gives it."""
    steps, epochs = log.timeline.steps, log.timeline.epochs
    length = 0 if length is None else inputs.whole(length, "epoch")
    if epochs is not None:
        return Cut(epochs[log.times], begins_whole=steps[0] == 0, length=length)
    if not length:
        return None
    # The first step is far likelier to be numbered 1 than to be lost.
    return _every(length, log, origin=int(steps[0] == 1))._replace(length=length)


def _every(length: int, log: Log, origin: int) -> Cut:
    steps = log.timeline.steps - origin
    return Cut((steps // length)[log.times], begins_whole=steps[0] % length == 0)


class Inference:
    """The ways in which right loaders cut their items into epochs."""

    def __init__(self, log: Log, n: int) -> None:
        self.log, self.n, self.repeats = log, n, Repeats(log, n)
        self.k = max(int(log.sizes.max()), 1)
        self.step = self.k * log.width  # the most items in one
        self.first = int(log.timeline.steps[0])
        # Whether every step is as large, but for the last of each epoch and of the log.
        ends = log.width * (len(log.items) // n + 2)
        self.is_regular = (log.sizes < self.k).sum() <= ends and not np.ptp(logged_worlds(log))
        has_every_rank = len(log) >= logged_worlds(log).sum() - STRAGGLING * log.width
        self.is_unbroken = has_every_rank and np.ptp(log.timeline.steps) < log.length

    def cuts(self) -> list[Cut]:
        """The best fit first."""
        log = self.log
        if (log.timeline.steps[-1] + 1) * self.step <= self.n:
            return [Cut(np.zeros(len(log), np.int64), self.first <= 1)]
        distinct: list[Cut] = []
        for cut in (*self.of_one_length(), *self._by_count(), *self._of_unequal_ranks()):
            if not any(np.array_equal(cut.epochs, one.epochs) for one in distinct):
                distinct.append(cut)
        return sorted(distinct, key=lambda cut: (bool(cut.question), self._misfit(cut)))

    def straddling(self) -> Iterator[tuple[Log, Cut]]:
        """Epochs that end within a step, as where batches are accumulated across their ends."""
        log, width = self.log, self.log.width
        # The padding of a last step would pass for the start of another epoch.
        may_be_padding = self.first <= 1 and len(log.items) < self.n + 2 * self.step
        if may_be_padding or not (self.is_unbroken and self.is_regular):
            return
        part = self.k if log.parts is None else int(log.parts.max())
        shards = self.n // width, -(-self.n // width)
        sizes = {*shards, *(one // part * part for one in shards), -(-shards[1] // part) * part}
        firsts = np.searchsorted(log.ranks, range(width + 1))
        bounds = np.append(0, log.ends)[firsts]
        for size, origin in product(sorted(sizes), (0, 1) if self.first > 1 else (self.first,)):
            before = (self.first - origin) * self.k  # items that each rank had before the log
            if size < self.k or size % self.k == 0:
                continue
            ends = [np.arange(a + -before % size, b, size) for a, b in pairwise(bounds.tolist())]
            divided = log.divided(np.diff(np.union1d(log.ends, np.concatenate(ends)), prepend=0))
            places = before + divided.ends - divided.sizes - bounds[divided.ranks]
            yield divided, Cut(places // size, begins_whole=before % size == 0)

    def of_one_length(self) -> Iterator[Cut]:
        """With the last step and without it, where steps are numbered from 0 or from 1."""
        for origin in (0,) if self.first == 0 else (1, 0) if self.first == 1 else (0, 1):
            for length in dict.fromkeys([-(-self.n // self.step), max(self.n // self.step, 1)]):
                yield _every(length, self.log, origin)

    def _by_count(self) -> Iterator[Cut]:
        """Each epoch ends just after n items, or just before, or before it repeats itself."""
        # Across gaps, a count of the items is wrong, and any repeat would pass for a new epoch.
        if self.is_regular and not self.is_unbroken and not self.log.restarts:
            return
        log, n = self.log, self.n
        before = np.append(0, log.totals.cumsum())
        first_repeats = self.repeats.first_since()
        reaching = np.searchsorted(before, before[:-1] + n)
        rules: list[Callable[[int], int]] = [
            reaching.item,
            (np.searchsorted(before, before[:-1] + n, "right") - 1).item,
            first_repeats.item,
            lambda start: self._end_of_padding(start, reaching[start], before),
        ]
        start = self._first_whole(before, first_repeats) if self.first > 1 else 0
        if start is not None:
            yield from (self._following(rule, start) for rule in rules)
        elif not self.is_regular:
            question = "The log does not show where its epochs begin. Log the epoch too."
            yield self._following(first_repeats.item, 0)._replace(question=question)

    def _end_of_padding(self, start: int, end: int, before: Indices) -> int:
        """`end`, unless an epoch would by then repeat more than padding does. If so, sooner."""
        end, share = min(end, self.log.length), self.repeats.share
        again, of_shards = self.repeats.between(start, end), self.log.width - 1
        if len(again) <= max(before[end] - before[start] - self.n, of_shards) * share:
            return end
        return int(again[int(of_shards * share)])

    def _first_whole(self, before: Indices, first_repeats: Indices) -> int | None:
        """The first time from which an epoch's worth of items has no repeat."""
        ends = np.searchsorted(before, before[:-1] + max(self.n - self.step, 0), "right")
        (starts,) = np.nonzero((first_repeats >= ends) & (ends <= self.log.length))
        # A loader that starts its epoch again at a restart would look like that too.
        restarts = {one.time for one in self.log.restarts} - {0}
        is_sure = len(starts) and starts[0] not in restarts
        return int(starts[0]) if is_sure else None

    def _following(self, end_of: Callable[[int], int], time: int) -> Cut:
        """One epoch begins at this time, and each next one where the last ends."""
        is_first = np.zeros(self.log.length, np.int64)
        while time < self.log.length:
            is_first[time] = time > 0
            time = max(end_of(time), time + 1)
        return Cut(is_first.cumsum()[self.log.times], begins_whole=self.first <= 1)

    def _of_unequal_ranks(self) -> Iterator[Cut]:
        """Each rank counts for itself: even shards, batches dealt in turn, or equal parts."""
        log, n, width = self.log, self.n, self.log.width
        if self.first > 1 or len(np.unique(log.ranks)) < width:
            return
        starts, firsts = log.ends - log.sizes, np.searchsorted(log.ranks, log.ranks)
        items, steps = starts - starts[firsts], np.arange(len(log)) - firsts
        later_ranks, epochs = width - 1 - np.arange(width), max(round(len(log.items) / n), 1)
        lengths = [
            (items, (n + later_ranks) // width),
            (steps, (-(-n // self.k) + later_ranks) // width),
            (items, np.bincount(log.ranks, log.sizes) / epochs),
            (steps, np.bincount(log.ranks) / epochs),
        ]
        is_near = abs(len(log.items) - epochs * n) < epochs * self.step
        for places, length in lengths if is_near else lengths[:2]:
            if length.min() >= 1 and not (length % 1).any():
                yield Cut(places // length.astype(np.int64)[log.ranks])

    def may_hide_unequal_epochs(self, best: Cut) -> bool:
        """Whether ranks take steps of their own, and even this cut has no epoch that is right."""
        log = self.log
        if np.ptp(np.unique_counts(log.ranks).counts) <= STRAGGLING or len(log.items) <= self.n:
            return False
        (complete,) = np.nonzero(np.bincount(best.epochs, log.sizes) == self.n)
        return bool(np.isin(complete, self.repeats.within(best.epochs)).all())

    def _misfit(self, cut: Cut) -> int:
        """About how many are dropped, or repeated but not as padding. Unlike epochs count too."""
        totals = np.bincount(cut.epochs - cut.epochs.min(), self.log.sizes)
        padding = np.clip(totals - self.n, 0, self.step).sum()
        repeated = max(len(self.repeats.within(cut.epochs)) / self.repeats.share - padding, 0)
        closed = totals[int(self.first > 1 and not cut.begins_whole) : -1]
        lacking = np.maximum(self.n - closed, 0).sum()
        return int(lacking + 2 * repeated + 2 * (np.ptp(closed) if len(closed) else 0))
