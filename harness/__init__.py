"""Check that a mini-batch sampler follows the law that it claims."""

from . import oracle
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
from .validation import (
    Inconclusive,
    Inputs,
    Report,
    assert_follows,
    validate,
    validate_draws,
)

__all__ = [
    "KDPP",
    "Claim",
    "ConditionalPoisson",
    "CoordinateBounds",
    "Design",
    "DualVolume",
    "ExampleBounds",
    "Inconclusive",
    "InputError",
    "Inputs",
    "Multinomial",
    "Poisson",
    "Report",
    "Residual",
    "Sampford",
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
]
