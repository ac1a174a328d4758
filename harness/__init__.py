"""Check that a mini-batch sampler follows the law that it claims."""

from . import oracle
from .api import Inconclusive, assert_follows, validate, validate_draws, validate_formula
from .claim import Claim, Unsupported
from .impls import (
    KDPP,
    ConditionalPoisson,
    CoordinateBounds,
    Design,
    DualVolume,
    ExampleBounds,
    Multinomial,
    Poisson,
    Residual,
    Sampford,
    Stratified,
    Successive,
    Systematic,
    Table,
    Uniform,
    capped_marginals,
    safe_sampling,
)
from .oracle import InputError, TooLarge
from .subjects import Epochs, Exec, Sampler, Stateful
from .validation import Inputs, Report, Reported

__all__ = [
    "KDPP",
    "Claim",
    "ConditionalPoisson",
    "CoordinateBounds",
    "Design",
    "DualVolume",
    "Epochs",
    "ExampleBounds",
    "Exec",
    "Inconclusive",
    "InputError",
    "Inputs",
    "Multinomial",
    "Poisson",
    "Report",
    "Reported",
    "Residual",
    "Sampford",
    "Sampler",
    "Stateful",
    "Stratified",
    "Successive",
    "Systematic",
    "Table",
    "TooLarge",
    "Uniform",
    "Unsupported",
    "assert_follows",
    "capped_marginals",
    "oracle",
    "safe_sampling",
    "validate",
    "validate_draws",
    "validate_formula",
]
