"""Bounded quantities of a batch, whose means a claim fixes. They serve draws and traces alike."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from batchproof.findings import Finding
from batchproof.oracle.values import Array, Floats, Indices

from .betting import SURE, Tally
from .check import Limit, Statistic, surprise
from .observations import Batches

NEAR = 5  # log evidence that is so far short of none is not worked out


@dataclass(frozen=True)
class Gap:
    """How far an exact law is from the claim, at least, as some quantities of one check show it.

    Their sum, over `max_count`, lies between 0 and 1. Its mean is `seen`, and should be `due`.
    """

    check: Means
    indices: Indices
    max_count: float
    seen: float
    due: float
    finding: Finding

    @property
    def distance(self) -> float:
        return abs(self.seen - self.due)


@dataclass(frozen=True)
class Estimate:
    """A mean as seen, with an interval, beside the value that is expected of it."""

    name: str
    seen: float
    low: float
    high: float
    expected: float

    @property
    def strain(self) -> float:
        """How far the expected value is towards an end of the interval. Past that, it is over 1."""
        end = self.low if self.expected < self.seen else self.high
        return abs(self.seen - self.expected) / max(abs(self.seen - end), 1e-300)

    def over(self, size: float) -> Estimate:
        """A count as a share of batches of this size."""
        numbers = self.seen, self.low, self.high, self.expected
        return Estimate(self.name, *(float(number / size) for number in numbers))


class Means(Statistic):
    """Quantities from 0 to `ceilings`, whose means should be `expected`, from `origin`."""

    def __init__(
        self, expected: Floats, ceilings: Array | float, origin: str, allow: float
    ) -> None:
        self.expected, self.origin, self.allow = expected, origin, allow
        self.ceilings = np.broadcast_to(np.asarray(ceilings, dtype=float), expected.shape)
        self.draws = 0
        self.sums, self.squares = np.zeros(len(expected)), np.zeros(len(expected))

    @abstractmethod
    def totals(self, batches: Batches) -> tuple[Array, Array]:
        """The sum of each quantity over the observations, and the sum of its squares.

        For an observation of many batches, the mean of their squares will do for the square of
        their mean: the logarithm is concave, so that can only lower a bet's wealth.
        """

    @abstractmethod
    def describe(self, index: int) -> str:
        """The quantity in words, as the subject of a sentence."""

    def add(self, batches: Batches) -> None:
        sums, squares = self.totals(batches)
        self.draws += batches.count
        self.sums += sums
        self.squares += squares

    @property
    def tally(self) -> Tally:
        return Tally(
            np.full(len(self.sums), float(self.draws)), self.sums, self.squares, self.ceilings
        )

    @property
    def slack(self) -> Floats:
        """How far a law within `allow` of the claim can move each mean."""
        return self.allow * self.ceilings

    @property
    def variances(self) -> Floats:
        """Of one draw: as seen, or as for a binomial count if that is more."""
        draws = max(self.draws, 1)
        seen = self.squares / draws - (self.sums / draws) ** 2
        return np.maximum(seen, self.binomial_variances)

    @property
    def binomial_variances(self) -> Floats:
        return self.expected * (1 - self.expected / np.maximum(self.ceilings, 1))

    def evidence(self) -> Floats:
        # Most of many quantities are within a standard error or so, which is no evidence.
        due = self.draws * self.expected
        excess = self.sums - due
        spread = np.minimum(
            self.squares - self.expected * (self.sums + excess), due * self.ceilings
        )
        is_far = excess**2 > 3 * np.minimum(
            spread, (self.draws * self.ceilings - due) * self.ceilings
        )
        # Even by never coming, one gives at most due / (ceiling − expected). Among millions of
        # light items, that is far less than it costs to have looked at so many.
        may_lack = due > (self.ceilings - self.expected) * (np.log(len(due)) - NEAR)
        (far,) = np.nonzero(is_far & ((excess > 0) | may_lack))
        evidence = np.full(len(excess), -np.inf)
        if not len(far):
            return evidence
        tally, expected, slack = self.tally[far], self.expected[far], self.slack[far]
        too_high = tally.against_at_most(expected + slack)
        evidence[far] = np.maximum(too_high, tally.against_at_least(expected - slack)) - np.log(2)
        return evidence

    @property
    def _deviations(self) -> tuple[Floats, Floats]:
        """How far each mean is off, beyond what is allowed, and the variance of that."""
        deviations = abs(self.sums / self.draws - self.expected) - self.slack
        return deviations, (self.variances + 1 / self.draws) / self.draws

    def suspicion(self) -> float:
        return surprise(*self._deviations)

    def suspected(self) -> str:
        deviations, variances = self._deviations
        return self.finding(int((deviations / np.sqrt(variances)).argmax())).text

    def finding(self, index: int) -> Finding:
        return self._finding(index, self.sums[index] / self.draws, self.draws)

    def _finding(self, index: int, seen: float, draws: int) -> Finding:
        due = float(self.expected[index])
        return Finding(self.kind, self.describe(index), float(seen), due, draws, self.origin)

    def gap(self, law: Batches, untraced: float) -> Gap:
        """The quantity that is furthest off under an exact law, wherever the untraced mass lies."""
        seen, ceilings = self.totals(law)[0], np.maximum(self.ceilings, 1)
        nearest = np.clip(self.expected, seen, seen + untraced * ceilings)
        index = int((abs(nearest - self.expected) / ceilings).argmax())
        max_count, finding = ceilings[index], self._finding(index, seen[index], draws=0)
        due = self.expected[index] / max_count
        return Gap(self, np.array([index]), max_count, nearest[index] / max_count, due, finding)


class BoundedMeans(Means, Limit):
    """Means that a pass holds to `tolerance` times their `scale`."""

    scale = 1.0
    is_binomial = True  # whether each draw was one batch, and `expected` was known before it

    def add(self, batches: Batches) -> None:
        super().add(batches)
        self.is_binomial &= batches.units is None

    def is_within(self, tolerance: float) -> bool:
        margin = tolerance * self.scale
        if self.draws * margin < SURE / 2:
            return bool(self.ceilings.max() <= margin)
        tally, variances = self.tally, self.binomial_variances
        return tally.shows_below(self.expected, margin, variances) and (
            tally.mirrored().shows_below(self.ceilings - self.expected, margin, variances)
        )

    def draws_needed(self, tolerance: float) -> int:
        return draws_for_margin(self.variances, self.ceilings, tolerance * self.scale)

    def least_likely(self) -> tuple[float, int] | None:
        """For quantities of 0 or 1: the least p-value, times their number, and whose it is."""
        from scipy.special import bdtr, bdtrc

        if not (self.is_binomial and (self.ceilings == 1).all()):
            return None
        hits, slack = self.sums.astype(np.int64), self.slack
        too_many = bdtrc(hits - 1, self.draws, np.clip(self.expected + slack, 0, 1))
        tails = np.minimum(too_many, bdtr(hits, self.draws, np.clip(self.expected - slack, 0, 1)))
        return 2 * len(tails) * tails.min(), int(tails.argmin())


def draws_for_margin(variances: Floats, ceilings: Floats, margin: float) -> int:
    """About 3 standard errors for the bet, and 3 for the largest of the chance deviations."""
    return int((38 * variances / margin**2 + 6 * ceilings / margin).max())


class Counts(Means):
    """How many items of a batch are in each of some sets. An error in one biases an estimate."""

    @abstractmethod
    def name(self, index: int) -> str:
        """The set in words, such as "item 3"."""

    def estimates(self, indices: Indices) -> list[Estimate]:
        """These quantities, with intervals that allow for their having been picked out."""
        lows, highs = self.tally[indices].intervals(among=len(self.sums))
        return [
            Estimate(self.name(i), self.sums[i] / self.draws, low, high, self.expected[i])
            for i, low, high in zip(indices.tolist(), lows.tolist(), highs.tolist(), strict=True)
        ]

    def established(self) -> list[Estimate]:
        """The sets that are surest to be drawn too often, and too seldom, if that is shown."""
        evidence = self.evidence() - np.log(len(self.sums))
        errors = self.sums / self.draws - self.expected
        sides = (np.where(side * errors > 0, evidence, -np.inf) for side in (1, -1))
        return self.estimates(np.array([s.argmax() for s in sides if s.max() >= SURE], dtype=int))
