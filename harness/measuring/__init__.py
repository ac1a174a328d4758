"""Describing a sampler that makes no claim."""

from .measurement import Measurement
from .sources import measure

__all__ = ["Measurement", "measure"]
