"""Choosing the weights and the k that a run tries."""
