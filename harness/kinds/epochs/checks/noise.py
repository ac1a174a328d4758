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
from batchproof.findings import Fault, Finding, Flaw, Remark
from batchproof.oracle.values import Array, Floats

from .epochs import EpochBatches, Occasion

START = 24  # numbers, in which even a coin's tosses seldom agree by chance
REMEMBERED = 256  # numbers of each sequence. A worker that copies another is not further behind.
UNVARYING = 2000  # equal numbers are no draws
BY_ITEM = -1  # in place of a worker: the epoch's numbers in the order of their items


class Maker(NamedTuple):
    occasion: Occasion
    rank: int
    worker: int


class SharedNoise(Statistic):
    kind, share = Flaw.NOISE, 2
    # The coin is taken to be this unfair, as runs with one fixed seed toss it alike.
    HEADS, STAKE = 0.6, 0.7

    def __init__(self) -> None:
        self.known: dict[tuple[bool, bytes], Maker] = {}
        self.length = self.numbers = self.run = self.sequences = 0
        self.wealth = 0.0
        self.values: set[float] = set()  # the first few
        self.repeats: list[tuple[Maker, Maker]] = []

    def add(self, batches: Batches) -> None:
        assert isinstance(batches, EpochBatches)
        for epoch, occasion in enumerate(batches.occasions):
            if occasion.run != self.run:  # its noise need not depend on the seed
                self.run, self.known = occasion.run, {}
            sequences = list(self._sequences(batches, epoch))
            lengths = [len(numbers) for _, numbers in sequences if len(numbers) > 1]
            self.length = self.length or min([START, *lengths] if lengths else [0])
            for maker, numbers in sequences:
                if len(numbers) >= self.length > 0:
                    self._toss(maker, numbers)
        self._require_variety(batches)

    def _sequences(self, epochs: EpochBatches, epoch: int) -> Iterator[tuple[Maker, Floats]]:
        assert epochs.noise is not None
        (rows,) = np.nonzero(epochs.units == epoch)
        occasion, workers = epochs.occasions[epoch], epochs.steps[rows] % epochs.workers
        makers = epochs.ranks[rows] * epochs.workers + workers
        for maker in np.unique(makers).tolist():
            numbers = np.concatenate([epochs.noise[row] for row in rows[makers == maker]])
            yield Maker(occasion, *divmod(maker, epochs.workers)), numbers
        # Noise that the item decides is new in no epoch, though a shuffle hides that.
        if len(rows) and all(len(epochs.noise[row]) == epochs.sizes[row] for row in rows):
            items: Array = epochs.rows[rows][epochs.rows[rows] < epochs.n]
            numbers = np.concatenate([epochs.noise[row] for row in rows])
            once = np.unique(items, return_index=True)[1]
            yield Maker(occasion, 0, BY_ITEM), numbers[once[:START]]

    def _toss(self, maker: Maker, numbers: Floats) -> None:
        is_by_item, start = maker.worker == BY_ITEM, numbers[: self.length]
        earlier = self.known.get((is_by_item, start.tobytes()))
        if bool(earlier) != ((is_by_item, start[::-1].tobytes()) in self.known):
            self.wealth += np.log1p(self.STAKE * (bool(earlier) / self.HEADS - 1))
            self.repeats += [(earlier, maker)] if earlier else []
        self.sequences += 1
        for place in range(min(len(numbers), REMEMBERED) - self.length + 1):
            self.known[is_by_item, numbers[place : place + self.length].tobytes()] = maker

    def _require_variety(self, epochs: EpochBatches) -> None:
        if len(self.values) > 1 or not epochs.noise:
            return
        numbers = np.concatenate(epochs.noise)
        self.values.update(np.unique(numbers)[:2].tolist())
        self.numbers += len(numbers)
        if len(self.values) == 1 and self.numbers >= UNVARYING:
            what = f"All {self.numbers:,} examples had the same noise, {numbers[0]:g}."
            raise Fault(Finding(self.kind, what))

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
        if self.sequences and len(self.values) > 1:
            return [Remark("Noise", "no worker, rank or epoch repeats another's", -1)]
        text = "The noise was not checked, since it had too few numbers that differ."
        return [Remark("Noise", text, -2, is_caveat=True)]


SHARERS = ["workers", "ranks", "epochs"]


def _sharers(earlier: Maker, later: Maker) -> str:
    one, other = earlier.occasion, later.occasion
    if (one.launch, one.number) != (other.launch, other.number):
        return "epochs"
    return "ranks" if earlier.rank != later.rank else "workers"


def _named(maker: Maker) -> str:
    rank = maker.rank * maker.occasion.replicas
    return f"worker {maker.worker} of rank {rank} in {maker.occasion}"
