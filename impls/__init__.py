"""Designs: laws with closed forms and fast samplers."""

from .capping import capped_marginals
from .conditional_poisson import ConditionalPoisson
from .design import Design
from .kdpp import KDPP
from .multinomial import Multinomial
from .successive import Successive
from .table import Table
from .uniform import Uniform

__all__ = [
    "KDPP",
    "ConditionalPoisson",
    "Design",
    "Multinomial",
    "Successive",
    "Table",
    "Uniform",
    "capped_marginals",
]
