"""Conditional Poisson sampling: independent coins, given that k of them come up heads."""

from functools import cached_property
from math import lgamma
from typing import Any

import numpy as np

from ..oracle.arithmetic import floats
from ..oracle.laws import ConditionalPoissonLaw, Law
from ..oracle.values import Floats, Indices
from . import kernels
from .coins import Coins, exactly_heads, product_tree, tilted
from .design import Design

# A block of items draws again whenever one repeats. With this much Σ odds², that is seldom.
BLOCK_CLASHES = 0.5
# One block for all items is quickest if at least this share of its attempts succeed.
ONE_BLOCK_ACCEPTANCE = 0.3


class ConditionalPoisson(Design):
    """P(S) ∝ Π w_i over the k items of S: the design of greatest entropy for its inclusion.

    The inclusion costs O(nk), and all pairs O(n²k). A draw costs O(k log k) at most.
    """

    law: Law

    def __init__(self, weights: Any, k: int) -> None:
        self.law = self._weighted = ConditionalPoissonLaw(weights, k)

    @cached_property
    def _heads(self) -> "Heads":
        return Heads(floats(self._weighted.weights), self._weighted.k)

    def _first(self) -> Floats:
        return self._heads.inclusion()

    def _pairs(self) -> Floats:
        return self._heads.pairs()

    def _draw(self, size: int, rng: np.random.Generator) -> Indices:
        return self._heads.draw(size, rng)


class Heads:
    """Which k coins show heads, given that k do. The odds are in proportion to the weights."""

    def __init__(self, weights: Floats, k: int) -> None:
        self.k = k
        self.absent, self.present = tilted(weights, k)
        self.coins = Coins(self.absent, self.present, k)

    def inclusion(self) -> Floats:
        others = self.coins.without_one(exactly_heads(self.k - 1))
        return self.present * (others / self.coins.heads()[self.k])

    def pairs(self) -> Floats:
        score = exactly_heads(self.k - 2) / self.coins.heads()[self.k]
        return self.coins.without_two(score, self.present)

    def draw(self, size: int, rng: np.random.Generator) -> Indices:
        splits, bounds, alias = self._tables
        out = np.empty((size, self.k), dtype=np.int64)
        scratch = np.zeros_like(splits.starts), np.zeros(len(self.present), dtype=np.int64)
        kernels.conditional.draw(splits, bounds, alias, *scratch, kernels.bits.stream(rng), out)
        return out

    @cached_property
    def _tables(self) -> tuple["kernels.conditional.Splits", Indices, "kernels.alias.Alias"]:
        n, k = len(self.present), self.k
        odds = self.present / np.maximum(self.absent, 1e-100)
        clashes = np.minimum(odds**2 / BLOCK_CLASHES, 1)
        alone = clashes == 1
        ends = (np.diff(clashes.cumsum() // 1) > 0) | alone[1:] | alone[:-1]
        bounds = np.concatenate([[0], np.flatnonzero(ends) + 1, [n]])
        most = np.add.reduceat(self.present, bounds[:-1]).max()
        width = min(k, np.diff(bounds).max(), int(most + 12 * np.sqrt(most)) + 40) + 1
        leaves = np.zeros((len(bounds) - 1, width))
        kernels.conditional.count_heads(self.absent, self.present, bounds, leaves)
        levels = product_tree(leaves, k + 1)[::-1]

        # The chance that k independent draws are distinct is k! e_k(odds) / (Σ odds)^k.
        log_products = np.log(levels[0][0, k]) + np.log1p(odds).sum()
        if lgamma(k + 1) + log_products - k * np.log(odds.sum()) > np.log(ONE_BLOCK_ACCEPTANCE):
            bounds, levels = bounds[[0, -1]], levels[:1]
        widths = np.concatenate([[0, 0], *(np.full(len(row), row.shape[1]) for row in levels)])
        splits = kernels.conditional.Splits(np.concatenate(levels, axis=None), widths.cumsum()[:-1])
        return splits, bounds, kernels.alias.table(odds, bounds)
