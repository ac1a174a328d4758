"""Check that a mini-batch sampler follows the law that it claims."""

from importlib import import_module
from types import ModuleType

from . import oracle
from .api import Inconclusive, assert_follows, validate, validate_draws, validate_formula
from .claim import Claim, Unsupported
from .comparison import compare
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
    learn_dpp,
    safe_sampling,
)
from .loading import BatchSampler
from .optimal import optimal_design
from .oracle import InputError, TooLarge
from .subjects import Epochs, Exec, Sampler, Stateful
from .validation import Inputs, Report, Reported

__all__ = [
    "KDPP",
    "BatchSampler",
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
    "compare",
    "learn_dpp",
    "optimal_design",
    "oracle",
    "safe_sampling",
    "validate",
    "validate_draws",
    "validate_formula",
]


def __getattr__(name: str) -> ModuleType:
    if name != "strategies":  # it loads Hypothesis, so it waits until it is asked for
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(".strategies", __name__)
