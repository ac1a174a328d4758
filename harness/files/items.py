"""From the pieces of a table with a row for each item to an array, in the order of the items."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np

from batchproof.oracle import InputError
from batchproof.oracle.values import Array

from . import item_columns
from .hints import SINGLE, Hints, Kind
from .tables import ROW_NAMES, UNNAMED, Sheet

TOTAL = re.compile(r"((grand )?tota+l\w?|s[ou]mm?[ae]?|gesamt|all|overall|mean|average):?", re.I)


def read(pieces: Iterator[Sheet], kind: Kind, hints: Hints) -> Array:
    """Weights and labels as a vector, and anything else as a matrix."""
    first = next(pieces, None)
    if first is None or not first.columns[0].size:
        raise InputError("it has no rows of numbers. Save a row for each item.")
    kept, index = item_columns.roles(first, kind, hints)
    may_wrap = kind == "weights" and first.separator == " " and first.names == [UNNAMED] * 2
    parts, numbers = [], []
    for table in chain([first], pieces):
        if table.names != first.names:
            raise InputError(f"after {table.unit} {table.places[0]}, the columns change.")
        _require_no_total_label(table, kept[0])
        table.require_header(kept + table.find(hints.columns.get("ignore")))
        numbers += [table.numbers([i], ".").ravel() for i in index]
        if kind == "labels":
            parts.append(table.labels(kept))
        else:
            parts.append(table.with_lists(kept[0]).numbers(kept, hints.decimal, is_ragged=may_wrap))
    values = _unwrapped(np.concatenate(parts)) if may_wrap else np.concatenate(parts)
    parts.clear()
    if kind in SINGLE and values.size not in values.shape:
        raise InputError(
            f"it has {values.shape[1]} columns, {[first.names[i] for i in kept[:8]]}. Name one "
            "with --key, pass --index if the first is an index, or save one value on each line."
        )
    if first.separator and kind in ("weights", "vectors"):
        _require_no_sum(values)
    if index:
        values = _in_order(values, np.concatenate(numbers), first.names[index[0]], kind, hints)
    return values.ravel() if kind in SINGLE else values


def _in_order(values: Array, numbers: Array, name: str, kind: Kind, hints: Hints) -> Array:
    due = np.arange(len(numbers)) + (numbers.min() == 1)
    if (numbers == due).all():
        return values
    order = np.argsort(numbers)
    gaps = np.setdiff1d(due, numbers)
    if not len(gaps) and kind != "square":  # whose columns would need an order too
        return values[order]
    # A frame that was filtered keeps its old row numbers. Weights by class would have a gap.
    is_filtered = len(gaps) and (name == ROW_NAMES or hints.index) and (numbers % 1 == 0).all()
    if is_filtered and kind not in SINGLE:
        return values
    fault = f"has no {gaps[0]}" if len(gaps) else "is out of order"
    raise InputError(
        f"its column {name!r} numbers the items, but {fault}. Give each item one row, take the "
        f"rows as they stand with --column ignore={name}, or keep it with --column data={name}."
    )


def _unwrapped(values: Array) -> Array:
    """R's `write` puts five weights on each line, and the rest on the last."""
    is_missing = values != values
    if is_missing[:-1].any() or (is_missing.any() and values.shape[1] < 3):
        raise InputError("its rows differ in length. Save one value on each line.")
    return values[~is_missing][None] if is_missing.any() else values


def _require_no_total_label(table: Sheet, first_kept: int) -> None:
    for i in range(first_kept):
        first, last = map(str, table.columns[i][[0, -1]])
        if TOTAL.fullmatch(last) or (i == 0 and first and not last):
            raise InputError(f"its last row, labelled {last!r}, looks like a total. Remove it.")


@np.errstate(all="ignore")
def _require_no_sum(values: Array) -> None:
    """Real weights such as 1, 2, 3, 6 or 1, 1, 1, 3 end in their sum too, and are let through."""
    above, last = values[:-1].astype(float, copy=False), values[-1].astype(float)
    is_sum = np.allclose(above.sum(axis=0), last, 1e-3, 0)
    if is_sum and len(np.unique(above)) > 3 and (last.size > 1 or last > 2 * above.max()):
        raise InputError(
            f"its last row, {last[:4].tolist()}, is the sum of the others. "
            "Remove it if it is a total. If it is an item, save the numbers as .json or .npy."
        )
