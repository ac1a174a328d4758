"""Loading weights, vectors, moments and draws as people save them. docs/files.md has the rules."""

from .hints import Hints
from .loading import load, load_labels

__all__ = ["Hints", "load", "load_labels"]
