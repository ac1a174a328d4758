"""Can any distribution of batches have these first and second moments?"""

from typing import Any

import numpy as np

from . import inputs
from .arithmetic import has_floats, is_symbolic
from .errors import InputError, TooLarge
from .laws import FunctionLaw
from .values import Feasibility, Moments

TOLERANCE = 1e-6  # admits moments that were computed in float32, or saved with six decimals
LIMIT = 10**9  # outcomes, all of which are priced in each round
MAX_ITEMS, MAX_K = 100, 1000  # the LP has a row for each pair


def feasibility(
    first: Any,
    second: Any,
    k: int | None = None,
    replace: bool = False,
    *,
    tolerance: float = TOLERANCE,
    limit: float = LIMIT,
) -> Feasibility:
    """Decide whether a law on k-subsets, k-multisets or (k=None) any subsets has these moments.

    Ints and Fractions get an exact proof. With any float, moments are feasible if a law matches
    each entry to within `tolerance`, or that share of an entry above 1. A tolerance of 0 reads
    floats exactly.
    """
    from .lp.proofs import decide

    if tolerance and not 1e-8 <= tolerance < 1:
        raise InputError(f"tolerance must be 0, or from 1e-8 up to 1, but is {tolerance}.")
    moments = _checked(first, second)
    n = len(moments.first)
    inputs.outcome_count(FunctionLaw(len, n, k, replace=replace).count(), limit)
    if n > MAX_ITEMS or (k or 0) > MAX_K:
        raise TooLarge(f"The limits are {MAX_ITEMS} items and k = {MAX_K}, but here {n=} and {k=}.")
    if not (has_floats(first) or has_floats(second)):
        tolerance = 0
    return decide(moments, k, replace, tolerance)


def _checked(first: Any, second: Any) -> Moments:
    moments = Moments(inputs.finite(first, "first", 1), inputs.symmetric(second, "second"))
    if len(moments.first) != len(moments.second):
        raise InputError(
            f"first has {len(moments.first)} entries, but second has shape {moments.second.shape}. "
            "Give both for the same items."
        )
    if is_symbolic(moments.first) or is_symbolic(moments.second):
        raise InputError("Feasibility needs numbers. Substitute values for the symbols.")
    return moments


def lift(first: Any, second: Any) -> Moments:
    """Lemma 2 of Mariet et al.: moments on 2n items, where item n + i stands for "not i".

    They are feasible for k = n exactly if the given ones are feasible for subsets of any size.
    """
    moments = _checked(first, second)
    first, second = moments.first, moments.second
    mixed = first[:, None] - second
    neither = 1 - first[:, None] - first + second
    return Moments(np.append(first, 1 - first), np.block([[second, mixed], [mixed.T, neither]]))
