"""Loading weights, vectors, moments and draws as people save them. docs/files.md has the rules."""

from .hints import Hints
from .labels import load_labels
from .loading import load

__all__ = ["Hints", "load", "load_labels"]
