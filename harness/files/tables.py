"""Rows of a table in NumPy, which is what every format is read into."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

import numpy as np

from batchproof.oracle import InputError, TooLarge
from batchproof.oracle.values import Array, Indices

from . import cells

MAX_CELLS = 1 << 27  # in one piece, once its short rows are filled up
PIECE = 1 << 22  # characters or numbers: enough to hide the cost of a query, in little memory
UNNAMED, ROW_NAMES = "?", "row_names"
PANDAS_INDEX = re.compile(r"|unnamed: 0|__index_level_0__")
INDEX = re.compile(r"row_names|#|id|idx|index|item|sample_id|name|no\.?|row")


@dataclass
class Sheet:
    """A file comes in pieces, each of which is a Sheet, so that its text is never held whole.

    A column holds numbers or text, with NaN or "" where one is missing. A column of lists is a
    matrix, and so are all but the first of the columns that have no header.
    """

    names: list[str]
    columns: list[Array]
    places: Sequence[int]  # the number of each line or row, for messages
    unit: str = "row"
    separator: str | None = None  # of a text table
    is_torn: bool = False  # whether the file ends in a part of a line

    def __post_init__(self) -> None:
        names = (name.strip().lower() for name in self.names)
        self.names = [ROW_NAMES if PANDAS_INDEX.fullmatch(name) else name for name in names]

    @classmethod
    def of(cls, named: Mapping[str, Any], start: int = 1) -> Sheet:
        columns = [column_of(values) for values in named.values()]
        return cls(list(named), columns, range(start, start + max(map(len, columns), default=0)))

    def find(self, names: str | None) -> list[int]:
        """The columns that an option names."""
        wanted = [names, *names.split(",")] if names else []
        wanted = [name.strip().lower() for name in wanted]
        return [i for i, name in enumerate(self.names) if name in wanted]

    def holds_words(self, column: int) -> bool:
        """One number near the top makes it a column of numbers, so that a slip is an error."""
        values = self.columns[column]
        if values.dtype.kind in "biuf" or (column > 0 and self.names[column] == UNNAMED):
            return False
        return not any(map(cells.is_value, islice(filter(None, map(str, values.flat)), 100)))

    def holds_lists(self, column: int) -> bool:
        values = self.columns[column]
        return values.ndim > 1 or cells.LIST.fullmatch(str(values[0])) is not None

    def is_blank(self, column: int) -> bool:
        values = self.columns[column]
        if values.dtype.kind == "f":
            return bool(np.isnan(values).all())
        return all(str(value).lower() in cells.MISSING for value in values)

    def with_lists(self, column: int) -> Sheet:
        """With text such as "[1, 2]" turned into lists, if that column holds any."""
        values = self.columns[column]
        if values.ndim > 1 or not self.holds_lists(column):
            return self
        rows = []
        for place, cell in zip(self.places, values, strict=True):
            if not (found := cells.LIST.fullmatch(cell)):
                raise InputError(f"{self.unit} {place} has {cell!r:.40}. Write a list.")
            rows.append(found[1].replace(",", " ").split())
        columns = self.columns.copy()
        columns[column] = padded(rows)
        return replace(self, columns=columns)

    def labels(self, columns: list[int]) -> Array:
        grid = self._grid(columns)
        self._refuse((grid != grid) | (grid == ""), columns, "a missing value", "Fill it in")
        return grid

    def numbers(self, columns: list[int], decimal: str | None, is_ragged: bool = False) -> Array:
        """A matrix of those columns. If it may be ragged, its short rows end in NaN."""
        grid = self._grid(columns)
        if grid.dtype.kind not in "biuf":
            text = "\n".join(map(str, grid.flat))
            decimal = decimal or cells.decimal_mark(text, grid.size, self.separator or ",")
            written, grid = grid, cells.numbers(grid, decimal)
            if (is_unread := grid == np.array(None)).any():
                cell = f"{str(written[is_unread][0])!r:.40}"
                self._refuse(is_unread, columns, cell, "Write a plain number")
        if grid.dtype.kind in "biu":
            return grid
        missing = grid != grid
        gaps = missing[:, :-1] & ~missing[:, 1:] if is_ragged else missing
        self._refuse(gaps, columns, "a missing value", "Fill it in")
        return grid

    def require_header(self, known: list[int]) -> None:
        """Cells past the header are not left out in silence: they may be the 5 of 2,5."""
        last = len(self.names) - 1
        if last > 0 and self.names[last] == UNNAMED and last not in known:
            extra = self.columns[last]
            remedy = f"Name them, or use --column ignore={UNNAMED}"
            self._refuse((extra == extra) & (extra != ""), [last], "cells with no header", remedy)

    def _grid(self, columns: list[int]) -> Array:
        parts = [self.columns[i] for i in columns]
        if shape := next((part.shape for part in parts if part.ndim > 2), None):
            raise InputError(
                f"it has lists of lists, of shape {shape}. Keep a flat row for each item or batch."
            )
        return parts[0].reshape(len(self.places), -1) if len(parts) == 1 else np.column_stack(parts)

    def _refuse(self, is_wrong: Array, columns: list[int], fault: str, remedy: str) -> None:
        if not is_wrong.any():
            return
        row, column = np.argwhere(is_wrong)[0]
        name = self.names[columns[min(column, len(columns) - 1)]]
        if name != UNNAMED:
            fault += f" under {name!r}"
            remedy += f", or use --column ignore={name}" if len(columns) > 1 else ""
        raise InputError(f"{self.unit} {self.places[row]} has {fault}. {remedy}.")

    def steps(self, column: int) -> Array:
        """From each number to the next, if they could number the rows: whole, and none twice."""
        with suppress(ValueError, TypeError):
            index = self.columns[column].astype(float)
            is_whole = index.ndim == 1 and (index == abs(index.round())).all()
            if is_whole and np.diff(np.sort(index)).all():
                return np.diff(index)
        return np.empty(0)


def column_of(values: Any) -> Array:
    """From a list or an array, which may hold lists, and None or masks for what is missing."""
    if not isinstance(values, np.ndarray):
        is_plain = set(map(type, values)) <= {bool, int, float}
        values = np.array(values) if is_plain else np.fromiter(values, object)
    if np.ma.is_masked(values) and values.dtype.kind in "biuf":
        return np.ma.filled(values.astype(float), np.nan)
    if values.dtype.kind in "biuf":
        return np.asarray(values)
    listed = values.tolist()
    if any(isinstance(value, list | np.ndarray) for value in listed):
        return padded(listed)
    return np.array(["" if value is None else str(value).strip() for value in listed], object)


def padded(rows: list[Any]) -> Array:
    if any(row is None for row in rows):
        raise InputError("a row has no list where others have one. Write [] for an empty one.")
    if all(type(row) is np.ndarray for row in rows):
        flat = column_of(np.concatenate(rows))
    else:
        rows = [row.tolist() if isinstance(row, np.ndarray) else row for row in rows]
        rows = [row if isinstance(row, list) else [row] for row in rows]
        flat = column_of(list(chain.from_iterable(rows)))
    return as_grid(flat, np.array([len(row) for row in rows]))


def as_grid(flat: Array, sizes: Indices) -> Array:
    """Rows of these sizes, with the short ones filled up."""
    width = int(sizes.max())
    if sizes.min() == width:
        return flat.reshape(len(sizes), width, *flat.shape[1:])
    require_cells(len(sizes) * width)
    grid = np.full((len(sizes), width), np.array("", object) if flat.dtype == object else np.nan)
    grid[np.arange(width) < sizes[:, None]] = flat
    return grid


def require_cells(count: int, limit: int = MAX_CELLS) -> None:
    if count > limit:
        raise TooLarge(f"it has over {limit:,} cells, which is the limit. Save a part of it.")


def require_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(f"it holds over {limit >> 20:,} MiB, its format's limit. Save a part of it.")
