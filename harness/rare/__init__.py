"""Forbidden draws that one chosen word of a generator brings about."""

from .search import Chooser, OutOfReach, Probe

__all__ = ["Chooser", "OutOfReach", "Probe"]
