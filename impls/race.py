"""The pairs and the exclusion of successive sampling, by quadrature.

Give item i an exponential clock of rate w_i. The first k to ring are a successive sample, so with
x = w·t and N(t) the number of other clocks that have rung by time t,

    π_ij = ∫ (x_i e^−x_i (1 − e^−x_j) + the same with i and j exchanged) · P(N ≤ k − 2) d log t.

The integrands are analytic in log t and vanish at both ends, so the trapezoid rule converges
exponentially. Every term is positive.
"""

from collections.abc import Iterator

import numpy as np

from batchproof.oracle.values import Array, Floats

from .coins import STEP, Coins, exactly_heads
from .pool import TAIL


class Race:
    """The clocks of the items, and the times at which to look at them."""

    def __init__(self, weights: Floats, k: int) -> None:
        from scipy.special import gammainccinv

        self.k = k
        # Until the k-th ring the total rate is at least that of all but the k − 1 heaviest.
        slow = np.sort(weights)[: len(weights) - k + 1]
        last = np.log(gammainccinv(k + 1, np.exp(-TAIL)) / (slow / slow[-1]).sum())
        self.step = 0.55 / np.sqrt(k + 6)
        # Times are in units of 1 / (the k-th largest weight), which keeps them in range.
        with np.errstate(over="ignore"):
            self.rates = np.minimum(weights / slow[-1], 1e280)
        first = -TAIL - np.log(self.rates.sum())
        self.times = np.exp(last - self.step * np.arange((last - first) / self.step))[::-1]

    def _is_open(self, rung: float, places: int) -> bool:
        """Whether the places could be full, if on average `rung` clocks have rung (Chernoff)."""
        return rung >= places or places * np.log(places / max(rung, 1e-300)) - places + rung < TAIL

    def _finishes(self) -> Iterator[tuple[Coins, Floats]]:
        """For each time, the coins, and its share of each item's exclusion.

        The imaginary part of the chance of k heads sums over which of them rings just now.
        """
        for absent, present, density in self._clocks():
            coins = Coins(absent, present + 1j * STEP * density, self.k)
            others = coins.without_one(exactly_heads(self.k)).imag
            yield coins, absent * others * (self.step / STEP)

    def exclusion(self) -> Floats:
        """1 − inclusion, as the chance that another clock is the k-th to ring."""
        return sum((share for _, share in self._finishes()), np.zeros(len(self.rates)))

    def flipped_pairs(self, flipped: Array, exclusion: Floats) -> Floats:
        """The chance that items i and j are each out if flipped, and in if not."""
        total = np.zeros((len(flipped), len(flipped)))
        for coins, share in self._finishes():
            if (share > np.exp(-TAIL) * exclusion).any():
                total += coins.flipped_pairs(flipped)
        return total * (self.step / STEP)

    def pairs(self) -> Floats:
        n = len(self.rates)
        total = np.zeros((n, n))
        early: list[tuple[Floats, Floats]] = []
        for absent, present, density in self._clocks() if self.k > 1 else ():
            if self._is_open(present.sum(), self.k - 1):
                room = Coins(absent, present, self.k).without_two(np.ones(self.k - 1), present)
                room *= np.divide(density, present, out=np.zeros(n), where=present > 0)
                total += room
            else:
                early.append((present, density))
        if early:
            rung, ringing = np.array(early).transpose(1, 0, 2)
            total += rung.T @ ringing
        np.fill_diagonal(total, 0)
        return (total + total.T) * self.step

    def _clocks(self) -> Iterator[tuple[Floats, Floats, Floats]]:
        for time in self.times:
            x = self.rates * time
            yield np.exp(-x), -np.expm1(-x), x * np.exp(-x)
