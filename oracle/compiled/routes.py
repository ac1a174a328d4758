"""Which kernel computes the masses of which law. A law without one is asked in Python."""

from functools import singledispatch

import numpy as np

from batchproof.oracle import laws
from batchproof.oracle.arithmetic import floats

from .masses import (
    Masses,
    Minors,
    Multinomials,
    Sampfords,
    SmallMinors,
    Strata,
    Successions,
    Tosses,
    Volumes,
    Weights,
)


@singledispatch
def masses_of(law: laws.Law, size: int) -> Masses:
    """The masses of the outcomes that have `size` items beside the held ones."""
    return Masses(law, size)


@masses_of.register
def _(law: laws.UniformLaw, size: int) -> Masses:
    return Weights(law, size, np.ones(law.n))


@masses_of.register
def _(law: laws.ConditionalPoissonLaw, size: int) -> Masses:
    return Weights(law, size, floats(law.weights))


@masses_of.register
def _(law: laws.MultinomialLaw | laws.ResidualLaw, size: int) -> Masses:
    if size > Multinomials.MAX_SIZE:
        return Masses(law, size)
    weights = law.split[1] if isinstance(law, laws.ResidualLaw) else floats(law.weights)
    return Multinomials(law, size, weights)


@masses_of.register
def _(law: laws.SuccessiveLaw, size: int) -> Masses:
    return Successions(law, size, floats(law.weights))


@masses_of.register
def _(law: laws.KDPPLaw, size: int) -> Masses:
    return (Minors if size > 2 else SmallMinors)(law, size, law.float_kernel())


@masses_of.register
def _(law: laws.DualVolumeLaw, size: int) -> Masses:
    return Volumes(law, size, law.features)


@masses_of.register
def _(law: laws.PoissonLaw, size: int) -> Masses:
    return Tosses(law, size, floats(law.given))


@masses_of.register
def _(law: laws.SampfordLaw, size: int) -> Masses:
    return Sampfords(law, size, *law.coins)


masses_of.register(laws.StratifiedLaw, Strata)
