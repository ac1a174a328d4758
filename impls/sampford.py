"""Sampford's design (Biometrika, 1967): a given inclusion, exactly, with no fitting."""

from functools import cached_property
from math import sqrt
from typing import Any

import numpy as np

from batchproof.oracle.laws import SampfordLaw
from batchproof.oracle.values import Array, Floats, Indices

from . import kernels
from .coin_design import CoinDesign
from .coins import STEP, Coins, exactly_heads
from .conditional_poisson import Heads


class Sampford(CoinDesign):
    """P(S) ∝ Σ (1 − π_i) · Π π_i / (1 − π_i) over the items of S. The inclusion must sum to k.

    All pairs cost O(n²k). A draw costs a few conditional Poisson draws, however near 1 the π are.
    """

    law: SampfordLaw

    def __init__(self, inclusion: Any) -> None:
        self.law = SampfordLaw(inclusion)

    @cached_property
    def _free(self) -> tuple[Floats, Floats, int]:
        """The coins, with those of the held items never showing heads; and the heads wanted."""
        absent, present = self.law.coins
        k = self.law.k - len(self.law.held)
        return np.where(absent > 0, absent, 1), present * (absent > 0), k

    def _first(self) -> Floats:
        return self.law.coins[1]

    @cached_property
    def _exclusion(self) -> Floats:
        return self.law.coins[0]

    def _coins(self) -> tuple[Coins, float]:
        """Coins whose imaginary parts follow the law, and the mass of all outcomes."""
        # The law is that of the coins, weighted by Σ π_i over the items outside S. That sum is the
        # derivative in ε of Π (1 + ε·π_i) over those items.
        absent, present, k = self._free
        coins = Coins(absent * (1 + 1j * STEP * present), present, k)
        return coins, coins.heads()[k].imag or 1

    def _pairs(self) -> Floats:
        coins, total = self._coins()
        score = exactly_heads(coins.k - 2) / total
        return self._with_held_pairs(coins.without_two(score, coins.present))

    def _flipped_pairs(self, flipped: Array) -> Floats:
        coins, total = self._coins()
        return coins.flipped_pairs(flipped) / total

    @cached_property
    def _tables(self) -> tuple[Heads, float, float, kernels.alias.Alias]:
        """A draw is k − 1 conditional Poisson items, kept by the Σ π outside them, and one more."""
        absent, present, k = self._free
        heads = Heads(present / absent, k - 1)
        # The sum is at most what the lightest items leave. By Bernstein's inequality, it passes the
        # second bound less than once in 1e20 draws.
        most = k - float(np.partition(present[present > 0], k - 1)[: k - 1].sum())
        mean = float(present @ heads.absent)
        bound = min(most, mean + sqrt(110 * present**2 @ (heads.absent * heads.present)) + 37)
        bound = min(bound, _most_after_swaps(absent, present, k))
        return heads, bound, min(max(mean, 1) / bound, 1), kernels.alias.table(present)

    @cached_property
    def _division(self) -> kernels.reserve.Division:
        return kernels.reserve.divided(self.law.rounded)

    def _draw(self, size: int, rng: np.random.Generator) -> Indices:
        # A single draw is made without tables, since the weights may change at each step.
        if size == 1:
            batch = kernels.reserve.draw(self._division, self.law.k, rng, sampford=True)
            if batch is not None:
                return batch
        _, present, k = self._free
        out, done = np.empty((size, k), dtype=np.int64), 0
        while k and done < size:
            heads, bound, acceptance, alias = self._tables
            rows = heads.draw(int(min(size - done, 2**16 // k) / acceptance) + 2, rng)
            scratch = np.zeros(self.n, dtype=np.int64), kernels.bits.stream(rng)
            done += kernels.conditional.complete(present, bound, alias, rows, *scratch, out[done:])
        return self._with_held_items(out)


def _most_after_swaps(absent: Floats, present: Floats, k: int) -> float:
    """A bound on the Σ π outside k − 1 items that is tight where nearly all are certain.

    They are the k likeliest less one, with j swapped for others. Beside no swap, j swaps have a
    chance of at most (Σ odds of the others · Σ 1/odds of the likeliest)^j / (j! (j + 1)!).
    """
    others, likeliest = np.split(np.argpartition(present, -k), [-k])
    rate = (present[others] / absent[others]).sum() * (absent[likeliest] / present[likeliest]).sum()
    chance = 1.0
    for swaps in range(40):
        chance *= float(rate) / ((swaps + 1) * (swaps + 2))
        if chance < 1e-21:
            return float(present[others].sum()) + 1 + swaps
    return np.inf
