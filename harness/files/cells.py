"""From the text of cells to numbers."""

import re
from contextlib import suppress
from fractions import Fraction
from functools import cache

import numpy as np

from batchproof.oracle.values import Array, Number

from .hints import ask

MAX_EXACT = 2**53  # above this, a float may have lost digits
MISSING = ("", "na", "<na>", "nan", "null", "none")
WORDS = {"true": 1, "false": 0} | dict.fromkeys(MISSING, np.nan)
# Meant as a number, readable or not: 2, $5, [3, 1.5x, -inf, n/a or #DIV/0!.
VALUE = re.compile(r"\W*+(\d[\d.,/'\s]*+(e[-+]?\d+)?\W*|\d+[.,．]\d.*|inf(inity)?|n/a)|#\S+[!?]")
LIST = re.compile(r"(?:tensor\(|array\()?\[([-+e\d\s,.]*)](?:(?:, \w+=.*)?\))?")  # as Python prints
NUMBER = {  # under each decimal mark, with or without thousands
    ".": re.compile(r"[-+]?(?=\.?\d)([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?"),
    ",": re.compile(r"[-+]?([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d+)?([eE][-+]?\d+)?"),
}
NOT_THOUSANDS = re.compile(r"[.,](?!\d{3}\b)|\b(0|\d{4,})[.,]")  # as in 1.5 or 0.125


def is_value(cell: str) -> bool:
    cell = cell.lower()
    return bool(cell and (cell in WORDS or VALUE.fullmatch(cell) or LIST.fullmatch(cell)))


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


def numbers(cells: Array, decimal: str) -> Array:
    """Whole numbers and fractions stay exact. An empty cell is NaN, and any other word None."""
    with suppress(ValueError):
        values = np.where(cells == "", np.nan, cells).astype(float)
        if decimal == "." and not (abs(values) >= MAX_EXACT).any():
            return values
    number = cache(_number)
    return np.array([[number(str(cell), decimal) for cell in row] for row in cells])


def _number(cell: str, decimal: str) -> Number | None:
    cell = cell.lower().replace("−", "-")
    if re.fullmatch(r"[-+]?\d+/[1-9]\d*", cell):
        return Fraction(cell)
    if not NUMBER[decimal].fullmatch(cell):
        return WORDS.get(cell)
    cell = cell.replace("," if decimal == "." else ".", "").replace(",", ".")
    return int(cell) if cell.lstrip("+-").isdigit() else float(cell)
