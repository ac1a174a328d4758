"""A claim at every input."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from batchproof import impls
from batchproof.checks.check import Check
from batchproof.findings import Unchecked, Unsupported
from batchproof.oracle import InputError, inputs, targets
from batchproof.oracle.arithmetic import floats
from batchproof.oracle.values import Array, Floats

from .checklist import Terms, law_checks
from .claim import MAX_LISTED, PAIR_LIMIT, Claim

type Builder = Callable[[Floats, int], impls.Design | Claim]


class Target(NamedTuple):
    """An inclusion as a function of (weights, k): in closed form, and by its definition."""

    quick: Callable[[Floats, int], Floats]
    defined: Callable[[Array, int], Array]


CAPPED = Target(impls.capped_marginals, targets.capped)
COUNTS = Target(lambda w, k: impls.Multinomial(w, k).inclusion(), targets.expected_counts)


@dataclass(frozen=True)
class ByInclusion:
    """Builds a design, or a claim, from the inclusion that the weights ask for."""

    target: Target
    design: Callable[[Floats], impls.Design | Claim]

    def __call__(self, weights: Floats, k: int) -> impls.Design | Claim:
        return self.design(self.target.quick(weights, k))

    def checked(self, weights: Floats, k: int, pair_limit: int) -> Claim:
        """The claim, resting on no closed form, so that one cannot be tested against itself."""
        self.target.quick(weights, k)  # for its refusal of bad input
        wanted = floats(self.target.defined(weights, k))
        claim = Claim.of(self.design(wanted), pair_limit)
        if not np.allclose(claim.inclusion, wanted, rtol=0, atol=1e-9 * k):
            raise Unchecked("batchproof's own design misses its inclusion here. Please report that")
        return claim if claim.law else replace(claim, origin="the oracle")


@dataclass(frozen=True)
class Entry:
    """
    given:   what the sampler and `build` take beside k.
    repeats: whether an item may repeat, or None if only `build` can tell.
    avoids:  inputs at which right samplers may disagree.
    checks:  the checks of a claim.
    """

    name: str
    build: Builder
    given: Literal["weights", "ones", "kernel", "matrix", "anything"] = "weights"
    repeats: bool | None = False
    avoids: Callable[[Floats, int], bool] | None = None
    checks: Callable[[Claim, Terms], list[Check]] = law_checks
    has_any_size: bool = False  # whether k is only the expected size, as for independent coins
    is_traced: bool = True  # whether the law of the indices is all that is claimed
    reports_values: bool = False  # whether it is about what the sampler returns beside them

    def require_batches(self) -> None:
        """Raise unless a sampler of single batches can meet it."""

    def require_groups(self) -> None:
        """Raise unless it gives each group of items a share to be tested."""

    def claim(self, weights: Floats, k: int, pair_limit: int = PAIR_LIMIT) -> Claim:
        if isinstance(self.build, ByInclusion) and len(weights) <= MAX_LISTED:
            claim = self.build.checked(weights, k, pair_limit)
        else:
            claim = Claim.of(self.build(weights.copy(), k), pair_limit)
        # A resampler that rounds its way to a repeat is judged by how often, not at once.
        return replace(claim, distinct=False) if self.repeats and claim.distinct else claim

    def require_unambiguous(self, weights: Floats, k: int) -> None:
        if self.avoids and self.avoids(weights, k):
            raise Unsupported(
                "some k·w/Σw is within rounding of a whole number, where this law jumps and right "
                "samplers disagree. Move the weights a little, or claim `unbiased`"
            )

    def probed(self) -> Entry:
        """The entry, knowing whether a user's own claim lets items repeat."""
        if self.repeats is not None:
            return self
        try:
            return replace(self, repeats=not self.claim(np.array([1.0, 2, 3]), 2).distinct)
        except InputError, Unsupported:
            return self

    def read(self, values: object) -> Floats:
        """A user's weights, or matrix, as the sampler is given them."""
        if self.given == "anything":
            return floats(inputs.finite(values, "weights", np.ndim(values)))  # type: ignore[arg-type]
        if self.given in ("kernel", "matrix"):
            return floats(inputs.finite(values, self.given, 2))
        weights = floats(inputs.weights(values))
        return np.ones(len(weights)) if self.given == "ones" else weights
