"""What every law has, and the laws that users write out themselves."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cached_property
from itertools import combinations, combinations_with_replacement
from math import comb, lgamma
from typing import Any

import numpy as np

from batchproof.oracle import inputs
from batchproof.oracle.arithmetic import exact_number, exactly, is_symbolic
from batchproof.oracle.errors import InputError
from batchproof.oracle.values import Indices, Number, Outcome, stacked

# The most outcomes that the oracle visits unless it is given another limit.
COMPILED_LIMIT = 10**11
STORED_LIMIT = 5 * 10**7  # where something is kept for each outcome
PYTHON_LIMIT = 5 * 10**6  # where Python computes each mass


def subsets(n: int, k: int) -> int:
    """n choose k, or 2^1000 for anything larger, which would be slow even to count."""
    return comb(n, k) if lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) < 693 else 1 << 1000


class Law(ABC):
    """A probability law on the batches of n items."""

    n: int
    k: int | None  # None if the size varies
    replace: bool = False  # whether an item may repeat
    held: Outcome = ()  # items that every outcome has, and that enumeration holds apart
    independent = False  # whether a batch is made of independent coins, or independent draws
    limit: int = PYTHON_LIMIT

    @abstractmethod
    def mass(self, outcome: Outcome) -> Number:
        """The outcome's probability, up to a factor that all outcomes share."""

    def free_items(self) -> list[int]:
        """The items from which the rest of an outcome, beside the held ones, is chosen."""
        taken = set() if self.replace else set(self.held)
        return [item for item in range(self.n) if item not in taken]

    def has_held(self, outcome: Outcome) -> bool:
        return set(self.held) <= set(outcome)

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
            return 1 << min(self.n - len(self.held), 1000)
        size = self.k - len(self.held)
        return subsets(self.n + size - 1 if self.replace else self.n - len(self.held), size)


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

    batches: Indices | list[Indices]  # as given, each in increasing order

    def __init__(self, batches: Any, probabilities: Any, n: int) -> None:
        self.n = inputs.whole(n, "n")
        self.shares = shares = inputs.weights(probabilities, "probabilities")
        if not hasattr(batches, "__len__") or len(batches) != len(shares):
            raise InputError(
                f"batches must list one batch for each of {len(shares)} probabilities."
            )
        if not is_symbolic(shares) and abs(shares.sum() - 1) > inputs.SINGLE_ROUNDING:
            raise InputError(f"probabilities sum to {float(shares.sum())}. Scale them to sum to 1.")
        if isinstance(batches, np.ndarray) and batches.ndim == 2 and batches.size:
            self.batches = inputs.batch(batches, self.n, "batches", ndim=2)
        else:
            rows = [inputs.batch(one, self.n, f"batches[{row}]") for row, one in enumerate(batches)]
            self.batches = stacked(rows)
        self.k = None if isinstance(self.batches, list) else self.batches.shape[1]
        blocks = self.batches if isinstance(self.batches, list) else [self.batches]
        self.replace = any((block[..., 1:] == block[..., :-1]).any() for block in blocks)

    @cached_property
    def listed(self) -> dict[Outcome, Number]:  # type: ignore[override]
        listed: dict[Outcome, Number] = {}
        for batch, share in zip(self.batches, exactly(self.shares), strict=True):
            outcome = tuple(batch.tolist())
            listed[outcome] = listed.get(outcome, 0) + share
        return listed
