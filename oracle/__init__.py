"""Ground truth: laws by their definition, and answers by visiting every outcome."""

from .enumeration import accuracy, bias, distribution, job, moments, variance
from .errors import InputError, TooLarge
from .feasible import feasibility, lift
from .laws import FunctionLaw, Law
from .values import Accuracy, Distribution, Feasibility, Moments, Separator
from .vertices import worst_case

__all__ = [
    "Accuracy",
    "Distribution",
    "Feasibility",
    "FunctionLaw",
    "InputError",
    "Law",
    "Moments",
    "Separator",
    "TooLarge",
    "accuracy",
    "bias",
    "distribution",
    "feasibility",
    "job",
    "lift",
    "moments",
    "variance",
    "worst_case",
]
