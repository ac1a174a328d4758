"""Testing the mean of a bounded quantity by betting against it.

For independent draws v ≥ 0 with a mean of at most m, and a stake f in (0, 1), the wealth
Π(1 − f + f·v/m) is a supermartingale. By Ville's inequality it ever reaches 1/α with probability
at most α: at any number of looks, any sample size and however rare v > 0 is. The same holds for a
weighted sum of the wealths at a grid of stakes, and so for any one term of that sum.
"""

from dataclasses import dataclass

import numpy as np

from batchproof.oracle.values import Floats

# Stake j has logit j·GRID, and a Cauchy weight around the stake CENTRE.
GRID, CENTRE, WIDTH = 0.5, -6, 5
LOG_WEIGHTS_SUM = np.log(np.pi * WIDTH / np.tanh(np.pi * WIDTH))


@dataclass(frozen=True, eq=False)
class Tally:
    """The sums of v and of v² over `draws` draws, for many quantities v, each from 0 to its top."""

    draws: Floats
    sums: Floats
    squares: Floats
    tops: Floats

    def mirrored(self) -> "Tally":
        """The tally of top − v."""
        sums = self.draws * self.tops - self.sums
        squares = self.tops * (sums - self.sums) + self.squares
        return Tally(self.draws, sums, squares, self.tops)

    def against_at_most(self, means: Floats) -> Floats:
        """For each quantity, the logarithm of an e-value against E[v] ≤ mean.

        log(1 − f + f·v/m) has a positive third derivative in v. So among all data with these two
        sums, the wealth is least if each v is either 0 or squares / sums. That least wealth is
        the one used, and it is exact where v takes only two values.
        """
        evidence = np.full(len(means), -np.inf)
        evidence[means < 0] = np.inf
        (above,) = np.nonzero((self.sums > self.draws * means) & (means >= 0))
        draws, sums, mean = self.draws[above], self.sums[above], np.maximum(means[above], 1e-200)
        value = np.maximum(self.squares[above] / sums, sums / draws)
        hits = sums / value
        # The best stake in hindsight has these odds. The nearest on the grid is played.
        odds = (sums - draws * mean) / np.maximum(value * (draws - hits), 1e-3 * value)
        index = np.round(np.log(np.maximum(odds, 1e-200)) / GRID)
        odds = np.exp(index * GRID)
        wealth = hits * np.log1p(odds * value / mean) - draws * np.log1p(odds)
        evidence[above] = wealth - np.log1p(((index - CENTRE) / WIDTH) ** 2) - LOG_WEIGHTS_SUM
        return evidence

    def against_at_least(self, means: Floats) -> Floats:
        """For each quantity, the logarithm of an e-value against E[v] ≥ mean."""
        return self.mirrored().against_at_most(self.tops - means)
