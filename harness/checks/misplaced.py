"""Bounds on the misplaced share, ½ Σ |real inclusion − claimed| / Σ claimed.

That is the most by which the batch mean of any per-item value from 0 to 1 can be biased, so it
means the same at every n.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from batchproof.findings import Bounded, Flaw
from batchproof.oracle.values import Floats

from .betting import SURE, Tally
from .check import Limit, surprise
from .means import draws_for_margin
from .observations import Batches

MAX_SIGNED = 12  # items, up to which every pattern of signs is tested
BLOCKS, LEAST_BLOCKS = 64, 16
Z = 3.0  # standard errors. One look would need 2.33, and a run takes several.
UNSEEN = 2.0  # grains of standard error. Z times as many are all missed once in 400 runs.
COLUMNS = 1 << 12  # that are multiplied at a time, to stay in the cache


def misplaced_share(inclusion: Floats, max_count: int, max_size: int, allow: float) -> Limit:
    """`inclusion` is read at each look, so it may be learnt along the way."""
    if np.count_nonzero(inclusion) <= MAX_SIGNED:
        return SignedSums(inclusion, max_count, max_size)
    return BlockProducts(inclusion, allow)


class SignedSums(Limit):
    """Σ |error| is the largest Σ s_i·error_i over the signs s, so bound each of those by a bet."""

    kind, limited = Flaw.MISPLACED_SHARE, Bounded.SHARE

    def __init__(self, inclusion: Floats, max_count: int, max_size: int) -> None:
        self.inclusion, (self.live,) = inclusion, np.nonzero(inclusion)
        self.width, m = len(inclusion), len(self.live)
        is_plus = np.arange(1 << m)[:, None] >> np.arange(m) & 1
        self.signs = 2.0 * is_plus - 1
        self.highest = np.minimum(max_count * is_plus.sum(axis=1), max_size).astype(float)
        self.max_count = max_count
        self.draws, self.first, self.second = 0, np.zeros(m), np.zeros((m, m))

    def add(self, batches: Batches) -> None:
        counts = batches.unit_counts
        if is_all := len(self.live) == batches.n:
            self.first += np.einsum("ij->j", counts)
        else:
            counts = counts[:, self.live]
            self.first += counts.sum(axis=0)
        self.second += batches.products if is_all and batches.units is None else counts.T @ counts
        self.draws += batches.count
        vars(self).pop("tally", None)

    @cached_property
    def tally(self) -> Tally:
        draws = np.full(len(self.signs), float(self.draws))
        squares = np.einsum("si,si->s", self.signs @ self.second, self.signs)
        return Tally(draws, self.signs @ self.first, squares, self.highest)

    def is_within(self, tolerance: float) -> bool:
        claimed = self.inclusion[self.live]
        variances = np.full(len(self.signs), 1.25 * claimed @ (1 - claimed / self.max_count))
        return self.tally.shows_below(
            self.signs @ claimed, 2 * tolerance * claimed.sum(), variances
        )

    def draws_needed(self, tolerance: float) -> int:
        shortfalls, draws = self.tally.mirrored(), max(self.draws, 1)
        means = shortfalls.sums / draws
        margin = 2 * tolerance * self.inclusion.sum()
        return draws_for_margin(shortfalls.squares / draws - means**2, means, margin)


class ChiSquare(NamedTuple):
    """An unbiased estimate. If the true value is x, its variance is slope·x + noise."""

    estimate: float
    slope: float
    noise: float

    def share_bound(self, draws: float) -> float:
        seen, spread = max(self.estimate, 0), Z**2 * self.slope / 2
        most = seen + spread + np.sqrt(2 * spread * seen + spread**2 + Z**2 * self.noise)
        share, upper = np.sqrt(seen / 2), np.sqrt(most / 2)
        # Bad draws at a rate of SURE / draws may all have been missed. As in Bernstein's
        # inequality, that margin and the normal one are not both used up at once.
        return float(min(share + np.hypot(upper - share, 1.1 * SURE / draws), 1))


class BlockProducts(Limit):
    """A bound from about √n / tolerance² items, far fewer than it takes to see each one often.

    With claimed shares p and r = p + 1/n, the misplaced share is at most √(χ²/2), where
    χ² = Σ (real − p)² / r (Cauchy–Schwarz; Valiant and Valiant 2014). Observations are dealt into
    blocks. The product of two blocks' deviations is unbiased for χ², whatever the dependence within
    an observation. The limit on it is a normal approximation, which may serve a pass, never a fail.
    """

    kind, limited = Flaw.MISPLACED_SHARE, Bounded.SHARE

    def __init__(self, inclusion: Floats, allow: float) -> None:
        self.inclusion, self.allow, self.draws = inclusion, allow, 0
        self.blocks = np.zeros((BLOCKS, len(inclusion) + 1), dtype=np.float32)
        self.has_come = np.zeros(len(inclusion) + 1, dtype=bool)
        self.batches_in_one = 1.0
        self.known: ChiSquare | None = None
        self.grain = 0.0  # what two observations that are alike add to the estimate

    def add(self, batches: Batches) -> None:
        blocks = (self.draws + np.arange(batches.count)) % BLOCKS
        if batches.units is None:
            cells = batches.rows + (batches.n + 1) * blocks[:, None]
            np.add.at(self.blocks.ravel(), cells.ravel(), np.float32(1))
        else:
            for block, counts in zip(blocks, batches.unit_counts, strict=True):
                self.blocks[block, :-1] += counts
        self.has_come[batches.rows] = True
        self.draws += batches.count
        self.known, self.batches_in_one = None, len(batches) / batches.count

    @property
    def chi_square(self) -> ChiSquare:
        if not self.known:
            products = self._products()
            self.known = chi_square_of(products)
            variance = max(products.diagonal().mean() - self.known.estimate, 0)  # of a block
            self.grain = 2 * variance / (len(products) * self.draws)
        return self.known

    def _products(self) -> Floats:
        """Σ d_i·d'_i / r_i for each two blocks."""
        count, total = min(self.draws, BLOCKS), self.inclusion.sum()
        sizes = (self.draws - 1 - np.arange(count)) // BLOCKS + 1
        per_draw = (1 / sizes).astype(np.float32)[:, None]
        scales = (total * (self.inclusion + total / np.count_nonzero(self.inclusion))) ** -0.5
        # An item that has never come deviates alike in every block.
        products = np.full((count, count), (self.inclusion * scales) ** 2 @ ~self.has_come[:-1])
        (come,) = np.nonzero(self.has_come[:-1])
        for part in np.split(come, range(COLUMNS, len(come), COLUMNS)):
            deviations = self.blocks[:count].take(part, axis=1) * per_draw
            deviations -= self.inclusion[part].astype(np.float32)
            deviations *= scales[part].astype(np.float32)
            products += deviations @ deviations.T
        return products

    def suspicion(self) -> float:
        if self.draws < 4:
            return -np.inf
        estimate, slope, noise = self.chi_square
        excess = estimate - 2 * self.allow
        return surprise(np.array([excess]), np.array([noise + slope * max(excess, 0) / 4]))

    def bound(self, tolerance: float) -> float:
        if self.draws < LEAST_BLOCKS:
            return 1.0
        # Where observations seldom share an item, the noise that is seen may be none at all.
        estimate, slope, noise = self.chi_square
        return ChiSquare(estimate, slope, noise + (UNSEEN * self.grain) ** 2).share_bound(
            self.draws
        )

    def is_within(self, tolerance: float) -> bool:
        return self.draws * tolerance > SURE and self.bound(tolerance) <= tolerance

    def draws_needed(self, tolerance: float) -> int:
        if self.draws < LEAST_BLOCKS or self.chi_square.noise < self.grain**2:
            items = 4 * np.sqrt(np.count_nonzero(self.inclusion)) / tolerance**2
            usual = items / self.inclusion.sum() / self.batches_in_one
            # The grain falls as the square of the draws.
            to_meet = self.draws * np.sqrt(Z * UNSEEN * self.grain) / tolerance
            return int(max(usual, to_meet) + 1.3 * SURE / tolerance)
        # The slope falls as 1 / draws and the noise as its square. Allow for an unlucky estimate.
        _, slope, noise = self.chi_square
        now = ChiSquare(2 * np.sqrt(noise), slope, noise).share_bound(np.inf)
        if now == 1:
            now = np.sqrt(Z**2 * slope / 2 + 2.5 * np.sqrt(noise))
        return int(self.draws * (now / tolerance) ** 2 + 1.3 * SURE / tolerance)


def chi_square_of(products: Floats) -> ChiSquare:
    """The variance of this U-statistic is 4·μᵀΣμ / B + 2·tr Σ² / (B(B − 1)), for B blocks.

    μᵀΣμ is at most χ² times Σ's largest eigenvalue. That is taken, so the limit holds whichever
    way the error points, and one odd block widens it. In many dimensions, noise raises all
    eigenvalues of the products by about their median, and the largest by tr Σ² / (B·itself) more.
    """
    count = len(products)
    apart = ~np.eye(count, dtype=bool)
    centred = products - products.mean(axis=0)
    centred -= centred.mean(axis=1)[:, None]
    eigenvalues = np.linalg.eigvalsh(centred)
    excess = (eigenvalues[-1] - np.median(eigenvalues)) / (count - 1)
    trace_of_square = centred[apart].var() * (count - 1) / (count - 3)
    largest = (excess + np.sqrt(max(excess**2 - 4 * trace_of_square / count, 0))) / 2
    noise = 2 * trace_of_square / (count * (count - 1))
    return ChiSquare(float(products[apart].mean()), float(4 * largest / count), float(noise))
