"""What a sampler promises at one input. Every way into validation reduces to this."""

from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import permutations
from typing import Literal

import numpy as np

from batchproof import oracle
from batchproof.impls import Design
from batchproof.impls.of_laws import design_of
from batchproof.impls.poisson import size_chances
from batchproof.oracle import InputError, inputs
from batchproof.oracle.arithmetic import floats, shares
from batchproof.oracle.laws import SuccessiveLaw, TableLaw, WeightedLaw
from batchproof.oracle.values import Distribution, Floats, stacked

ENUMERABLE = 5_000_000  # outcomes × k², up to which a claim's numbers come from the oracle
TINY = 64  # outcomes up to which exact arithmetic is quicker than loading the compiled path
PAIR_LIMIT = 1000  # items up to which pairs are tested
MAX_LISTED = 100  # items up to which outcomes are listed. Above it, each is too rare to tell much.


@dataclass(eq=False)
class Claim:
    """Nothing is claimed unless it is given.

    inclusion: E[c_i] for each item. An item of inclusion 0 may never be drawn.
    size:      the number of items in each batch, or None if it varies.
    distinct:  whether the items of a batch must differ.
    pairs:     E[c_i c_j] as an (n, n) matrix, diagonal included.
    law:       the probability of every outcome, such as `design.law`.
    order:     "shuffled" if all orders of a batch are alike, or "drawn" for a successive law's own.
    """

    inclusion: Floats
    _: KW_ONLY
    size: int | None
    distinct: bool = True
    pairs: Floats | None = None
    law: oracle.Law | None = None
    order: Literal["shuffled", "drawn"] | None = None
    origin: str = field(default="the claim as given", repr=False)  # of the inclusion and the pairs
    known_design: Design | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        self.inclusion = floats(inputs.weights(self.inclusion, "inclusion"))
        slack = 1 + inputs.SINGLE_ROUNDING
        if self.distinct:
            rule = "an item that cannot repeat has inclusion 1 at most"
            inputs.require(self.inclusion <= slack, self.inclusion, "inclusion", rule)
        if self.size is not None:
            self.size = inputs.whole(self.size, "size")
            if not self.size / slack <= self.inclusion.sum() <= self.size * slack:
                raise InputError(
                    f"inclusion sums to {self.inclusion.sum():.9g}, but in batches of {self.size} "
                    f"it must sum to {self.size}. capped_marginals turns weights into an inclusion."
                )
        elif not self.distinct and self.law is None:
            raise InputError(
                "With repeats and no size, counts have no bound. Give a size or a law."
            )
        if self.pairs is not None:
            self.pairs = floats(inputs.symmetric(self.pairs, "pairs"))
            if len(self.pairs) != self.n:
                raise InputError(f"pairs must have shape {self.n, self.n}, not {self.pairs.shape}.")
        if self.law is not None and not (isinstance(self.law, oracle.Law) and self.law.n == self.n):
            raise InputError(f"law must be a law on {self.n} items, such as a design's `law`.")

        if self.order not in (None, "shuffled", self._own_order) or (
            self.order and self.size is None
        ):
            raise InputError(
                f'Order {self.order!r} cannot be claimed here. "shuffled" needs a fixed size, '
                'and "drawn" a successive law.'
            )

    @property
    def n(self) -> int:
        return len(self.inclusion)

    @cached_property
    def longest(self) -> int:
        """The most items that a batch may have."""
        if self.size is None and self.law and not self.distinct:
            return max(map(len, self.law.outcomes()))
        return self.size or self.n

    @property
    def max_count(self) -> int:
        """The most copies of one item that a batch may have."""
        return 1 if self.distinct else self.longest

    @property
    def is_independent(self) -> bool:
        """Whether a batch is made of independent coins or draws."""
        return bool(self.law and self.law.independent)

    @cached_property
    def max_size(self) -> int:
        """A size that a batch passes less than once in 1e20 draws, by Bernstein's inequality."""
        mean = self.inclusion.sum()
        if self.is_independent:
            return min(int(mean + 10 * np.sqrt(mean)) + 32, self.longest)
        return self.longest

    @cached_property
    def sizes(self) -> Floats | None:
        """The chance of each size up to `max_size`, for independent coins."""
        if self.size or not self.is_independent:
            return None
        return size_chances(self.inclusion)[: self.max_size + 1]

    @cached_property
    def design(self) -> Design | None:
        """A design that draws from the law, if there is one."""
        return self.known_design or (design_of(self.law) if self.law else None)

    @property
    def _own_order(self) -> Literal["shuffled", "drawn"]:
        return "drawn" if isinstance(self.law, SuccessiveLaw) else "shuffled"

    def in_order(self) -> Claim:
        """The same claim, with the order that its law implies."""
        return replace(self, order=self.order or self._own_order)

    @cached_property
    def places(self) -> Floats | None:
        """If order is claimed, the probability of each item at the first few places."""
        if self.order == "drawn" and isinstance(self.law, SuccessiveLaw):
            return shares(floats(self.law.weights))[None]
        places = min(self.longest, 1 + 10_000 // self.n)
        return np.tile(self.inclusion / self.longest, (places, 1)) if self.order else None

    @property
    def lists_orders(self) -> bool:
        """Whether `outcomes` tells the orders of a batch apart."""
        return bool(self.order and self.law and self.longest < 7 and self.n**self.longest < 30_000)

    @cached_property
    def outcomes(self) -> Distribution | None:
        """The whole law, if it is claimed and is small enough to list."""
        if not self.law or not is_enumerable(self.law):
            return None
        found = _distribution(self.law)
        if not self.lists_orders:
            return found
        chances: dict[tuple[int, ...], float] = {}
        for batch, chance in found.as_dict().items():
            orders = set(permutations(batch)) if chance else set()
            chances |= {
                order: self._drawn(order) if self.order == "drawn" else chance / len(orders)
                for order in orders
            }
        return Distribution(stacked(list(chances)), np.array(list(chances.values())))

    def _drawn(self, order: tuple[int, ...]) -> float:
        assert isinstance(self.law, SuccessiveLaw)
        left, chance = floats(self.law.weights).copy(), 1.0
        for item in order:
            chance, left[item] = chance * shares(left)[item], 0
        return chance

    @staticmethod
    def of(promise: Claim | Design | oracle.Law, pair_limit: int = PAIR_LIMIT) -> Claim:
        """All that a design or law implies: by enumeration if it is small, else in closed form."""
        if isinstance(promise, Claim):
            return promise
        if not isinstance(promise, Design | oracle.Law):
            raise InputError(
                f"Expected a design or a Claim, such as Successive(weights, k), not {promise!r}."
            )
        law = promise.law if isinstance(promise, Design) else promise
        design = promise if isinstance(promise, Design) else None
        if design and not is_enumerable(law):
            first, origin = design.inclusion(), "a closed form"
            second = design.moments().second if law.n <= pair_limit else None
        else:
            (first, second), origin = enumerated_moments(law), "the oracle"
        if isinstance(law, WeightedLaw):
            # An inclusion that underflows does not make its item impossible.
            first = np.maximum(first, np.finfo(float).tiny * (floats(law.weights) > 0))
        return Claim(
            first,
            size=law.k,
            distinct=not law.replace,
            pairs=second,
            law=law,
            origin=origin,
            known_design=design,
        )


def enumerated_moments(law: oracle.Law) -> tuple[Floats, Floats]:
    if law.count() > TINY:
        found = oracle.moments(law)
        return found.first, found.second
    listed = _distribution(law)
    counts = np.array([np.bincount(batch, minlength=law.n) for batch in listed.batches])
    return listed.probabilities @ counts, counts.T * listed.probabilities @ counts


def is_enumerable(law: oracle.Law) -> bool:
    """Whether validation can afford to list the law's outcomes."""
    if law.n > (PAIR_LIMIT if isinstance(law, TableLaw) else MAX_LISTED):
        return False
    return law.count() * max(law.k or law.n, 4) ** 2 <= ENUMERABLE


@lru_cache(maxsize=1)
def _distribution(law: oracle.Law) -> Distribution:
    found = oracle.distribution(law, exact=law.count() <= TINY)
    return Distribution(found.batches, floats(found.probabilities))
