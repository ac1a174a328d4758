"""Tests of the whole law, where the oracle can list its outcomes."""

from operator import attrgetter

import numpy as np

from batchproof.oracle.values import Distribution, Floats, Indices

from .batches import Batches, padded
from .measures import Measures
from .report import Finding


class Outcomes(Measures):
    """Whether the batch is each possible outcome and, last, whether it is none of them."""

    kind, share = "outcome", 1

    def __init__(self, found: Distribution, n: int, ordered: bool) -> None:
        self.keys_of = attrgetter("ordered_keys" if ordered else "keys")
        possible = found.probabilities > 0
        self.listed = Batches(padded(found.batches, n)[0][possible], n)
        self.keys, self.first, merged, _ = np.unique_all(self.keys_of(self.listed))
        super().__init__(np.append(np.bincount(merged, found.probabilities[possible]), 0), 1)
        self.latest = np.zeros(len(self.due), dtype=np.int64)
        self.stray: Indices | None = None

    def add(self, batches: Batches) -> None:
        keys = self.keys_of(batches)
        cells = np.searchsorted(self.keys[:-1], keys)
        strays = self.keys[cells] != keys
        if strays.any():
            cells[strays], self.stray = len(self.keys), batches.rows[strays.argmax()]
        self.latest = np.bincount(cells, minlength=len(self.due))
        self._record(len(batches), self.latest)

    def show(self, index: int) -> str:
        row = self.listed.rows[self.first[index]] if index < len(self.keys) else self.stray
        assert row is not None
        return str(row[row < self.listed.n].tolist())

    def describe(self, index: int) -> str:
        if index < len(self.keys):
            return f"The probability of the batch {self.show(index)}"
        return f"The rate of batches that the law rules out, such as {self.show(index)},"


class Spread(Measures):
    """A fault that is spread thinly over many outcomes.

    Each new lot of draws is a bet on the law that the earlier ones suggest: the wealth grows by the
    ratio of that law to the claim. Several bettors trust the earlier draws more or less.
    """

    kind, share = "law", 1
    TRUST = np.array([[1 / 64], [1 / 16], [1 / 4], [1 / 2], [0.9]])
    MAX_RATIO = 8.0  # bounds what a right sampler's stray draws could win

    def __init__(self, outcomes: Outcomes) -> None:
        super().__init__(np.zeros(len(self.TRUST)), 1)
        self.outcomes = outcomes

    def add(self, batches: Batches) -> None:
        """Call after the outcomes have counted the same batches."""
        due, latest = self.outcomes.due, self.outcomes.latest
        if self.draws:
            earlier = (self.outcomes.sums - latest) / self.draws
            ratios = np.minimum(earlier, self.MAX_RATIO * due) / np.maximum(due, 1e-300)
            # A bet pays 1 + trust·(ratio − its mean), and so pays 1 on average under the claim.
            gains, (drawn,) = ratios - ratios @ due, np.nonzero(latest)
            self.sums += np.log1p(self.TRUST * gains[drawn]) @ latest[drawn]
            self.squares += self.TRUST[:, 0] * np.ptp(gains) * len(batches)
        self.draws += len(batches)

    def describe(self, index: int) -> str:
        return "The law of the whole batch"

    def strongest(self, allow: float) -> tuple[float, int]:
        # Within `allow` of the claim, a bet's mean payment is at most 1 + allow·(its range).
        wealth: Floats = self.sums - allow * self.squares
        return wealth.max() - np.log(len(wealth)), int(wealth.argmax())

    def finding(self, index: int) -> Finding:
        due, seen = self.outcomes.due, self.outcomes.sums / self.draws
        worst = int((abs(seen - due) / np.sqrt(due + 1 / self.draws)).argmax())
        example = self.outcomes.finding(worst)
        text = f"{self.describe(index)} is off, over many outcomes. {example.text}"
        return Finding(self.kind, text, example.seen, example.due)
