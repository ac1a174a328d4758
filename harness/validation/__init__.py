"""Verdicts on samplers. docs/verdicts.md says what each promises, and why that holds."""

from .cases import Case, History, Update
from .report import Report
from .reported import Reported
from .search import Inputs

__all__ = ["Case", "History", "Inputs", "Report", "Reported", "Update"]
