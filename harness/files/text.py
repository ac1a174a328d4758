"""Reading a text table, piece by piece."""

import csv
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import batched, chain, islice
from typing import TextIO

import numpy as np

from batchproof.oracle import InputError
from batchproof.oracle.values import Array

from . import cells, database, heading
from .hints import Hints, Kind, ask
from .tables import PIECE, ROW_NAMES, UNNAMED, Table, column_of, padded, require_cells, require_size

type Line = tuple[int, str]  # with its number
TOP = 120  # so many lines decide the layout
MAX_LINE = 1 << 26
MAX_COLUMNS = 2000  # DuckDB's time grows with their square: it takes over a second for 10,000
COMMENT = re.compile(r"#( |#|$)|```")
ROW_NAME = re.compile(r'"\d+".(?!"[-\d"]|$)')  # R quotes these, and no other numbers


def read(file: TextIO, kind: Kind, hints: Hints) -> Iterator[Table]:
    lines = lines_of(file)
    top = list(islice(lines, TOP))
    separator = heading.separator_of([line for _, line in top], kind, hints)
    rows = rows_of(top, separator)
    start, names = heading.above_numbers(rows, kind, hints)
    if ROW_NAME.match(dict(top)[max(rows)]):
        above = rows.get(start, [])
        names = (
            [ROW_NAMES, *above]
            if not names and len(above) + 1 == len(rows[max(rows)])
            else names or [ROW_NAMES]
        )
    is_column = all(len(row) == 1 for number, row in rows.items() if number > start)
    body = chain([line for line in top if line[0] > start], lines)
    count = max(1, PIECE // max(len(line) + 1 for _, line in top))
    for piece in batched(filled(body, separator, is_column, kind, hints), count, strict=False):
        yield table_of(piece, separator, names, kind, hints)


def lines_of(file: TextIO) -> Iterator[Line]:
    """All but comments. A quoted cell may run on over several lines, which are then one."""
    lines = enumerate(iter(partial(file.readline, MAX_LINE + 1), ""), 1)
    for number, line in lines:
        if line.lstrip(" ")[0:1] in "#`" and COMMENT.match(line.lstrip(" ")):
            # np.savetxt writes its header as a comment.
            if number > 1 or not heading.KNOWN.fullmatch(
                re.sub(r"\W.*", "", line[2:].strip()) or "?"
            ):
                continue
            line = line[2:]
        parts = [line]
        is_open = line.count('"') % 2
        while is_open:
            _, more = next(lines, (0, ""))
            if not more:
                raise InputError(f"line {number} opens a quote that is never closed. Close it.")
            parts.append(more)
            is_open ^= more.count('"') % 2
        require_size(len(line), MAX_LINE)
        yield number, "".join(parts).strip(" \n")


def rows_of(lines: Iterable[Line], separator: str) -> dict[int, list[str]]:
    """The cells of lines that have any, by the number of the line."""
    rows = {}
    for number, line in lines:
        reader = csv.reader(
            [line.rstrip(f" {separator}")], delimiter=separator, skipinitialspace=True
        )
        if row := [cell.strip() for cell in next(reader)]:
            rows[number] = row if any(row) else ["NA"]
    return rows


def filled(
    lines: Iterable[Line], separator: str, is_column: bool, kind: Kind, hints: Hints
) -> Iterator[Line]:
    """The lines that are rows. An empty one may be a batch, or the gap that a null leaves."""
    empty = 0
    for number, line in lines:
        if line.strip(f" {separator}"):
            if empty and is_column and hints.empty_batches is not False:
                raise InputError(
                    f"line {empty} is empty, and may be a missing value. "
                    "Fill it in, or pass over it with --no-empty-batches."
                )
            yield number, line
        elif kind != "ragged draws":
            empty = empty or number
        elif hints.empty_batches is None:
            raise ask(f"line {number} is empty, and may be a batch or not", "empty-batches")
        elif hints.empty_batches:
            yield number, '""'


def table_of(
    piece: Iterable[Line], separator: str, names: list[str], kind: Kind, hints: Hints
) -> Table:
    places, lines = zip(*piece, strict=True)
    text = "\n".join(line.rstrip(f" {separator}") for line in lines) + "\n"
    if separator == " ":
        text = re.sub("  +", " ", text)
    width = max(line.count(separator) for line in heading.QUOTED.sub("", text).split("\n")) + 1
    width = max(width, len(names))
    require_cells(len(lines) * width)
    if width > MAX_COLUMNS:
        grid = padded(list(rows_of(enumerate(lines), separator).values()))
    else:
        grid = _grid(text, places, separator, width, kind, hints)
    if len(grid) != len(lines):
        raise InputError(f"a quote after line {places[0]} is out of place. Quote the whole cell.")
    names = names or [UNNAMED]
    columns = list(grid.T[: len(names)])
    if width > len(names):
        return Table(
            [*names, UNNAMED], [*columns, grid[:, len(names) :]], places, separator, "line"
        )
    return Table(names, columns, places, separator, "line")


def _grid(
    text: str, places: tuple[int, ...], separator: str, width: int, kind: Kind, hints: Hints
) -> Array:
    """Floats, which is far quicker, or text if a cell needs a closer look."""
    parse = partial(database.csv, text, places, separator, width)
    if kind != "labels" and hints.decimal != "," and (columns := parse("DOUBLE")):
        grid = np.column_stack([column_of(column) for column in columns])
        if hints.decimal is None and separator != ",":
            cells.decimal_mark(text, grid.size, separator)  # which asks about 1.200
        if not (abs(grid) >= cells.MAX_EXACT).any():
            return grid
    return np.column_stack([column_of(column) for column in parse("VARCHAR")])
