"""The table of named laws. A row gives a design its claim name, properties and benchmarks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from . import impls
from .claim import Claim, Unsupported
from .oracle import InputError
from .oracle.values import Floats

Builder: TypeAlias = Callable[[Floats, int], impls.Design | Claim]


@dataclass(frozen=True)
class Entry:
    """A claim at every input. `given` is what the sampler and `build` take beside k."""

    name: str
    build: Builder
    given: Literal["weights", "ones", "kernel"] = "weights"
    repeats: bool = False

    def claim(self, weights: Floats, k: int) -> Claim:
        return Claim.of(self.build(weights.copy(), k))


def _uniform_with_replacement(weights: Floats, k: int) -> impls.Design:
    return impls.Multinomial(np.ones(len(weights)), k)


def _proportional(weights: Floats, k: int) -> Claim:
    return Claim(impls.capped_marginals(weights, k), size=k)


DESIGNS = [
    Entry("uniform", lambda weights, k: impls.Uniform(len(weights), k), given="ones"),
    Entry("uniform-with-replacement", _uniform_with_replacement, given="ones", repeats=True),
    Entry("multinomial", impls.Multinomial, repeats=True),
    Entry("successive", impls.Successive),
    Entry("conditional-poisson", impls.ConditionalPoisson),
    Entry("kdpp", impls.KDPP, given="kernel"),
]
# These promise an inclusion, and leave the rest of the law open.
FAMILIES = [Entry("proportional", _proportional)]
NAMED = {entry.name: entry for entry in DESIGNS + FAMILIES}


def lookup(claim: str | Builder) -> Entry:
    if callable(claim):
        return Entry("the claimed law", claim)
    if not isinstance(claim, str):
        raise InputError(
            f"The claim must hold at any input, and a {type(claim).__name__} is for one. Give a "
            "name, or a function such as `lambda weights, k: Multinomial(weights, k)`."
        )
    if (name := claim.lower().replace("_", "-")) not in NAMED:
        raise InputError(f"There is no law named {claim!r}. Choose from: {', '.join(NAMED)}.")
    return NAMED[name]


def probed(entry: Entry) -> Entry:
    """The entry, knowing whether a user's own claim lets items repeat."""
    if entry.name in NAMED:
        return entry
    try:
        return replace(entry, repeats=not entry.claim(np.array([1.0, 2, 3]), 2).distinct)
    except (InputError, Unsupported):
        return entry
