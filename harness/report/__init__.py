"""The result of a run, and how it is put into words."""

from .report import Report
from .result import Profile, Result

__all__ = ["Profile", "Report", "Result"]
