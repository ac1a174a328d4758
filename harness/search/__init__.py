"""Choosing the inputs of a run."""
