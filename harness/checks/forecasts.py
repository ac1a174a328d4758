"""Bets on what the next batch will hold, in the light of the earlier ones.

If batches are independent, any score for each item that the past decides has a known mean in the
next batch: Σ score_i·inclusion_i. So these bets hold at any n, whatever a batch is like inside.
"""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from batchproof.findings import Finding, Flaw
from batchproof.oracle.values import Array, Floats

from .betting import Tally
from .check import Statistic, surprise
from .observations import Batches, counted

BINS = 4  # of more than twice so many items, for `CatchingUp`
OVERLAPPING = "Either batches are not independent, or some items are favoured."
FEW = 64  # draws, below which their own spread says little


class Forecasts(Statistic):
    """Is a score above its forecast?"""

    def __init__(self, quantities: int, origin: str, allow: float) -> None:
        self.origin, self.allow, self.draws = origin, allow, 0
        self.gains, self.squared_gains = np.zeros((2, quantities))
        self.excess, self.squared_excess, self.usual_variance = np.zeros((3, quantities))

    def record(
        self, scores: Array, means: Array, lowest: float, span: float, variances: Array
    ) -> None:
        """A column for each observation. `variances` are summed, and as for independent items."""
        means = means + self.allow * span
        excess = np.maximum(scores, lowest) - means
        gains = excess / np.maximum(means - lowest, 1)  # never below −1, so 1 + gain can be bet on
        self.draws += scores.shape[1]
        self.gains += gains.sum(axis=1)
        self.squared_gains += np.einsum("ij,ij->i", gains, gains)
        self.excess += excess.sum(axis=1)
        self.squared_excess += np.einsum("ij,ij->i", excess, excess)
        self.usual_variance += variances

    def evidence(self) -> Floats:
        ones = np.ones(len(self.gains))
        sums, squares = self.draws + self.gains, self.draws + 2 * self.gains + self.squared_gains
        return Tally(self.draws * ones, sums, squares, 1e100 * ones).against_at_most(ones)

    def suspicion(self) -> float:
        seen = self.squared_excess if self.draws >= FEW else 0
        return surprise(self.excess, np.maximum(seen, self.usual_variance) + 1)

    @abstractmethod
    def finding(self, index: int) -> Finding: ...


class Scatter(Forecasts):
    """An error that is scattered over many items: those that came too often will go on doing so."""

    kind, share = Flaw.SCATTER, 2.0

    def __init__(self, inclusion: Floats, max_size: int, origin: str, allow: float) -> None:
        super().__init__(1, origin, allow)
        self.inclusion, self.max_size = inclusion, max_size
        self.counts, self.observed = np.zeros(len(inclusion)), 0
        self.bet: Floats | None = None  # the scores for the next batches
        self.seen = self.expected = 0.0  # the count of the favoured items, in all

    def add(self, batches: Batches) -> None:
        counts = batches.histogram(batches.rows, batches.n)
        if (scores := self.bet) is not None:
            of_batches = np.einsum("ij->i", np.append(scores, 0)[batches.rows])
            lowest = self.max_size * min(scores.min(), 0)
            variance = batches.count * (self.inclusion @ scores**2)
            means, span = self.inclusion @ scores, self.max_size - lowest
            self.record(batches.per_unit(of_batches)[None], means, lowest, span, variance)
            self.seen += float(counts @ (scores > 0))
            self.expected += batches.count * float(self.inclusion @ (scores > 0))
        self.counts += counts
        self.observed += batches.count
        self.learn(batches)
        self.bet = self.scores()

    def learn(self, batches: Batches) -> None:
        """Take in whatever else the next scores depend on."""

    def scores(self) -> Floats:
        """Each item's relative error so far, scaled to fill the range from −1 to 1."""
        expected = self.observed * self.inclusion
        errors = (self.counts - expected) / (expected + 1)
        usual = np.sqrt(self.inclusion @ errors**2 / self.inclusion.sum())
        return np.clip(errors / (1.5 * usual + 1e-300), -1, 1)

    def finding(self, index: int) -> Finding:
        what = "The mean count in a batch of the items that earlier draws had too often"
        seen, due = float(self.seen / self.draws), float(self.expected / self.draws)
        advice = "The inclusion of many items is off, or earlier draws come again."
        unseen = np.count_nonzero((self.counts == 0) & (self.inclusion > 0))
        most = np.exp(-self.observed * self.inclusion[self.inclusion > 0]).sum()
        if unseen > 2 * most + 10:
            advice = (
                f"{unseen:,} items were never drawn, where about {most:,.0f} would be by chance."
            )
        return Finding(self.kind, what, seen, due, self.draws, self.origin, advice=advice)


