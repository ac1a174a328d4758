"""Conditional Poisson sampling: independent coins, given that k of them come up heads."""

from functools import cached_property
from math import lgamma
from typing import Any, Self

import numpy as np

from batchproof.oracle.arithmetic import EPSILON, floats, shares
from batchproof.oracle.laws import ConditionalPoissonLaw, SampfordLaw
from batchproof.oracle.values import Array, Floats, Indices

from . import kernels
from .coin_design import CoinDesign
from .coins import Coins, exactly_heads, tilted
from .pool import CERTAIN, Pool
from .smooth_pairs import smooth_pairs

# A block of items draws again whenever one repeats. With this much Σ odds², that is seldom.
BLOCK_CLASHES = 0.5
# One block for all items is quickest if at least this share of its attempts succeed.
ONE_BLOCK_ACCEPTANCE = 0.2
# Tossing every coin in turn is quickest with at most this many coins for each head.
DENSE = 12
QUICK_TILTS = 6


class ConditionalPoisson(CoinDesign):
    """P(S) ∝ Π w_i over the k items of S: the design of greatest entropy for its inclusion.

    The inclusion costs O(n log n), and all pairs O(n²k). A draw costs O(k log k) at most.
    """

    law: ConditionalPoissonLaw

    def __init__(self, weights: Any, k: int) -> None:
        self.law = ConditionalPoissonLaw(weights, k)

    @classmethod
    def from_inclusion(cls, inclusion: Any) -> Self:
        """The design of greatest entropy with this inclusion, whose sum is the batch size."""
        target = SampfordLaw(inclusion)  # for its reading of the inclusion
        absent, present = target.coins
        free, weights = absent * present > 0, np.sign(present)
        if free.any():
            weights[free] = _fitted(absent[free], present[free], target.k - len(target.held))
        design = cls.__new__(cls)
        design.law = ConditionalPoissonLaw(weights, target.k, target.held)
        design.law.given = target.given
        return design

    @cached_property
    def _heads(self) -> Heads:
        weights = floats(self.law.weights).copy()
        weights[list(self.law.held)] = 0
        return Heads(weights, self.law.k - len(self.law.held))

    def _first(self) -> Floats:
        inclusion = self._heads.inclusion()
        inclusion[list(self.law.held)] = 1
        return inclusion

    @cached_property
    def _exclusion(self) -> Floats:
        exclusion = self._heads.exclusion()
        exclusion[list(self.law.held)] = 0
        return exclusion

    def _pairs(self) -> Floats:
        return self._with_held_pairs(self._heads.pairs())

    def _flipped_pairs(self, flipped: Array) -> Floats:
        coins = Coins(self._heads.absent, self._heads.present, self._heads.k)
        return coins.flipped_pairs(flipped) / coins.heads()[coins.k]

    @cached_property
    def _division(self) -> kernels.reserve.Division | None:
        """Coins with about k heads, unless the weights are too uneven to find those quickly."""
        k, odds = self._heads.k, self._heads.k * shares(self._heads.weights)
        for _ in range(QUICK_TILTS):
            present = odds / (1 + odds)
            if k - (heads := present.sum()) < np.sqrt(k) / 2:
                return kernels.reserve.divided(present)
            odds *= k / heads
        return None

    def _draw(self, size: int, rng: np.random.Generator) -> Indices:
        # A single draw is made without tables, since the weights may change at each step.
        if size == 1 and self._heads.k and self._division:
            batch = kernels.reserve.draw(self._division, self._heads.k, rng, sampford=False)
            if batch is not None:
                return self._with_held_items(batch)
        return self._with_held_items(self._heads.draw(size, rng))


def _fitted(absent: Floats, present: Floats, k: int) -> Floats:
    """Weights for this inclusion: scale each by how far the odds of its item are from the target.

    Odds, unlike inclusions, keep their relative accuracy near 0 and 1 alike. The full step
    overshoots when few items are in doubt, up to twofold, so it is damped.
    """
    odds, damping = present / absent, 1 - 1 / max(float(absent @ present) + 1, 3)
    weights = odds.copy()
    for _ in range(300):
        heads = Heads(weights, k)
        inclusion = heads.inclusion()
        exclusion = 1 - inclusion if inclusion.max() < 0.75 else heads.exclusion()
        ratios = np.where(present > 1e-290, odds * exclusion / (inclusion + 5e-324), 1)
        if np.ptp(ratios) < 8 * EPSILON * np.log2(2 * len(odds)):
            break
        weights *= ratios**damping
    return weights


