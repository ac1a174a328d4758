"""Tests that pool many items, for inputs so large that each item is seldom drawn."""

from dataclasses import replace
from functools import cached_property
from math import lgamma

import numpy as np

from batchproof.claim import Claim
from batchproof.oracle.values import Array, Floats

from .batches import Batches
from .measures import Measures
from .report import Finding

BINS = 16
# The halves, quarters, eighths and sixteenths of the bins, as (width, first bin).
STRETCHES = [(width, start) for width in (8, 4, 2, 1) for start in range(0, BINS, width)]
REVERSED_BITS = np.array([int(f"{number:04b}"[::-1], 2) for number in range(BINS)], dtype=np.uint8)


class Pools(Measures):
    """How many items of a batch fall in each pool: by position, by weight, and by remainder."""

    kind, share = "pool", 1

    def __init__(self, claim: Claim) -> None:
        n = self.n = claim.n
        # The padding of short batches goes to a bin of its own.
        self.bins = np.full((3, n + 1), BINS, dtype=np.uint8)
        self.bins[0, :n] = np.arange(n) * BINS // n
        self.bins[1, np.argsort(claim.inclusion, kind="stable")] = self.bins[0, :n]
        self.bins[2, :n] = REVERSED_BITS[np.arange(n) % BINS]
        sizes = self._pooled(np.array([np.bincount(row[:n], None, BINS + 1) for row in self.bins]))
        due = np.array([np.bincount(row[:n], claim.inclusion, BINS + 1) for row in self.bins])
        super().__init__(
            self._pooled(due), np.minimum(sizes, claim.longest) if claim.distinct else claim.longest
        )
        self.latest = np.zeros((0, len(self.due)))

    @cached_property
    def _members(self) -> Floats:
        bins = np.arange(BINS + 1)[:, None]
        widths, starts = np.transpose(STRETCHES)
        return ((starts <= bins) & (bins < starts + widths)).astype(float)

    def _pooled(self, by_bin: Array) -> Floats:
        return (by_bin @ self._members).reshape(*by_bin.shape[:-2], -1)

    def add(self, batches: Batches) -> None:
        counts = [Batches(row[batches.rows].astype(np.int64), BINS + 1).counts for row in self.bins]
        self.latest = self._pooled(np.stack(counts, axis=1))
        self._record(len(batches), self.latest.sum(axis=0), (self.latest**2).sum(axis=0))

    def name(self, index: int) -> str:
        way, stretch = divmod(index, len(STRETCHES))
        width, start = STRETCHES[stretch]
        if way == 0:
            return (
                f"items {-(-start * self.n // BINS)} to {-(-(start + width) * self.n // BINS) - 1}"
            )
        if way == 1:
            return f"the items ranked {start / BINS:.0%} to {(start + width) / BINS:.0%} by weight"
        return f"the items whose number is {REVERSED_BITS[start]} modulo {BINS // width}"

    def describe(self, index: int) -> str:
        return f"The mean count in a batch of {self.name(index)}"


class Tails(Measures):
    """Whether a pool's count is far from its mean.

    A mean alone allows all of it to come from rare batches, so a shortfall takes thousands to show.
    Where items are negatively associated, Chernoff's bound makes each far count rare in itself.
    """

    kind, share = "pool", 1
    DEVIATIONS = np.array([[-4.5], [-2], [2], [4.5]])

    def __init__(self, pools: Pools) -> None:
        self.pools, mean, self.signs = (
            pools,
            np.maximum(pools.due, 1e-300),
            np.sign(self.DEVIATIONS),
        )
        edges = mean + self.DEVIATIONS * np.sqrt(mean)
        self.edges = np.where(self.signs > 0, np.ceil(edges), np.maximum(np.floor(edges), 0))
        exponents = self.edges - mean - self.edges * np.log(np.maximum(self.edges, 1) / mean)
        super().__init__(np.exp(exponents).ravel(), 1)

    def add(self, batches: Batches) -> None:
        """Call after the pools have counted the same batches."""
        beyond = (self.pools.latest[:, None] - self.edges) * self.signs >= 0
        self._record(len(batches), beyond.sum(axis=0).ravel())

    def strongest(self, allow: float) -> tuple[float, int]:
        evidence = self.tally.against_at_most(self.due + allow)
        return evidence.max() - np.log(len(evidence)), int(evidence.argmax())

    def describe(self, index: int) -> str:
        side, pool = divmod(index, len(self.pools.due))
        count = f"{self.edges[side, pool]:.0f} or {'more' if self.signs[side] > 0 else 'fewer'}"
        found = f"{self.sums[index]:.0f} of {self.draws} batches"
        return f"{found} have {count} of {self.pools.name(pool)}"

    def finding(self, index: int) -> Finding:
        mean = self.pools.finding(index % len(self.pools.due))
        return Finding(self.kind, f"{self.describe(index)}. {mean.text}", mean.seen, mean.due)


class Repeats(Measures):
    """Whether a batch of independent draws has no repeat, which a pool cannot show."""

    kind, share = "repeat", 1

    def __init__(self, inclusion: Floats, k: int) -> None:
        # The chance is k!·e_k(p). It is greatest for equal weights, and e_k(kp) ≤ Π (1 + kp).
        items = np.count_nonzero(inclusion)
        if_equal = np.prod(np.maximum(1 - np.arange(k) / items, 0))
        log_bound = lgamma(k + 1) - k * np.log(k) + np.log1p(inclusion).sum()
        super().__init__(np.array([min(if_equal, np.exp(min(log_bound, 0)))]), 1)

    def add(self, batches: Batches) -> None:
        distinct = np.diff(np.sort(batches.rows, axis=1)).all(axis=1)
        self._record(len(batches), distinct.sum(keepdims=True))

    def strongest(self, allow: float) -> tuple[float, int]:
        return self.tally.against_at_most(self.due + allow)[0], 0

    def describe(self, index: int) -> str:
        return "The rate of batches with no repeat"

    def finding(self, index: int) -> Finding:
        found = super().finding(index)
        return replace(found, text=found.text.replace("is due.", "is the most that is due."))
