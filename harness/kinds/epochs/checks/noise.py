"""A test that workers, ranks and epochs do not repeat each other's augmentation.

The numbers that a right worker draws are as likely in the reverse order. So the start of its
sequence is no likelier to have come before than that start reversed, however few values there are.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from batchproof.checks.check import Statistic
from batchproof.checks.observations import Batches
from batchproof.findings import Finding, Flaw, Remark
from batchproof.oracle.values import Array, Floats

from .epochs import EpochBatches, Occasion

LENGTHS = [256, 128, 64, 32, 16, 8, 4, 2]  # of a start. Rare flags need the longest there is.
LAGS = 16  # numbers by which a worker that copies another may be behind it
TELLING = 40  # starts that are like no other, which would have shown any sharing
UNVARYING = 2000  # equal numbers are no draws
BY_ITEM = -1  # in place of a worker: the epoch's numbers in the order of their items


class Maker(NamedTuple):
    occasion: Occasion
    rank: int
    worker: int
    part: int = 0  # of the epoch, between restarts


class SharedNoise(Statistic):
    kind, share = Flaw.NOISE, 2
    # The coin is taken to be this unfair, as runs with one fixed seed toss it alike.
    HEADS, STAKE = 0.6, 0.7

    def __init__(self) -> None:
        self.known: dict[int, Maker] = {}
        self.run = self.novel = 0
        self.unvaried = 0.0  # numbers, so long as no epoch has had two that differ
        self.wealth = 0.0
        self.repeats: list[tuple[Maker, Maker]] = []

    def add(self, batches: Batches) -> None:
        assert isinstance(batches, EpochBatches)
        for epoch, occasion in enumerate(batches.occasions):
            if occasion.run != self.run:  # its noise need not depend on the seed
                self.run, self.known = occasion.run, {}
            for maker, numbers in self._sequences(batches, epoch):
                self._toss(maker, numbers)
            self._require_variety(batches, epoch)

    def _sequences(self, epochs: EpochBatches, epoch: int) -> Iterator[tuple[Maker, Floats]]:
        assert epochs.noise is not None
        (rows,) = np.nonzero(epochs.units == epoch)
        occasion, steps = epochs.occasions[epoch], epochs.steps[rows]
        # A restart begins new sequences.
        parts = np.searchsorted(occasion.stops, steps, side="right")
        makers = np.column_stack([parts, epochs.ranks[rows], steps % epochs.workers])
        for maker in np.unique(makers, axis=0):
            own = rows[(makers == maker).all(axis=1)]
            numbers = np.concatenate([epochs.noise[row] for row in own])
            yield Maker(occasion, int(maker[1]), int(maker[2]), int(maker[0])), numbers
        # Noise that the item decides is new in no epoch, though a shuffle hides that.
        if len(rows) and all(len(epochs.noise[row]) == epochs.sizes[row] for row in rows):
            items: Array = epochs.rows[rows][epochs.rows[rows] < epochs.n]
            numbers = np.concatenate([epochs.noise[row] for row in rows])
            once = np.unique(items, return_index=True)[1]
            yield Maker(occasion, 0, BY_ITEM), numbers[once]

    def _toss(self, maker: Maker, numbers: Floats) -> None:
        def key(some: Floats) -> int:
            return hash((maker.worker == BY_ITEM, some.tobytes()))

        lengths = [length for length in LENGTHS if length <= len(numbers)]
        for length in lengths[:1]:
            start, reverse = key(numbers[:length]), key(numbers[:length][::-1])
            earlier = self.known.get(start)
            if bool(earlier) != (reverse in self.known):
                self.wealth += np.log1p(self.STAKE * (bool(earlier) / self.HEADS - 1))
                self.repeats += [(earlier, maker)] if earlier else []
            elif not earlier and start != reverse and maker.worker != BY_ITEM:
                self.novel += 1
        for length in lengths:
            for lag in range(min(LAGS, len(numbers) - length + 1)):
                self.known[key(numbers[lag : lag + length])] = maker

    def _require_variety(self, epochs: EpochBatches, epoch: int) -> None:
        assert epochs.noise is not None
        if self.unvaried < 0 or not len(rows := np.flatnonzero(epochs.units == epoch)):
            return
        numbers = np.concatenate([epochs.noise[row] for row in rows])
        self.unvaried += len(numbers[1:]) if (numbers == numbers[:1]).all() else -np.inf
        if self.unvaried >= UNVARYING:
            epochs.broken(self.kind, epoch, f"All examples had the same noise, {numbers[0]:g}.")

    def evidence(self) -> Floats:
        return np.array([self.wealth])

    def finding(self, index: int) -> Finding:
        sharers = Counter(_sharers(*pair) for pair in self.repeats)
        # One in many may be chance. Workers and ranks also match less often than epochs do.
        usual = [who for who in SHARERS if sharers[who] > len(self.repeats) / 10]
        earlier, later = next(pair for pair in self.repeats if _sharers(*pair) == usual[0])
        what = f"{' and '.join(usual).capitalize()} share their noise. "
        if later.worker == BY_ITEM:
            what += f"In {later.occasion}, each example has the noise that it had before."
        else:
            what += f"The numbers of {_named(later)} are those of {_named(earlier)}."
        return Finding(self.kind, what)

    def remarks(self) -> list[Remark]:
        if self.novel >= TELLING:
            return [Remark("Noise", "no worker, rank or epoch repeats another's", -1)]
        text = "The noise varies too little for any sharing of it to show."
        return [Remark("Noise", text, -2, is_caveat=True)]


SHARERS = ["workers", "ranks", "epochs", "restarts"]


def _sharers(earlier: Maker, later: Maker) -> str:
    one, other = earlier.occasion, later.occasion
    if (one.launch, one.number) != (other.launch, other.number):
        return "epochs"
    if earlier.part != later.part:
        return "restarts"
    return "ranks" if earlier.rank != later.rank else "workers"


def _named(maker: Maker) -> str:
    rank = maker.rank * maker.occasion.replicas
    return f"worker {maker.worker} of rank {rank} in {maker.occasion}"
