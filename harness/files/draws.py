"""Reading a matrix of draws as its author meant it: as masks, or numbered from 1."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from batchproof.oracle import InputError
from batchproof.oracle.values import Array, Floats
from batchproof.subjects.reading import are_masks

from .hints import Hints


@dataclass
class Draws:
    """Rows of items, padded with NaN. `readings` says how the file was understood."""

    rows: Floats
    n: int
    k: int | None
    readings: list[str] = field(default_factory=list)

    @property
    def sizes(self) -> Array:
        return (~np.isnan(self.rows)).sum(axis=1)

    def batches(self) -> Array | list[Array]:
        rows, present = self.rows, ~np.isnan(self.rows)
        if (rows[present] % 1 == 0).all() and (abs(rows[present]) < 2**53).all():
            rows = np.nan_to_num(rows).astype(np.int64)
        return rows if present.all() else [row[has] for row, has in zip(rows, present, strict=True)]


def understood(
    values: Array,
    n: int,
    k: int | None,
    hints: Hints,
    possible: Callable[[int], Array],
    varies: bool = False,
    may_be_masks: bool = True,
) -> Draws:
    """`possible(k)` tells which items can be drawn at all, and `varies` whether the size does."""
    draws = Draws(np.asarray(values, dtype=np.float64), n, k)
    if varies and k is None:
        raise InputError("The size varies under this law, so give the expected size with -k.")
    is_masks = may_be_masks and _read_masks(draws, values.dtype == bool)
    draws.k = k = draws.k or int(draws.sizes[0] if may_be_masks else draws.sizes.max())
    if not is_masks:
        _read_base(draws, hints.base, possible(k))
    return draws


def _read_masks(draws: Draws, is_boolean: bool) -> bool:
    rows, sums = draws.rows, draws.rows.sum(axis=1)
    if rows.shape[1] != draws.n or not ((rows >= 0) & (rows % 1 == 0)).all():
        return False
    if rows.max() > 1:  # counts, if they cannot be indices
        is_masks = bool((sums == (draws.k or sums[0])).all())
        # Indices have one sum in every row only if they are always the same items.
        is_masks &= draws.k not in (None, draws.n) or len(np.unique(np.sort(rows), axis=0)) > 1
    elif draws.k is None and draws.n == 2 and not is_boolean:
        raise InputError(
            "With two items, 0s and 1s may be indices or masks. Give the size with -k."
        )
    else:
        is_masks = is_boolean or (sums == draws.n).all() or are_masks(rows, draws.n, draws.k)
    if is_masks:
        items = np.repeat(np.tile(np.arange(draws.n), len(rows)), rows.astype(np.int64).ravel())
        draws.rows = np.full((len(rows), int(sums.max())), np.nan)
        draws.rows[np.arange(sums.max()) < sums[:, None]] = items
        draws.readings.append("one column for each item")
    return bool(is_masks)


def _read_base(draws: Draws, base: int | None, possible: Array) -> None:
    seen = np.unique(draws.rows[~np.isnan(draws.rows)])
    if base is None and len(seen) and 1 <= seen[0] <= seen[-1] <= draws.n:
        fits = [b for b in (0, 1) if np.isin(seen - b, np.flatnonzero(possible)).all()]
        if len(fits) == 2 or (not fits and seen[-1] < draws.n):
            raise InputError(
                f"Neither 0 nor {draws.n} is ever drawn, so the items may be numbered from 0 or "
                "from 1. Say which with --base."
            )
        base = fits[0] if fits else 1
    if base:
        draws.rows = draws.rows - 1
        draws.readings.append("items numbered from 1")
