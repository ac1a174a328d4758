"""From the files of `--draws` to batches of items, numbered from 0."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from batchproof import files
from batchproof.claims.claim import Claim
from batchproof.files.draws import are_counts, first_item, items_of
from batchproof.files.hints import Hints, Kind
from batchproof.oracle import InputError
from batchproof.oracle.values import Array


class Reading(NamedTuple):
    """How files of draws were understood."""

    k: int
    readings: list[str]


def draws(
    paths: list[Path],
    n: int,
    k: int | None,
    hints: Hints,
    claim: Callable[[int], Claim] | None = None,
    of_epochs: bool = False,
) -> tuple[Reading, list[Any]]:
    """How the files were understood, all together, and the batches of each.

    `claim(k)` tells whether the size varies, and which items can be drawn.
    """
    kind: Kind = "draws" if of_epochs or (hints.epoch or 1) > 1 else "sample"
    if claim and _varies(claim, k):
        if k is None:
            raise InputError("The size varies under this law, so give the expected size with -k.")
        kind = "ragged draws"
    return _understood(
        [_indices(path, kind, hints) for path in paths], n, k, hints, claim, of_epochs
    )


def measured_draws(paths: list[Path], n: int | None, hints: Hints) -> tuple[list[Any], int]:
    """The batches step by step, and the number of items: if not known, the largest is the last."""
    tables = [_indices(path, "draws", hints) for path in paths]
    if n is None:
        if hints.base is None and min(map(np.nanmin, tables)) > 0:
            raise InputError(
                "No item is 0. Say where they are numbered from with --base, or give -n."
            )
        n = int(max(map(np.nanmax, tables))) + 1 - (hints.base or 0)
    logs = _understood(tables, n, None, hints, None, are_indices=n <= 2)[1]
    return [batch for step in zip_longest(*logs) for batch in step if batch is not None], n


def _indices(path: Path, kind: Kind, hints: Hints) -> Array:
    # --decimal is for the other files, since indices have no decimals.
    table = files.load(path, kind, replace(hints, decimal="."))
    values = table.astype(float)
    values = values[~np.isnan(values)]
    if not len(values):
        raise InputError(f"{path} holds no items. Save one batch in each row.")
    if (is_wrong := (values != values.round()) | (abs(values) >= 2**53)).any():
        raise InputError(
            f"{path} holds {values[is_wrong][0]}. Numbers that are not whole, or are so large, "
            "are not item indices. Save one batch in each row."
        )
    return table if table.dtype == bool else table.astype(float)


def _understood(
    tables: list[Array],
    n: int,
    k: int | None,
    hints: Hints,
    claim: Callable[[int], Claim] | None,
    are_indices: bool,
) -> tuple[Reading, list[Any]]:
    rows = _stacked(tables)
    readings = []
    is_counts = not are_indices and are_counts(rows, n, k)
    if is_counts:
        rows = items_of(rows)
        readings.append("one column for each item")
    rows = rows.astype(float)
    present = ~np.isnan(rows)
    sizes = present.sum(axis=1)
    k = k or int(sizes.max() if are_indices else sizes[0])
    base = 0 if is_counts else hints.base
    if base is None:
        base = first_item(rows, claim(k).inclusion > 0 if claim else np.ones(n))
    if base:
        readings.append("items numbered from 1")
    items = np.nan_to_num(rows).astype(np.int64) - base
    batches = (
        items if present.all() else [row[has] for row, has in zip(items, present, strict=True)]
    )
    ends = np.cumsum([0, *map(len, tables)])
    return Reading(k, readings), [batches[start:end] for start, end in pairwise(ends)]


def _stacked(tables: list[Array]) -> Array:
    """The rows of every table. Short ones end in NaN."""
    if len(tables) == 1:
        return tables[0]
    width = max(table.shape[1] for table in tables)
    gaps = [np.full((len(table), width - table.shape[1]), np.nan) for table in tables]
    return np.vstack([np.hstack(pair) for pair in zip(tables, gaps, strict=True)])


def _varies(claim: Callable[[int], Claim], k: int | None) -> bool:
    with suppress(InputError):  # a law may not allow a size of 1
        return claim(k or 1).size is None
    return False
