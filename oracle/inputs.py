"""Checks of what users pass. Each returns the value in the form that the rest of the code takes."""

from numbers import Integral
from typing import Any

import numpy as np

from .arithmetic import FLOAT, floats, has_floats, is_symbolic, read
from .errors import InputError, TooLarge
from .values import Array, Floats, Indices, Seed

MAX_MATRIX_SIDE = 20_000
MAX_REDUCED = 2000  # vectors
INFINITY = 0x7FF << 52
# The relative error that data may carry from having been computed in float32.
SINGLE_ROUNDING = 1e-6


def require(holds: Array, values: Array, name: str, rule: str) -> None:
    """Name the first entry at which `holds` is false."""
    if not holds.all():
        index = tuple(np.argwhere(~holds)[0].tolist())
        raise InputError(f"{name}[{', '.join(map(str, index))}] is {values[index]}, but {rule}.")


def whole(value: Any, name: str, least: int = 1) -> int:
    if type(value) is int and value >= least:
        return value
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, at least {least}, but is {value!r}.")
    return int(value)


def generator(rng: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except TypeError, ValueError:
        raise InputError(f"rng must be a seed from 0 up, or a Generator, not {rng!r}.") from None


def finite(values: Any, name: str, ndim: int) -> Array:
    array = read(values, name, ndim)
    if not is_symbolic(array):
        with np.errstate(invalid="ignore"):
            require(abs(array) < np.inf, array, name, "every entry must be finite")
    return array


def weights(values: Any, name: str = "weights", positive: int = 1) -> Array:
    """Finite, non-negative numbers, of which at least `positive` are above zero."""
    return _checked_weights(read(values, name, 1), name, positive)


def _checked_weights(array: Array, name: str, positive: int) -> Array:
    # One pass settles the usual case: as an unsigned integer,
    # a float that is negative, infinite or NaN is larger than any valid weight.
    if array.dtype is FLOAT:
        bits = array.view(np.uint64)
        is_valid = 0 < bits.item(bits.argmax()) < INFINITY
        if is_valid and (positive == 1 or np.count_nonzero(bits) >= positive):
            return array
    if not is_symbolic(array):
        require(finite(array, name, 1) >= 0, array, name, "no entry may be negative")
    if (found := np.count_nonzero(array)) < positive:
        raise InputError(
            f"{name} has {found} positive entries, but a batch needs {positive}. "
            f"Give more items a positive value{', or lower k' * bool(found)}."
        )
    return array


def subset_size(k: Any, n: int) -> int:
    if (k := whole(k, "k")) > n:
        raise InputError(f"k is {k}, but there are only {n} items and none may repeat. Lower k.")
    return k


def subset_weights(values: Any, k: Any, name: str = "weights") -> tuple[Array, int]:
    """Weights from which k distinct items can be drawn."""
    array = read(values, name, 1)
    k = subset_size(k, len(array))
    return _checked_weights(array, name, positive=k), k


def inclusion(values: Any, repeats: bool = False) -> Array:
    """E[c_i] for each item. A float that is above 1 only by rounding counts as 1."""
    array = weights(values, "inclusion")
    if array.dtype == np.float64 and array.max() <= 1 + 1e-12:
        return np.minimum(array, 1, out=array)
    if not repeats and not is_symbolic(array):
        rule = "an inclusion is at most 1. capped_marginals turns weights into an inclusion"
        require(array <= 1, array, "inclusion", rule)
    return array


def fixed_inclusion(values: Any, repeats: bool) -> tuple[Array, int]:
    """An inclusion whose sum is a whole number k: exactly or, for floats, within rounding."""
    array = inclusion(values, repeats)
    k, total = round(min(floats(array).sum(), 2**53)), array.sum()
    if k < 1 or abs(total - k) > (min(SINGLE_ROUNDING * k, 0.01) if has_floats(values) else 0):
        raise InputError(
            f"inclusion sums to {total}, but must sum to the batch size, a whole number. "
            "capped_marginals turns weights into an inclusion."
        )
    # Whole numbers have squares that sum to k or more, so most input is spared the passes.
    if array.dtype == np.float64 and np.einsum("i,i->", array, array) > k - 1:
        for rounded in np.floor(array), np.ceil(array):
            if rounded.sum() == k:  # then all that is not whole is rounding
                return rounded, k
    return array, k


def as_labels(groups: Any, n: int) -> Array:
    """One label for each item: numbers, or else text."""
    labels = np.asarray(groups)
    if labels.shape != (n,):
        raise InputError(
            f"groups has shape {labels.shape}, but needs one label for each of {n:,} items."
        )
    return labels.astype(str) if labels.dtype == object else labels


def vectors(values: Any, n: int | None = None) -> Array:
    array = finite(values, "vectors", 2)
    if n is not None and len(array) != n:
        raise InputError(f"vectors has {len(array)} rows, but needs one for each of {n} items.")
    return array


def reduced_vectors(values: Any) -> tuple[Floats, float]:
    """Vectors of the same geometry, and the unit that they are now in.

    A few vectors get at most n dimensions. For many that would cost more than it saves.
    """
    points = floats(vectors(values))
    points /= (unit := abs(points).max() or 1.0)
    if len(points) < points.shape[1] and len(points) <= MAX_REDUCED:
        is_zero = ~points.any(axis=1)
        points = np.linalg.qr(points.T, mode="r").T
        points[is_zero] = 0
    return points, float(unit)


def matrix_side(n: int) -> None:
    if n > MAX_MATRIX_SIDE:
        raise TooLarge(
            f"All pairs of {n:,} items take {8e-9 * n * n:.3g} GB, and the limit is "
            f"{MAX_MATRIX_SIDE:,} items. Use the design's inclusion(), or fewer items."
        )


def outcome_count(count: int, limit: float) -> None:
    if count > limit:
        size = (
            f"{count:,}" if count < 10**15 else f"{count:.2e}" if count < 10**300 else "over 1e300"
        )
        raise TooLarge(
            f"This job visits {size} outcomes, and the limit is {limit:,.0f}. "
            "Use fewer items or a smaller k, or set a higher limit."
        )


def symmetric(values: Any, name: str) -> Array:
    """A square matrix. Floats may be asymmetric by rounding, and are then averaged."""
    matrix = finite(values, name, 2)
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"{name} must be square, but has shape {matrix.shape}.")
    mirrored = matrix == matrix.T
    if mirrored.all():
        return matrix
    if matrix.dtype == np.float64:
        root = np.sqrt(abs(matrix.diagonal()))
        mirrored |= abs(matrix / 2 - matrix.T / 2) <= SINGLE_ROUNDING * np.outer(root, root)
    require(mirrored, matrix, name, "its mirror image differs. The matrix must be symmetric")
    return matrix / 2 + matrix.T / 2


