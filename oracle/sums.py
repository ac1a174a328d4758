"""What enumeration adds up. The sums of separate ranges add up to the sums of the whole."""

from dataclasses import dataclass

import numpy as np

from .arithmetic import is_symbolic
from .errors import InputError
from .values import Array, Moments, Number


@dataclass(frozen=True, eq=False)
class Sums:
    """Σ mass, Σ mass·c and Σ mass·c cᵀ over some outcomes."""

    total: Number
    first: Array
    second: Array

    def __add__(self, other: Sums) -> Sums:
        return Sums(self.total + other.total, self.first + other.first, self.second + other.second)

    def moments(self) -> Moments:
        """The law's moments, once every outcome has been added."""
        return Moments(normalised(self.first, self.total), normalised(self.second, self.total))


def normalised(weighted: Number, total: Number) -> Number:
    """A sum of masses, divided by the mass of all outcomes."""
    if not is_symbolic(total) and not 0 < total < np.inf:
        raise InputError(
            f"The masses of all outcomes add up to {total}, so they define no law. "
            "If they are only too small or too large for float64, pass exact=True."
        )
    return weighted / total
