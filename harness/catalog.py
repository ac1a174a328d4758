"""The table of named laws. A row gives a design its claim name, properties and benchmarks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, TypeAlias

import numpy as np

from batchproof import impls
from batchproof.claim import Claim, Unsupported
from batchproof.oracle import InputError
from batchproof.oracle.values import Floats

Builder: TypeAlias = Callable[[Floats, int], impls.Design | Claim]


@dataclass(frozen=True)
class Entry:
    """A claim at every input. `given` is what the sampler and `build` take beside k."""

    name: str
    build: Builder
    given: Literal["weights", "ones", "kernel", "matrix", "anything"] = "weights"
    repeats: bool = False
    avoids: Callable[[Floats, int], bool] | None = None  # inputs that the search leaves out

    def require_unambiguous(self, weights: Floats, k: int) -> None:
        if self.avoids and self.avoids(weights, k):
            raise Unsupported(
                "some k·w/Σw is within rounding of a whole number, where this law jumps and right "
                "samplers disagree. Move the weights a little, or claim `unbiased`"
            )

    def claim(self, weights: Floats, k: int) -> Claim:
        claim = Claim.of(self.build(weights.copy(), k))
        # A resampler that rounds its way to a repeat is judged by how often, not at once.
        return replace(claim, distinct=False) if self.repeats and claim.distinct else claim


def _by_capped(design: Callable[[Floats], impls.Design | Claim]) -> Builder:
    return lambda weights, k: design(impls.capped_marginals(weights, k))


def _by_counts(design: Callable[[Floats], impls.Design | Claim]) -> Builder:
    return lambda weights, k: design(impls.Multinomial(weights, k).inclusion())


def _unweighted(build: Builder) -> Builder:
    return lambda weights, k: build(np.ones(len(weights)), k)


def _only(inclusion: Floats, distinct: bool) -> Claim:
    return Claim(inclusion, size=round(inclusion.sum()), distinct=distinct)


def _rounding_decides_copies(weights: Floats, k: int) -> bool:
    """Residual resampling jumps where k·w/Σw is whole, so there right samplers may disagree."""
    copies = impls.Residual(weights, k).law.split[0]
    with np.errstate(all="ignore"):
        usual = k * weights / weights.sum(), weights / weights.sum() * k
    return any((np.floor(expected) != copies).any() for expected in usual)


DESIGNS = [
    Entry("uniform", lambda weights, k: impls.Uniform(len(weights), k), given="ones"),
    Entry("uniform-with-replacement", _unweighted(impls.Multinomial), given="ones", repeats=True),
    Entry("bernoulli", _unweighted(_by_capped(impls.Poisson)), given="ones"),
    Entry("multinomial", impls.Multinomial, repeats=True),
    Entry("successive", impls.Successive),
    Entry("poisson", _by_capped(impls.Poisson)),
    Entry("conditional-poisson", impls.ConditionalPoisson),
    Entry("max-entropy", _by_capped(impls.ConditionalPoisson.from_inclusion)),
    Entry("sampford", _by_capped(impls.Sampford)),
    Entry("systematic", _by_capped(impls.Systematic)),
    Entry("systematic-resampling", _by_counts(impls.Systematic), repeats=True),
    Entry("stratified-resampling", impls.Stratified, repeats=True),
    Entry("residual-resampling", impls.Residual, repeats=True, avoids=_rounding_decides_copies),
    Entry("kdpp", impls.KDPP, given="kernel"),
    Entry("dual-volume", impls.DualVolume, given="matrix"),
]
# These promise an inclusion, and leave the rest of the law open.
FAMILIES = [
    Entry("proportional", _by_capped(partial(_only, distinct=True))),
    Entry("unbiased", _by_counts(partial(_only, distinct=False)), repeats=True),
]
NAMED = {entry.name: entry for entry in DESIGNS + FAMILIES}


def lookup(claim: str | Builder) -> Entry:
    if callable(claim):
        return Entry("the claimed law", claim)
    if not isinstance(claim, str):
        raise InputError(
            f"A {type(claim).__name__} is not a claim. Give the name of a law, or a function such "
            "as `lambda weights, k: Multinomial(weights, k)`."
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
