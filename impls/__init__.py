"""Designs: laws with closed forms and fast samplers."""

from .bounds import CoordinateBounds, ExampleBounds
from .capping import capped_marginals
from .conditional_poisson import ConditionalPoisson
from .design import Design
from .kdpp import KDPP
from .multinomial import Multinomial
from .safe import SafeSampling, safe_sampling
from .successive import Successive
from .table import Table
from .uniform import Uniform

__all__ = [
    "KDPP",
    "ConditionalPoisson",
    "CoordinateBounds",
    "Design",
    "ExampleBounds",
    "Multinomial",
    "SafeSampling",
    "Successive",
    "Table",
    "Uniform",
    "capped_marginals",
    "safe_sampling",
]
