"""From the text of cells to numbers."""

import re
from fractions import Fraction
from functools import cache, partial

import numpy as np

from batchproof.oracle import InputError
from batchproof.oracle.values import Array, Number

from .hints import ask

WORDS = {"true": 1, "false": 0} | dict.fromkeys(["", "na", "nan", "null", "none"], np.nan)
# Meant as a number, readable or not: 2, $5, [3, 1.5x, -inf, n/a or #DIV/0!.
VALUE = re.compile(r"\W*+(\d[\d.,/'\s]*+(e[-+]?\d+)?\W*|\d+[.,．]\d.*|inf(inity)?|n/a)|#\S+[!?]")
NUMBER = {  # under each decimal mark, with or without thousands
    ".": re.compile(r"[-+]?(?=\.?\d)([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?"),
    ",": re.compile(r"[-+]?([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d+)?([eE][-+]?\d+)?"),
}
NOT_THOUSANDS = re.compile(r"[.,](?!\d{3}\b)|\b(0|\d{4,})[.,]")  # as in 1.5 or 0.125


def is_value(cell: str) -> bool:
    return bool(cell and (cell.lower() in WORDS or VALUE.fullmatch(cell.lower())))


def decimal_mark(text: str, count: int, separator: str) -> str:
    """The mark in the text of `count` numbers."""
    marks = [mark for mark in ",." if mark in text]
    # 1.200 is just a program's format if commas part the cells, or if no cell is like 850.
    is_format = separator == "," or (separator != ";" and text.count(".") == count)
    if not marks or (marks == ["."] and is_format):
        return "."
    if len(marks) == 1 and NOT_THOUSANDS.search(text):
        return marks[0]
    example = next(cell for cell in text.split() if marks[0] in cell)
    raise ask(f"{example!r:.40} may have decimals or thousands", "decimal")


def numbers(cells: Array, places: list[str], decimal: str, is_ragged: bool) -> Array:
    """Whole numbers and fractions stay exact. Ragged rows end in NaN."""
    try:
        values = np.where(cells == "", np.nan, cells).astype(float)
    except ValueError, TypeError, OverflowError:
        values = None
    if values is None or decimal == "," or (abs(values) >= 2**53).any():
        number = cache(partial(_number, decimal=decimal))
        values = np.array([[number(str(cell)) for cell in row] for row in cells])
        if len(unread := np.argwhere(values == np.array(None))):
            row, column = unread[0]
            raise InputError(f"{places[row]} has {cells[row, column]!r:.40}. Write a plain number.")
    missing = values != values
    gaps = missing[:, :-1] & ~missing[:, 1:] if is_ragged else missing
    if gaps.any():
        raise InputError(f"{places[gaps.nonzero()[0][0]]} has a missing value. Fill it in.")
    return values


def _number(cell: str, decimal: str) -> Number | None:
    cell = cell.lower().replace("−", "-")
    if re.fullmatch(r"[-+]?\d+/[1-9]\d*", cell):
        return Fraction(cell)
    if not NUMBER[decimal].fullmatch(cell):
        return WORDS.get(cell)
    cell = cell.replace("," if decimal == "." else ".", "").replace(",", ".")
    return int(cell) if cell.lstrip("+-").isdigit() else float(cell)
