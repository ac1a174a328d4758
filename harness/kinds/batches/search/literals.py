"""Numbers as Python source, and for JSON."""

from typing import Any

import numpy as np

from batchproof.oracle.values import Floats

MAX_WRITTEN = 50  # numbers, up to which an array is written out in full


def literal(values: Floats) -> str:
    """Python source for an array, with no digit lost and none wasted."""
    if values.ndim:
        return f"[{', '.join(map(literal, values))}]"
    return shortest(float(values)) if np.isfinite(values) else f'float("{values}")'


def shortest(value: float) -> str:
    return f"{value:g}" if float(f"{value:g}") == value else repr(float(value))


def listed(values: Floats) -> Any:
    """Numbers for JSON. It has no NaN or infinity, which an invalid input may hold as text."""
    if np.isfinite(values).all():
        return values.tolist()
    return np.where(np.isfinite(values), values.astype(object), values.astype(str)).tolist()
