"""The role of each column in a table of draws."""

import re
from collections.abc import Iterable
from dataclasses import replace
from statistics import mode

import numpy as np

from batchproof.oracle import InputError
from batchproof.oracle.values import Array

from .cells import MAX_EXACT
from .drawn import Drawn, Role
from .hints import ROLES, Hints, ask
from .tables import INDEX, UNNAMED, Table, padded, require_cells

MAX_ITEMS = 1 << 31
LONG = 20  # rows: no shuffle puts so many first items in order by chance
NAMES = {role: role for role in ROLES} | {
    "rank": "rank,global_rank",
    "step": "step,global_step,iteration",
    "item": "item,sample_id",
}
NO_ITEMS = re.compile(r"worker(_id)?|pid|seed|loss|lr|time(stamp)?|batch_size")
LOOKALIKES: dict[Role, str] = {
    "rank": r"\w+_rank|(rank|gpu|device|process|replica)(_id|_idx|_index)?",
    "step": r"\w+_step|(step|batch|iter)(_id|_idx|_index|_no|_num)?",
    "epoch": r"\w+_epoch|epoch_\w+",
}


def read(pieces: Iterable[Table], hints: Hints) -> Drawn:
    parts: list[Drawn] = []
    readings, count = [], 0
    for table in pieces:
        if table.is_torn:
            readings.append("up to a torn last line")
        if not table.places:
            continue
        if hints.index is None:
            hints = replace(hints, index=_has_index(table) or None) if not parts else hints
        parts.append(_by_rank(table) if table.columns[0].ndim == 3 else _drawn(table, hints))
        require_cells(count := count + len(parts[-1].items), MAX_ITEMS)
    if not parts:
        return Drawn(np.empty(0, np.uint32), np.empty(0, np.int64), readings=readings)
    readings = [*dict.fromkeys(text for part in parts for text in part.readings), *readings]
    return replace(_joined(parts), readings=readings)


def _has_index(table: Table) -> bool:
    """Whether a first column with no header numbers the rows."""
    steps = table.steps(0) if table.names == [UNNAMED, UNNAMED] else np.empty(0)
    counts_up, is_long = len(steps) > 0 and (steps == 1).all(), len(steps) >= LONG
    if counts_up != (is_long and (steps > 0).all()):
        raise ask("its first column may be an index or drawn items", "index")
    return bool(counts_up)


def _by_rank(table: Table) -> Drawn:
    """An array of ranks by steps by items."""
    ranks, steps, size = table.columns[0].shape
    rows = Table.of({UNNAMED: table.columns[0].reshape(ranks * steps, size)})
    return replace(_drawn(rows, Hints()), roles={"rank": np.repeat(table.places, steps) - 1})


def _drawn(table: Table, hints: Hints) -> Drawn:
    columns = {role: found for role in NAMES if (found := _column(table, role, hints))}
    item = columns.pop("item", [])
    aside = table.find(hints.columns.get("ignore")) + ([0] if hints.index else [])
    others = sorted({*range(len(table.names))}.difference(*columns.values()))
    free = [i for i in others if i not in aside]
    roles = {role: _role(table, columns[role]) for role in ROLES if role in columns}
    roles = {role: numbers for role, numbers in roles.items() if len(numbers)}
    kept = item or table.find(hints.key) or _items(table, free, bool(roles), hints)
    for i in {*free} - {*kept, *table.find(hints.columns.get("data"))}:
        _require_no_role(table, i, roles)
    table = _with_lists(table, kept)
    is_lone = len(kept) == 1 and table.columns[kept[0]].ndim == 1
    is_by_item = is_lone and bool(item or (roles and table.find(hints.key)))
    grid = table.numbers(kept, ".", is_ragged=not is_by_item)
    is_present = grid == grid
    items = _whole(grid.ravel() if is_present.all() else grid[is_present], "an item")
    if items.dtype != bool:
        fits = not len(items) or (items.min() >= 0 and items.max() < 2**32)
        items = items.astype(np.uint32 if fits else np.int64)
    left_out = [table.names[i] for i in others if i not in kept]
    readings = [f"without the column {name}" for name in left_out]
    sizes = np.ones(len(grid), np.int64) if is_by_item else is_present.sum(axis=1)
    return _merged(Drawn(items, sizes, roles, is_by_item, readings))


