"""Finding the numbers in a text table: past its title, its header and its index column."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from batchproof.oracle import InputError
from batchproof.oracle.values import Array

from . import cells
from .hints import Hints, Kind

INDEX_NAMES = {
    "",
    "#",
    "id",
    "idx",
    "index",
    "item",
    "row",
    "step",
    "iteration",
    "epoch",
    "no",
    "no.",
    "unnamed: 0",
}

# A decimal among words, or a spreadsheet's error.
DAMAGED = re.compile(r"(?<![\w.,])\d+[.,]\d+(?![\d.,])|#[A-Z/0]+[!?]|^\W+$|^[-+]?(Infinity|nan)$")


def _numberings(count: int) -> list[list[str]]:
    return [[str(number + base) for number in range(count)] for base in (0, 1)]


def read(text: str, kind: Kind, hints: Hints) -> Array:
    # A line of only "" is a missing value, as pandas writes one, and not an empty row.
    text = re.sub(r'(?m)^""\r?$', "NA", unicodedata.normalize("NFKC", text))
    separator = _separator(text, hints)
    lines, rows = [], []
    for line, row in _rows(text, separator):
        if row or (kind == "ragged draws" and hints.empty_batches is not False):
            lines.append(line)
            rows.append(row)
    table = Sheet(lines, rows, kind, hints)
    table.drop_heading()
    table.check_empty_rows()
    table.check_commas(separator)
    table.drop_index()
    table.choose_column()
    return cells.numbers(
        table.rows, table.lines, kind, hints.decimal or cells.decimal_mark(table.rows)
    )


def _separator(text: str, hints: Hints) -> str:
    """The first that most of the last lines have. A title, which comes first, has no say."""
    last = [line for line in text[-(1 << 23) :].splitlines()[-200:] if any(map(str.isalnum, line))]
    last = [line.strip(" ") for line in last if not line.startswith("#")]
    for separator in "\t;|,":
        if separator == "," and hints.decimal == ",":
            continue
        split = sum(len(row) > 1 for row in csv.reader(last, delimiter=separator))
        if 2 * split > len(last) or (separator == "," and split and " " not in "".join(last[1:])):
            return separator
    return " "


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            row = list(map(str.strip, row))
            while row and not row[-1]:
                row.pop()
            if not row or not row[0].startswith("# ") and row[0] != "#":  # noqa: RUF021
                yield reader.line_num, row
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} is not a row of a table: {error}.") from None


@dataclass
class Sheet:
    lines: list[int]
    rows: list[list[str]]
    kind: Kind
    hints: Hints
    header: list[str] | None = None

    @property
    def width(self) -> int:
        return Counter(map(len, self.rows[-1000:])).most_common(1)[0][0]

    def _is_data(self, row: list[str]) -> bool:
        is_corner = len(row) > 1 and not cells.is_value(row[0])
        if is_corner and self._is_numbering(row):
            return False  # column numbers, beside the corner over an index
        values = row[1:] if len(row) == self.width > 1 and self._has_labels else row
        # One number makes a full row data, so that a misspelt cell is an error and not a header.
        return (any if len(row) == self.width else all)(map(cells.is_value, values))

    def _is_numbering(self, row: list[str]) -> bool:
        if row[1:] not in _numberings(len(row) - 1) or self.hints.header is False:
            return False
        rest = [cell for other in self.rows[:50] if other is not row for cell in other[1:]]
        if not row[0] or self.hints.header or row[0].lower() in INDEX_NAMES:
            return True
        if row[1] == "0" and not any(cell.lstrip("-").isdigit() for cell in rest):
            return True
        if row[1] == "0" and row is next(filter(None, self.rows)):
            raise InputError("its first row may be data or a header. Say which with --[no-]header.")
        return False

    @property
    def _has_labels(self) -> bool:
        return not any(row and cells.is_value(row[0]) for row in self.rows[-20:][1:] or [["0"]])

    def drop_heading(self) -> None:
        start = next(
            (i for i, row in enumerate(self.rows[:100]) if row and self._is_data(row)), None
        )
        if start is None:
            raise InputError("it has no rows of numbers.")
        heading = [row for row in self.rows[:start] if row]
        self.header = heading[-1] if heading else None
        if start and self._is_damaged(start - 1) and not self.hints.header:
            raise InputError(
                f"line {self.lines[start - 1]} may be a heading, or a damaged row of numbers. "
                "Mend it, or pass --header."
            )
        self._skip(start if heading else 0)
        is_named = self.header is not None and len(self.header) >= self.width > 1
        if not is_named and self._starts_with_column_numbers():
            self.header = self.rows[0]
            self._skip(1)

    def _is_damaged(self, index: int) -> bool:
        """Whether the row above the data could be its first row, gone wrong."""
        row, above = self.rows[index], self.rows[index - 1] if index else []
        # A header may be short of its corner, but then no row of the full width stands above it.
        is_under_a_header = 0 < len(row) < len(above) == self.width
        return is_under_a_header or bool(row and DAMAGED.search(" ".join(row)))

    def _skip(self, count: int) -> None:
        del self.rows[:count], self.lines[:count]
        if not self.rows:
            raise InputError("it has no rows of numbers.")

    def _starts_with_column_numbers(self) -> bool:
        """pandas names columns 0, 1, 2, … unless it is told otherwise."""
        first, rest = self.rows[0], self.rows[1:50]
        if self.hints.header is not None:
            return self.hints.header and not self.header
        if not rest or first != _numberings(self.width)[0]:
            return False
        if self.kind == "square":
            return len(self.rows) == self.width + 1
        if self.kind.endswith("draws"):
            return True  # if it was a draw, the others are still a fair sample
        if self.header and self.width == 1:
            return False
        if self.width > 1 and not any(cell.lstrip("-").isdigit() for row in rest for cell in row):
            return True
        raise InputError(
            f"line {self.lines[0]} may be data, or column numbers as pandas writes them. "
            "Say which with --no-header or --header."
        )

    def check_empty_rows(self) -> None:
        if self.hints.empty_batches is None and not all(self.rows):
            raise InputError(
                f"line {self.lines[self.rows.index([])]} is empty, and this law has empty batches. "
                "Say whether it is one, with --empty-batches or --no-empty-batches."
            )

    def check_commas(self, separator: str) -> None:
        """One column with decimal commas looks like two columns of whole numbers."""
        could_be = separator == "," and not self.hints.decimal and not self.kind.endswith("draws")
        if not could_be or max(map(len, self.rows)) != 2 or len(self.header or "") == 2:
            return
        is_whole = all(cell.lstrip("-").isdigit() for row in self.rows for cell in row)
        if is_whole and len(self.rows) > 1 and (self.kind == "weights" or self.header):
            example = next(",".join(row) for row in self.rows if len(row) == 2)
            raise InputError(
                f"{example!r} may be one number or two. "
                "Say which is the decimal mark, with --decimal , or --decimal ."
            )

    def drop_index(self) -> None:
        if not (self._has_index() if self.hints.index is None else self.hints.index):
            return
        labels = [row[0] for row in self.rows if row]
        if (
            self.kind == "weights"
            and all(map(str.isdigit, labels))
            and labels != sorted(labels, key=int)
        ):
            raise InputError("its index is out of order. Sort it, so that row i is item i.")
        if self.header and len(self.header) >= max(map(len, self.rows)):
            self.header = self.header[1:]
        self.rows = [row[1:] for row in self.rows]

    def _has_index(self) -> bool:
        width, count = max(map(len, self.rows)), len(self.rows)
        if width == 1 or (count == 1 and self.kind == "weights" and not self.header):
            return False
        is_named = self.header is not None and len(self.header) == width
        if self._has_labels or (is_named and self.header and self.header[0].lower() in INDEX_NAMES):
            return True
        if self.kind == "square":
            return width == count + 1
        labels = np.array([row[0] if row else "" for row in self.rows])
        if (
            not np.char.isdigit(labels).all()
            or count < 2
            or (np.diff(labels.astype(float)) != 1).any()
        ):
            return False
        if (
            (self.header and len(self.header) == width - 1 > 1)
            or self.kind == "weights"
            or (self.kind != "vectors" and count > 20)
        ):
            return True
        raise InputError(
            "its first column counts up by one, so it may be data or an index. "
            "Say which with --no-index or --index."
        )

    def choose_column(self) -> None:
        last = len(self.header or "") - 1
        notes = (row[last] for row in self.rows if len(row) > last)
        if last > 0 and not any(map(cells.is_value, notes)):  # a named column of remarks
            self.rows = [row[:last] + row[last + 1 :] for row in self.rows]
        if self.kind == "weights" and self.hints.key and self.header and len(self.header) > 1:
            if self.hints.key not in self.header:
                raise InputError(f"it has no column {self.hints.key!r}, only {self.header[:8]}.")
            column = self.header.index(self.hints.key)
            self.rows = [row[column : column + 1] for row in self.rows]
