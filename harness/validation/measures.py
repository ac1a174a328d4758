"""Families of quantities that are measured on each batch, and whose means a claim fixes."""

from abc import ABC, abstractmethod

import numpy as np

from batchproof.claim import Claim
from batchproof.impls.coins import Coins
from batchproof.oracle.laws import PoissonLaw
from batchproof.oracle.values import Array, Floats

from .batches import Batches
from .betting import Tally
from .report import Finding


class Measures(ABC):
    """Quantities from 0 to `tops`, whose means should be `due`."""

    kind: str
    share: float  # of the input's error budget, relative to the other families
    promised = False  # whether a pass bounds these means

    def __init__(self, due: Floats, tops: Floats | float) -> None:
        self.due, self.tops = due, np.broadcast_to(np.asarray(tops, dtype=float), due.shape)
        self.draws, self.sums, self.squares = 0, np.zeros(len(due)), np.zeros(len(due))

    @abstractmethod
    def add(self, batches: Batches) -> None:
        """Count these batches."""

    @abstractmethod
    def describe(self, index: int) -> str:
        """The quantity in words, as the subject of a sentence."""

    def _record(self, draws: int, sums: Array, squares: Array | None = None) -> None:
        """Without squares, each value was 0 or 1."""
        self.draws += draws
        self.sums += sums
        self.squares += sums if squares is None else squares

    @property
    def trials(self) -> Array:
        return np.full(len(self.due), float(self.draws))

    @property
    def tally(self) -> Tally:
        return Tally(self.trials, self.sums, self.squares, self.tops)

    def slack(self, allow: float) -> Floats:
        """How far a law within `allow` of the claim can move each mean."""
        return allow * self.tops

    def strongest(self, allow: float) -> tuple[float, int]:
        """The log e-value against the whole family, and the quantity that gives it."""
        tally, slack = self.tally, self.slack(allow)
        both = np.maximum(
            tally.against_at_most(self.due + slack), tally.against_at_least(self.due - slack)
        )
        index = int(both.argmax())
        return both[index] - np.log(2 * len(both)), index

    def least_likely(self, allow: float) -> tuple[float, int]:
        """For quantities of 0 or 1: the least p-value, times their number, and whose it is."""
        from scipy.special import bdtr, bdtrc

        hits, slack = self.sums.astype(np.int64), self.slack(allow)
        too_many = bdtrc(hits - 1, self.draws, np.clip(self.due + slack, 0, 1))
        tails = np.minimum(too_many, bdtr(hits, self.draws, np.clip(self.due - slack, 0, 1)))
        return 2 * len(tails) * tails.min(), int(tails.argmin())

    def finding(self, index: int) -> Finding:
        seen, due = self.sums[index] / self.draws, self.due[index]
        return Finding.measured(self.kind, self.describe(index), seen, due, self.draws)

    @property
    def scales(self) -> Floats | float:
        """What `tolerance` is multiplied by."""
        return 1.0

    def is_within(self, tolerance: float, confidence: float) -> bool:
        """Whether every mean is shown to be within the tolerance of its due.

        All must be shown at once, so there is nothing to correct for their number: if one is
        further off, its own test errs with probability 1 − confidence at most.
        """
        tally, margin, needed = self.tally, tolerance * self.scales, -np.log1p(-confidence)
        return bool(
            (tally.against_at_least(self.due + margin) >= needed).all()
            and (tally.against_at_most(self.due - margin) >= needed).all()
        )

    def draws_needed(self, tolerance: float) -> int:
        """About how many draws of a right sampler `is_within` takes."""
        seen = (self.squares - self.sums**2 / max(self.draws, 1)) / max(self.draws, 1)
        variance = np.maximum(seen, self.due * (1 - self.due))
        margin = tolerance * self.scales
        # About 4 standard errors for the bet, and 3 for the largest of the chance deviations.
        return int((49 * variance / margin**2 + 9 * self.tops / margin).max())


