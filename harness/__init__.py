"""Check that a mini-batch sampler follows the law that it claims."""

from . import oracle
from .claim import Claim, Unsupported
from .impls import (
    KDPP,
    ConditionalPoisson,
    Design,
    Multinomial,
    Successive,
    Table,
    Uniform,
    capped_marginals,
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
    "Design",
    "Inconclusive",
    "InputError",
    "Inputs",
    "Multinomial",
    "Report",
    "Successive",
    "Table",
    "TooLarge",
    "Uniform",
    "Unsupported",
    "assert_follows",
    "capped_marginals",
    "oracle",
    "validate",
    "validate_draws",
]
