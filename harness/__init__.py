"""Check that a mini-batch sampler follows the law that it claims."""

from importlib import import_module
from types import ModuleType

from batchproof import oracle
from batchproof.api import Inconclusive, assert_follows, validate, validate_draws, validate_formula
from batchproof.claims.claim import Claim
from batchproof.claims.reported import Reported
from batchproof.comparison import compare
from batchproof.findings import Unsupported
from batchproof.impls import (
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
from batchproof.kinds.batches.external import Exec
from batchproof.kinds.batches.functions import Sampler
from batchproof.kinds.batches.search.inputs import Inputs
from batchproof.kinds.buffers.buffer import Buffer
from batchproof.kinds.buffers.stateful import Stateful
from batchproof.kinds.epochs.claims import Passes
from batchproof.kinds.epochs.epochs import Epochs
from batchproof.kinds.epochs.mixtures import Mixture
from batchproof.kinds.outcomes.claims import Probabilities, Reference
from batchproof.kinds.outcomes.reference import exact_law
from batchproof.kinds.tokens.claims import Tokens
from batchproof.loading import BatchSampler, Recorder
from batchproof.measuring import measure
from batchproof.optimal import optimal_design
from batchproof.oracle import InputError, TooLarge
from batchproof.report import Report

__all__ = [
    "KDPP",
    "BatchSampler",
    "Buffer",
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
    "Mixture",
    "Multinomial",
    "Passes",
    "Poisson",
    "Probabilities",
    "Recorder",
    "Reference",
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
    "Tokens",
    "TooLarge",
    "Uniform",
    "Unsupported",
    "assert_follows",
    "capped_marginals",
    "compare",
    "exact_law",
    "learn_dpp",
    "measure",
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