def box(lower: Any, upper: Any, smoothness: Any) -> tuple[Array, Array, Array]:
    """Bounds 0 ≤ lower ≤ upper ≤ ∞ on the gradient's entries, and positive smoothness constants."""
    lower, upper = read(lower, "lower", 1), read(upper, "upper", 1)
    smoothness = read(smoothness, "smoothness", 1)
    if not len(lower) == len(upper) == len(smoothness):
        raise InputError(
            f"lower, upper and smoothness have {len(lower)}, {len(upper)} and {len(smoothness)} "
            "entries. Give one of each for every coordinate."
        )
    with np.errstate(invalid="ignore"):
        require((lower >= 0) & (lower < np.inf), lower, "lower", "it must be finite, from 0 up")
        require(upper >= lower, upper, "upper", "it must be at least lower's entry there")
        is_valid = (smoothness > 0) & (smoothness < np.inf)
    require(is_valid, smoothness, "smoothness", "it must be finite and above 0")
    if not upper[upper.argmax()]:
        raise InputError(
            "Every upper bound is 0, so the gradient is 0 and there is nothing to draw."
        )
    return lower, upper, smoothness


def batch(values: Any, n: int, name: str, ndim: int = 1) -> Indices:
    """The items of one batch, or of each row, in increasing order."""
    if isinstance(values, list | tuple | np.ndarray) and len(values) == 0:
        return np.empty(0, dtype=np.int64)
    items = floats(finite(values, name, ndim))
    is_item = (items >= 0) & (items < n) & (items == np.floor(items))
    require(is_item, items, name, f"an item is a whole number from 0 to {n - 1}")
    return np.sort(items).astype(np.int64)
