"""What a training loop uses: a design's batches, and a log. Nothing here imports PyTorch."""

from .recorder import Recorder
from .sampler import BatchSampler

__all__ = ["BatchSampler", "Recorder"]
