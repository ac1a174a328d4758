"""The moments of successive sampling, by quadrature.

Give item i an exponential clock of rate w_i. The first k to ring are a successive sample, so with
x = w·t and N(t) the number of other clocks that have rung by time t,

    π_i  = ∫ x_i e^−x_i · P(N ≤ k − 1) d log t,
    π_ij = ∫ (x_i e^−x_i (1 − e^−x_j) + the same with i and j exchanged) · P(N ≤ k − 2) d log t.

The integrands are analytic in log t and vanish at both ends, so the trapezoid rule converges
exponentially. Every term is positive.
"""

from collections.abc import Iterator

import numpy as np
from numpy.polynomial import Chebyshev, chebyshev, polynomial

from batchproof.oracle.values import Floats

from .coins import STEP, Coins, exactly_heads

TAIL = 42.0  # e^-42 is below float64's rounding
LIGHT = 0.1  # an item is light if w·t stays below this while the race is open
NODES = 14  # Chebyshev nodes that stand for all the light items, to full precision
MANY = 1000  # light items from which that is the quicker way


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

    def inclusion(self) -> Floats:
        light = self.rates * self.times[-1] < LIGHT
        if light.sum() < MANY:
            return self._integrate(self.rates, np.empty(0), np.empty(0))[0]
        # Every sum over the light items is of a smooth function of the rate, and so is π / rate.
        top = LIGHT / self.times[-1]
        nodes = chebyshev.chebpts1(NODES)
        sums = sum(
            chebyshev.chebvander(2 * part / top - 1, NODES - 1).T @ part
            for part in np.array_split(self.rates[light], light.sum() // 50_000 + 1)
        )
        rates = top * (nodes + 1) / 2
        counts = np.linalg.solve(chebyshev.chebvander(nodes, NODES - 1).T, sums) / rates
        inclusion = np.empty(len(light))
        inclusion[~light], at_nodes = self._integrate(self.rates[~light], rates, counts)
        per_rate = Chebyshev.fit(rates, at_nodes / rates, NODES - 1, domain=[0, top])
        inclusion[light] = per_rate(self.rates[light]) * self.rates[light]
        return inclusion

    def _integrate(self, rates: Floats, light: Floats, counts: Floats) -> tuple[Floats, Floats]:
        """The inclusion at `rates`, and at `light`, of which there are `counts` items each."""
        rates = np.append(rates, 0)  # so that there is always a coin
        own, of_light = np.zeros(len(rates)), np.zeros(len(light))
        for time in self.times:
            x, y = rates * time, light * time
            absent, present, light_present = np.exp(-x), -np.expm1(-x), -np.expm1(-y)
            if not self._is_open(present.sum() + light_present @ counts, self.k):
                own += x * absent
                of_light += y * np.exp(-y)
                continue
            room = _at_most(light_present, counts, self.k)[::-1]
            coins = Coins(absent, present, self.k)
            own += x * absent * coins.without_one(room)
            if len(light):
                # Dividing one light coin out is a geometric series in its odds.
                at_most = np.convolve(coins.heads(), room[::-1])[: self.k]
                of_light += y * polynomial.polyval(-np.expm1(y), at_most[::-1])
        return own[:-1] * self.step, of_light * self.step

    def exclusion(self) -> Floats:
        """1 − inclusion, as the chance that another clock is the k-th to ring."""
        total, last_place = np.zeros(len(self.rates)), exactly_heads(self.k - 1)
        for absent, present, density in self._clocks():
            # The imaginary part sums over which of the silent clocks rings now.
            coins = Coins(absent + 1j * STEP * density, present, self.k)
            total += absent * coins.without_one(last_place).imag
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


def _at_most(present: Floats, counts: Floats, k: int) -> Floats:
    """P(at most 0, 1, …, k − 1 heads) for counts[i] coins of each small chance present[i]."""
    if len(present) == 0:
        return np.ones(k)
    mean = present @ counts
    size = int(k + mean + 10 * np.sqrt(mean) + 50)
    shift = np.expm1(-2j * np.pi * np.arange(size // 2 + 1) / size)
    # log(1 + q·shift) by its series: NumPy's complex log1p loses small arguments.
    orders = np.arange(1, 26)
    series = np.append(0, (-present) ** orders[:, None] @ counts / -orders)
    return np.fft.irfft(np.exp(polynomial.polyval(shift, series)), size)[:k].cumsum()
