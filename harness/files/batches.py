"""From the pieces of a table of draws to batches."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from batchproof.oracle import InputError
from batchproof.oracle.values import Array

from . import draw_columns
from .cells import MAX_EXACT
from .drawn import Drawn
from .hints import ROLES, Hints
from .tables import ROW_NAMES, UNNAMED, Sheet, require_cells

MAX_ITEMS = 1 << 31


def read(pieces: Iterable[Sheet], hints: Hints) -> Drawn:
    parts: list[Drawn] = []
    tears, count = [], 0
    for table in pieces:
        if table.is_torn:
            tears.append("up to a torn last line")
            continue
        if not parts and hints.index is None and draw_columns.has_index(table):
            hints = replace(hints, index=True)
        is_by_rank = table.names == [UNNAMED] and table.columns[0].ndim == 3
        parts.append(_by_rank(table) if is_by_rank else _drawn(table, hints))
        count += len(parts[-1].items)
        require_cells(count, MAX_ITEMS)
    readings = dict.fromkeys(reading for part in parts for reading in part.readings)
    return replace(_joined(parts), readings=[*readings, *tears])


def _by_rank(table: Sheet) -> Drawn:
    """An array of ranks by steps by items."""
    ranks, steps, size = table.columns[0].shape
    rows = Sheet.of({UNNAMED: table.columns[0].reshape(ranks * steps, size)})
    return replace(_drawn(rows, Hints()), roles={"rank": np.repeat(table.places, steps) - 1})


def _drawn(table: Sheet, hints: Hints) -> Drawn:
    found = {role: draw_columns.with_role(table, role, hints) for role in ROLES}
    roles = {
        role: _whole(table.numbers(column, ".").ravel(), role).astype(np.int64, copy=False)
        for role, column in found.items()
        if column and not table.is_blank(column[0])
    }
    others = sorted({*range(len(table.names))}.difference(*found.values()))
    ignored = table.find(hints.columns.get("ignore"))
    if hints.index and len(table.names) > 1:
        ignored.append(0)
    free = [i for i in others if i not in ignored]
    item, keyed = draw_columns.with_role(table, "item", hints), table.find(hints.key)
    kept = item or keyed or draw_columns.of_batches(table, free, hints)
    left_out = sorted({*others} - {*kept})
    draw_columns.require_no_lookalike([table.names[i] for i in left_out if i not in ignored], roles)
    table.require_header(kept + ignored)
    has_lists = table.holds_lists(kept[0])
    is_by_item = not has_lists and bool(item or (len(keyed) == 1 and roles))
    grid = table.with_lists(kept[0]).numbers(kept, ".", is_ragged=not is_by_item)
    is_present = grid == grid
    items = _compact(_whole(grid.ravel() if is_present.all() else grid[is_present], "item"))
    sizes = np.broadcast_to(1, len(grid)) if is_by_item else is_present.sum(axis=1)
    readings = [_without(table.names[i]) for i in left_out]
    return _merged(Drawn(items, sizes, roles, is_by_item, readings))


def _without(name: str) -> str:
    return "without its index" if name in (UNNAMED, ROW_NAMES) else f"without the column {name}"


def _whole(numbers: Array, role: str) -> Array:
    if np.can_cast(numbers.dtype, np.int64):
        return numbers
    values = numbers.astype(float, copy=False)
    if (is_wrong := (values != values.round()) | (abs(values) >= MAX_EXACT)).any():
        raise InputError(
            f"it has the {role} {numbers[is_wrong][0]}, which is not whole, or is too large. "
            "Save one batch in each row, or name the columns with --column."
        )
    return values


def _compact(items: Array) -> Array:
    if items.dtype == bool:
        return items
    fits = items.min(initial=0) >= 0 and int(items.max(initial=0)) < 2**32
    return items.astype(np.uint32 if fits else np.int64)


def _joined(parts: list[Drawn]) -> Drawn:
    if len(parts) < 2:
        return parts[0] if parts else Drawn(np.empty(0, np.uint32), np.empty(0, np.int64))
    first = parts[0]
    for part in parts:
        if odd := part.roles.keys() ^ first.roles.keys():
            raise InputError(f"only some rows have a value under {min(odd)!r}. Fill it in.")
    roles = {role: np.concatenate([part.roles[role] for part in parts]) for role in first.roles}
    items = np.concatenate([part.items for part in parts])
    sizes = np.concatenate([part.sizes for part in parts])
    return _merged(Drawn(items, sizes, roles, first.is_by_item))


def _merged(drawn: Drawn) -> Drawn:
    """With a row for each item, neighbours that agree in every role become one batch."""
    if not drawn.is_by_item:
        return drawn
    is_start = np.zeros(len(drawn.sizes), bool)
    is_start[0] = True
    for numbers in drawn.roles.values():
        is_start[1:] |= numbers[1:] != numbers[:-1]
    starts = np.flatnonzero(is_start)
    roles = {role: numbers[starts] for role, numbers in drawn.roles.items()}
    return replace(drawn, sizes=np.add.reduceat(drawn.sizes, starts), roles=roles)
