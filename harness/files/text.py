"""Reading a text table, piece by piece."""

import re
from collections.abc import Iterator, Sequence
from itertools import batched, chain, islice
from typing import TextIO

import numpy as np

from batchproof.oracle import InputError
from batchproof.oracle.values import Array

from . import cells, database, heading, lines
from .hints import Hints, Kind
from .lines import Line
from .tables import PIECE, UNNAMED, Table, padded, require_cells

MAX_COLUMNS = 2000  # DuckDB's time grows with their square: it takes over a second for 10,000


def read(file: TextIO, kind: Kind, hints: Hints) -> Iterator[Table]:
    rest = lines.read(file, kind)
    top = list(islice(rest, heading.TOP))
    if not top:
        return
    separator = heading.separator_of([line for _, line in top], kind, hints)
    start, names = heading.above_numbers(top, separator, kind, hints)
    below = [(number, line) for number, line in top if number > start]
    is_column = all(len(row) == 1 for row in lines.split(below, separator).values())
    body = lines.filled(chain(below, rest), separator, is_column, kind, hints)
    # A short line costs far more than its characters.
    count = PIECE // max(32, *(len(line) for _, line in below)) + 1
    for piece in batched(body, count, strict=False):
        yield table_of(piece, separator, names, kind, hints)


def table_of(
    piece: Sequence[Line], separator: str, names: list[str], kind: Kind, hints: Hints
) -> Table:
    places, text = [number for number, _ in piece], "".join([f"{line}\n" for _, line in piece])
    if separator == " ":
        text = re.sub("  +", " ", text)
    unquoted = heading.QUOTED.sub("", text).split("\n")
    width = max(len(names), 1 + max(line.count(separator) for line in unquoted))
    require_cells(len(piece) * width)
    if width > MAX_COLUMNS:
        grid = padded(list(lines.split(piece, separator).values()))
    else:
        grid = _parsed(text, places, separator, width, kind, hints)
    if len(grid) != len(piece):
        raise InputError(f"a quote after line {places[0]} is out of place. Quote the whole cell.")
    names = names or [UNNAMED]
    columns = list(grid.T[: len(names)])
    if width > len(names):
        names, columns = [*names, UNNAMED], [*columns, grid[:, len(names) :]]
    return Table(names, columns, places, "line", separator)


def _parsed(
    text: str, places: list[int], separator: str, width: int, kind: Kind, hints: Hints
) -> Array:
    """Floats, which are far quicker, or text if a cell needs a closer look."""
    if kind != "labels" and hints.decimal != ",":
        grid = database.csv(text, places, separator, width, "DOUBLE")
        if grid.size and not (np.abs(grid) >= cells.MAX_EXACT).any():
            if hints.decimal is None and separator != ",":
                cells.decimal_mark(text, grid.size, separator)  # which asks about 1.200
            return grid
    return database.csv(text, places, separator, width, "VARCHAR")