class Overlaps(Forecasts):
    """Does a batch have too many, or too few, of the items of the last 1, 4, 16, … batches?"""

    kind = Flaw.DEPENDENCE
    needs_the_law = True  # so that a wrong one can look like overlap

    def __init__(self, inclusion: Floats, max_size: int, origin: str, allow: float) -> None:
        # A window of much more than one pass over the items would hold them all.
        longest = max(np.count_nonzero(inclusion) / inclusion.sum(), 1)
        self.windows = 4 ** np.arange(min(int(np.log2(longest) / 2), 8) + 1)
        super().__init__(2 * len(self.windows), origin, allow)
        self.inclusion, self.max_size = inclusion, max_size
        self.last_seen = np.full(len(inclusion), -(1 << 40))
        self.history = np.zeros((self.windows[-1] + 1, 1), dtype=np.int32)
        self.masses, self.seen, self.expected = np.zeros((3, len(self.windows)))

    def overlaps(self, batches: Batches) -> tuple[Floats, Floats]:
        """For each window and batch: how many items they share, and how many were expected."""
        from .recency import overlaps

        if (missing := batches.rows.shape[1] + 1 - self.history.shape[1]) > 0:
            self.history = np.pad(self.history, [(0, 0), (0, missing)])
        counts, means = np.zeros((2, len(self.windows), len(batches)))
        state = self.last_seen, self.history, self.masses
        rows = np.ascontiguousarray(batches.rows)
        overlaps(rows, self.draws, self.inclusion, self.windows, *state, counts, means)
        return counts, means

    def add(self, batches: Batches) -> None:
        counts, means = self.overlaps(batches)
        self.seen += counts.sum(axis=1)
        self.expected += (expected := means.sum(axis=1))
        variances = np.tile(expected * (1 - expected / len(batches) / self.max_size), 2)
        # What a batch lacks of the window's items is a score too, from 0 up.
        scores = np.vstack([counts, self.max_size - counts])
        self.record(scores, np.vstack([means, self.max_size - means]), 0, self.max_size, variances)

    def finding(self, index: int) -> Finding:
        is_too_few, window = divmod(index, len(self.windows))
        before = f"the {self.windows[window]} before it" if window else "the one before it"
        what = f"The mean number of items that a batch shares with {before}"
        seen, due = (float(total[window] / self.draws) for total in (self.seen, self.expected))
        advice = OVERLAPPING
        if is_too_few:
            advice = "They overlap less than independent batches would."
        finding = Finding(self.kind, what, seen, due, self.draws, self.origin, advice=advice)
        return replace(finding, may_be_favour=self.needs_the_law and not is_too_few)


class CatchingUp(Forecasts):
    """Counts that are too even to be independent: what has fallen behind is then drawn more."""

    kind = Flaw.DEPENDENCE

    def __init__(self, inclusion: Floats, max_size: int, origin: str, allow: float) -> None:
        super().__init__(1, origin, allow)
        n = len(inclusion)
        self.bins = np.append(np.arange(n) * (BINS if n > 2 * BINS else n) // n, BINS)
        self.means, self.max_size = np.bincount(self.bins[:-1], inclusion), max_size
        self.lead = np.zeros(len(self.means))  # of each bin, over its expected count so far
        self.seen = self.expected = 0.0

    def add(self, batches: Batches) -> None:
        counts: Array
        if batches.n <= 2 * BINS:
            counts = batches.counts
        else:
            counts = counted(self.bins[batches.rows], BINS + 1)[:, :BINS]
        is_behind, means = self.forecast(counts)
        scores = np.einsum("ij,ij->i", is_behind, counts)
        self.seen, self.expected = self.seen + scores.sum(), self.expected + means.sum()
        variance = means @ (1 - means / self.max_size)
        self.record(scores[None], means[None], 0, self.max_size, variance)

    def forecast(self, counts: Array) -> tuple[Array, Array]:
        """Before each batch: which bins are behind, and the count that is expected of them."""
        leads = np.vstack([self.lead, counts - self.means]).cumsum(axis=0)
        is_behind, self.lead = (leads[:-1] < 0).astype(float), leads[-1]
        return is_behind, is_behind @ self.means

    def finding(self, index: int) -> Finding:
        what = "The mean count in a batch of the items that have so far come too seldom"
        seen, due = float(self.seen / self.draws), float(self.expected / self.draws)
        advice = "The counts are too even for independent batches."
        return Finding(self.kind, what, seen, due, self.draws, self.origin, advice=advice)