def _column(table: Table, role: str, hints: Hints) -> list[int]:
    """The column with this role, if there is one. What the user names has no other role."""
    if role in hints.columns:
        found = table.find(hints.columns[role])
        if not found:
            raise InputError(f"it has no column {hints.columns[role]!r}, only {table.names[:8]}.")
    else:
        taken = table.find(",".join(hints.columns.values()))
        found = [i for i in table.find(NAMES[role]) if i not in taken]
    if len(found) > 1:
        names = " and ".join(table.names[i] for i in found)
        raise InputError(f"{names} may each be the {role}. Say which with --column {role}=NAME.")
    return found


def _role(table: Table, column: list[int]) -> Array:
    """A number for each row, or none if every row lacks one."""
    values = table.columns[column[0]]
    if values.dtype.kind in "fO" and ((values != values) | (values == "")).all():
        return np.empty(0)
    name = table.names[column[0]]
    if values.ndim > 1:
        raise InputError(f"its column {name!r} holds lists. Give each row one {name}.")
    return _whole(table.numbers(column, ".").ravel(), f"a {name}").astype(np.int64, copy=False)


def _items(table: Table, free: list[int], has_roles: bool, hints: Hints) -> list[int]:
    """The columns of a table that has a row for each batch."""
    names = table.names
    if lists := [i for i in free if names[i] != UNNAMED and _holds_lists(table.columns[i])]:
        if len(lists) > 1:
            raise InputError(f"{[names[i] for i in lists]} hold lists. Name one with --key.")
        return lists
    stated = table.find(hints.columns.get("data")) + ([0] if hints.index is False else [])
    free = [
        i for i in free if not (NO_ITEMS.fullmatch(names[i]) or table.holds_words(i)) or i in stated
    ]
    free = [i for i in free if i in stated or not INDEX.fullmatch(names[i])] or free[-1:]
    if not free:
        raise InputError("it has no column of items. Name one with --column item=NAME.")
    named = [i for i in free if names[i] != UNNAMED and i not in stated]
    if len(free) == 1 and named and has_roles:
        name = names[free[0]]
        raise InputError(
            f"it may have a row for each item or for each batch. Say --column item={name}, "
            f"or --column data={name} for batches of one."
        )
    series = [_series(names[i], i) for i in named]
    usual = mode(series) if len({*series}) < len(series) else None
    odd = ",".join(names[i] for i, key in zip(named, series, strict=True) if key != usual)
    if odd and len(free) > 1:
        raise InputError(
            f"{odd} may be drawn items or not. Say which with --column data={odd} or "
            "--column ignore=NAME, or name the only column of items with --column item=NAME."
        )
    return free


def _series(name: str, position: int) -> tuple[str, int]:
    """The same for neighbours such as a, b, c, or V1, V2, V3."""
    if numbered := re.fullmatch(r"(.*?)(\d+)", name):
        return numbered[1], int(numbered[2]) - position
    return ("", ord(name) - position) if len(name) == 1 else (name, position)


def _require_no_role(table: Table, column: int, roles: dict[Role, Array]) -> None:
    name = table.names[column]
    for role, pattern in LOOKALIKES.items():
        if role not in roles and re.fullmatch(pattern, name):
            raise InputError(
                f"its column {name!r} may be the {role}. "
                f"Say which with --column {role}={name} or --column ignore={name}."
            )


def _holds_lists(values: Array) -> bool:
    return values.ndim > 1 or re.fullmatch(LIST, str(values[0])) is not None


LIST = r"(?:tensor\(|array\(|\(|\[)+([-\d\s,.]*)[])]+(?:, \w+=.*)?"


def _with_lists(table: Table, kept: list[int]) -> Table:
    """Text such as "[1, 2]" as a column of lists."""
    values = table.columns[kept[0]]
    if values.ndim > 1 or not _holds_lists(values):
        return table
    found = [re.fullmatch(LIST, cell) for cell in values]
    rows = [
        m[1].replace(",", " ").split() if m else [cell or "?"]
        for m, cell in zip(found, values, strict=True)
    ]
    columns = list(table.columns)
    columns[kept[0]] = padded(rows)
    return replace(table, columns=columns)


def _whole(numbers: Array, what: str) -> Array:
    if numbers.dtype.kind in "bi":
        return numbers
    values = numbers.astype(float, copy=False)
    if (is_wrong := (values != values.round()) | (abs(values) >= MAX_EXACT)).any():
        raise InputError(
            f"it has {numbers[is_wrong][0]} for {what}, which must be a whole number under 2⁵³. "
            "Save one batch in each row, or one item."
        )
    return values


def _joined(parts: list[Drawn]) -> Drawn:
    first = parts[0]
    if len(parts) == 1:
        return first
    for part in parts:
        if names := sorted(part.roles.keys() ^ first.roles.keys()):
            raise InputError(f"only some rows have a value under {names[0]!r}. Fill it in.")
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
