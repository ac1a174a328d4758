"""Which part of a table is data: not its index, its columns of words, or its total."""

import re
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from batchproof.oracle import InputError, TooLarge
from batchproof.oracle.values import Array

from .cells import is_value
from .hints import DRAWS, Hints, Kind, ask

MAX_CELLS = 1 << 27
INDEX = re.compile(r"|#|id|idx|index|item|name|no\.?|row|step|iteration|epoch|unnamed: 0", re.I)
TOTAL = re.compile(r"((grand )?tota+l\w?|s[ou]mm?[ae]?|gesamt|all|overall|mean|average):?", re.I)


def padded(rows: list[list[Any]]) -> Array:
    width = max(map(len, rows))
    if len(rows) * width > MAX_CELLS:
        raise TooLarge(f"it has over {MAX_CELLS:,} cells, which is the limit. Save a part of it.")
    return np.array([row + [""] * (width - len(row)) for row in rows], object)


def data(table: Array, names: dict[int, str], kind: Kind, hints: Hints) -> Array:
    """The table holds floats or text. `names` has the columns that a header names."""
    columns = range(table.shape[1])
    key = hints.key.lower() if hints.key and kind not in ("vectors", "square") else None
    keyed = [i for i in columns if i in names and names[i].lower() == key]
    aside = {i for i in columns if i in names and INDEX.fullmatch(names[i])}
    if hints.index is not None:
        aside = aside | {0} if hints.index else aside - {0}
    if table.dtype == object and kind != "labels":
        aside |= {i for i in columns if (i == 0 or i in names) and _holds_words(table[:, i])}
    width = len(columns) - len(aside)
    is_open = hints.index is None and not keyed and 0 not in aside and width > 1
    if is_open and _has_index(table, width, names, kind):
        aside.add(0)
    kept = keyed or sorted({*columns} - aside) or [columns[-1]]
    for column in aside - {*kept}:
        first, last = map(str, table[[0, -1], column])
        if column < kept[0] and (TOTAL.fullmatch(last) or (first and not last and column == 0)):
            raise InputError(f"its last row, labelled {last!r}, looks like a total. Remove it.")
        if kind in ("weights", "labels") and (_steps(table[:, column]) < 0).any():
            raise InputError("its index is out of order. Sort it, so that row i is item i.")
    if kind in ("weights", "labels") and len(kept) > 1 and len(table) > 1:
        raise InputError(
            f"it has {len(kept)} columns, {[names.get(i, '?') for i in kept[:8]]}. Name one with "
            "--key, pass --index if the first is an index, or save one value on each line."
        )
    return table[:, kept] if len(kept) < len(columns) else table


@np.errstate(all="ignore")
def without_total(values: Array, kind: Kind) -> Array:
    """Real weights such as 1, 2, 3, 6 or 1, 1, 1, 3 end in their sum too, and are let through."""
    above, last = values[:-1].astype(float, copy=False), values[-1].astype(float)
    is_sum = kind in ("weights", "vectors") and np.allclose(above.sum(axis=0), last, 1e-3, 0)
    if is_sum and len(np.unique(above)) > 3 and (last.size > 1 or last > 2 * above.max()):
        raise InputError(
            f"its last row, {last[:4].tolist()}, is the sum of the others. "
            "Remove it if it is a total. If it is an item, save the numbers as .json or .npy."
        )
    return values


def _holds_words(cells: Array) -> bool:
    top = list(islice(filter(None, cells), 100))
    return not top or 2 * sum(map(is_value, top)) < len(top)


def _steps(cells: Array) -> Array:
    """From each number to the next, if they could be an index: whole, and none twice."""
    with suppress(ValueError):
        index = cells.astype(float)
        if (index == abs(index.round())).all() and np.diff(np.sort(index)).all():
            return np.diff(index)
    return np.empty(0)


def _has_index(table: Array, width: int, names: dict[int, str], kind: Kind) -> bool:
    if kind == "square":
        return width == len(table) + 1
    if not len(steps := _steps(table[:, 0])):
        return False
    counts_up = bool((steps == 1).all())
    if kind in ("weights", "labels"):  # which have no other use for a second column
        return kind == "labels" or (counts_up and "weight" not in names.get(0, "").lower())
    is_long = len(table) > 20 and bool((steps > 0).all())
    if counts_up and ((is_long and kind in DRAWS) or (names.get(0) == "?" and len(names) > 2)):
        return True
    # A filtered or shuffled frame keeps its old row numbers. Data seldom shows two of these signs.
    has_decimals = any(re.search(r"[.,]\d*[1-9]", str(cell)) for cell in table[:100, -1])
    signs = [bool(names), bool((steps > 0).all()), has_decimals]
    if counts_up or is_long or (sum(signs) >= 2 and len(table) > 2):
        raise ask(
            f"its first column, {float(table[0, 0]):g} and on, may be an index or data", "index"
        )
    return False
