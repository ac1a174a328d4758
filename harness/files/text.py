"""Reading a text table, piece by piece."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, repeat
from typing import TextIO

import numpy as np

from batchproof.oracle import InputError
from batchproof.oracle.values import Array

from . import cells, database, heading, lines
from .hints import Hints, Kind
from .tables import UNNAMED, Sheet, padded, require_cells

MAX_COLUMNS = 2000  # DuckDB's time grows with their square: it takes over a second for 10,000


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
        if lines.are_plain(block, separator):
            places = range(start, start + block.count("\n"))
            yield table_of(block, places, separator, names, kind, hints)
            continue
        rows = dict(lines.filled(lines.read(start, block, kind), separator, is_column, kind, hints))
        if rows:
            yield table_of("\n".join(rows.values()), list(rows), separator, names, kind, hints)


def table_of(
    text: str, places: Sequence[int], separator: str, names: list[str], kind: Kind, hints: Hints
) -> Sheet:
    if separator == " ":
        text = re.sub("  +", " ", text)
    unquoted = heading.QUOTED.sub("", text).split("\n")
    width = max(len(names), 1 + max(map(str.count, unquoted, repeat(separator))))
    require_cells(len(places) * width)
    if width > MAX_COLUMNS:
        rows = lines.split(lines.read(places[0], text, kind), separator)
        grid = padded(list(rows.values()))
    else:
        grid = _parsed(text, places, separator, width, kind, hints)
    if len(grid) != len(places):
        raise InputError(f"a quote after line {places[0]} is out of place. Quote the whole cell.")
    names = names or [UNNAMED]
    columns = list(grid.T[: len(names)])
    if width > len(names):
        names, columns = [*names, UNNAMED], [*columns, grid[:, len(names) :]]
    return Sheet(names, columns, places, "line", separator)


def _parsed(
    text: str, places: Sequence[int], separator: str, width: int, kind: Kind, hints: Hints
) -> Array:
    """Floats, which are far quicker, or text if a cell needs a closer look."""
    if kind != "labels" and hints.decimal != ",":
        grid = database.csv(text, places, separator, width, "DOUBLE")
        if grid.size and not (np.abs(grid) >= cells.MAX_EXACT).any():
            if hints.decimal is None and separator != ",":
                cells.decimal_mark(text, grid.size, separator)  # which asks about 1.200
            return grid
    return database.csv(text, places, separator, width, "VARCHAR")
