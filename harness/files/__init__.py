"""Loading weights, vectors, moments and draws as people save them. docs/files.md has the rules."""

from .drawn import Drawn
from .hints import Hints
from .loading import draws_of_frame, load, load_draws, load_labels

__all__ = ["Drawn", "Hints", "draws_of_frame", "load", "load_draws", "load_labels"]
