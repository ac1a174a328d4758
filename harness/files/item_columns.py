"""The role of each column in a table of weights, labels, vectors or moments."""

import re

from batchproof.oracle import InputError

from .hints import SINGLE, Hints, Kind, ask, ask_role
from .tables import INDEX, ROW_NAMES, UNNAMED, Sheet

CLASS = re.compile(r"\w+_(id|idx|index)|label|class")
NO_COORDINATE = re.compile(rf"{CLASS.pattern}|target|group|weight|rank|epoch|iteration|\w*step")


def roles(table: Sheet, kind: Kind, hints: Hints) -> tuple[list[int], list[int]]:
    """The columns of data, and the one that numbers the items, if any does."""
    names = table.names
    if len(names) == 1 and not INDEX.fullmatch(names[0]):
        return [0], []
    has_lists = any(name != UNNAMED and table.holds_lists(i) for i, name in enumerate(names))
    is_one_column = kind in SINGLE or has_lists
    keyed = table.find(hints.key) if is_one_column else []
    stated = keyed or table.find(hints.columns.get("data"))
    ids = table.find(hints.columns.get("id"))
    taken = {*stated, *ids, *table.find(hints.columns.get("ignore"))}
    free = [i for i in range(len(names)) if i not in taken]
    index = [i for i in free if _is_called_index(table, i, hints)]
    free = [i for i in free if i not in index and (kind == "labels" or not table.holds_words(i))]
    if kind == "labels" and index and not stated + free and table.holds_words(index[-1]):
        return index[-1:], []  # such as the column `name`
    index = ids or [i for i in index if not table.holds_words(i)]
    # A column that the user has named counts before the numbers that pandas adds.
    is_settled = hints.index is not None or any(names[i] != ROW_NAMES for i in index)
    if not is_settled and free and len(free + stated) > 1 and _is_index(table, free[0], kind):
        index, is_settled = [free.pop(0)], True
    if not is_one_column:
        _require_coordinates(table, free)
    elif stated and not is_settled:
        _require_no_numbering(table, free, stated[0])
    kept = stated if is_one_column and stated else sorted(stated + free)
    if not kept or (has_lists and len(kept) > 1):
        raise InputError(f"it has the columns {names[:8]}. Use --key, or --column data=NAME.")
    return kept, _only_index(table, index)


def _is_called_index(table: Sheet, column: int, hints: Hints) -> bool:
    if column == 0 and hints.index is not None:
        return hints.index
    return INDEX.fullmatch(table.names[column]) is not None


def _is_index(table: Sheet, column: int, kind: Kind) -> bool:
    """Whether the first column of numbers is an index, although its header does not say so."""
    name, steps = table.names[column], table.steps(column)
    width = sum(values.size for values in table.columns) // len(table.places)
    if kind == "square":
        return column == 0 and width == len(table.places) + 1
    if not len(steps):
        return False
    counts_up = bool((steps == 1).all())
    if kind == "vectors":
        if column == 0 and (counts_up or len(steps) > 1):
            raise ask("its first column may be an index or data", "index")
        return False
    if "weight" in name or (name == UNNAMED and width > 2):
        return False
    is_value_counts = table.names[column + 1 :] in (["count"], ["proportion"])
    is_numbering = counts_up and float(table.columns[column][0]) <= 1
    return is_numbering or is_value_counts or CLASS.fullmatch(name) is not None


def _require_coordinates(table: Sheet, columns: list[int]) -> None:
    for i in columns:
        if NO_COORDINATE.fullmatch(table.names[i]):
            raise ask_role(table.names[i], "ignore", "data")


def _require_no_numbering(table: Sheet, columns: list[int], kept: int) -> None:
    """A column that is left out must not be one that would put the items in another order."""
    for i in columns:
        steps = table.steps(i)
        if (steps < 0).any() or (i < kept and (steps > 1).any()):
            raise ask_role(table.names[i], "id", "ignore")


def _only_index(table: Sheet, index: list[int]) -> list[int]:
    named = [i for i in index if table.names[i] != ROW_NAMES]
    if len(named) > 1:
        names = " and ".join(table.names[i] for i in named)
        raise InputError(f"{names} may each number the items. Say which with --column id=NAME.")
    return named or index[:1]
