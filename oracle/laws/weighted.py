"""Laws that one weight for each item decides."""

from collections import Counter
from fractions import Fraction
from functools import cached_property
from math import factorial, prod
from typing import Any

import numpy as np

from batchproof.oracle import inputs
from batchproof.oracle.arithmetic import exact_sum, exactly, floats, shares
from batchproof.oracle.values import Array, Floats, Indices, Number, Outcome

from .base import COMPILED_LIMIT, STORED_LIMIT, Law, subsets


class UniformLaw(Law):
    """Every k-subset alike."""

    k: int
    limit = COMPILED_LIMIT

    def __init__(self, n: int, k: int) -> None:
        self.n = inputs.whole(n, "n")
        self.k = inputs.subset_size(k, self.n)

    def mass(self, outcome: Outcome) -> Number:
        return Fraction(1)


class WeightedLaw(Law):
    """A law on batches of k items that one weight for each item decides."""

    k: int
    limit = COMPILED_LIMIT

    def __init__(self, weights: Any, k: int) -> None:
        if self.replace:
            self.weights, self.k = inputs.weights(weights), inputs.whole(k, "k")
        else:
            self.weights, self.k = inputs.subset_weights(weights, k)
        self.n = len(self.weights)

    @cached_property
    def exact_weights(self) -> Array:
        return exactly(self.weights)

    @cached_property
    def shares(self) -> Array:
        return self.exact_weights / self.exact_weights.sum()


def _multinomial(shares: Array, counts: Counter[int]) -> Number:
    terms = (shares[item] ** count / factorial(count) for item, count in counts.items())
    return Fraction(factorial(counts.total())) * prod(terms)


class MultinomialLaw(WeightedLaw):
    """k independent draws: P(S) = k! Π p_i^c_i / c_i!, with p = w / Σw."""

    independent = True
    replace = True

    def mass(self, outcome: Outcome) -> Number:
        return _multinomial(self.shares, Counter(outcome))


class ResidualLaw(WeightedLaw):
    """⌊m_i⌋ copies of item i, with m = k·w / Σw. The rest are independent draws by m − ⌊m⌋."""

    replace = True

    @cached_property
    def split(self) -> tuple[Indices, Floats]:
        """⌊m⌋ and m − ⌊m⌋. The law jumps where an m is whole, so near there they are exact."""
        expected = self.k * shares(floats(self.weights))
        copies = expected.astype(np.int64)
        rest = expected - copies
        if (near := abs(expected - expected.round()) < 1e-4 * expected).any():
            values, places = np.unique(self.weights[near], return_inverse=True)
            exact = exactly(values) * self.k / exact_sum(self.weights)
            copies[near], rest[near] = (exact // 1)[places], (exact % 1)[places]
        return copies, rest

    @cached_property
    def held(self) -> Outcome:  # type: ignore[override]
        return tuple(np.repeat(np.arange(self.n), self.split[0]).tolist())

    @cached_property
    def _rest_shares(self) -> Array:
        return self.k * self.shares % 1 / max(self.k - len(self.held), 1)

    def mass(self, outcome: Outcome) -> Number:
        counts, held = Counter(outcome), Counter(self.held)
        return _multinomial(self._rest_shares, counts - held) if held <= counts else Fraction(0)


class StratifiedLaw(WeightedLaw):
    """The items lie end to end over [0, k). Draw j is that under a random point of [j, j + 1)."""

    replace = True

    @cached_property
    def chances(self) -> Array:
        """chances[j, i]: how much of [j, j + 1) item i covers."""
        edges = np.append(Fraction(0), self.k * self.shares.cumsum())  # type: ignore[call-overload]
        return np.diff([np.clip(edges - stratum, 0, 1) for stratum in range(self.k)])

    def mass(self, outcome: Outcome) -> Number:
        # The draws never decrease, so an outcome arises in one order only.
        return Fraction(prod(self.chances[range(self.k), outcome]))


class ConditionalPoissonLaw(WeightedLaw):
    """P(S) ∝ Π w_i over the items of S. The `held` items are in every S, with no factor."""

    given: Array | None = None  # the inclusion that the weights were fitted to, if they were

    def __init__(self, weights: Any, k: int, held: Outcome = ()) -> None:
        super().__init__(weights, k)
        self.held = held

    def mass(self, outcome: Outcome) -> Number:
        factors = (self.exact_weights[item] for item in outcome if item not in self.held)
        return Fraction(self.has_held(outcome)) * prod(factors)


class SuccessiveLaw(WeightedLaw):
    """Draw by weight, remove, repeat: P(S) = Σ_i P(S − i) w_i / (weight outside S − i)."""

    limit = STORED_LIMIT

    @cached_property
    def _known(self) -> dict[Outcome, Number]:
        return {(): Fraction(1)}

    def mass(self, outcome: Outcome) -> Number:
        if outcome not in self._known:
            weights = self.exact_weights
            outside = np.delete(weights, outcome).sum()
            self._known[outcome] = sum(
                self.mass(outcome[:place] + outcome[place + 1 :])
                * (weights[last] / (outside + weights[last]))
                for place, last in enumerate(outcome)
            )
        return self._known[outcome]

    def count(self) -> int:
        # The recursion passes through every smaller size, and the middle one is the widest.
        return subsets(self.n, min(self.k, self.n // 2))
