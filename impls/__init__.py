"""Designs: laws with closed forms and fast samplers."""

from .bounds import CoordinateBounds, ExampleBounds
from .capping import capped_marginals
from .conditional_poisson import ConditionalPoisson
from .design import Design
from .dual_volume import DualVolume
from .kdpp import KDPP
from .learning import learn_dpp
from .multinomial import Multinomial
from .poisson import Poisson
from .residual import Residual
from .safe import SafeSampling, safe_sampling
from .sampford import Sampford
from .successive import Successive
from .systematic import Stratified, Systematic
from .table import Table
from .uniform import Uniform

__all__ = [
    "KDPP",
    "ConditionalPoisson",
    "CoordinateBounds",
    "Design",
    "DualVolume",
    "ExampleBounds",
    "Multinomial",
    "Poisson",
    "Residual",
    "SafeSampling",
    "Sampford",
    "Stratified",
    "Successive",
    "Systematic",
    "Table",
    "Uniform",
    "capped_marginals",
    "learn_dpp",
    "safe_sampling",
]
