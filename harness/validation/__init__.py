"""Verdicts on samplers. docs/verdicts.md says what each promises, and why that holds."""

from .api import Inconclusive, assert_follows, validate, validate_draws
from .cases import Inputs
from .report import Report

__all__ = [
    "Inconclusive",
    "Inputs",
    "Report",
    "assert_follows",
    "validate",
    "validate_draws",
]