class Items(Measures):
    """c_i for each item."""

    kind, share, promised = "inclusion", 3, True

    def __init__(self, claim: Claim) -> None:
        self.distinct = claim.distinct
        super().__init__(claim.inclusion, 1 if claim.distinct else claim.longest)

    def add(self, batches: Batches) -> None:
        n, rows = batches.n, batches.rows
        sums, squares = np.bincount(rows.ravel(), minlength=n + 1)[:n], None
        if not self.distinct:
            cells, copies = np.unique_counts(batches.cells)
            squares = np.bincount(cells % (n + 1), copies**2, minlength=n + 1)[:n]
        self._record(len(rows), sums, squares)

    def describe(self, index: int) -> str:
        return f"The inclusion of item {index}"


class Pairs(Measures):
    """c_i·c_j for each two items and, with repeats, the c_i(c_i − 1)/2 pairs of copies of one."""

    kind, share, promised = "pair", 8, True

    def __init__(self, claim: Claim, pairs: Floats) -> None:
        self.distinct = claim.distinct
        self.low, self.high = np.triu_indices(claim.n, 1 if claim.distinct else 0)
        self.same, k = self.low == self.high, claim.longest
        due = pairs[self.low, self.high]
        due[self.same] = (due[self.same] - claim.inclusion[self.low[self.same]]) / 2
        tops = 1 if claim.distinct else np.where(self.same, k * (k - 1) // 2, k * k // 4)
        super().__init__(due, tops)

    def add(self, batches: Batches) -> None:
        counts, squares = batches.counts, None
        sums = (counts.T @ counts)[self.low, self.high]
        if not self.distinct:
            squared = counts**2
            squares, copies = (squared.T @ squared)[self.low, self.high], (squared - counts) / 2
            sums[self.same], squares[self.same] = copies.sum(axis=0), (copies**2).sum(axis=0)
        self._record(len(batches), sums, squares)

    @property
    def scales(self) -> Floats:
        # Above 1 a mean is a count of pairs rather than a probability, so it is held to a ratio.
        return np.maximum(self.due, 1)

    def describe(self, index: int) -> str:
        if self.same[index]:
            return f"The rate at which item {self.low[index]} pairs with itself"
        return f"The rate at which items {self.low[index]} and {self.high[index]} come together"

    def seen(self, inclusion: Floats) -> Floats:
        """The mean of c_i·c_j so far, as a matrix."""
        upper = np.zeros((len(inclusion),) * 2)
        upper[self.low, self.high] = self.sums / self.draws
        return upper + upper.T + np.diag(inclusion)


class Places(Measures):
    """Whether each place of a batch holds each item."""

    kind, share = "order", 2

    def __init__(self, places: Floats) -> None:
        self.shape = places.shape
        super().__init__(places.ravel(), 1)

    def add(self, batches: Batches) -> None:
        cells = batches.rows[:, : self.shape[0]] + batches.n * np.arange(self.shape[0])
        self._record(len(batches), np.bincount(cells.ravel(), minlength=len(self.due)))

    def describe(self, index: int) -> str:
        return "The probability that place {} holds item {}".format(*divmod(index, self.shape[1]))


class Sizes(Measures):
    """Whether a batch of independent coins has each size, or at most each size."""

    kind, share = "size", 1

    def __init__(self, law: PoissonLaw, inclusion: Floats) -> None:
        most = min(int(inclusion.sum() + 10 * np.sqrt(inclusion.sum())) + 10, law.n)
        chances = Coins(1 - inclusion, inclusion, most).heads()[: most + 1]
        super().__init__(np.append(chances, np.minimum(chances.cumsum(), 1)), 1)

    def add(self, batches: Batches) -> None:
        sizes, most = (batches.rows < batches.n).sum(axis=1), len(self.due) // 2
        counts = np.bincount(sizes, minlength=most)[:most]
        self._record(len(batches), np.append(counts, counts.cumsum()))

    def describe(self, index: int) -> str:
        at_most, size = divmod(index, len(self.due) // 2)
        return f"The probability that a batch has {'at most ' * at_most}{size} items"
