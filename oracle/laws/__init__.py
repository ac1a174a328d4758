"""Laws: the mass of each outcome, straight from the definition.

A mass is proportional to a probability, and is exact: a Fraction or a SymPy expression. Only
enumeration finds the constant.
"""

from .base import PYTHON_LIMIT, STORED_LIMIT, FunctionLaw, Law, ListedLaw, TableLaw
from .determinantal import DualVolumeLaw, FeatureKDPPLaw, KDPPLaw
from .inclusion import PoissonLaw, SampfordLaw, SystematicLaw
from .weighted import (
    ConditionalPoissonLaw,
    MultinomialLaw,
    ResidualLaw,
    StratifiedLaw,
    SuccessiveLaw,
    UniformLaw,
    WeightedLaw,
)

__all__ = [
    "PYTHON_LIMIT",
    "STORED_LIMIT",
    "ConditionalPoissonLaw",
    "DualVolumeLaw",
    "FeatureKDPPLaw",
    "FunctionLaw",
    "KDPPLaw",
    "Law",
    "ListedLaw",
    "MultinomialLaw",
    "PoissonLaw",
    "ResidualLaw",
    "SampfordLaw",
    "StratifiedLaw",
    "SuccessiveLaw",
    "SystematicLaw",
    "TableLaw",
    "UniformLaw",
    "WeightedLaw",
]
