"""The plainest quantities of a batch: its items, their pairs, their places and their number."""

from itertools import permutations

import numpy as np

from batchproof.findings import Bounded, Flaw
from batchproof.oracle.values import Array, Floats

from .means import BoundedMeans, Counts, Means
from .observations import Batches

MAX_COUNTED = 4  # with repeats, the largest k at which a pass bounds counts rather than shares


class Items(BoundedMeans, Counts):
    """c_i for each item, which is at most `max_count`."""

    kind, share, limited = Flaw.INCLUSION, 3.0, Bounded.INCLUSION

    def __init__(self, inclusion: Floats, max_count: int, origin: str, allow: float) -> None:
        super().__init__(inclusion, max_count, origin, allow)
        self.has_repeats = max_count > 1
        self.scale = max_count if max_count > MAX_COUNTED else 1

    def totals(self, batches: Batches) -> tuple[Array, Array]:
        n = batches.n
        if batches.units is not None or (self.has_repeats and n <= 8 * batches.rows.shape[1]):
            counts = batches.unit_counts
            return np.einsum("ij->j", counts), np.einsum("ij,ij->j", counts, counts)
        sums = batches.histogram(batches.rows, n)
        if not self.has_repeats:
            return sums, sums
        cells = batches.sorted_rows + (n + 1) * np.arange(len(batches))[:, None]
        cells, extra = np.unique_counts(cells[:, 1:][np.diff(cells) == 0])
        return sums, sums + np.bincount(cells % (n + 1), extra * (extra + 1), n + 1)[:n]

    def name(self, index: int) -> str:
        return f"{self.noun} {index}"

    def describe(self, index: int) -> str:
        return f"The inclusion of {self.noun} {index}"


class Pairs(BoundedMeans):
    """c_i·c_j for each two items and, with repeats, the c_i(c_i − 1)/2 pairs of copies of one."""

    kind, share, limited = Flaw.PAIR, 8, Bounded.PAIR

    def __init__(self, inclusion: Floats, pairs: Floats, max_count: int, origin: str, allow: float):
        self.has_repeats, self.width = max_count > 1, len(inclusion)
        self.low, self.high = np.triu_indices(len(inclusion), 0 if self.has_repeats else 1)
        self.same = self.low == self.high
        expected = pairs[self.low, self.high]
        expected[self.same] = (expected[self.same] - inclusion[self.low[self.same]]) / 2
        ceilings = np.where(
            self.same, max_count * (max_count - 1) // 2, max(max_count * max_count // 4, 1)
        )
        super().__init__(expected, ceilings, origin, allow)
        self.scale = max_count * max_count if max_count > MAX_COUNTED else 1

    def totals(self, batches: Batches) -> tuple[Array, Array]:
        sums = batches.products[self.low, self.high]
        if not self.has_repeats:
            return sums, sums
        squared = batches.counts**2
        squares = (batches.weighted(squared).T @ squared)[self.low, self.high]
        copies = (squared - batches.counts) / 2
        sums[self.same], squares[self.same] = batches.total(copies), batches.total(copies**2)
        return sums, squares

    def describe(self, index: int) -> str:
        if self.same[index]:
            return f"The rate at which {self.noun} {self.low[index]} pairs with itself"
        return (
            f"The rate at which {self.noun}s {self.low[index]} and {self.high[index]} come together"
        )

    def matrix(self, means: Floats, inclusion: Floats) -> Floats:
        """E[c_i·c_j], given the means of these quantities."""
        upper = np.zeros((len(inclusion),) * 2)
        upper[self.low, self.high] = means
        return upper + upper.T + np.diag(inclusion)


class Places(Means):
    """Whether each of the first places of a batch holds each item."""

    kind, share = Flaw.ORDER, 2

    def __init__(self, places: Floats, origin: str, allow: float) -> None:
        self.places, self.n = places.shape
        super().__init__(places.ravel(), 1, origin, allow)

    def totals(self, batches: Batches) -> tuple[Array, Array]:
        cells = batches.rows[:, : self.places] + self.n * np.arange(self.places)
        sums = batches.histogram(cells, len(self.expected))
        return sums, sums

    def describe(self, index: int) -> str:
        place, item = divmod(index, self.n)
        return f"The probability that place {place} holds {self.noun} {item}"


class Patterns(Means):
    """Whether the first few items of a shuffled batch stand in each relative order.

    Each item may be at each place equally often while most orders never come, as in a rotation.
    """

    kind = Flaw.ORDER
    PLACES = 4

    def __init__(self, size: int, allow: float) -> None:
        self.orders = np.array(list(permutations(range(min(size, self.PLACES)))))
        self.width = self.orders.size
        super().__init__(np.full(len(self.orders), 1 / len(self.orders)), 1, "symmetry", allow)

    def totals(self, batches: Batches) -> tuple[Array, Array]:
        """With a repeated item, all the orders that fit the batch share it."""
        fits = (np.diff(batches.rows[:, self.orders]) >= 0).all(axis=2)
        parts = fits / fits.sum(axis=1, keepdims=True)
        return batches.total(parts), batches.total(parts**2)

    def describe(self, index: int) -> str:
        places = ", ".join(map(str, self.orders[index]))
        return f"The probability that the items at places {places} are in increasing order"


class Sizes(Means):
    """Whether a batch has each size from `least` up, and whether it has at most that size."""

    kind = Flaw.SIZE

    def __init__(self, chances: Floats, allow: float) -> None:
        self.least = int((chances.cumsum() > 1e-10).argmax())
        at_most = np.minimum(chances.cumsum(), 1)
        expected = np.append(chances[self.least :], at_most[self.least :])
        super().__init__(expected, 1, "a closed form", allow)
        self.length = len(chances)

    def totals(self, batches: Batches) -> tuple[Array, Array]:
        counts = batches.histogram(batches.sizes[:, None], self.length)
        sums = np.append(counts[self.least :], counts.cumsum()[self.least :])
        return sums, sums

    def describe(self, index: int) -> str:
        is_cumulative, above = divmod(index, len(self.expected) // 2)
        size = f"at most {self.least + above}" if is_cumulative else self.least + above
        return f"The probability that a batch has {size} items"
