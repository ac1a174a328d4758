"""Tests of the whole law, where its outcomes can be listed."""

from dataclasses import replace
from operator import attrgetter

import numpy as np

from batchproof.findings import Finding, Flaw
from batchproof.oracle.values import Array, Floats, Indices

from .check import Statistic
from .means import Gap, Means
from .observations import Batches


class WholeBatches(Means):
    """Whether the batch is each possible outcome and, last, whether it is none of them."""

    kind = Flaw.OUTCOME

    def __init__(self, listed: Batches, chances: Floats, ordered: bool, allow: float) -> None:
        self.keys_of = attrgetter("ordered_keys" if ordered else "keys")
        self.listed = listed.only(chances > 0)
        self.keys, self.first, merged, _ = np.unique_all(self.keys_of(self.listed))
        expected = np.append(np.bincount(merged, chances[chances > 0]), 0)
        super().__init__(expected, 1, "the oracle", allow)
        self.stray: Indices | None = None  # the last batch that was none of them

    def totals(self, batches: Batches) -> tuple[Array, Array]:
        keys = self.keys_of(batches)
        cells = np.searchsorted(self.keys[:-1], keys)
        strays = self.keys[cells] != keys
        if strays.any():
            cells[strays], self.stray = len(self.keys), batches.rows[strays.argmax()]
        counts = batches.histogram(cells[:, None], len(self.expected))
        return counts, counts

    def describe(self, index: int) -> str:
        is_listed = index < len(self.keys)
        row = self.listed.rows[self.first[index]] if is_listed else self.stray
        shown = [] if row is None else row[row < self.listed.n].tolist()
        of = "" if self.noun == Statistic.noun else f" of {self.noun}s"
        if is_listed:
            return f"The probability of the batch{of} {shown}"
        return f"The rate of batches that the law rules out, such as {shown},"

    def gap(self, law: Batches, untraced: float) -> Gap:
        """The outcomes that are too likely. Their excess is the distance in total variation."""
        seen = self.totals(law)[0]
        excess = seen - self.expected
        (too_likely,) = np.nonzero(excess > 0)
        worst = int(excess.argmax())
        due = self.expected[too_likely].sum()
        finding = self._finding(worst, seen[worst], draws=0)
        return Gap(self, too_likely, 1, due + excess[too_likely].sum(), due, finding)


class Spread(Statistic):
    """A fault that is spread thinly over many outcomes.

    Each new chunk is a bet on the law that the earlier ones suggest: the wealth grows by the
    ratio of that law to the claim. Several bettors trust the earlier draws more or less.
    """

    kind = Flaw.LAW
    TRUST = np.array([1 / 64, 1 / 16, 1 / 4, 1 / 2, 0.9])
    MAX_RATIO = 8.0  # bounds what a right sampler's stray draws could win

    def __init__(self, outcomes: WholeBatches) -> None:
        self.outcomes, self.wealth = outcomes, np.zeros(len(self.TRUST))
        self.draws, self.counts = 0, np.zeros(len(outcomes.expected))

    def add(self, batches: Batches) -> None:
        outcomes, expected = self.outcomes, self.outcomes.expected
        latest, earlier = outcomes.totals(batches)[0], self.counts / max(self.draws, 1)
        self.draws, self.counts = self.draws + batches.count, self.counts + latest
        ratios = np.minimum(earlier, self.MAX_RATIO * expected) / np.maximum(expected, 1e-300)
        # A bet pays 1 + trust·(ratio − its mean), and so pays 1 on average under the claim.
        gains, (drawn,) = ratios - ratios @ expected, np.nonzero(latest)
        self.wealth += np.log1p(self.TRUST[:, None] * gains[drawn]) @ latest[drawn]
        # Within `allow` of the claim, its mean payment is at most 1 + allow·(its range).
        self.wealth -= outcomes.allow * self.TRUST * np.ptp(gains) * batches.count

    def evidence(self) -> Floats:
        return self.wealth

    def finding(self, index: int) -> Finding:
        outcomes = self.outcomes
        errors = abs(self.counts / self.draws - outcomes.expected)
        worst = outcomes.finding(
            int((errors**2 / (outcomes.expected + 1 / outcomes.draws)).argmax())
        )
        what = f"The law as a whole is off, over many outcomes. {worst.what}"
        return replace(worst, kind=self.kind, what=what)
