"""Counts in sets of many items, for inputs so large that each item is seldom drawn."""

from abc import abstractmethod
from copy import deepcopy
from typing import Any, Self

import numpy as np

from batchproof.findings import Flaw
from batchproof.oracle.values import Array, Floats

from .means import Counts, Estimate
from .observations import Batches, counted

BINS = 16
MAX_SORTED = 1 << 18  # items, above which the bins by weight come from a sample of them
# The halves, quarters, eighths and sixteenths of the bins, as (width, first bin).
STRETCHES = [(width, start) for width in (8, 4, 2, 1) for start in range(0, BINS, width)]
MEMBERS = np.array([[s <= b < s + w for w, s in STRETCHES] for b in range(BINS)], dtype=float)
REVERSED_BITS = np.array([int(f"{number:04b}"[::-1], 2) for number in range(BINS)])


def binned(inclusion: Floats) -> Array:
    """Each item's bin by position, by weight and by remainder. Padding has a bin of its own."""
    n = len(inclusion)
    bins = np.full((3, n + 1), BINS, dtype=np.uint8)
    bins[0, :n] = np.arange(BINS, dtype=np.uint8).repeat(
        np.diff(-(-np.arange(BINS + 1) * n // BINS))
    )
    if n <= MAX_SORTED or not np.ptp(inclusion):
        bins[1, np.argsort(inclusion, kind="stable")] = bins[0, :n]
    else:
        edges = np.quantile(inclusion[:: n // MAX_SORTED | 1], np.arange(1, BINS) / BINS)
        bins[1, :n] = sum((inclusion > edge).view(np.uint8) for edge in edges)
    bins[2, :n] = np.tile(REVERSED_BITS.astype(np.uint8), n // BINS + 1)[:n]
    return bins


class Pools(Counts):
    """How many items of a batch are in each of some sets."""

    kind = Flaw.POOL

    def __init__(self, inclusion: Floats, max_count: int, max_size: int, origin: str, allow: float):
        """`max_count` is of one item in a batch, and `max_size` is all but never passed."""
        ceilings = np.minimum(max_count * self.pooled(np.sign(inclusion)), max_size)
        super().__init__(self.pooled(inclusion), ceilings, origin, allow)
        self.width = 4 * len(ceilings)
        self.latest: tuple[Batches, Floats] | None = None

    def afresh(self) -> Self:
        """A copy of one that has seen no draw. It shares the arrays that are as long as n."""
        shared = (vars(self)[name] for name in vars(self).keys() & {"bins", "numbers"})
        return deepcopy(self, {id(array): array for array in shared})

    @abstractmethod
    def pooled(self, of_items: Floats) -> Floats:
        """The sum in each set, of a value for each item."""

    @abstractmethod
    def counts(self, batches: Batches) -> Floats:
        """For each batch, its count in each set."""

    def shared_counts(self, batches: Batches) -> Floats:
        """The same, computed once for all the checks that ask."""
        if not self.latest or self.latest[0] is not batches:
            self.latest = batches, self.counts(batches)
        return self.latest[1]

    def totals(self, batches: Batches) -> tuple[Array, Array]:
        counts = np.minimum(self.shared_counts(batches), self.ceilings)
        return batches.total(counts), batches.total(counts**2)

    def describe(self, index: int) -> str:
        return f"The mean count in a batch of {self.name(index)}"


class Stretches(Pools):
    """Stretches of the items, in three orders: by position, by weight, and by remainder."""

    def __init__(self, inclusion: Floats, max_count: int, max_size: int, origin: str, allow: float):
        self.n, self.bins = len(inclusion), binned(inclusion)
        super().__init__(inclusion, max_count, max_size, origin, allow)

    def pooled(self, of_items: Floats) -> Floats:
        return np.hstack([np.bincount(way[:-1], of_items, BINS) @ MEMBERS for way in self.bins])

    def counts(self, batches: Batches) -> Floats:
        by_bin = (counted(way[batches.rows], BINS + 1)[:, :BINS] for way in self.bins)
        return np.hstack([counts @ MEMBERS for counts in by_bin])

    def name(self, index: int) -> str:
        way, stretch = divmod(index, len(STRETCHES))
        width, start = STRETCHES[stretch]
        if way == 0:
            first, end = (-(-edge * self.n // BINS) for edge in (start, start + width))
            return f"{self.noun}s {first} to {end - 1}"
        if way == 1:
            return f"the items ranked {start / BINS:.0%} to {(start + width) / BINS:.0%} by weight"
        return f"the items whose number is {REVERSED_BITS[start]} modulo {BINS // width}"


class Groups(Pools):
    """The items of each of the user's labels."""

    kind, share = Flaw.GROUP, 2

    def __init__(
        self,
        labels: Array,
        inclusion: Floats,
        max_count: int,
        max_size: int,
        origin: str,
        allow: float,
    ):
        self.labels, numbers = np.unique(labels, return_inverse=True)
        self.numbers = np.append(numbers, len(self.labels))
        super().__init__(inclusion, max_count, max_size, origin, allow)

    def pooled(self, of_items: Floats) -> Floats:
        return np.bincount(self.numbers[:-1], of_items).astype(float)

    def counts(self, batches: Batches) -> Floats:
        return counted(self.numbers[batches.rows], len(self.labels) + 1)[:, :-1].astype(float)

    def name(self, index: int) -> str:
        return f"group {self.labels.tolist()[index]!r}"

    def shares(self) -> dict[Any, Estimate]:
        """Each label's share of all the items drawn."""
        size = float(self.expected.sum())
        estimates = self.estimates(np.arange(len(self.labels)))
        return {
            label: one.over(size)
            for label, one in zip(self.labels.tolist(), estimates, strict=True)
        }
