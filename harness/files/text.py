"""Reading a text table: which mark separates the cells, and where the heading ends."""

import csv
import re
from statistics import mode

import numpy as np

from batchproof.oracle import InputError
from batchproof.oracle.values import Array

from . import tables
from .cells import NUMBER, decimal_mark, is_value, numbers
from .hints import DRAWS, Hints, Kind, ask

Rows = dict[int, list[str]]  # by the number of their line
TOP = 120  # so many lines decide the layout
COMMENT = re.compile(r" *(#( |#|$)|```)")
DAMAGED = re.compile(r"(?<![\w.,])\d+[.,]\d+(?![\d.,])|^\W+$")  # such as "about 1.5", or "?"
ROW_NAME = re.compile(r'"\d+".(?!"[-\d"]|$)')  # R quotes these, and no other numbers


def read(text: str, kind: Kind, hints: Hints) -> Array:
    lines = text.splitlines()
    separator = separator_of(lines) or " "
    if separator == "," and _commas_are_in_numbers("\n".join(lines[:TOP]).strip(), kind, hints):
        separator = " "
    top = rows_of(lines[:TOP], separator)
    start, names = _heading(top, kind, hints)
    if ROW_NAME.match(lines[max(top) - 1]):
        names[0] = ""
    # NumPy is far quicker, but skips empty batches, and splits 1 200 at a no-break space.
    is_plain = kind != "ragged draws" and (separator != " " or text.isascii())
    if is_plain and (table := _by_numpy(lines[start:], separator, hints)) is not None:
        return tables.without_total(tables.data(table, names, kind, hints), kind)
    keeps_empty = kind == "ragged draws" and hints.empty_batches is not False
    rows = rows_of(lines, separator, start, keeps_empty)
    if hints.empty_batches is None and (empty := [line for line in rows if not rows[line]]):
        raise ask(f"line {empty[0]} is empty, and may be a batch or not", "empty-batches")
    table = tables.padded([*rows.values()])
    # R's `write` puts five weights on each line, and the rest on the last.
    is_bare = kind == "weights" and separator == " " and not names
    is_wrapped = is_bare and table.shape[1] > 2 and not table[-1, -1]
    table = table if is_wrapped else tables.data(table, names, kind, hints)
    decimal = hints.decimal or decimal_mark("\n".join(table.flat), table.size, separator)
    values = numbers(table, [f"line {i}" for i in rows], decimal, is_wrapped or kind in DRAWS)
    return values[table != ""] if is_wrapped else tables.without_total(values, kind)


def _by_numpy(lines: list[str], separator: str, hints: Hints) -> Array | None:
    """None if a cell needs a closer look: it is no number, is missing, or would lose digits."""
    try:
        table = np.loadtxt(lines, float, None, separator.strip(" ") or None, quotechar='"', ndmin=2)
    except ValueError:
        return None
    text = "" if separator == "," else "\n".join(lines)
    decimal = hints.decimal or decimal_mark(text, table.size, separator)
    return table if decimal != "," and abs(table).max() < 2**53 else None


def separator_of(lines: list[str]) -> str | None:
    """The first mark that most lines have, or any line of bare numbers. A title has no say."""
    top = [re.sub(r'"[^"]*"', "0", line).strip(" ") for line in lines[:TOP]]
    top = [line for line in top if line.strip() and not COMMENT.match(line)]
    for mark in "\t;|,":
        marked = [line for line in top if mark in line]
        bare = (line.strip(mark) for line in marked if re.fullmatch(r"[\d\W]*", line))
        if 2 * len(marked) > len(top) or any(mark in line for line in bare):
            return mark
    return None


def rows_of(lines: list[str], separator: str, start: int = 0, keeps_empty: bool = False) -> Rows:
    # A line of only "" is a missing value, as pandas writes one, and not an empty row.
    body = ("NA" if line == '""' else line for line in lines[start:])
    body = ("#" if COMMENT.match(line) else line for line in body)
    reader = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
    rows = {}
    for cells in reader:
        row = list(map(str.strip, cells))
        while row and not row[-1]:
            row.pop()
        if row != ["#"] and (row or keeps_empty):
            rows[start + reader.line_num] = row
    return rows


def _commas_are_in_numbers(top: str, kind: Kind, hints: Hints) -> bool:
    """One column of numbers such as 1,5 or 1,200 looks like two columns."""
    words = re.findall(r"(?<!\S)[^\s,]*+,\S+", top)
    marks = [mark for mark in ".," if words and all(map(NUMBER[mark].fullmatch, words))]
    if hints.decimal == ",":
        return "," in marks
    is_bare_matrix = kind != "weights" and re.fullmatch(r"[-\d,\n]*", top)
    if not marks or is_bare_matrix or "\n" not in top or kind in DRAWS:
        return False
    if hints.decimal is None:
        raise ask(f"{words[0]!r:.40} may be one number or two", "decimal")
    return "." in marks


def _heading(top: Rows, kind: Kind, hints: Hints) -> tuple[int, dict[int, str]]:
    """The last line of the title and the header, and the names of the columns."""
    lines, rows = [0, *top], list(top.values())
    width = mode([len(row) for row in reversed(rows) if any(map(is_value, row))] or [0])
    count = next((i for i, row in enumerate(rows) if _is_data(row, width)), None)
    if count is None:
        raise InputError("it has no rows of numbers. Save a row for each item or batch.")
    above, header = [[], [], *rows[:count]][-2:]
    is_cut_short = len(header) < len(above) == width
    if not hints.header and (is_cut_short or DAMAGED.search(" ".join(header))):
        raise InputError(
            f"line {lines[count]} may be a heading: {header[:3]}. If so, use --header."
        )
    if len(above) == width and (is_cut_short or not header[0]):  # a row of units
        header = above
    if any(map(is_value, header)) or abs(len(header) - width) > 1:  # only a title
        header = []
    if _is_header(rows, count, len(header) >= width, kind, hints):
        header = rows[count]
        count += 1
    if len(header) == width - 1 > 0:  # R leaves out the name of the first column
        header = ["?", *header]
    return lines[count], dict(enumerate(header))


def _is_data(row: list[str], width: int) -> bool:
    """One number makes a full row data, so that a misspelt cell is an error and not a header."""
    has_remarks = len(row) == width + 1 > 1 and is_value(row[width - 1])
    return has_remarks or sum(map(is_value, row)) > (0 if len(row) == width else len(row) / 2)


def _is_header(rows: list[list[str]], count: int, is_named: bool, kind: Kind, hints: Hints) -> bool:
    """Whether the row under `count` others names the columns, as pandas' 0, 1, 2 does."""
    row, *below = rows[count:]
    names = row if is_value(row[0]) else row[1:]
    is_numbering = names == [str(number) for number in range(len(names))]
    is_over_index = tables.INDEX.fullmatch(row[0])
    if not below or (is_named and not is_over_index):
        return False
    if hints.header is not None:
        return hints.header and (is_numbering or count == 0)
    is_over_decimals = len(names) > 1 and all("." in other[-1] for other in below)
    if is_numbering and (is_over_index or is_over_decimals or kind in ("sample", "ragged draws")):
        return True
    if is_numbering or (is_over_index and row[0] and count == 0):
        raise ask(f"its first row, {' '.join(row)!r:.40}, may be a header or data", "header")
    return False