def _inclusion(weights: Floats, k: int) -> Floats:
    """π_i ∝ P(coin i shows heads) · P(k − 1 of the others do)."""
    live, inclusion = weights > 0, np.zeros(len(weights))
    if k in (0, np.count_nonzero(live)):
        return live.astype(float) if k else inclusion
    # With k − ½ heads on average, k − 1 among the others is likely whichever coin is left out.
    # So an absolute error in its chance is a relative one too.
    absent, present = tilted(weights[live], k, short=0.5)
    pool = Pool(np.minimum(np.log1p(present / absent), CERTAIN), k)
    absent, present = np.exp(-pool.rates), -np.expm1(-pool.rates)
    (roots,), (factors,) = pool.roots(absent[None], present[None])
    others = (factors @ (1 / (absent + present * roots[:, None]))).real
    inclusion[live] = pool.interpolate(present * others)
    return inclusion * (k / inclusion.sum())


class Heads:
    """Which k coins show heads, given that k do. The odds are in proportion to the weights."""

    def __init__(self, weights: Floats, k: int) -> None:
        self.weights, self.k = weights, k

    @cached_property
    def _coins(self) -> tuple[Floats, Floats]:
        return tilted(self.weights, self.k)

    @property
    def absent(self) -> Floats:
        return self._coins[0]

    @property
    def present(self) -> Floats:
        return self._coins[1]

    def inclusion(self) -> Floats:
        return _inclusion(self.weights, self.k)

    def exclusion(self) -> Floats:
        """1 − inclusion, without the cancellation: the tails are conditional Poisson too."""
        live, exclusion = self.present > 0, np.ones(len(self.present))
        tails = np.count_nonzero(live) - self.k
        exclusion[live] = _inclusion(self.absent[live] / self.present[live], int(tails))
        return exclusion

    def pairs(self) -> Floats:
        if (pairs := smooth_pairs(self.absent, self.present, self.k)) is not None:
            return pairs
        coins = Coins(self.absent, self.present, self.k)
        score = exactly_heads(self.k - 2) / coins.heads()[self.k]
        return coins.without_two(score, self.present)

    def draw(self, size: int, rng: np.random.Generator) -> Indices:
        out = np.empty((size, self.k), dtype=np.int64)
        if self.k == 0:
            return out
        if len(self.present) <= min(DENSE * self.k, 2**20 // self.k):
            scratch = np.empty((min(size, 64), self.k + 2), dtype=np.int64)
            kernels.conditional.toss(self._chances, scratch, kernels.bits.stream(rng), out)
            return out
        splits, bounds, alias = self._tables
        counts = np.zeros(kernels.conditional.node_count(bounds), dtype=np.int64)
        seen = np.zeros(len(self.present), dtype=np.int64)
        kernels.conditional.draw(splits, bounds, alias, counts, seen, kernels.bits.stream(rng), out)
        return out

    @cached_property
    def _chances(self) -> Floats:
        chances = np.zeros((len(self.present), self.k + 1))
        kernels.conditional.condition(self.absent, self.present, np.zeros(self.k + 1), chances)
        return chances

    @cached_property
    def _tables(self) -> tuple[kernels.conditional.Splits, Indices, kernels.alias.Alias]:
        n, k = len(self.present), self.k
        odds = self.present / np.maximum(self.absent, 1e-100)
        clashes = np.minimum(odds**2 / BLOCK_CLASHES, 1)
        alone = clashes == 1
        ends = (np.diff(clashes.cumsum() // 1) > 0) | alone[1:] | alone[:-1]
        bounds = np.concatenate([[0], np.flatnonzero(ends) + 1, [n]])
        splits = kernels.conditional.splits(self.absent, self.present, bounds)

        # The chance that k independent draws are distinct is k! e_k(odds) / (Σ odds)^k.
        log_products = np.log(splits.masses[splits.zeros[1] + k]) + np.log1p(odds).sum()
        if lgamma(k + 1) + log_products - k * np.log(odds.sum()) > np.log(ONE_BLOCK_ACCEPTANCE):
            bounds = bounds[[0, -1]]
        return splits, bounds, kernels.alias.table(odds, bounds)
