"""Which lines of a text table are rows."""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import TextIO

from batchproof.oracle import InputError, TooLarge

from .hints import DRAWS, Hints, Kind, ask
from .tables import PIECE

type Line = tuple[int, str]  # with its number
MAX_LINE = 1 << 26  # characters
MAX_RUN_ON = 10_000  # lines
COMMENT = re.compile(r" *(#( |#|$)|```)")
# np.savetxt writes its header as a comment, and a column of ranks must not pass for items.
HEADER_COMMENT = re.compile(r"# .*\b((global_)?(rank|step)|epoch|item|sample_id|worker)\b", re.I)


def blocks(file: TextIO) -> Iterator[Line]:
    """Many whole lines at a time, with the number of the first."""
    start = 1
    while block := file.read(PIECE):
        parts, quotes = [block], block.count('"')
        # A quoted cell may hold line ends, and only what follows tells what an empty line is.
        for _ in range(MAX_RUN_ON):
            parts.append(line := file.readline(MAX_LINE))
            quotes += line.count('"')
            if len(line) == MAX_LINE:
                raise TooLarge(f"it has a line of over {MAX_LINE >> 20} MiB. Save it as .npy.")
            if not line or (line.strip() and quotes % 2 == 0):
                break
        yield start, (block := "".join(parts))
        start += block.count("\n")


def read(start: int, block: str, kind: Kind) -> Iterator[Line]:
    """All but comments. A quoted cell may run on over several lines, which are then one."""
    lines = enumerate(block.removesuffix("\n").split("\n") if block else [], start)
    for number, line in lines:
        if number == 1 and kind in DRAWS and HEADER_COMMENT.match(line):
            line = line.removeprefix("#")
        elif COMMENT.match(line):
            continue
        if line.count('"') % 2:
            line = "\n".join([line, *_rest_of_quote(number, lines)])
        yield number, line.strip(" ")


def _rest_of_quote(number: int, lines: Iterator[Line]) -> Iterator[str]:
    for _, line in lines:
        yield line
        if line.count('"') % 2:
            return
    raise InputError(f"line {number} opens a quote that is never closed. Close it.")


def split(lines: Iterable[Line], separator: str) -> dict[int, list[str]]:
    """The cells of each line that has any, by the number of the line."""
    by_number, rows = dict(lines), {}
    reader = csv.reader(by_number.values(), delimiter=separator, skipinitialspace=True)
    for count, (number, line) in enumerate(by_number.items(), 1):
        try:
            row = list(map(str.strip, next(reader)))
            if reader.line_num != count:
                raise csv.Error
        except csv.Error:
            raise InputError(
                f"line {number} has a quote out of place, or a cell of over 128 KiB. "
                "Quote the whole cell, or save the table as Parquet."
            ) from None
        while row and not row[-1]:
            row.pop()
        if row or line == '""':  # which is how pandas writes a missing value
            rows[number] = row or [""]
    return rows


def filled(
    lines: Iterable[Line], separator: str, is_column: bool, kind: Kind, hints: Hints
) -> Iterator[Line]:
    """Without empty cells at their ends. An empty line may be a batch, or a null in a column."""
    blank, empty = f" {separator}", 0
    for number, line in lines:
        if line := line.rstrip(blank):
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
