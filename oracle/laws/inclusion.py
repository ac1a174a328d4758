"""Laws that are given by their inclusion."""

from bisect import bisect_right
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from math import lcm, prod
from typing import Any

import numpy as np

from batchproof.oracle import inputs
from batchproof.oracle.arithmetic import exactly, excess_of_sum, floats
from batchproof.oracle.values import Array, Floats, Number, Outcome

from .base import COMPILED_LIMIT, Law, ListedLaw


class InclusionLaw(Law):
    """Items of inclusion 1 are held apart."""

    limit = COMPILED_LIMIT
    given: Array

    @cached_property
    def held(self) -> Outcome:  # type: ignore[override]
        return () if self.replace else tuple(np.flatnonzero(self.given == 1).tolist())


class PoissonLaw(InclusionLaw):
    """An independent coin for each item: P(S) = Π π_i over S · Π (1 − π_i) over the rest."""

    independent = True

    def __init__(self, inclusion: Any) -> None:
        self.given = inputs.inclusion(inclusion)
        self.n, self.k = len(self.given), None

    def mass(self, outcome: Outcome) -> Number:
        chances = enumerate(exactly(self.given))
        return prod(chance if item in outcome else 1 - chance for item, chance in chances)


class FixedSizeLaw(InclusionLaw):
    """The inclusion sums to k. If floats miss it by rounding, those not whole are scaled."""

    k: int

    def __init__(self, inclusion: Any, *, repeats: bool = False) -> None:
        self.given, self.k = inputs.fixed_inclusion(inclusion, repeats)
        self.n, self.replace = len(self.given), bool(self.given.max() > 1)

    def _corrections(self, values: Array, shortfall: Number) -> Array:
        """What to add to each entry so that the sum is k."""
        parts = values * (values % 1 > 0 if values.dtype == object else values > np.floor(values))
        if shortfall == 0:
            return 0 * parts
        if not self.replace and (parts * shortfall >= (1 - parts) * parts.sum()).any():
            # Scaling would carry an entry to 1. Scale what they lack of 1 instead.
            parts = (1 - parts) * (parts > 0)
        return parts / parts.sum() * shortfall

    @cached_property
    def exact_inclusion(self) -> Array:
        values = exactly(self.given)
        return values + self._corrections(values, self.k - values.sum())

    @cached_property
    def coins(self) -> tuple[Floats, Floats]:
        """1 − π and π in float64, each accurate relative to its own size."""
        if self.given.dtype == object:
            return floats(1 - self.exact_inclusion), floats(self.exact_inclusion)
        values = floats(self.given)
        corrections = self._corrections(values, -excess_of_sum(values, self.k))
        return 1 - values - corrections, values + corrections

    @cached_property
    def rounded(self) -> Floats:
        """π, but for errors of 1e-14·k in all. That serves a draw, and is usually as given."""
        is_near = self.given.dtype != object and abs(self.given.sum() - self.k) < 1e-14 * self.k
        return floats(self.given) if is_near else self.coins[1]


class SampfordLaw(FixedSizeLaw):
    """P(S) ∝ Σ (1 − π_i) · Π π_i / (1 − π_i), both over the items of S that are not held."""

    def mass(self, outcome: Outcome) -> Number:
        chances = [self.exact_inclusion[item] for item in outcome if item not in self.held]
        mass = sum(1 - p for p in chances) * prod(p / (1 - p) for p in chances) if chances else 1
        return Fraction(self.has_held(outcome)) * mass


class SystematicLaw(ListedLaw, FixedSizeLaw):
    """Lay the items end to end, and take those under u, u + 1, …, for one uniform u in [0, 1)."""

    limit = ListedLaw.limit

    def __init__(self, inclusion: Any) -> None:
        super().__init__(inclusion, repeats=True)

    @cached_property
    def listed(self) -> dict[Outcome, Number]:  # type: ignore[override]
        unit = lcm(*(length.denominator for length in self.exact_inclusion))
        ends = [int(end * unit) for end in self.exact_inclusion.cumsum()]
        # The batch changes only where one of the points crosses the end of an item.
        starts = sorted({unit, *(end % unit for end in ends)})
        return {
            tuple(bisect_right(ends, u + j * unit) for j in range(self.k)): Fraction(
                until - u, unit
            )
            for u, until in pairwise(starts)
        }

    def count(self) -> int:
        return self.n
