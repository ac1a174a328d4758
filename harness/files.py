"""The one loader of users' files."""

from pathlib import Path

import numpy as np

from .oracle import InputError
from .oracle.values import Array


def load(path: Path) -> Array:
    """The numbers in a .npy or CSV file."""
    try:
        if path.suffix.lower() == ".npy":
            return np.load(path, allow_pickle=False)
        return np.loadtxt(path, delimiter=",", ndmin=2)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(
            f"Cannot read {path}: {error}. Give a .npy or CSV file of numbers."
        ) from None
