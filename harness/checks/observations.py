"""What every check is given: some independent observations, each of one batch or of many."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from batchproof.oracle.values import Array, Floats, Indices

PIECE = 1 << 16  # items


@dataclass(frozen=True, eq=False)
class Batches:
    """Batches as rows. A short row is padded with n, which is no item.

    Each row is an observation of its own, unless `units` numbers the observation that it is part
    of. An observation then stands for the mean of its rows, weighted by `masses`. So an epoch is
    its batches in equal parts, and a traced law is its outcomes by their probabilities.
    """

    rows: Indices
    n: int
    values: Floats | None = None  # what the sampler reported beside each item
    units: Indices | None = None
    masses: Floats | None = None
    is_short: Array | None = None  # for each batch of an epoch: did the items run out in it?

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def count(self) -> int:
        """The number of observations."""
        return len(self) if self.units is None else int(self.units.max(initial=-1)) + 1

    @property
    def width(self) -> int:
        """The most items in a batch."""
        return self.rows.shape[1]

    def batch(self, row: int) -> Indices:
        return self.rows[row, : self.sizes[row]]

    @cached_property
    def sizes(self) -> Indices:
        if not self.rows.size or self.rows[:, -1].max() < self.n:
            return np.full(len(self), self.rows.shape[1])
        return np.count_nonzero(self.rows < self.n, axis=1)

    @cached_property
    def sorted_rows(self) -> Indices:
        return np.sort(self.rows, axis=1)

    @cached_property
    def counts(self) -> Floats:
        """c_i for each batch, as a dense matrix."""
        return counted(self.rows, self.n + 1)[:, :-1].astype(np.float64)

    @cached_property
    def unit_counts(self) -> Floats:
        """The mean of c_i in each observation, as a dense matrix."""
        if self.units is None:
            return self.counts
        cells = self.rows + (self.n + 1) * self.units[:, None]
        return self.histogram(cells, self.count * (self.n + 1)).reshape(self.count, -1)[:, :-1]

    @cached_property
    def products(self) -> Floats:
        """The total of c_i·c_j."""
        return self.weighted(self.counts).T @ self.counts

    @cached_property
    def keys(self) -> Array:
        """A 64-bit hash of each batch that ignores its order."""
        if self.rows.size < self.n:
            return (scrambled(self.rows) * (self.rows < self.n)).sum(axis=1)
        of_items = np.append(scrambled(np.arange(self.n)), np.uint64(0))
        return np.einsum("ij->i", of_items[self.rows])

    @property
    def ordered_keys(self) -> Array:
        places = (self.n + 1) * np.arange(self.rows.shape[1])
        return (scrambled(self.rows + places) * (self.rows < self.n)).sum(axis=1)

    def place(self, row: int) -> str:
        """Where a batch came, if that says more than its number."""
        return ""

    def weighted(self, values: Array) -> Array:
        """A matrix with a row for each batch, times that batch's part in its observation."""
        return values if self.masses is None else values * self.masses[:, None]

    def total(self, values: Array) -> Floats:
        """The sum over the observations, of a matrix with a row for each batch."""
        return (np.ones(len(self)) if self.masses is None else self.masses) @ values

    def per_unit(self, values: Floats) -> Array:
        """For each observation, the mean of a value that each batch has."""
        if self.units is None or self.masses is None:
            return values
        return np.bincount(self.units, values * self.masses)

    def histogram(self, cells: Indices, length: int) -> Array:
        """The total in each of `length` cells, given the cells that each batch falls in."""
        weights = None if self.masses is None else self.masses.repeat(cells.shape[1])
        return np.bincount(cells.ravel(), weights, length)[:length]

    def only(self, chosen: Array | slice) -> Batches:
        """These rows, each as an observation of its own."""
        values = None if self.values is None else self.values[chosen]
        return Batches(self.rows[chosen], self.n, values)


def counted(labels: Array, kinds: int) -> Indices:
    """For each row of labels, how often it has each of 0, 1, …, kinds − 1."""
    cells = labels + kinds * np.arange(len(labels))[:, None]
    return np.bincount(cells.ravel(), minlength=len(labels) * kinds).reshape(-1, kinds)


def padded(items: Array, sizes: Indices, filler: float) -> Array:
    """Rows of these sizes, cut from the items in turn."""
    rows = np.full((len(sizes), sizes.max(initial=0)), filler, np.result_type(items, np.int64))
    rows[np.arange(rows.shape[1]) < sizes[:, None]] = items
    return rows


def pieces(sizes: Indices, items: int = PIECE) -> Iterator[tuple[slice, slice]]:
    """Batches in a row, and where their items lie: few enough at a time to stay in the cache."""
    ends = np.append(0, sizes.cumsum())
    cuts = np.unique([0, *np.searchsorted(ends, range(0, ends[-1], items)), len(sizes)])
    for first, last in pairwise(cuts.tolist()):
        yield slice(first, last), slice(ends[first], ends[last])


def of_lists(batches: Indices | list[Indices], n: int) -> Batches:
    """Batches that are known to be well formed, as a design or the oracle gives them."""
    if isinstance(batches, list):
        sizes = np.fromiter(map(len, batches), np.int64, len(batches))
        batches = padded(np.concatenate(batches), sizes, n)
    return Batches(batches, n)


def scrambled(numbers: Indices) -> Array:
    bits = (numbers + 1).astype(np.uint64)
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        bits *= np.uint64(multiplier)
        bits ^= bits >> np.uint64(31)
    return bits
