"""Reading a text table, piece by piece."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import TextIO

import numpy as np

from batchproof.oracle.values import Array

from . import cells, heading, lines
from .hints import Hints, Kind
from .tables import UNNAMED, Sheet, as_grid


def read(file: TextIO, kind: Kind, hints: Hints) -> Iterator[Sheet]:
    blocks = lines.blocks(file)
    _, first = next(blocks, (1, ""))
    top = list(islice(lines.read(1, first, kind), heading.TOP))
    if not top:
        return
    separator = heading.separator_of([line for _, line in top], kind, hints)
    above, names = heading.above_numbers(top, separator, kind, hints)
    is_column = all(len(row) == 1 for i, row in lines.split(top, separator).items() if i > above)
    for start, block in chain([(above + 1, first.split("\n", above)[-1])], blocks):
        if (grid := _plain_numbers(block, separator, hints)) is not None:
            yield _table_of(grid, range(start, start + len(grid)), separator, names)
            continue
        kept = lines.filled(lines.read(start, block, kind), separator, is_column, kind, hints)
        if rows := lines.split(kept, separator):
            yield table_of_text(rows, separator, names)


def table_of_text(rows: dict[int, list[str]], separator: str, names: list[str]) -> Sheet:
    flat = np.array(list(chain.from_iterable(rows.values())), object)
    grid = as_grid(flat, np.array(list(map(len, rows.values()))))
    return _table_of(grid, list(rows), separator, names)


def _table_of(grid: Array, places: Sequence[int], separator: str, names: list[str]) -> Sheet:
    names = names or [UNNAMED]
    columns = list(grid.T[: len(names)])
    columns += [np.full(len(grid), np.nan)] * (len(names) - len(columns))
    if grid.shape[1] > len(names):
        names, columns = [*names, UNNAMED], [*columns, grid[:, len(names) :]]
    return Sheet(names, columns, places, "line", separator)


def _plain_numbers(block: str, separator: str, hints: Hints) -> Array | None:
    """NumPy is several times as quick as `csv`, for lines that hold nothing but floats."""
    if hints.decimal == "," or not block.strip():
        return None
    rows = block.removesuffix("\n").split("\n")
    try:
        flat = np.loadtxt([separator.join(rows)], delimiter=separator, comments=None, ndmin=1)
    except ValueError:
        return None
    if (np.abs(flat) >= cells.MAX_EXACT).any():
        return None
    if hints.decimal is None and separator != ",":
        cells.decimal_mark(block, flat.size, separator)  # which asks about 1.200
    return as_grid(flat, np.array([row.count(separator) + 1 for row in rows]))
