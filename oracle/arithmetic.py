"""Reading arrays of numbers, and moving between float64 and exact arithmetic."""

import math
from fractions import Fraction
from numbers import Rational, Real
from typing import Any

import numpy as np

from .errors import InputError
from .values import Array, Floats, Number

FLOAT = np.dtype(np.float64)
EPSILON = float(np.finfo(np.float64).eps)


def read(values: Any, name: str, ndim: int) -> Array:
    """A private, lossless copy: float64, integers, or objects for Fractions and symbols."""
    if type(values) is np.ndarray and values.dtype is FLOAT and values.ndim == ndim and values.size:
        return values.copy()  # a training loop comes here at every step
    try:
        array = np.asarray(detached(values))
        kind = array.dtype.kind
        if kind in "iu":
            array = array.copy()
        elif kind in "fb":
            array = array.astype(FLOAT)
        elif kind == "O":
            array = exactly(array)
        else:
            raise TypeError(f"found {array.dtype}")
    except (TypeError, ValueError, OverflowError, RuntimeError) as error:
        raise InputError(f"{name} must be an array of real numbers ({error}).") from None
    if array.ndim != ndim or array.size == 0:
        raise InputError(
            f"{name} must have {ndim} dimension{'s' * (ndim > 1)} and not be empty, "
            f"but has shape {array.shape}."
        )
    return array


def detached(values: Any) -> Any:
    """NumPy refuses a PyTorch tensor that has a gradient, is on a GPU, or is in bfloat16."""
    if not hasattr(values, "is_floating_point"):
        return values
    tensor = values.detach().cpu()
    return tensor.double() if tensor.is_floating_point() else tensor


def is_symbolic(value: Any) -> bool:
    """Whether a number, or any entry of an array, is a SymPy expression."""
    if isinstance(value, np.ndarray):
        return value.dtype == object and any(map(is_symbolic, value.flat))
    return hasattr(value, "free_symbols") and not value.is_Rational


def exact_number(value: Any) -> Number:
    """A Fraction of the same value. Symbols stay; so do NaN and infinity, for a check to name."""
    if is_symbolic(value):
        return value
    if isinstance(value, Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if isinstance(value, Real | np.bool_):
        return Fraction(float(value)) if np.isfinite(float(value)) else float(value)
    raise TypeError(f"found {value!r}")


def exactly(array: Array) -> Array:
    """The same values as Fractions, or symbols."""
    return np.frompyfunc(exact_number, 1, 1)(array.astype(object), out=np.empty_like(array, object))


def floats(array: Array) -> Floats:
    """The same values in float64."""
    try:
        return np.asarray(array, FLOAT)
    except TypeError, OverflowError:
        raise InputError(
            "Symbols, and numbers past 1e308, have no float64 value. "
            "Pass the law to the oracle with exact=True."
        ) from None


def safe_scale(weights: Floats) -> float:
    """A power of two that keeps the weights' sum finite, and lifts them clear of underflow."""
    return 2.0 ** min(960 - math.frexp(weights[weights.argmax()])[1], 1000)


def shares(weights: Floats) -> Floats:
    """weights / Σ weights, even where that sum overflows."""
    scaled = weights * safe_scale(weights)
    return scaled / scaled.sum()


def has_floats(values: Any) -> bool:
    """Whether any of a user's numbers is a float, and so may have been rounded."""
    array = np.asarray(detached(values))
    mixed = array.flat if array.dtype == object else ()
    return array.dtype.kind == "f" or any(isinstance(entry, float) for entry in mixed)


def excess_of_sum(values: Floats, k: int) -> float:
    """Σ values − k to about 1e-30·k, for values from 0 up whose sum is near k."""
    parts, rest, grain = [-float(k)], values, 2.0 ** (k.bit_length() - 52)
    for _ in range(2):
        coarse = np.rint(rest / grain) * grain  # whose sum has no rounding
        parts.append(coarse.sum())
        rest, grain = rest - coarse, grain * 2.0 ** (len(values).bit_length() - 52)
    return math.fsum([*parts, rest.sum()])


def exact_sum(values: Array) -> Number:
    if values.dtype != np.float64 or values.max() > 1e290:
        return exactly(values).sum()
    # Each correctly rounded sum leaves a far smaller rest, so this takes only a few passes.
    terms, total = values.tolist(), Fraction(0)
    while rest := math.fsum(terms):
        total += Fraction(rest)
        terms.append(-rest)
    return total
