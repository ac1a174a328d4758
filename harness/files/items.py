"""The role of each column in a table with a row for each item: weights, labels or vectors."""

import re
from collections.abc import Iterable
from itertools import chain

import numpy as np

from batchproof.oracle import InputError
from batchproof.oracle.values import Array

from .hints import Hints, Kind, ask
from .tables import INDEX, ROW_NAMES, UNNAMED, Table

SINGLE = ("weights", "labels")  # which have one value for each item
CLASS = re.compile(r"\w+_(id|idx|index)|label|class")
NO_COORDINATE = re.compile(rf"{CLASS.pattern}|target|group|weight|rank|epoch|iteration|\w*step")
TOTAL = re.compile(r"((grand )?tota+l\w?|s[ou]mm?[ae]?|gesamt|all|overall|mean|average):?", re.I)


def read(pieces: Iterable[Table], kind: Kind, hints: Hints) -> Array:
    """A matrix, in the order of the items."""
    pieces = iter(pieces)
    first = next(pieces, None)
    if first is None:
        raise InputError("it has no rows of numbers. Save a row for each item.")
    kept, index = _roles(first, kind, hints)
    may_wrap = kind == "weights" and first.separator == " " and first.names == [UNNAMED] * 2
    parts, numbers = [], []
    for table in chain([first], pieces):
        if table.names != first.names or table.columns[kept[-1]].ndim > 2:
            raise InputError(f"from {table.unit} {table.places[0]} on, it has another shape.")
        _require_no_total_label(table, kept[0])
        numbers += [table.numbers([i], ".").ravel() for i in index]
        if kind == "labels":
            parts.append(np.column_stack([table.columns[i] for i in kept]))
        else:
            parts.append(table.numbers(kept, hints.decimal, may_wrap and not index))
    values = np.concatenate(parts)
    if may_wrap:
        values = _unwrapped(values)
    if first.separator and kind in ("weights", "vectors"):
        _require_no_sum(values)
    if not index:
        return values
    return _in_order(values, np.concatenate(numbers), first.names[index[0]], kind, hints)


def _roles(table: Table, kind: Kind, hints: Hints) -> tuple[list[int], list[int]]:
    """The columns of data, and the one that numbers the items, if any does."""
    if len(table.names) == 1:
        return [0], []
    keyed = table.find(hints.key) if kind in SINGLE else []
    stated = keyed or table.find(hints.columns.get("data"))
    named = table.find(hints.columns.get("id"))
    taken = {*stated, *named, *table.find(hints.columns.get("ignore"))}
    free = [i for i in range(len(table.names)) if i not in taken]
    index = [i for i in free if INDEX.fullmatch(table.names[i])]
    if hints.index is not None and 0 in free:
        index = sorted({*index, 0} if hints.index else {*index} - {0})
    free = [i for i in free if i not in index and (kind == "labels" or not table.holds_words(i))]
    has_index = named or hints.index is not None or any(table.names[i] != ROW_NAMES for i in index)
    if not has_index and free and len(free + stated) > 1 and _is_index(table, free[0], kind):
        index.append(free.pop(0))
    for i in free:
        if kind in SINGLE:
            is_doubtful = bool(stated) and not has_index and (table.steps(i) < 0).any()
        else:
            is_doubtful = bool(NO_COORDINATE.fullmatch(table.names[i]))
        if is_doubtful:
            name, role = table.names[i], "id" if kind in SINGLE else "data"
            raise InputError(
                f"the role of its column {name!r} is not certain. "
                f"Give it with --column {role}={name} or --column ignore={name}."
            )
    if (
        kind == "labels"
        and len(free) == 2
        and table.names[free[0]] == UNNAMED
        and table.holds_words(0)
    ):
        free = free[1:]
    kept = (stated or free if kind in SINGLE else sorted(stated + free)) or index[-1:]
    if not kept:
        raise InputError("it has no column of numbers.")
    if kind in SINGLE and len(kept) > 1 and UNNAMED not in table.names and len(table.places) > 1:
        raise InputError(f"it has {[table.names[i] for i in kept[:8]]}. Name one with --key.")
    index = named or [i for i in index if i not in kept and not table.holds_words(i)]
    # What the user has named counts before the numbers that pandas adds.
    index = [i for i in index if table.names[i] != ROW_NAMES] or index[:1]
    if len(index) > 1:
        names = " and ".join(table.names[i] for i in index)
        raise InputError(f"{names} may each number the items. Say which with --column id=NAME.")
    return kept, index


def _is_index(table: Table, column: int, kind: Kind) -> bool:
    """Whether the first column of numbers, which has no name for an index, numbers the items."""
    name, steps = table.names[column], table.steps(column)
    width = sum(values.size for values in table.columns) // len(table.places)
    if kind == "square":
        return column == 0 and width == len(table.places) + 1
    if not len(steps) or "weight" in name or (kind in SINGLE and name == UNNAMED and width > 2):
        return False
    counts_up = (steps == 1).all() and float(table.columns[column][0]) <= 1
    is_value_counts = table.names[column + 1 :] in (["count"], ["proportion"])
    if kind in SINGLE and (counts_up or is_value_counts or CLASS.fullmatch(name)):
        return True
    is_likely = (steps == 1).all() or (len(steps) > 1 and (name != UNNAMED or (steps > 0).all()))
    if column == 0 and (kind in SINGLE or is_likely):
        raise ask(
            f"its first column, {table.columns[0][0]} and on, may be an index or data", "index"
        )
    return False


def _in_order(values: Array, numbers: Array, name: str, kind: Kind, hints: Hints) -> Array:
    order = np.argsort(numbers, kind="stable")
    due = np.arange(len(numbers)) + (numbers.min() == 1)
    is_wrong = numbers[order] != due
    if not is_wrong.any() and (kind != "square" or (numbers == due).all()):
        return values[order]
    # A frame that was filtered keeps its old row numbers.
    if kind not in SINGLE and (name == ROW_NAMES or hints.index):
        return values
    fault = f"has no {due[is_wrong][0]}" if is_wrong.any() else "is out of order"
    raise InputError(
        f"its column {name!r} numbers the items, but {fault}. Give each item one row, "
        f"or take the rows as they stand with --column ignore={name}."
    )


def _unwrapped(values: Array) -> Array:
    """R's `write` puts five weights on each line, and the rest on the last."""
    is_missing = values != values
    if is_missing[:-1].any() or (is_missing.any() and values.shape[1] == 2):
        raise InputError("its rows differ in length. Save one value on each line.")
    return values[~is_missing][None] if is_missing.any() else values


def _require_no_total_label(table: Table, count: int) -> None:
    for i in range(count):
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
