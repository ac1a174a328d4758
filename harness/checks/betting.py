"""Testing the mean of a bounded quantity by betting against it.

For draws v ≥ 0 whose mean, given the past, is at most m, and a stake f in (0, 1), the wealth
Π(1 − f + f·v/m) is a supermartingale. By Ville's inequality it ever reaches 1/α with probability
at most α: at any number of looks, any sample size and however rare v > 0 is. The same holds for a
weighted sum of the wealths at a grid of stakes, and so for any one term of that sum.
"""

from dataclasses import dataclass

import numpy as np

from batchproof.oracle.values import Array, Floats

CONFIDENCE = 0.99  # of a pass, and of every interval
SURE = float(-np.log1p(-CONFIDENCE))  # the log e-value that gives that confidence
# Stake j has logit j·GRID, and a Cauchy weight around the stake CENTRE.
GRID, CENTRE, WIDTH = 0.5, -6, 5
LOG_WEIGHTS_SUM = np.log(np.pi * WIDTH / np.tanh(np.pi * WIDTH))
FORESEEN = 0.8  # the weight of one stake that is chosen in advance, if there is one


@dataclass(frozen=True, eq=False)
class Tally:
    """The sums of v and of v² over `draws` draws, for many quantities v, each from 0 to its top."""

    draws: Floats
    sums: Floats
    squares: Floats
    ceilings: Floats

    def __getitem__(self, chosen: Array) -> Tally:
        return Tally(
            self.draws[chosen], self.sums[chosen], self.squares[chosen], self.ceilings[chosen]
        )

    def mirrored(self) -> Tally:
        """The tally of top − v."""
        sums = self.draws * self.ceilings - self.sums
        squares = self.ceilings * (sums - self.sums) + self.squares
        return Tally(self.draws, sums, squares, self.ceilings)

    def against_at_most(self, means: Floats, foreseen: Floats | None = None) -> Floats:
        """For each quantity, the logarithm of an e-value against E[v] ≤ mean.

        log(1 − f + f·v/m) has a positive third derivative in v. So among all data with these two
        sums, the wealth is least if each v is either 0 or squares / sums. That least wealth is
        the one used, and it is exact where v takes only two values.

        `foreseen` is f / m for a stake f that does not depend on the draws.
        """
        evidence = np.where(means < 0, np.inf, -np.inf)
        # An excess of under two standard errors is no evidence, and most quantities have no more.
        expected = self.draws * means
        excess = self.sums - expected
        spread = np.minimum(self.squares - means * (self.sums + excess), expected * self.ceilings)
        (above,) = np.nonzero((excess * abs(excess) > 4 * np.maximum(spread, 0)) & (means >= 0))
        if not len(above):
            return evidence
        draws, sums, mean = self.draws[above], self.sums[above], np.maximum(means[above], 1e-200)
        value = np.maximum(self.squares[above] / sums, sums / draws)
        hits = sums / value

        def wealth(odds: Floats) -> Floats:
            return hits * np.log1p(odds * value / mean) - draws * np.log1p(odds)

        # The best stake in hindsight has these odds. The nearest on the grid is played.
        odds = (sums - draws * mean) / np.maximum(value * (draws - hits), 1e-3 * value)
        index = np.round(np.log(np.maximum(odds, 1e-200)) / GRID)
        best = wealth(np.exp(index * GRID))
        best -= np.log1p(((index - CENTRE) / WIDTH) ** 2) + LOG_WEIGHTS_SUM
        if foreseen is not None:
            stake = np.minimum(foreseen[above] * mean, 0.98)
            chosen = wealth(stake / (1 - stake)) + np.log(FORESEEN)
            best = np.maximum(best + np.log1p(-FORESEEN), chosen)
        evidence[above] = best
        return evidence

    def against_at_least(self, means: Floats, foreseen: Floats | None = None) -> Floats:
        """For each quantity, the logarithm of an e-value against E[v] ≥ mean."""
        return self.mirrored().against_at_most(self.ceilings - means, foreseen)

    def shows_below(self, expected: Floats, margin: float, variances: Floats) -> bool:
        """Whether every mean is shown to be under expected + margin.

        `variances` are those foreseen. The best stake for an average run is margin / variance.
        Two thirds of that serve better for the unluckiest of many quantities, which decides.
        """
        foreseen = margin / np.maximum(1.5 * variances, 1e-300)
        return bool((self.against_at_least(expected + margin, foreseen) >= SURE).all())

    def intervals(self, among: int) -> tuple[Floats, Floats]:
        """Limits for each mean. They hold at once for `among` quantities, at any look."""
        needed = SURE + np.log(2 * among)
        return self._lowest(needed), self.ceilings - self.mirrored()._lowest(needed)

    def _lowest(self, needed: float) -> Floats:
        """The largest means that the draws rule out, by bisection."""
        low, high = np.zeros(len(self.sums)), self.sums / self.draws
        for _ in range(30):
            middle = (low + high) / 2
            is_ruled_out = self.against_at_most(middle) >= needed
            low, high = np.where(is_ruled_out, middle, low), np.where(is_ruled_out, high, middle)
        return low
