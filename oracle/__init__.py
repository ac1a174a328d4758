"""Ground truth: laws by their definition, and answers by visiting every outcome."""

from .enumeration import accuracy, bias, distribution, job, moments, variance
from .errors import InputError, TooLarge
from .laws import FunctionLaw, Law
from .values import Accuracy, Distribution, Moments

__all__ = [
    "Accuracy",
    "Distribution",
    "FunctionLaw",
    "InputError",
    "Law",
    "Moments",
    "TooLarge",
    "accuracy",
    "bias",
    "distribution",
    "job",
    "moments",
    "variance",
]
