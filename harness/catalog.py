"""The table of named laws. A row gives a design its claim name, properties and benchmarks."""

from functools import partial

import numpy as np

from batchproof import impls
from batchproof.claims.claim import Claim
from batchproof.claims.entry import CAPPED, COUNTS, Builder, ByInclusion, Entry
from batchproof.oracle.values import Floats

_by_capped = partial(ByInclusion, CAPPED)
_by_counts = partial(ByInclusion, COUNTS)


def _unweighted(build: Builder) -> Builder:
    return lambda weights, k: build(np.ones(len(weights)), k)


def _only(inclusion: Floats, distinct: bool) -> Claim:
    return Claim(inclusion, size=round(inclusion.sum()), distinct=distinct)


def _rounding_decides_copies(weights: Floats, k: int) -> bool:
    """Residual resampling jumps where k·w/Σw is whole, so there right samplers may disagree."""
    copies = impls.Residual(weights, k).law.split[0]
    with np.errstate(all="ignore"):
        usual = [
            k * weights / weights.sum(),
            weights / weights.sum() * k,
            k / weights.sum() * weights,
        ]
    usual.append(usual[0] + 1e-9)  # as a sampler that guards its floor has it
    return any((np.floor(expected) != copies).any() for expected in usual)


DESIGNS = [
    Entry("uniform", lambda weights, k: impls.Uniform(len(weights), k), given="ones"),
    Entry("uniform-with-replacement", _unweighted(impls.Multinomial), given="ones", repeats=True),
    Entry("bernoulli", _unweighted(_by_capped(impls.Poisson)), given="ones", has_any_size=True),
    Entry("multinomial", impls.Multinomial, repeats=True),
    Entry("successive", impls.Successive),
    Entry("poisson", _by_capped(impls.Poisson), has_any_size=True),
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
