"""Feeding a design's batches to a PyTorch DataLoader. Nothing here imports PyTorch."""

from .sampler import BatchSampler

__all__ = ["BatchSampler"]
