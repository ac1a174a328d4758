"""Laws: the mass of each outcome, straight from the definition.

A mass is proportional to a probability, and is exact: a Fraction or a SymPy expression. Only
enumeration finds the constant.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cached_property
from itertools import combinations, combinations_with_replacement
from math import comb, factorial, prod
from typing import Any

import numpy as np

from . import inputs
from .arithmetic import exact_number, exactly, floats, is_symbolic
from .errors import InputError
from .values import Array, Number, Outcome

# The most outcomes that the oracle visits unless it is given another limit.
COMPILED_LIMIT = 10**11
STORED_LIMIT = 5 * 10**7  # where something is kept for each outcome
PYTHON_LIMIT = 5 * 10**6  # where Python computes each mass


class Law(ABC):
    """A probability law on the batches of n items."""

    n: int
    k: int | None  # None if the size varies
    replace: bool = False  # whether an item may repeat
    held: Outcome = ()  # items that every outcome has, and that enumeration holds apart
    limit: int = PYTHON_LIMIT

    @abstractmethod
    def mass(self, outcome: Outcome) -> Number:
        """The outcome's probability, up to a factor that all outcomes share."""

    def free_items(self) -> list[int]:
        """The items from which the rest of an outcome, beside the held ones, is chosen."""
        taken = set() if self.replace else set(self.held)
        return [item for item in range(self.n) if item not in taken]

    def free_sizes(self) -> range:
        """How many items an outcome may have beside the held ones."""
        if self.k is None:
            return range(self.n - len(self.held) + 1)
        return range(self.k - len(self.held), self.k - len(self.held) + 1)

    def outcomes(self) -> Iterator[Outcome]:
        choose = combinations_with_replacement if self.replace else combinations
        for size in self.free_sizes():
            for chosen in choose(self.free_items(), size):
                yield tuple(sorted(self.held + chosen))

    def count(self) -> int:
        """How many outcomes enumeration visits."""
        if self.k is None:
            return 1 << (self.n - len(self.held))
        size = self.k - len(self.held)
        return comb(self.n + size - 1 if self.replace else self.n - len(self.held), size)


class FunctionLaw(Law):
    """P(S) ∝ mass(S), where S is a sorted tuple of items. k=None means subsets of any size."""

    def __init__(
        self, mass: Callable[[Outcome], Number], n: int, k: int | None, *, replace: bool = False
    ) -> None:
        if not callable(mass):
            raise InputError(f"mass must be a function of an outcome, not {mass!r}.")
        self.function, self.n, self.replace = mass, inputs.whole(n, "n"), replace
        if replace:
            self.k = inputs.whole(k, "k")
        else:
            self.k = None if k is None else inputs.subset_size(k, n)

    def mass(self, outcome: Outcome) -> Number:
        value = self.function(outcome)
        try:
            mass = exact_number(value)
        except TypeError:
            mass = np.nan
        if not is_symbolic(mass) and not 0 <= mass < np.inf:
            raise InputError(
                f"mass({outcome}) is {value!r}, but must be a finite number from 0 up."
            )
        return mass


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


class MultinomialLaw(WeightedLaw):
    """k independent draws: P(S) = k! Π p_i^c_i / c_i!, with p = w / Σw."""

    replace = True

    @cached_property
    def shares(self) -> Array:
        return self.exact_weights / self.exact_weights.sum()

    def mass(self, outcome: Outcome) -> Number:
        terms = (self.shares[item] ** c / factorial(c) for item, c in Counter(outcome).items())
        return factorial(len(outcome)) * prod(terms)


class ConditionalPoissonLaw(WeightedLaw):
    """P(S) ∝ Π w_i over the items of S."""

    def mass(self, outcome: Outcome) -> Number:
        return prod(self.exact_weights[item] for item in outcome)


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
        return comb(self.n, min(self.k, self.n // 2))


class KDPPLaw(Law):
    """P(S) ∝ det L_S, the principal minor of a positive semidefinite kernel L."""

    k: int
    limit = COMPILED_LIMIT

    def __init__(self, kernel: Any, k: int) -> None:
        self.kernel = inputs.symmetric(kernel, "kernel")
        self.n = len(self.kernel)
        self.k = inputs.subset_size(k, self.n)
        if not is_symbolic(self.kernel):
            self.features = inputs.kernel_features(floats(self.kernel), self.k)

    @cached_property
    def _exact_kernel(self) -> Any:
        from sympy.polys.matrices import DomainMatrix

        return DomainMatrix.from_list_sympy(self.n, self.n, exactly(self.kernel).tolist())

    def mass(self, outcome: Outcome) -> Number:
        minor = self._exact_kernel.extract(outcome, outcome)
        determinant = exact_number(minor.domain.to_sympy(minor.det()))
        # The kernel passed its check, so only rounding in its entries makes a minor negative.
        return determinant if is_symbolic(determinant) else max(determinant, Fraction(0))


class ListedLaw(Law):
    """A law that lists its few outcomes, so that enumeration passes over all others."""

    listed: dict[Outcome, Number]

    def mass(self, outcome: Outcome) -> Number:
        return self.listed.get(outcome, Fraction(0))

    def outcomes(self) -> Iterator[Outcome]:
        return iter(self.listed)

    def count(self) -> int:
        return len(self.listed)


class TableLaw(ListedLaw):
    """An explicit list of batches. One that is listed twice gets the sum of its probabilities."""

    def __init__(self, batches: Any, probabilities: Any, n: int) -> None:
        self.n = inputs.whole(n, "n")
        shares = exactly(inputs.weights(probabilities, "probabilities"))
        if not hasattr(batches, "__len__") or len(batches) != len(shares):
            raise InputError(
                f"batches must list one batch for each of {len(shares)} probabilities."
            )
        if not is_symbolic(shares) and abs(shares.sum() - 1) > inputs.SINGLE_ROUNDING:
            raise InputError(f"probabilities sum to {float(shares.sum())}. Scale them to sum to 1.")
        self.listed = {}
        for row, (batch, share) in enumerate(zip(batches, shares, strict=True)):
            outcome = tuple(inputs.batch(batch, self.n, f"batches[{row}]").tolist())
            self.listed[outcome] = self.mass(outcome) + share
        sizes = {len(outcome) for outcome in self.listed}
        self.k = sizes.pop() if len(sizes) == 1 else None
        self.replace = any(len(set(outcome)) < len(outcome) for outcome in self.listed)
